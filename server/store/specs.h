/* Jobs' specs. A spec with credentials is stored twice: as the *lab's copy*, with the credentials
 * masked; and *sealed*, which is the exact bytes, encrypted, for its owner and the agent that runs
 * it. A task's spec is its group's.
 *
 * Credential files travel in an archive of their own (berth/os/credential_archive.h), whose key
 * is in the sealed spec, or sealed beside the job's results. Any program may have packed a tar
 * archive, so the server searches it for credentials before anyone but its owner gets it. The
 * server takes a tree as `berth` or an agent made it. */
#ifndef SERVER_STORE_SPECS_H
#define SERVER_STORE_SPECS_H

#include "berth/model/tasks.h"
#include "db/pool.h"

/* In SQL, the job under which the secrets and sealed spec of the job $1 are stored: its group's
 * first task, or else the job itself. */
#define LEAD_OF_JOB                                                                                \
    "coalesce((SELECT lead_id FROM groups g JOIN jobs j ON g.id = group_id WHERE j.id = $1), $1)"

/* What the history shows of each of a spec's jobs, as JSON with the columns of SPEC_ROW. The
 * command is only the start of the command line. */
const char *spec_rows(struct arena *arena, const struct series *series);

#define SPEC_ROW "(task bigint, label text, name text, command text)"

/* Adds the sealed spec of a job whose row has the lab's copy. SENT is the exact bytes, and ARCHIVE
 * the digest of its credential files, or NULL. */
int store_spec_seal(struct tx *tx, int64_t lead_id, struct bytes sent, const char *archive,
                    struct error *err);

struct stored_spec {
    struct bytes shared; /* the lab's copy; the same as `exact` unless sealed */
    struct bytes exact;  /* as sent; if the key is lost, the lab's copy marked as `masked` */
    bool sealed;
};

int store_spec(struct tx *tx, struct reference of, struct stored_spec *spec, struct error *err);

#endif
