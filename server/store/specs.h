/* Jobs' specs. One that has credentials is stored twice: as the lab's copy without them, and
 * sealed, for its owner and the agent that runs it. A task's spec is its group's. */
#ifndef SERVER_STORE_SPECS_H
#define SERVER_STORE_SPECS_H

#include "berth/model/tasks.h"
#include "db/pool.h"

/* In SQL, the job that has the secrets and sealed spec of the job $1: its group's first task. */
#define LEAD_OF_JOB                                                                                \
    "coalesce((SELECT lead_id FROM groups g JOIN jobs j ON g.id = group_id WHERE j.id = $1), $1)"

/* What the history shows of a spec: as JSON, the task, name and label of each of its jobs; and the
 * start of its command. */
const char *spec_rows(struct arena *arena, const struct series *series);
const char *spec_command(struct arena *arena, const struct spec *spec);

/* For a job that was stored with the lab's copy. SENT is the exact bytes, and ARCHIVE the digest of
 * its credential files, or NULL. */
int store_spec_seal(struct tx *tx, int64_t lead_id, struct bytes sent, const char *archive,
                    struct error *err);

struct stored_spec {
    struct bytes shared; /* the exact bytes too, unless it is sealed */
    struct bytes exact;  /* marked as `masked` if their key is lost */
    bool sealed;
};

int store_spec(struct tx *tx, struct reference of, struct stored_spec *spec, struct error *err);

#endif
