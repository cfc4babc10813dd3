/* A model of the server's store and of its exchange with agents. Each function is one
 * transaction. */
#include <inttypes.h>

#include "core/placement/unseen.h"
#include "world.h"

#define TASKS_AHEAD 2 /* attempts' worth; few, so that a group is often not loaded whole */

struct row *server_row(const char *attempt_id)
{
    FOR_EACH (row, world.rows)
        if (text_equal(row->attempt.attempt_id, attempt_id))
            return row;
    return NULL;
}

static bool seats_job(const struct attempt *attempt, int64_t job_id)
{
    FOR_EACH (seat, attempt->seats)
        if (seat->job_id == job_id)
            return true;
    return false;
}

static void load_attempt(struct job_set *set, const struct row *row)
{
    LIST_ADD(&world.arena, set->attempts, row->attempt);
    LIST_LAST(set->attempts)->online = world.clusters[row->attempt.agent_id - 1].online;
}

/* These two load a job set as server/store/ does. */
static struct job_set load_single(const struct job *job)
{
    struct job_set set = world.set;

    set.job_id = job->id;
    set.group_id = set.pack = set.at_once = 0;
    set.pinned_cluster = job->pinned_cluster;
    LIST_ADD(&world.arena, set.jobs, *job);
    FOR_EACH (row, world.rows)
        if (row->job_id == job->id
            || (seats_job(&row->attempt, job->id) && row->attempt.stage == STAGE_ENDED))
            load_attempt(&set, row);
    return set;
}

static struct job_set load_group(int64_t job_id, const char *attempt_id, bool whole)
{
    struct job_set set = world.set;
    int64_t ahead = TASKS_AHEAD * set.pack;

    FOR_EACH (row, world.rows) {
        const struct attempt *attempt = &row->attempt;
        bool is_open = attempt->stage != STAGE_ENDED && (whole || attempt->stage != STAGE_RUNNING);
        bool came_to_nothing = outcome_never_ran(attempt->outcome)
                               && (attempt->outcome != OUTCOME_WITHDRAWN || attempt->exclusive);

        if (!row->job_id
            && (is_open || came_to_nothing || text_equal(attempt->attempt_id, attempt_id)))
            load_attempt(&set, row);
    }
    for (const struct job *job = world.jobs; job < world.jobs + world.job_count; job++) {
        bool is_free = job->pooled && job->state == JOB_WAITING && !job->permit;
        bool wanted = (is_free && ahead-- > 0) || job->id == job_id;

        FOR_EACH (attempt, set.attempts)
            wanted |= seats_job(attempt, job->id);
        if (wanted && job->pooled)
            LIST_ADD(&world.arena, set.jobs, *job);
        else if (!job_state_is_final(job->state))
            set.others += job->state != JOB_WAITING || !job->pooled;
    }
    set.has_more = ahead < 0;
    return set;
}

static struct job_set job_set_of_job(const struct job *job)
{
    return job->pooled ? load_group(job->id, job->permit, false) : load_single(job);
}

static struct job_set job_set_of_attempt(const struct row *row)
{
    return row->job_id ? load_single(&world.jobs[row->job_id - 1])
                       : load_group(0, row->attempt.attempt_id, false);
}

static void save_job(const struct job *after)
{
    struct job *job = &world.jobs[after->id - 1], before = *job;

    *job = *after;
    if (before.state != job->state || !text_equal(before.permit, job->permit))
        trace("server: job %" PRId64 " is %s, permit %s: %s", job->id, job_state_names[job->state],
              text_or(job->permit, "free"), text_or(job->reason, ""));
    check_job_change(&before, job);
}

static void save_attempt(const struct job_set *set, const struct attempt *attempt)
{
    if (!server_row(attempt->attempt_id))
        LIST_ADD(&world.arena, world.rows, { *attempt, set->group_id ? 0 : set->job_id });
    struct row *row = server_row(attempt->attempt_id);
    struct attempt before = row->attempt;

    row->attempt = *attempt;
    if (before.stage != attempt->stage || before.want != attempt->want)
        trace("server: %s on %s is %s, wanted to %s", attempt->attempt_id, attempt->cluster,
              attempt->outcome ? outcome_names[attempt->outcome] : stage_names[attempt->stage],
              want_names[attempt->want]);
    check_attempt_change(&before, attempt);
}

static void apply(struct job_set *set, struct event event)
{
    event.now = world.now;
    struct changes changes = machine_step(&world.arena, set, &event);

    *set = changes.set;
    FOR_EACH (attempt, set->attempts)
        save_attempt(set, attempt);
    FOR_EACH (job, set->jobs)
        save_job(job);
    for (int64_t i = 0; changes.rest.ended_at && i < world.job_count; i++) {
        struct job job = world.jobs[i];

        job.state = changes.rest.state;
        job.cancelled_by = changes.rest.cancelled_by;
        if (job.pooled && !job.permit && world.jobs[i].state == JOB_WAITING)
            save_job(&job);
    }
    if (set->group_id)
        world.set.reason = set->reason;
    FOR_EACH (entry, changes.entries)
        world.ledger[entry->kind] += entry->amount;
    check_ledger();
}

