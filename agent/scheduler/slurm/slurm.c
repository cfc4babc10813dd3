/* The Slurm back end. This file runs the commands, and the other files here parse their output. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/process.h"
#include "scheduler/command.h"
#include "scheduler/slurm/direct.h"
#include "scheduler/slurm/discover.h"
#include "scheduler/slurm/jobs.h"
#include "scheduler/slurm/sbatch.h"
#include "scheduler/slurm/settings.h"
#include "scheduler/slurm/survey.h"

#define MOST_NAMES_PER_QUERY 1000

static const char *user_option(struct arena *arena)
{
    return text_format(arena, "--user=%u", (unsigned)getuid());
}

static int read_nodes(struct arena *arena, const struct agent *agent, struct slurm_nodes *nodes,
                      struct error *err)
{
    const char *format = SINFO_FORMAT, *output;

    if (scheduler_ask(arena, &agent->profile, TEXTS("sinfo", "-h", "--all", "-N", "-O", format),
                      &output, err)
        < 0)
        return -1;
    *nodes = slurm_read_sinfo(arena, output);
    return nodes->count > 0 ? 0 : fail(err, ERROR_UNAVAILABLE, "sinfo lists no nodes");
}

/* The command's output, or "" if it fails. For queries that a site may not support or allow. */
static const char *ask_or_nothing(struct arena *arena, const struct profile *profile,
                                  struct texts argv)
{
    struct error ignored;
    const char *output;

    return scheduler_ask(arena, profile, argv, &output, &ignored) < 0 ? "" : output;
}

/* The sacctmgr queries of one discovery. A site may deny them to its users, so a failure only makes
 * the discovery partial. */
struct sacctmgr_session {
    struct arena *arena;
    const struct agent *agent;
    struct error *err;
    bool is_partial;
};

/* One slurmdbd can serve several clusters, on each of which the user has other accounts. */
static const char *ask_sacctmgr(struct sacctmgr_session *sacctmgr, const char *cluster,
                                const char *entity, struct texts words)
{
    struct texts argv = { 0 };
    const char *output = "";

    texts_add_all(sacctmgr->arena, &argv, TEXTS("sacctmgr", "-nP", "show", entity));
    texts_add_all(sacctmgr->arena, &argv, words);
    if (*cluster)
        LIST_ADD(sacctmgr->arena, argv, text_format(sacctmgr->arena, "cluster=%s", cluster));
    sacctmgr->is_partial |=
        scheduler_ask(sacctmgr->arena, &sacctmgr->agent->profile, argv, &output, sacctmgr->err) < 0;
    return output;
}

static void ask_accounts(struct sacctmgr_session *sacctmgr, const char *cluster,
                         struct slurm_accounts *accounts)
{
    struct arena *arena = sacctmgr->arena;
    const char *user = text_format(arena, "user=%s", text_or(process_account(arena), "?"));
    const char *format = ASSOCIATION_FORMAT, *qos_format = QOS_FORMAT;

    slurm_read_associations(arena, ask_sacctmgr(sacctmgr, cluster, "assoc", TEXTS(user, format)),
                            true, accounts);
    if (accounts->associations.count == 0)
        return;
    slurm_read_user(arena,
                    ask_sacctmgr(sacctmgr, cluster, "user", TEXTS(user, "format=DefaultAccount")),
                    accounts);
    slurm_read_qos(arena, ask_sacctmgr(sacctmgr, "", "qos", TEXTS(qos_format)), accounts);
    /* Each pass reads the next level of parent accounts, until there are no more. */
    for (size_t known = 0; known < accounts->associations.count;) {
        struct texts names = slurm_unread_accounts(arena, accounts);
        const char *which = text_format(arena, "account=%s", texts_join(arena, names, ","));

        known = accounts->associations.count;
        if (names.count > 0)
            slurm_read_associations(
                arena, ask_sacctmgr(sacctmgr, cluster, "assoc", TEXTS(which, "user=", format)),
                false, accounts);
    }
}

static const char *chosen_cluster(const struct profile *profile)
{
    FOR_EACH (variable, profile->scheduler_env)
        if (text_after(*variable, "SLURM_CLUSTERS="))
            return text_after(*variable, "SLURM_CLUSTERS=");
    return "";
}

