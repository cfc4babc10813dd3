/* Reads the folder, or the single file, that a data set is made of. */
#ifndef BERTH_FILES_DATA_FOLDER_H
#define BERTH_FILES_DATA_FOLDER_H

#include "berth/files/content.h"

struct data_folder {
    const char *root; /* without links */
    const char *file; /* for a single file, its name in `root`; else NULL */
    struct manifest files;
    int64_t count; /* of the plain files */
};

/* Lists all that is at PATH, without reading any file. No ignore file applies. What could not be
 * copied whole is refused: a link that leads out, a folder that may not be read, and more than the
 * limits of a tree. */
int data_folder_scan(struct arena *arena, const char *path, struct data_folder *folder,
                     struct error *err);

/* Refuses a folder with files that look like credentials. A file that is unchanged since the
 * manifest EARLIER has passed before. */
int data_folder_check_credentials(struct arena *arena, const struct data_folder *folder,
                                  struct manifest earlier, struct error *err);

/* The pieces and the tree of a folder whose manifest has been filled. The tree has no times, and of
 * a file's mode only whether it is a program. So the same data give the same tree on any machine,
 * and a copy does not look old to a site's purge. */
struct piece_index *data_folder_index(struct arena *arena, const char *root, struct manifest files);

#endif
