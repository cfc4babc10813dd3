/* Moves logs and complete archives out of the database, into the object store, compressed. Of a log
 * that still grows, less than LIMIT_CHUNK stays in the database. */
#ifndef SERVER_STORE_BLOB_MOVE_H
#define SERVER_STORE_BLOB_MOVE_H

#include "db/pool.h"

/* Moves up to LIMIT_CHUNK bytes of one blob, and returns 1; or 0 if there is nothing to move. Only
 * lasting blobs (see retention.h) are moved, since the others are soon deleted. */
int store_blobs_move(struct tx *tx, struct error *err);

#endif
