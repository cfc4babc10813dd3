/* What `berth sbatch --wait` does once its job has ended. */
#ifndef CLI_SUBMIT_BRING_BACK_H
#define CLI_SUBMIT_BRING_BACK_H

#include "berth/model/spec.h"
#include "client/session.h"

/* Leaves the current folder as if that job or group, and those whose files it took, had
 * run in it. */
int bring_back(struct session *session, struct reference id, struct error *err);

#endif
