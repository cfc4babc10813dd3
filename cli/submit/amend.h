/* Changes the spec of an earlier job, for `rerun`, `continue` and `update`. */
#ifndef CLI_SUBMIT_AMEND_H
#define CLI_SUBMIT_AMEND_H

#include "submit/draft.h"

/* The job_settings to start from: 0 is a value that can be given. */
#define AMEND_DEFAULTS                                                                             \
    {                                                                                              \
        .spec = {.resources.gpus = NONE, .policy = { .retry = NONE, .resume = NONE } }             \
    }

/* Fills in the draft's spec and signing from that job. It is not held, whatever that job was. */
int amend_fetch(struct session *session, struct reference id, const struct spec *given,
                struct draft *draft, struct error *err);

/* Lays the GIVEN options over the spec. Its other figures keep their meaning: those that its header
 * states for each node, task, CPU or GPU follow the change. */
int amend_spec(struct arena *arena, const struct job_settings *given, struct spec *spec,
               struct error *err);

/* What has changed in the script's header changes in the request, and the rest stays as it was. */
int amend_script(struct arena *arena, struct spec *spec, const char *script, struct error *err);

#endif
