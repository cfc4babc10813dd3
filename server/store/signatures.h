/* Jobs' signatures. A group's tasks share one signature. */
#ifndef SERVER_STORE_SIGNATURES_H
#define SERVER_STORE_SIGNATURES_H

#include "berth/model/signing.h"
#include "db/pool.h"

/* Does nothing for a job that is not signed. A nonce that another job has is ERROR_REFUSED. */
int store_signature_add(struct tx *tx, int64_t lead_id, const struct job_signature *signature,
                        struct error *err);

/* Zeros for a job that is not signed. */
int store_signature(struct tx *tx, struct reference of, struct job_signature *signature,
                    struct error *err);

#endif
