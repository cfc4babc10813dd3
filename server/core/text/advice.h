/* What to try after a failure whose cause is known. Pure. */
#ifndef SERVER_CORE_TEXT_ADVICE_H
#define SERVER_CORE_TEXT_ADVICE_H

#include "core/model/job.h"
#include "core/model/lab.h"

/* For a job of SET whose reason is a cause, and that ended in ATTEMPT: a sentence, which ends in a
 * command where there is one. It suggests only resources that some offer could give. NULL if the
 * reason is no known cause. */
const char *advice_for(struct arena *arena, const struct lab *lab, const struct job_set *set,
                       const struct job *job, const struct attempt *attempt);

#endif
