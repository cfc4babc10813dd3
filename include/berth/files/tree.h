/* A tree is a manifest that is itself stored as pieces, so that a small change to a large folder
 * sends little of the manifest again. The manifest's text is cut into parts, and the root piece
 * lists their digests. The root's digest names the tree, and so stands for every path, mode, time
 * and byte. */
#ifndef BERTH_FILES_TREE_H
#define BERTH_FILES_TREE_H

#include "berth/files/piece.h"

struct tree {
    const char *digest;
    struct plain_pieces pieces; /* the parts, and then the root */
};

/* Every file must have its digest already; see manifest_fill(). */
struct tree tree_of(struct arena *arena, struct manifest manifest);

/* Receives a tree's entries in order, some at a time. The entries last only for the call. */
typedef int tree_visitor(void *context, struct manifest some, struct error *err);

/* Where a tree's pieces come from. Walking or loading the tree fills in `own` and `missing`. */
struct tree_source {
    piece_reader *read;
    void *context;
    struct texts own;     /* the digests of the root and the parts */
    struct texts missing; /* those of `own` that were not found; if any, not every entry was seen */
};

/* A tree that is malformed or past the limits is ERROR_INVALID or ERROR_TOO_LARGE. */
int tree_walk(struct arena *arena, const char *digest, struct tree_source *source,
              tree_visitor *visit, void *context, struct error *err);
int tree_load(struct arena *arena, const char *digest, struct tree_source *source,
              struct manifest *manifest, struct error *err);

#endif
