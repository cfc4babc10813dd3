/* What to try after a failure whose cause is known. */
#ifndef SERVER_CORE_TEXT_ADVICE_H
#define SERVER_CORE_TEXT_ADVICE_H

#include "core/model/job.h"
#include "core/model/lab.h"

/* Returns a sentence of advice for JOB, a job of SET that has ended in ATTEMPT. The sentence ends
 * in a command, if a command would help, and suggests only resources that some offer could give.
 * Returns NULL if the job's reason is not the code of a known cause. */
const char *advice_for(struct arena *arena, const struct lab *lab, const struct job_set *set,
                       const struct job *job, const struct attempt *attempt);

#endif