static int discover(struct arena *arena, struct agent *agent, struct error *err)
{
    const char *chosen = chosen_cluster(&agent->profile);
    struct sacctmgr_session sacctmgr = { arena, agent, err };
    struct slurm_site site = { .groups = scheduler_groups(arena), .is_root = getuid() == 0 };
    struct slurm_nodes nodes;

    if (strchr(chosen, ',') || text_equal(chosen, "all"))
        return fail(err, ERROR_INVALID,
                    "SLURM_CLUSTERS is %.80s, and an agent serves one cluster; set it to one, and "
                    "join each with a --dir of its own",
                    chosen);
    if (read_nodes(arena, agent, &nodes, err) < 0)
        return -1;
    if (scheduler_ask(arena, &agent->profile, TEXTS("scontrol", "show", "config"), &site.config,
                      err)
            < 0
        || scheduler_ask(arena, &agent->profile,
                         TEXTS("scontrol", "--all", "-o", "show", "partition"), &site.partitions,
                         err)
               < 0)
        return -1;
    agent->profile.cluster_id =
        text_format(arena, "%s at %s", slurm_config(arena, site.config, "ClusterName"),
                    slurm_config(arena, site.config, "SlurmctldHost[0]"));
    agent->profile.counts_gpus = texts_have(
        text_words(arena, slurm_config(arena, site.config, "AccountingStorageTRES"), ","),
        "gres/gpu");
    if (strstr(slurm_config(arena, site.config, "AccountingStorageType"), "slurmdbd"))
        ask_accounts(&sacctmgr, slurm_config(arena, site.config, "ClusterName"), &site.accounts);
    agent->profile.offers = slurm_discover_offers(arena, nodes, &site);
    FOR_EACH (qos, site.accounts.qos)
        LIST_ADD(arena, agent->profile.qos, { qos->name, .surcharge = qos->surcharge });
    return sacctmgr.is_partial;
}

/* Unlike the other commands, sacct does not heed $SLURM_CLUSTERS. */
static struct texts sacct_command(struct arena *arena, const struct agent *agent,
                                  struct texts options)
{
    struct texts argv = { 0 };

    texts_add_all(arena, &argv, TEXTS("sacct", user_option(arena)));
    if (*chosen_cluster(&agent->profile))
        texts_add_all(arena, &argv, TEXTS("-M", chosen_cluster(&agent->profile)));
    texts_add_all(arena, &argv, options);
    return argv;
}

/* Looks in sacct for the tracked attempts that squeue did not list: a finished job leaves the queue
 * after minutes. A job is looked for by name only if its id is unknown, since a site may change
 * names. */
static void ask_accounting(struct arena *arena, const struct agent *agent,
                           struct tracked_attempts tracked, bool by_id, struct listing *listing)
{
    struct texts wanted = { 0 };
    int64_t now = clock_now(), earliest = now;

    FOR_EACH (attempt, tracked) {
        if (by_id != (attempt->id != NULL) || wanted.count == MOST_NAMES_PER_QUERY
            || listing_find(listing, attempt->attempt_id, NULL))
            continue;
        LIST_ADD(arena, wanted,
                 by_id ? attempt->id
                       : text_format(arena, BATCH_NAME_PREFIX "%s",
                                     text_or(attempt->tag, attempt->attempt_id)));
        earliest = MIN(earliest, attempt->submitted_at);
    }
    if (wanted.count == 0)
        return;
    const char *since = text_format(arena, "now-%" PRId64 "hours", (now - earliest) / HOUR_MS + 2);
    struct texts sacct = sacct_command(arena, agent,
                                       TEXTS("-nPX", "-S", since, by_id ? "--jobs" : "--name",
                                             texts_join(arena, wanted, ","), "-o", SACCT_FORMAT));

    slurm_read_sacct(arena, ask_or_nothing(arena, &agent->profile, sacct), tracked, listing);
}

struct queue_reader {
    struct arena *arena;
    struct listing *listing;
};

/* Berth's own jobs have no record until they end, which spares most lines a second reading. */
static void read_queue_line(void *context, const char *line)
{
    const struct queue_reader *reader = context;
    struct listing *listing = reader->listing;
    size_t before = listing->jobs.count;

    slurm_read_squeue(reader->arena, line, listing);
    if (listing->jobs.count == before || scheduler_job_has_ended(LIST_LAST(listing->jobs)))
        slurm_read_queued_runs(reader->arena, line, &listing->direct);
}

