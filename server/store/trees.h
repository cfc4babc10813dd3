/* Trees of files: jobs' snapshots, and what comes back. */
#ifndef SERVER_STORE_TREES_H
#define SERVER_STORE_TREES_H

#include "berth/wire/web.h"
#include "store/pieces.h"

/* Looks for all the pieces of a tree. If none is missing, the tree can be used from then on. */
int store_tree_complete(struct tx *tx, struct scope scope, const char *digest,
                        struct texts *missing, struct error *err);

/* Returns 1 if the scope has that tree whole, and then keeps it, for a job. Else 0. */
int store_tree_use(struct tx *tx, struct scope scope, const char *digest, int64_t *id,
                   struct error *err);

/* The same, but it also finds the snapshot of a colleague's job that is not private. */
int store_snapshot_use(struct tx *tx, int64_t user_id, const char *digest, int64_t *id,
                       struct error *err);

/* Lets the pieces of that tree be read, and no others. */
int store_tree_grant(struct tx *tx, int64_t id, struct piece_grant *grant, struct error *err);

/* A tree whose paths are shown from the folder START, which may be NULL. */
struct shown_tree {
    struct scope scope;
    const char *digest, *start;
};

/* Its first LIMIT_PAGE files; and one of those, if it is within LIMIT_SMALL_FILE. */
int store_tree_list(struct tx *tx, const struct shown_tree *tree, struct file_views *files,
                    struct error *err);
int store_tree_file(struct tx *tx, const struct shown_tree *tree, int64_t number,
                    struct bytes *data, struct error *err);

/* Stores its files as a tar archive too, which does not last. */
int store_tree_pack(struct tx *tx, const struct shown_tree *tree, const char **archive,
                    struct error *err);

#endif
