/* Changes the spec of an earlier job, for `rerun`, `continue` and `update`. */
#ifndef CLI_SUBMIT_AMEND_H
#define CLI_SUBMIT_AMEND_H

#include "submit/draft.h"

/* The defaults of job_settings for these commands. NONE marks "not given" where 0 is a valid
 * value. */
#define AMEND_DEFAULTS                                                                             \
    {                                                                                              \
        .spec = {.resources.gpus = NONE, .policy = { .retry = NONE, .resume = NONE } }             \
    }

/* Fills in the draft's spec and signing from the job ID. The new spec is never held, even if that
 * job was. */
int amend_fetch(struct session *session, struct reference id, const struct spec *given,
                struct draft *draft, struct error *err);

/* Applies the GIVEN options to the spec. If the header states a resource per node, task, CPU or
 * GPU, and no option gives that resource, it is scaled with the new number of nodes, tasks, CPUs or
 * GPUs. */
int amend_spec(struct arena *arena, const struct job_settings *given, struct spec *spec,
               struct error *err);

/* Replaces the spec's script. What differs between the old header and the new one changes in the
 * spec too, and the rest of the spec stays as it was. */
int amend_script(struct arena *arena, struct spec *spec, const char *script, struct error *err);

#endif
