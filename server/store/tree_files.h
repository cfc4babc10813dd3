/* The files inside a tree, for browsers and other programs that cannot put pieces together. */
#ifndef SERVER_STORE_TREE_FILES_H
#define SERVER_STORE_TREE_FILES_H

#include "store/pieces.h"
#include "store/stored_file.h"

/* A tree whose paths are shown from the folder START, which may be NULL. */
struct shown_tree {
    struct scope scope;
    const char *digest, *start;
};

/* Visits the tree's regular files, in the order of their paths. */
int store_tree_walk(struct tx *tx, const struct shown_tree *tree, file_visitor *visit,
                    void *context, struct error *err);

/* Also stores the tree's files as a tar archive, and gives its digest. The archive is not
 * lasting. */
int store_tree_pack(struct tx *tx, const struct shown_tree *tree, const char **archive,
                    struct error *err);

#endif
