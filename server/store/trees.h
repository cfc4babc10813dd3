/* Trees (berth/files/tree.h): jobs' snapshots, and the files that come back from jobs. */
#ifndef SERVER_STORE_TREES_H
#define SERVER_STORE_TREES_H

#include "berth/wire/web.h"
#include "store/pieces.h"

/* Lists in MISSING the tree's pieces that the scope lacks. If none is missing, adds the tree's row,
 * so that the tree can be used from then on. */
int store_tree_complete(struct tx *tx, struct scope scope, const char *digest,
                        struct texts *missing, struct error *err);

/* If the scope has the complete tree, gives its id, marks the tree as used (see retention.h), and
 * returns 1. Else returns 0. */
int store_tree_use(struct tx *tx, struct scope scope, const char *digest, int64_t *id,
                   struct error *err);

/* As store_tree_use(), but it also finds the snapshot of another member's job that is not
 * private. */
int store_snapshot_use(struct tx *tx, int64_t user_id, const char *digest, int64_t *id,
                       struct error *err);

/* Makes a grant to read the pieces of that tree, and no other pieces. */
int store_tree_grant(struct tx *tx, int64_t id, struct piece_grant *grant, struct error *err);

/* A tree whose paths are shown from the folder START, which may be NULL. */
struct shown_tree {
    struct scope scope;
    const char *digest, *start;
};

/* The tree's first LIMIT_PAGE files; and the contents of the file with that NUMBER among them, if
 * it is within LIMIT_SMALL_FILE. */
int store_tree_list(struct tx *tx, const struct shown_tree *tree, struct file_views *files,
                    struct error *err);
int store_tree_file(struct tx *tx, const struct shown_tree *tree, int64_t number,
                    struct bytes *data, struct error *err);

/* Also stores the tree's files as a tar archive, and gives its digest. The archive is not
 * lasting. */
int store_tree_pack(struct tx *tx, const struct shown_tree *tree, const char **archive,
                    struct error *err);

#endif
