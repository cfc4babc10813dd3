/* Logs and archives: bytes that arrive and leave in chunks, keyed by offset.
 * They arrive in the database, and blob_move.h takes the finished ones to the store. */
#ifndef SERVER_STORE_BLOBS_H
#define SERVER_STORE_BLOBS_H

#include "db/pool.h"

const char *blob_of_log(struct arena *arena, const char *attempt_id, int64_t seat);

/* The same in SQL, for the seat "s". */
#define SEAT_LOG "'log/' || s.attempt || CASE s.number WHEN 0 THEN '' ELSE '.' || s.number END"

/* NULL for a NULL digest. */
const char *blob_of_archive(struct arena *arena, const char *digest);

struct blob {
    int64_t size;
    bool sealed;
};

/* Adds DATA if OFFSET is the blob's end, and else leaves it alone; so a repeat does no harm.
 * Either way BLOB is how it now stands, and it is locked until the transaction ends. A new blob
 * counts against USER_ID, unless that is 0. */
int store_blob_append(struct tx *tx, const char *key, int64_t user_id, int64_t offset,
                      struct bytes data, struct blob *blob, struct error *err);

/* How many bytes counted against the user before this transaction. */
int store_blobs_size(struct tx *tx, int64_t user_id, int64_t *bytes, struct error *err);

/* From OFFSET on: at least LIMIT_CHUNK bytes, unless the blob ends sooner or does not exist. */
int store_blob_read(struct tx *tx, const char *key, int64_t offset, struct bytes *data,
                    struct error *err);

/* Seals a blob that has this digest, and returns 1. Deletes one that has not, and returns 0. */
int store_blob_seal(struct tx *tx, const char *key, const char *digest, struct error *err);

/* Returns 1 if it is sealed, and then counts its age from now; else 0. retention.h has LASTING. */
int store_blob_use(struct tx *tx, const char *key, bool lasting, struct error *err);

/* Whether it is an archive that only others have sent or run, and that is not known to be
 * shareable. */
int store_blob_is_foreign(struct tx *tx, const char *key, int64_t user_id, struct error *err);

#endif
