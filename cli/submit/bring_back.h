/* What `berth sbatch --wait` does once its job has ended. */
#ifndef CLI_SUBMIT_BRING_BACK_H
#define CLI_SUBMIT_BRING_BACK_H

#include "berth/model/spec.h"
#include "client/session.h"

/* Downloads what the job or group ID wrote, and what the jobs whose files it took wrote. The
 * current folder then looks as if they had all run in it. */
int bring_back(struct session *session, struct reference id, struct error *err);

#endif