static int list(struct arena *arena, const struct agent *agent, struct tracked_attempts tracked,
                struct listing *listing, struct error *err)
{
    const char *format = SQUEUE_FORMAT SQUEUE_DIRECT_FORMAT;
    struct texts squeue =
        TEXTS("squeue", "-h", "--all", user_option(arena), "-t", "all", "-O", format);
    struct line_reader reader = { read_queue_line, &(struct queue_reader){ arena, listing } };

    if (scheduler_ask_lines(arena, profile_for_queries(arena, &agent->profile), squeue, reader, err)
        < 0)
        return -1;
    listing->by_id = ATTEMPT_INDEX(arena, listing->jobs);
    ask_accounting(arena, agent, tracked, true, listing);
    ask_accounting(arena, agent, tracked, false, listing);
    return 0;
}

static int survey(struct arena *arena, const struct agent *agent, const struct listing *listing,
                  struct survey *survey, struct error *err)
{
    struct slurm_state state = { .queue = slurm_queue_make(arena) };
    const struct profile *exact = profile_for_queries(arena, &agent->profile);
    struct texts squeue = TEXTS("squeue", "-h", "--all", "-t", "PENDING", "-O", PENDING_FORMAT);
    struct line_reader pending = { slurm_queue_add, &state.queue };

    if (scheduler_ask_lines(arena, exact, squeue, pending, err) < 0
        || read_nodes(arena, agent, &state.nodes, err) < 0)
        return -1;
    state.reservations =
        ask_or_nothing(arena, exact, TEXTS("scontrol", "-o", "show", "reservation"));
    state.now = clock_now();
    slurm_fill_survey(arena, &state, listing, survey);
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

/* scancel takes a range of tasks only without its "%2". If the range was cut short, or it has a
 * step, the whole array is cancelled. */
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

static int describe_nodes(struct arena *arena, const struct agent *agent, struct node_infos *found,
                          struct error *err)
{
    const char *output;

    if (scheduler_ask(arena, &agent->profile,
                      TEXTS("sinfo", "-h", "--all", "-N", "-o", SINFO_NODE_INFO_FORMAT), &output,
                      err)
        < 0)
        return -1;
    *found = slurm_read_node_infos(arena, output);
    return 0;
}

static const char *sacct_time(struct arena *arena, int64_t time_ms)
{
    return text_until(arena, clock_format(arena, time_ms), "Z");
}

/* Without -D sacct would show only the last run of a job that was requeued. */
static int read_history(struct arena *arena, const struct agent *agent, struct period window,
                        struct scheduler_records *runs, struct error *err)
{
    const char *format = SACCT_DIRECT_FORMAT;
    struct texts sacct = sacct_command(
        arena, agent,
        TEXTS("-nPXD", "--delimiter", SEPARATOR, "-S", sacct_time(arena, window.since), "-E",
              sacct_time(arena, window.until + SECOND_MS), "-o", format));
    struct process_result result;

    if (scheduler_run(arena, profile_for_queries(arena, &agent->profile), sacct, &result, err) < 0)
        return err->kind == ERROR_UNAVAILABLE ? fail(err, ERROR_TOO_LARGE, "%s", err->text) : -1;
    if (strstr(result.errors, "storage is disabled"))
        return fail(err, ERROR_REFUSED, "accounting is off here, so only the queue is read");

    /* Some versions exit with 0 when the database has not answered. */
    if (result.status != 0 || strstr(result.errors, "sacct: error:"))
        return fail(err,
                    strstr(result.errors, "Too wide") || strstr(result.errors, "too large")
                        ? ERROR_TOO_LARGE
                        : ERROR_UNAVAILABLE,
                    "%s", scheduler_error_text(arena, "sacct", &result));
    slurm_read_recorded_runs(arena, result.out, runs);
    return 0;
}

const struct scheduler slurm_scheduler = {
    .name = "slurm",
    .probe_program = "sbatch",
    .discover = discover,
    .list = list,
    .survey = survey,
    .submit = submit,
    .cancel = cancel,
    .describe_nodes = describe_nodes,
    .read_history = read_history,
    .cancel_direct = cancel_direct,
    .server_variables =
        (const char *const[]){ "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", NULL },
};
