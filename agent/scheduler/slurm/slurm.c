/* The Slurm back end: which commands are run. The other files here read what they print. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/process.h"
#include "scheduler/slurm/direct.h"
#include "scheduler/slurm/discover.h"
#include "scheduler/slurm/jobs.h"
#include "scheduler/slurm/sbatch.h"

#define MOST_NAMES_PER_QUERY 1000

static const char *user_option(struct arena *arena)
{
    return text_format(arena, "--user=%u", (unsigned)getuid());
}

static int read_nodes(struct arena *arena, const struct agent *agent, struct slurm_nodes *nodes,
                      struct error *err)
{
    const char *format = SINFO_FORMAT, *output;

    if (scheduler_ask(arena, &agent->profile, TEXTS("sinfo", "-h", "-N", "-O", format), &output,
                      err)
        < 0)
        return -1;
    *nodes = slurm_read_sinfo(arena, output);
    return nodes->count > 0 ? 0 : fail(err, ERROR_UNAVAILABLE, "sinfo lists no nodes");
}

/* For what a site may not have, or may not tell. */
static const char *ask_or_nothing(struct arena *arena, const struct agent *agent, struct texts argv)
{
    struct error unheeded;
    const char *output;

    return scheduler_ask(arena, &agent->profile, argv, &output, &unheeded) < 0 ? "" : output;
}

static struct slurm_rules read_rules(struct arena *arena, const struct agent *agent)
{
    const char *user = text_format(arena, "user=%s", text_or(process_account(arena), "?"));
    struct slurm_rules rules = { .qos = "", .qos_table = "" };

    rules.partitions = ask_or_nothing(arena, agent, TEXTS("scontrol", "-o", "show", "partition"));
    rules.account = slurm_read_account(
        arena,
        ask_or_nothing(arena, agent,
                       TEXTS("sacctmgr", "-nP", "show", "user", user, "format=DefaultAccount")));
    if (!*rules.account)
        return rules;
    slurm_read_associations(arena,
                            ask_or_nothing(arena, agent,
                                           TEXTS("sacctmgr", "-nP", "show", "assoc", user,
                                                 "format=Account,DefaultQOS,QOS")),
                            &rules);
    rules.qos_table =
        ask_or_nothing(arena, agent, TEXTS("sacctmgr", "-nP", "show", "qos", QOS_FORMAT));
    return rules;
}

static int discover(struct arena *arena, struct agent *agent, struct error *err)
{
    struct slurm_nodes nodes;

    /* Kept in the profile, since cron or a reboot starts the agent without them. */
    agent->profile.scheduler_env =
        process_variables(arena, TEXTS("SLURM_CONF", "SLURM_CONF_SERVER"));
    if (read_nodes(arena, agent, &nodes, err) < 0)
        return -1;
    struct slurm_rules rules = read_rules(arena, agent);

    agent->profile.offers = slurm_discover_offers(arena, nodes, &rules);
    return 0;
}

/* Unlike the other commands, sacct does not heed $SLURM_CLUSTERS. */
static struct texts sacct_command(struct arena *arena, const struct agent *agent,
                                  struct texts options)
{
    struct texts argv = { 0 };

    texts_add_all(arena, &argv, TEXTS("sacct", user_option(arena)));
    FOR_EACH (variable, agent->profile.scheduler_env)
        if (text_after(*variable, "SLURM_CLUSTERS="))
            texts_add_all(arena, &argv, TEXTS("-M", text_after(*variable, "SLURM_CLUSTERS=")));
    texts_add_all(arena, &argv, options);
    return argv;
}

/* A finished job leaves the queue after minutes. Accounting, where it is on, remembers it. A job is
 * looked for by its name only if its id is not known, since a site may change names. */
static void ask_accounting(struct arena *arena, const struct agent *agent,
                           struct followed_list followed, bool by_id, struct listing *listing)
{
    struct texts wanted = { 0 };
    int64_t now = clock_now(), earliest = now;

    FOR_EACH (attempt, followed) {
        if (by_id != (attempt->id != NULL) || wanted.count == MOST_NAMES_PER_QUERY
            || listing_find(listing, attempt->token, NULL))
            continue;
        LIST_ADD(arena, wanted,
                 by_id ? attempt->id
                       : text_format(arena, BATCH_NAME_PREFIX "%s",
                                     text_or(attempt->tag, attempt->token)));
        earliest = MIN(earliest, attempt->submitted_at);
    }
    if (wanted.count == 0)
        return;
    const char *since = text_format(arena, "now-%" PRId64 "hours", (now - earliest) / HOUR_MS + 2);
    struct texts sacct = sacct_command(arena, agent,
                                       TEXTS("-nPX", "-S", since, by_id ? "--jobs" : "--name",
                                             texts_join(arena, wanted, ","), "-o", SACCT_FORMAT));

    slurm_read_sacct(arena, ask_or_nothing(arena, agent, sacct), followed, listing);
}

