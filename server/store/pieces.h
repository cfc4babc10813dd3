/* Pieces, the units in which files are stored and sent (berth/files/piece.h): their rows, and their
 * bytes in the object store. */
#ifndef SERVER_STORE_PIECES_H
#define SERVER_STORE_PIECES_H

#include "berth/files/piece.h"
#include "db/pool.h"

/* Who owns a piece or tree: a member, whose pieces are kept; or one fetch, whose pieces only pass
 * through the server, are encrypted and count against no quota. One of the two ids is 0. A digest
 * names a piece only within its scope. */
struct scope {
    int64_t user_id, fetch_id;
};

/* The value of the column `scope`: the user's id, or minus the fetch's id. */
int64_t scope_key(struct scope scope);

/* Checks each new piece against its digest, and stores it. */
int store_pieces_add(struct tx *tx, struct scope scope, struct pieces pieces, struct error *err);

/* Which pieces a caller may read. */
struct piece_grant {
    struct scope scope;
    int64_t tree_id; /* only the pieces of this tree; 0 for all in the scope */
    bool checks;     /* unpack each piece first, to find a damaged one */
};

/* Adds the pieces named by DIGESTS to BODY, in order, until BODY is full or a piece is missing.
 * Returns how many it added. A piece that the object store has lost or spoiled counts as missing,
 * and is marked as damaged so that an upload replaces it. */
int store_pieces_read(struct tx *tx, const struct piece_grant *grant, struct texts digests,
                      struct buf *body, struct error *err);

/* store_piece_read() gives the unpacked bytes of any piece in a scope. Its context is a struct
 * scope_reader. */
struct scope_reader {
    struct tx *tx;
    struct scope scope;
};

piece_reader store_piece_read;

/* Checks some of the pieces whose check is due, and deletes those that no tree has. Returns how
 * many it checked. */
int store_pieces_sweep(struct tx *tx, struct error *err);

/* Deletes the member's pieces that no tree has, without waiting for their check. An upload that is
 * under way sends its pieces again. */
int store_loose_pieces_drop(struct tx *tx, int64_t user_id, struct error *err);

#endif
