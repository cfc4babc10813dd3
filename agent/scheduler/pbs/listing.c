/* Asks for this account's jobs, in the queue and in the history. */
#include <string.h>

#include "berth/base/limits.h"
#include "berth/batch/render.h"
#include "scheduler/pbs/client.h"
#include "scheduler/pbs/direct.h"
#include "scheduler/pbs/jobs.h"
#include "scheduler/pbs/pbs.h"

#define MOST_HISTORY_JOBS 1000           /* per window, unless the window is only a second long */
#define CLOCK_SLACK_MS (600 * SECOND_MS) /* between this host and the server */

/* Picks the account's own jobs from all that qstat prints. */
struct job_filter {
    const struct pbs_client *client;
    struct name_map numbers; /* of the jobs that qselect has named */
    struct pbs_load *load;   /* if not NULL, sums every user's jobs for the survey */
    struct stanzas kept;
    bool has_newer; /* a kept direct job was submitted after qselect ran */
};

static void filter_job(void *context, struct arena *scratch, const struct stanza *job)
{
    struct job_filter *filter = context;
    const char *owner = text_after(stanza_text(scratch, job, "Job_Owner"), filter->client->user);
    bool is_named = pbs_has_number(scratch, filter->numbers, job->name);

    if (filter->load)
        pbs_add_job(filter->load, scratch, job);
    if (!is_named && !(owner && *owner == '@'))
        return;
    filter->has_newer |=
        !is_named && !batch_attempt_id(scratch, stanza_text(scratch, job, "Job_Name"));
    LIST_ADD(filter->client->arena, filter->kept, stanza_copy(filter->client->arena, job));
}

static struct stanza_reader reader_of(struct job_filter *filter)
{
    return (struct stanza_reader){ "Job Id: ", filter_job, filter };
}

/* A job's record does not give the size of the nodes that it had exclusively, so pbsnodes is run if
 * there is such a job. */
static int read_runs(const struct pbs_client *client, struct stanzas jobs, struct texts ids,
                     struct scheduler_records *runs, struct error *err)
{
    struct arena scratch = { 0 };
    struct pbs_server server = pbs_server_make(&scratch, client->variant);
    int result = pbs_any_exclusive(&scratch, client->variant, jobs)
                     ? pbs_ask_nodes(client, &server, err)
                     : 0;

    if (result == 0)
        pbs_read_direct(client->arena, &server, jobs, ids, runs);
    arena_free(&scratch);
    return result;
}

static int add_jobs(const struct pbs_client *client, struct stanzas jobs, struct texts ids,
                    struct listing *listing, struct error *err)
{
    size_t known = listing->direct.jobs.count;

    if (read_runs(client, jobs, ids, &listing->direct, err) < 0)
        return -1;
    for (size_t i = known; i < listing->direct.jobs.count; i++)
        listing->direct.jobs.items[i].server = client->address;
    pbs_read_scheduler_jobs(client->arena, client->variant, jobs, ids, listing);
    return 0;
}

static bool has_array(struct texts ids)
{
    FOR_EACH (id, ids)
        if (strchr(*id, '['))
            return true;
    return false;
}

/* qstat has no long form for one user's jobs, so it lists everyone's, and qselect says which are
 * ours. `qstat -t` expands everyone's arrays into tasks, which is far more output, so it is used
 * only if we have an array. If the survey would run the same qstat, all jobs are summed for the
 * survey on the way. */
static int list_queue(const struct pbs_client *client, struct listing *listing,
                      struct pbs_loads *loads, struct error *err)
{
    struct arena *arena = client->arena;
    struct pbs_load load = pbs_load_make(arena, client->variant, client->user);
    struct texts ids, later;

    if (pbs_ask_ids(client, "qselect", &ids, err) < 0)
        return -1;
    if (ids.count == 0)
        return 0;
    const char *show = has_array(ids) ? "qstat -f -t" : "qstat -f";
    struct job_filter filter = { client, pbs_numbers(arena, ids),
                                 text_equal(show, client->variant->show_all) ? &load : NULL };

    if (pbs_ask_stanzas(client, show, "@", reader_of(&filter), err) < 0)
        return -1;
    /* Between qselect and qstat a job can submit a child and end. Without a second qselect the
     * listing would show neither of them as live. */
    if (filter.has_newer) {
        if (pbs_ask_ids(client, "qselect", &later, err) < 0)
            return -1;
        texts_add_all(arena, &ids, later);
    }
    if (filter.load)
        LIST_ADD(arena, *loads, { client->address, load });
    return add_jobs(client, filter.kept, ids, listing, err);
}

static struct tracked_attempts missing_from(struct arena *arena, const struct listing *listing,
                                            struct tracked_attempts tracked)
{
    struct tracked_attempts missing = { 0 };

    FOR_EACH (attempt, tracked)
        if (!listing_find(listing, attempt->attempt_id, NULL))
            LIST_ADD(arena, missing, *attempt);
    return missing;
}

static const char *qselect_time(struct arena *arena, int64_t time_ms)
{
    const char *digits =
        texts_join(arena, text_words(arena, clock_format(arena, time_ms), "-T:Z"), "");

    return text_format(arena, "%.12s.%s", digits, digits + 12);
}

