/* What a job needs of this cluster: the environment and data sets that it names, and the modules,
 * folders and files that its script uses. */
#ifndef AGENT_PREFLIGHT_JOB_ENV_H
#define AGENT_PREFLIGHT_JOB_ENV_H

#include "berth/model/spec.h"
#include "config/agent.h"

/* Shell lines for the names of the profile in the job's --env and --data. Refuses a name that the
 * profile lacks. */
int job_env_lines(struct arena *arena, const struct profile *profile, const struct needs *needs,
                  const char **lines, struct error *err);

struct missing_item {
    const char *phrase; /* "the module cuda/12" */
    bool is_fatal;      /* if false, the script would go on without it */
};

struct missing_items {
    LIST_OF(struct missing_item);
};

/* What the job would find missing here. SCRIPT has had the aliases applied, and WORK is the job's
 * folder. If the probe itself fails, it finds nothing missing. */
struct missing_items job_env_missing(struct arena *arena, const struct agent *agent,
                                     const struct spec *spec, const char *script, const char *work);

/* The probe script that job_env_missing() would run, or "". It names the files that it looks
 * for. */
const char *job_env_probe(struct arena *arena, const struct agent *agent, const struct spec *spec,
                          const char *script);

/* The SLURM_* variables that the script uses without a fallback, and that only Slurm can truly set.
 * Empty on Slurm. */
struct texts job_env_unset_variables(struct arena *arena, const struct agent *agent,
                                     const char *script);

/* Whether the script's interpreter is sh, bash or a shell like them. */
bool is_for_a_shell(struct arena *arena, const struct spec *spec);

#endif
