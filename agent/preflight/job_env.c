#include "preflight/job_env.h"

#include <string.h>

#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "preflight/probe.h"
#include "scheduler/command.h"

/* The profile's lines for a named environment: "" for a job without one, and NULL if the profile
 * lacks that name. */
static const char *named_lines(const struct profile *profile, const struct needs *needs)
{
    return needs->env && !needs->environment.path ? setting_value(profile->envs, needs->env) : "";
}

int job_env_lines(struct arena *arena, const struct profile *profile, const struct needs *needs,
                  const char **lines, struct error *err)
{
    const char *env = named_lines(profile, needs);
    struct buf text = { .arena = arena };

    FOR_EACH (name, needs->data) {
        const char *path = setting_value(profile->data, *name);

        if (data_is_version(*name))
            continue;
        if (!path)
            return fail(err, ERROR_REFUSED, "the agent's profile no longer has the data set %s",
                        *name);
        buf_printf(&text, "export %s=%s\n", data_variable(arena, *name), text_quote(arena, path));
    }
    if (!env)
        return fail(err, ERROR_REFUSED, "the agent's profile no longer has the environment %s",
                    needs->env);
    *lines = *env ? text_format(arena, "%s%s\n", buf_text(&text), env) : buf_text(&text);
    return 0;
}

bool is_for_a_shell(struct arena *arena, const struct spec *spec)
{
    struct texts words =
        text_words(arena, texts_join(arena, batch_interpreter(arena, spec), " "), " /");

    FOR_EACH (word, words)
        if (texts_have(TEXTS("sh", "bash", "zsh", "ksh", "dash"), *word))
            return true;
    return false;
}

/* Runs the probe as the job would be run: in a login shell, in the job's folder. */
static void run_probe(struct arena *arena, const struct agent *agent, const char *probe,
                      const char *work, struct missing_items *missing)
{
    const char *script =
        text_format(arena, "work=%s; cd \"$work\"\n%s", text_quote(arena, work), probe);
    struct process shell = { TEXTS("/bin/bash", "-l", "-c", script),
                             scheduler_environment(arena, &agent->profile), .folder = "/" };
    struct process_result result;
    struct error err;

    if (process_run(arena, &shell, SCHEDULER_TIMEOUT_MS, &result, &err) < 0) {
        log_event(LOG_WARNING, NO_FIELDS, "cannot check what a script needs: %s", err.text);
        return;
    }
    struct texts lines = text_words(arena, result.out, "\n");

    FOR_EACH (line, lines) {
        const char *rest = text_after(*line, PROBE_MARK);

        if (rest && *rest)
            LIST_ADD(arena, *missing, { rest + 1, *rest == PROBE_FATAL });
    }
}

static const char *probe_for(struct arena *arena, const struct profile *profile,
                             const struct spec *spec, const char *script, bool *uses_srun)
{
    const char *env = text_or(named_lines(profile, &spec->needs), "");
    struct texts interpreter = batch_interpreter(arena, spec);
    const char *body = spec->script.data && is_for_a_shell(arena, spec) ? script : "";

    const char *folder = spec->script_options.folder,
               *enter = folder ? "" : batch_enter(arena, spec);
    const char *flag = *LIST_LAST(interpreter);
    bool stops = *flag == '-' && flag[1] != '-' && strchr(flag, 'e');
    const char *probe =
        probe_write(arena,
                    text_format(arena, "%s%s\nset -e\n%s\nset %ce\n%s", folder ? "cd " : "",
                                !folder ? ""
                                : *folder == '/' || spec->chdir || text_equal(folder, ".")
                                    ? text_quote(arena, folder)
                                    : "$unknown",
                                env, stops ? '-' : '+', body),
                    uses_srun);

    return *probe ? text_format(arena, "%s\n%s", enter, probe) : "";
}

const char *job_env_probe(struct arena *arena, const struct agent *agent, const struct spec *spec,
                          const char *script)
{
    return probe_for(arena, &agent->profile, spec, script, &(bool){ false });
}

struct missing_items job_env_missing(struct arena *arena, const struct agent *agent,
                                     const struct spec *spec, const char *script, const char *work)
{
    const struct profile *profile = &agent->profile;
    struct missing_items missing = { 0 };
    bool uses_srun;
    const char *probe = probe_for(arena, profile, spec, script, &uses_srun);

    if (*probe)
        run_probe(arena, agent, probe, work, &missing);
    FOR_EACH (name, spec->needs.data)
        if (!data_is_version(*name)
            && !file_exists(text_or(setting_value(profile->data, *name), "")))
            LIST_ADD(arena, missing, { text_format(arena, "the data set %s", *name), true });
    if ((uses_srun || (!spec->script.data && text_equal(spec->argv.items[0], "srun")))
        && !text_equal(profile->scheduler, "slurm"))
        LIST_ADD(arena, missing, { "srun, which only Slurm has", true });
    return missing;
}

struct texts job_env_unset_variables(struct arena *arena, const struct agent *agent,
                                     const char *script)
{
    struct texts names = TEXTS("SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE",
                               "SLURM_NNODES", "SLURM_JOB_NUM_NODES", "SLURM_NODELIST",
                               "SLURM_JOB_NODELIST", "SLURM_PROCID", "SLURM_NODEID");
    struct texts unset = { 0 };

    if (!script || text_equal(agent->profile.scheduler, "slurm"))
        return unset;
    FOR_EACH (name, names) { /* "${NAME:-1}" has a fallback */
        const char *bare = strstr(script, text_format(arena, "$%s", *name));

        if ((bare && strspn(bare + 1, LETTERS "_") == strlen(*name))
            || strstr(script, text_format(arena, "${%s}", *name)))
            LIST_ADD(arena, unset, text_format(arena, "$%s", *name));
    }
    return unset;
}
