/* work_dir/data/ has the copies of data sets, each in a folder that is named by its tree:
 *
 *     TREE/files/     what jobs see, read-only. A file is there whole, or not at all
 *     TREE/drafts/    the files that are being written, by their numbers in the manifest
 *     TREE/manifest   the tree's manifest
 *     TREE/set        "OWNER/NAME", by which a later version finds this one
 *     TREE/sealed     the *seal*, written when the copy was whole. Older files are trusted unread
 *     gone-RANDOM/    a copy that is being deleted
 *
 * The time of TREE/ is that of its last use. All of it can be made again; see data_build.h. */
#ifndef AGENT_FILES_DATA_COPIES_H
#define AGENT_FILES_DATA_COPIES_H

#include "config/agent.h"

#define COPY_FILES "files"
#define COPY_DRAFTS "drafts"
#define COPY_MANIFEST "manifest"
#define COPY_SET "set"
#define COPY_SEAL "sealed"

const char *data_copy_folder(struct arena *arena, const struct agent *agent, const char *tree);

/* The time of the seal in a copy's FOLDER, or 0 if it has none. */
int64_t data_copy_sealed_ns(struct arena *arena, const char *folder);

/* The folder of the sealed copy of SET that was used last, leaving out that of TREE; or NULL. */
const char *data_copy_of_set(struct arena *arena, const struct agent *agent, const char *set,
                             const char *tree);

/* Lists the copies for the server. A copy is reported as whole if it has a seal. */
struct data_inventory data_copies_list(struct arena *arena, const struct agent *agent);

/* Renames to gone-RANDOM the copies of the UNWANTED trees and the copies that have long been
 * unused, unless their trees are IN_USE. Returns how many. Renaming is quick; data_copies_delete()
 * then deletes the files. */
int data_copies_retire(struct arena *arena, const struct agent *agent, struct texts unwanted,
                       struct texts in_use);
void data_copies_delete(struct arena *arena, const struct agent *agent);

#endif
