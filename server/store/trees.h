/* Trees (berth/files/tree.h): jobs' snapshots, and the files that come back from jobs. */
#ifndef SERVER_STORE_TREES_H
#define SERVER_STORE_TREES_H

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

#endif
