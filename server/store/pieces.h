/* Pieces of files: their rows, and their bytes in the store. */
#ifndef SERVER_STORE_PIECES_H
#define SERVER_STORE_PIECES_H

#include "berth/files/piece.h"
#include "db/pool.h"

/* Whose pieces and trees: a member's, which last; or those that pass through for one fetch, which
 * are encrypted and count against no quota. One of the two is 0. */
struct scope {
    int64_t user_id, fetch_id;
};

/* As the column `scope` has it. */
int64_t scope_key(struct scope scope);

/* Checks each against its digest, and stores those that are new. */
int store_pieces_add(struct tx *tx, struct scope scope, struct pieces pieces, struct error *err);

/* Which pieces a caller may read. */
struct piece_grant {
    struct scope scope;
    int64_t tree_id; /* only those of this tree; or 0 */
    bool checks;     /* each is unpacked first, to find a damaged one */
};

/* Adds the first of the DIGESTS to BODY, until it is full or one is not there, and returns how
 * many. One that the store has lost or spoiled is marked so that an upload replaces it, and is
 * then not there. */
int store_pieces_read(struct tx *tx, const struct piece_grant *grant, struct texts digests,
                      struct buf *body, struct error *err);

/* The plain bytes of any piece in a scope. Its context is a struct scope_reader. */
struct scope_reader {
    struct tx *tx;
    struct scope scope;
};

piece_reader store_piece_read;

/* Deletes some of the pieces that are due and that no tree has. Returns how many it looked at. */
int store_pieces_sweep(struct tx *tx, struct error *err);

#endif