/* The first cluster is metered. One that is not crowded has room for one attempt. */
static struct lab load_lab(void)
{
    static const char *offers[] = { "gpu" }, *everyone[] = { "all" };
    struct arena *arena = &world.arena;
    struct lab lab = { world.now };

    LIST_ADD(arena, lab.allocations,
             { 1, world.clusters[0].name, .unit = "hours", .granted = 10000 * MILLION });
    for (struct cluster *there = world.clusters; there < world.clusters + world.cluster_count;
         there++) {
        struct lab_agent agent = { there->agent_id,
                                   there->name,
                                   .shared = true,
                                   there->online,
                                   { "slurm",
                                     "/work",
                                     { everyone, 1 },
                                     DEFAULT_POLL_S,
                                     .max_queued = 3,
                                     .races = there->races },
                                   world.now };

        there->crowded ^= world.faults && draw(16) == 0;
        LIST_ADD(arena, agent.survey.offers,
                 { offers[0], .gpu = "v100", .queued = there->crowded });
        LIST_ADD(arena, agent.survey.nodes, { { offers, 1 }, 1, 1, 8, 1, !there->crowded, 8, 1 });
        LIST_ADD(arena, lab.clusters, there->name);
        LIST_ADD(arena, lab.agents, agent);
    }
    FOR_EACH (row, world.rows)
        if (attempt_is_pending(&row->attempt))
            lab_deduct(arena, &lab,
                       &(struct sent_attempt){ row->attempt.agent_id, row->attempt.cluster,
                                               offers[0], row->attempt.shape });
    return lab;
}

static const char *next_attempt_id(void)
{
    return text_format(&world.arena, "%0*zx", ATTEMPT_ID_LENGTH, world.rows.count + 1);
}

static void place(struct job_set set)
{
    struct event event = { EVENT_REVIEW };
    struct lab lab = load_lab();

    do
        apply(&set, event);
    while (placement_decide(&world.arena, &lab, &set, next_attempt_id(), &event));
}

void server_place(void)
{
    bool has_pooled = false;

    for (const struct job *job = world.jobs; job < world.jobs + world.job_count; job++) {
        has_pooled |= job->state < JOB_RUNNING && job->pooled;
        if (job->state < JOB_RUNNING && !job->pooled)
            place(load_single(job));
    }
    if (has_pooled)
        place(load_group(0, NULL, false));
}

void server_cancel(int64_t job_id, enum event_kind kind)
{
    struct event event = { kind, .user = "lab", .job_id = job_id };
    struct job_set set;

    if (!job_id && world.set.group_id) {
        set = load_group(0, NULL, true);
        apply(&set, event);
    }
    for (const struct job *job = world.jobs; job < world.jobs + world.job_count; job++) {
        if (job_id ? job->id == job_id : !job->pooled) {
            event.job_id = job->id;
            set = job_set_of_job(job);
            apply(&set, event);
        }
    }
}

static struct order order_for(const struct row *row)
{
    const struct attempt *attempt = &row->attempt;
    struct order order = { attempt->attempt_id,
                           MAX(1, row->job_id),
                           attempt->want,
                           .permit = attempt->seats.count > 0,
                           .submitted = attempt->stage != STAGE_ASSIGNED,
                           .offer =
                               arena_copy(&world.arena, &attempt->offer, sizeof attempt->offer),
                           .shape =
                               arena_copy(&world.arena, &attempt->shape, sizeof attempt->shape),
                           .group = world.set.group_id,
                           .task = NONE,
                           .pack = row->job_id ? 0 : world.set.pack };

    FOR_EACH (seat, attempt->seats)
        LIST_ADD(&world.arena, order.seats, { seat->job_id, NONE, seat->stop });
    return order;
}

const struct orders *server_orders(struct cluster *cluster)
{
    struct orders *orders = arena_alloc(&world.arena, sizeof *orders);

    cluster->online = true;
    FOR_EACH (row, world.rows) {
        if (row->attempt.agent_id != cluster->agent_id || row->attempt.stage == STAGE_ENDED)
            continue;
        if (!row->attempt.handed_over) {
            struct job_set set = job_set_of_attempt(row);

            apply(&set, (struct event){ EVENT_HAND_OVER, .attempt_id = row->attempt.attempt_id });
        }
        LIST_ADD(&world.arena, orders->orders, order_for(row));
    }
    return orders;
}

/* Unlike the real server, this passes on reports of ended attempts too: the state machine must
 * ignore them by itself. */
void server_receive(const struct message *message)
{
    FOR_EACH (report, message->reports.reports) {
        struct job_set set = job_set_of_attempt(server_row(report->attempt_id));

        check_report(report);
        apply(&set, (struct event){ EVENT_REPORT, .report = report,
                                    .skew_ms = world.now - message->reports.now_ms });
    }
}
