/* What `berth sbatch --wait` does once its job has ended. */
#ifndef CLI_SUBMIT_BRING_BACK_H
#define CLI_SUBMIT_BRING_BACK_H

#include "berth/model/spec.h"
#include "client/session.h"

/* Downloads the files that the job or group ID wrote, and the files of the earlier jobs in its
 * chain, which are the jobs whose files it took. The current folder then looks as if all of those
 * jobs had run in it. */
int bring_back(struct session *session, struct reference id, struct error *err);

#endif
