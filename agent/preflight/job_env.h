/* What a job finds around it on this cluster: the named environment and data sets, its secrets,
 * and the things that its script is sure to need. */
#ifndef AGENT_PREFLIGHT_JOB_ENV_H
#define AGENT_PREFLIGHT_JOB_ENV_H

#include "berth/model/spec.h"
#include "config/agent.h"

/* Shell lines for the job's --env and --data. Refuses a name that the profile lacks. */
int job_env_lines(struct arena *arena, const struct profile *profile, const struct needs *needs,
                  const char **lines, struct error *err);

struct missing_item {
    const char *phrase; /* "the module cuda/12" */
    bool is_fatal;      /* or else the script would go on without it */
};

struct missing_items {
    LIST_OF(struct missing_item);
};

/* What the job would miss here. SCRIPT has had the aliases
 * applied, and WORK is the job's folder. If the check itself fails, nothing counts as missing. */
struct missing_items job_env_missing(struct arena *arena, const struct agent *agent,
                                     const struct spec *spec, const char *script, const char *work);

/* The script that it runs there, which names the files that it looks for; or "". */
const char *job_env_probe(struct arena *arena, const struct agent *agent, const struct spec *spec,
                          const char *script);

/* The variables that the script counts on, and that only Slurm can truly set. */
struct texts job_env_unset_variables(struct arena *arena, const struct agent *agent,
                                     const char *script);

bool is_for_a_shell(struct arena *arena, const struct spec *spec);

#endif