static int list(struct arena *arena, const struct agent *agent, struct followed_list followed,
                struct listing *listing, struct error *err)
{
    const char *format = SQUEUE_FORMAT SQUEUE_DIRECT_FORMAT, *output;
    struct texts squeue =
        TEXTS("squeue", "-h", "--all", user_option(arena), "-t", "all", "-O", format);
    struct arena scratch = { 0 }; /* a listing is kept until the next, and need not keep all this */
    int result =
        scheduler_ask(&scratch, profile_in_utc(arena, &agent->profile), squeue, &output, err);

    if (result == 0) {
        slurm_read_squeue(arena, output, listing);
        slurm_read_queued_runs(arena, output, &listing->direct);
        ask_accounting(arena, agent, followed, true, listing);
        ask_accounting(arena, agent, followed, false, listing);
    }
    arena_free(&scratch);
    return result;
}

static int survey(struct arena *arena, const struct agent *agent, const struct listing *listing,
                  struct survey *survey, struct error *err)
{
    struct slurm_nodes nodes;
    const char *pending;

    if (scheduler_ask(arena, &agent->profile,
                      TEXTS("squeue", "-h", "-t", "PENDING", "-O", PENDING_FORMAT), &pending, err)
            < 0
        || read_nodes(arena, agent, &nodes, err) < 0)
        return -1;
    slurm_fill_survey(arena, nodes, pending, listing, survey);
    return 0;
}

static int submit(struct arena *arena, const struct agent *agent, const struct launch *launch,
                  const char **id, struct error *err)
{
    struct process sbatch = {
        .argv = TEXTS("sbatch", "--parsable", launch->batch_path),
        .environment = scheduler_environment(arena, &agent->profile),
        .folder = path_join(arena, launch->folder, "work"), /* becomes $SLURM_SUBMIT_DIR */
    };
    struct process_result result;

    if (process_run(arena, &sbatch, SCHEDULER_TIMEOUT_MS, &result, err) < 0)
        return -1;
    return slurm_read_sbatch(arena, &result, id, err);
}

static int cancel(struct arena *arena, const struct agent *agent, const char *tag,
                  struct error *err)
{
    const char *name = text_format(arena, "--name=" BATCH_NAME_PREFIX "%s", tag), *output;

    return scheduler_ask(arena, &agent->profile, TEXTS("scancel", user_option(arena), name),
                         &output, err);
}

/* scancel takes a range without its "%2". Of one that was cut short, the whole array must go. */
static const char *id_to_cancel(struct arena *arena, const struct direct_job *job)
{
    if (!job->is_range)
        return job->id;
    if (!strchr(job->id, ']') || strpbrk(job->id, ".:"))
        return text_until(arena, job->id, "_");
    return text_format(arena, "%s]", text_until(arena, job->id, "%]"));
}

static int cancel_direct(struct arena *arena, const struct agent *agent, struct direct_jobs jobs,
                         struct error *err)
{
    struct texts scancel = { 0 };
    const char *output;

    texts_add_all(arena, &scancel, TEXTS("scancel", "--quiet"));
    for (size_t i = 0; i < MIN(jobs.count, MOST_NAMES_PER_QUERY); i++)
        LIST_ADD(arena, scancel, id_to_cancel(arena, &jobs.items[i]));
    return scheduler_ask(arena, &agent->profile, scancel, &output, err);
}

static int hosts(struct arena *arena, const struct agent *agent, struct hosts *found,
                 struct error *err)
{
    const char *output;

    if (scheduler_ask(arena, &agent->profile, TEXTS("sinfo", "-h", "-N", "-o", SINFO_HOSTS_FORMAT),
                      &output, err)
        < 0)
        return -1;
    *found = slurm_read_hosts(arena, output);
    return 0;
}

static const char *sacct_time(struct arena *arena, int64_t moment)
{
    return text_until(arena, clock_format(arena, moment), "Z");
}

/* Without -D it would show only the last run of a job that was requeued. */
static int recall(struct arena *arena, const struct agent *agent, struct period window,
                  struct direct_runs *runs, struct error *err)
{
    const char *format = SACCT_DIRECT_FORMAT;
    struct texts sacct =
        sacct_command(arena, agent,
                      TEXTS("-nPXD", "--delimiter", PARTING, "-S", sacct_time(arena, window.since),
                            "-E", sacct_time(arena, window.until + SECOND_MS), "-o", format));
    struct process_result result;

    if (scheduler_run(arena, profile_in_utc(arena, &agent->profile), sacct, &result, err) < 0)
        return err->kind == ERROR_UNAVAILABLE ? fail(err, ERROR_TOO_LARGE, "%s", err->text) : -1;
    if (strstr(result.errors, "storage is disabled"))
        return fail(err, ERROR_REFUSED, "accounting is off here, so only the queue is read");

    /* Some versions exit with 0 when the database has not answered. */
    if (result.status != 0 || strstr(result.errors, "sacct: error:"))
        return fail(err,
                    strstr(result.errors, "Too wide") || strstr(result.errors, "too large")
                        ? ERROR_TOO_LARGE
                        : ERROR_UNAVAILABLE,
                    "%s", scheduler_complaint(arena, "sacct", &result));
    slurm_read_recorded_runs(arena, result.out, runs);
    return 0;
}

const struct scheduler slurm_scheduler = { "slurm", "sbatch", discover, list,   survey,
                                           submit,  cancel,   hosts,    recall, cancel_direct };