/* The qselect command for the finished jobs whose TIME lies in the WINDOW. TIME is 'c' for a job's
 * creation, or 'm' for its last change. */
static const char *select_finished(struct arena *arena, char time, struct period window)
{
    return text_format(arena, "qselect -H -t%c.ge.%s -t%c.le.%s", time,
                       qselect_time(arena, window.since), time, qselect_time(arena, window.until));
}

/* Picks the jobs of the given attempts from what qstat prints. */
struct attempt_filter {
    struct arena *arena;
    struct tracked_attempts attempts;
    struct stanzas kept;
};

static void filter_attempt(void *context, struct arena *scratch, const struct stanza *job)
{
    struct attempt_filter *filter = context;
    const char *attempt_id = batch_attempt_id(scratch, stanza_text(scratch, job, "Job_Name"));

    FOR_EACH (attempt, filter->attempts)
        if (text_equal(attempt->attempt_id, attempt_id))
            LIST_ADD(filter->arena, filter->kept, stanza_copy(filter->arena, job));
}

/* Adds those of the finished jobs IDS that belong to one of the MISSING attempts. */
static int add_finished(const struct pbs_client *client, struct texts ids,
                        struct tracked_attempts missing, struct listing *listing, struct error *err)
{
    struct attempt_filter filter = { client->arena, missing };

    if (pbs_act_on(client, "qstat -E -x -f", ids,
                   (struct stanza_reader){ "Job Id: ", filter_attempt, &filter }, err)
        < 0)
        return -1;
    return add_jobs(client, filter.kept, ids, listing, err);
}

/* Searches the history by time of submission. This is for an attempt whose qsub gave no job id, at
 * a site whose hook puts so much before a job's name that qstat's table cuts off the attempt id. */
static int search_by_time(const struct pbs_client *client, struct tracked_attempts missing,
                          struct listing *listing, struct error *err)
{
    struct period window = { INT64_MAX, 0 };
    struct texts ids;

    FOR_EACH (attempt, missing) {
        if (!attempt->id) {
            window.since = MIN(window.since, MAX(0, attempt->submitted_at - CLOCK_SLACK_MS));
            window.until = MAX(window.until, attempt->submitted_at + CLOCK_SLACK_MS);
        }
    }
    if (!window.until)
        return 0;
    if (pbs_ask_ids(client, select_finished(client->arena, 'c', window), &ids, err) < 0)
        return -1;
    return add_finished(client, ids, missing, listing, err);
}

/* Weeks of history are too much for `qstat -f`, so qstat's short table narrows the search first.
 * Where history is off, qselect says so and exits with 0. */
static int list_history(const struct pbs_client *client, struct tracked_attempts missing,
                        struct listing *listing, struct error *err)
{
    struct arena *arena = client->arena;
    const char *show_table = text_format(arena, "qstat -H -w -u %s", client->user), *table = "";
    struct texts ids;

    if (missing.count == 0)
        return 0;
    if (pbs_ask_ids(client, "qselect -H", &ids, err) < 0
        || (ids.count > 0 && pbs_ask(client, show_table, "@", &table, err) < 0))
        return -1;
    struct pbs_candidates candidates = pbs_narrow_ids(arena, ids, table, missing);

    if (add_finished(client, candidates.ids, missing, listing, err) < 0)
        return -1;
    return candidates.may_be_more
               ? search_by_time(client, missing_from(arena, listing, missing), listing, err)
               : 0;
}

/* If one of several servers is down, the listing fails only if a tracked attempt was not found on
 * the others. */
int pbs_list(struct arena *arena, const struct agent *agent, struct tracked_attempts tracked,
             struct listing *listing, struct error *err)
{
    struct pbs_clients clients = pbs_clients_of(arena, agent), answering = { 0 };
    struct pbs_loads *loads = arena_alloc(arena, sizeof *loads);

    listing->for_survey = loads;
    FOR_EACH (client, clients)
        if (list_queue(client, listing, loads, err) == 0)
            LIST_ADD(arena, answering, *client);
    FOR_EACH (client, answering)
        if (client->variant->has_history
            && list_history(client, missing_from(arena, listing, tracked), listing, err) < 0)
            return -1;
    if (answering.count == clients.count)
        return 0;
    listing->is_partial = true;
    return answering.count == 0 || missing_from(arena, listing, tracked).count > 0 ? -1 : 0;
}

/* A finished job was last modified when it ended. */
int pbs_read_history(struct arena *arena, const struct agent *agent, struct period window,
                     struct scheduler_records *runs, struct error *err)
{
    struct pbs_clients clients = pbs_clients_of(arena, agent);

    FOR_EACH (client, clients) {
        struct texts ids;

        if (pbs_ask_ids(client, select_finished(arena, 'm', window), &ids, err) < 0)
            return -1;
        if (ids.count > MOST_HISTORY_JOBS && window.until - window.since > SECOND_MS)
            return fail(err, ERROR_TOO_LARGE,
                        "it has over %d jobs in one window, so that is narrowed",
                        MOST_HISTORY_JOBS);
        struct job_filter filter = { client, pbs_numbers(arena, ids) };

        if (pbs_act_on(client, "qstat -E -x -f -t", ids, reader_of(&filter), err) < 0
            || read_runs(client, filter.kept, ids, runs, err) < 0)
            return -1;
    }
    return 0;
}
