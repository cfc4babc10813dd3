/* Blobs: logs and tar archives, which arrive and leave in chunks, keyed by offset. The chunks
 * arrive in the database, and blob_move.h takes them to the object store. An archive is *sealed*
 * once it is complete and matches its digest. */
#ifndef SERVER_STORE_BLOBS_H
#define SERVER_STORE_BLOBS_H

#include "db/pool.h"

/* The key of a seat's log: "log/ATTEMPT_ID", with ".SEAT" after it unless the seat is 0. */
const char *blob_of_log(struct arena *arena, const char *attempt_id, int64_t seat);

/* blob_of_log() in SQL, for the seat "s". */
#define SEAT_LOG "'log/' || s.attempt || CASE s.number WHEN 0 THEN '' ELSE '.' || s.number END"

/* The key of an archive: "archive/DIGEST". NULL for a NULL digest. */
const char *blob_of_archive(struct arena *arena, const char *digest);

struct blob {
    int64_t size;
    bool sealed;
};

/* Appends DATA if OFFSET is the blob's end, and else changes nothing, so a repeat does no harm.
 * Either way BLOB gets the blob's current state, and its row is locked until the transaction ends.
 * A new blob counts against the quota of USER_ID, unless that is 0. */
int store_blob_append(struct tx *tx, const char *key, int64_t user_id, int64_t offset,
                      struct bytes data, struct blob *blob, struct error *err);

/* The bytes that counted against the user's quota before this transaction. */
int store_blobs_size(struct tx *tx, int64_t user_id, int64_t *bytes, struct error *err);

/* Reads the blob from OFFSET on, and gives at least LIMIT_CHUNK bytes, unless the blob ends sooner
 * or does not exist. */
int store_blob_read(struct tx *tx, const char *key, int64_t offset, struct bytes *data,
                    struct error *err);

/* If the blob's contents have this DIGEST, seals it and returns 1. Else deletes it and returns
 * 0. */
int store_blob_seal(struct tx *tx, const char *key, const char *digest, struct error *err);

/* If the blob is sealed, marks it as used now and returns 1; else returns 0. LASTING keeps the blob
 * for its job, as retention.h explains. */
int store_blob_use(struct tx *tx, const char *key, bool lasting, struct error *err);

/* Returns 1 for an archive that USER_ID has neither uploaded nor used in a job, unless it is known
 * to contain no credential. */
int store_blob_is_foreign(struct tx *tx, const char *key, int64_t user_id, struct error *err);

#endif
