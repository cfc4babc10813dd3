/* In place of the store and the exchange. Each function is one transaction. */
#include <inttypes.h>

#include "world.h"

#define TASKS_AHEAD 2 /* attempts' worth; few, so that a group is often not loaded whole */

struct row *server_row(const char *token)
{
    FOR_EACH (row, world.rows)
        if (text_equal(row->attempt.token, token))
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

static void load_attempt(struct party *party, const struct row *row)
{
    LIST_ADD(&world.arena, party->attempts, row->attempt);
    LIST_LAST(party->attempts)->online = world.clusters[row->attempt.agent_id - 1].online;
}

/* These two are as in store/parties.c. */
static struct party load_single(const struct job *job)
{
    struct party party = world.party;

    party.job_id = job->id;
    party.group_id = party.pack = party.at_once = 0;
    party.home_cluster = job->home_cluster;
    LIST_ADD(&world.arena, party.jobs, *job);
    FOR_EACH (row, world.rows)
        if (row->job_id == job->id
            || (seats_job(&row->attempt, job->id) && row->attempt.stage == STAGE_ENDED))
            load_attempt(&party, row);
    return party;
}

static struct party load_group(int64_t job_id, const char *token, bool whole)
{
    struct party party = world.party;
    int64_t ahead = TASKS_AHEAD * party.pack;

    FOR_EACH (row, world.rows) {
        const struct attempt *attempt = &row->attempt;
        bool is_open = attempt->stage != STAGE_ENDED && (whole || attempt->stage != STAGE_RUNNING);
        bool came_to_nothing = outcome_never_ran(attempt->outcome)
                               && (attempt->outcome != OUTCOME_WITHDRAWN || attempt->exclusive);

        if (!row->job_id && (is_open || came_to_nothing || text_equal(attempt->token, token)))
            load_attempt(&party, row);
    }
    for (const struct job *job = world.jobs; job < world.jobs + world.job_count; job++) {
        bool is_free = job->in_line && job->state == JOB_WAITING && !job->permit;
        bool wanted = (is_free && ahead-- > 0) || job->id == job_id;

        FOR_EACH (attempt, party.attempts)
            wanted |= seats_job(attempt, job->id);
        if (wanted && job->in_line)
            LIST_ADD(&world.arena, party.jobs, *job);
        else if (!job_state_is_final(job->state))
            party.others += job->state != JOB_WAITING || !job->in_line;
    }
    party.has_more = ahead < 0;
    return party;
}

static struct party party_of_job(const struct job *job)
{
    return job->in_line ? load_group(job->id, job->permit, false) : load_single(job);
}

static struct party party_of_attempt(const struct row *row)
{
    return row->job_id ? load_single(&world.jobs[row->job_id - 1])
                       : load_group(0, row->attempt.token, false);
}

static void save_job(const struct job *after)
{
    struct job *job = &world.jobs[after->id - 1], before = *job;

    *job = *after;
    if (before.state != job->state || !text_equal(before.permit, job->permit))
        tell("server: job %" PRId64 " is %s, permit %s: %s", job->id, job_state_names[job->state],
             text_or(job->permit, "free"), text_or(job->reason, ""));
    check_job(&before, job);
}

static void save_attempt(const struct party *party, const struct attempt *attempt)
{
    if (!server_row(attempt->token))
        LIST_ADD(&world.arena, world.rows, { *attempt, party->group_id ? 0 : party->job_id });
    struct row *row = server_row(attempt->token);
    struct attempt before = row->attempt;

    row->attempt = *attempt;
    if (before.stage != attempt->stage || before.want != attempt->want)
        tell("server: %s on %s is %s, wanted to %s", attempt->token, attempt->cluster,
             attempt->outcome ? outcome_names[attempt->outcome] : stage_names[attempt->stage],
             want_names[attempt->want]);
    check_attempt(&before, attempt);
}

static void apply(struct party *party, struct event event)
{
    event.now = world.now;
    struct changes changes = machine_step(&world.arena, party, &event);

    *party = changes.party;
    FOR_EACH (attempt, party->attempts)
        save_attempt(party, attempt);
    FOR_EACH (job, party->jobs)
        save_job(job);
    for (int64_t i = 0; changes.rest.ended_at && i < world.job_count; i++) {
        struct job job = world.jobs[i];

        job.state = changes.rest.state;
        job.cancelled_by = changes.rest.cancelled_by;
        if (job.in_line && !job.permit && world.jobs[i].state == JOB_WAITING)
            save_job(&job);
    }
    if (party->group_id)
        world.party.reason = party->reason;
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
        struct site site = { there->agent_id,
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
        LIST_ADD(arena, site.survey.offers, { offers[0], .gpu = "v100", .queued = there->crowded });
        LIST_ADD(arena, site.survey.nodes, { { offers, 1 }, 1, 1, 8, 1, !there->crowded, 8, 1 });
        LIST_ADD(arena, lab.clusters, there->name);
        LIST_ADD(arena, lab.sites, site);
    }
    FOR_EACH (row, world.rows)
        if (attempt_is_in_line(&row->attempt))
            lab_deduct(arena, &lab,
                       &(struct sent){ row->attempt.agent_id, row->attempt.cluster, offers[0],
                                       row->attempt.shape });
    return lab;
}

static const char *next_token(void)
{
    return text_format(&world.arena, "%0*zx", TOKEN_LENGTH, world.rows.count + 1);
}

static void place(struct party party)
{
    struct event event = { EVENT_REVIEW };
    struct lab lab = load_lab();

    do
        apply(&party, event);
    while (placement_decide(&world.arena, &lab, &party, next_token(), &event));
}

void server_place(void)
{
    bool has_line = false;

    for (const struct job *job = world.jobs; job < world.jobs + world.job_count; job++) {
        has_line |= job->state < JOB_RUNNING && job->in_line;
        if (job->state < JOB_RUNNING && !job->in_line)
            place(load_single(job));
    }
    if (has_line)
        place(load_group(0, NULL, false));
}

void server_cancel(int64_t job_id, enum event_kind kind)
{
    struct event event = { kind, .user = "lab", .job_id = job_id };
    struct party party;

    if (!job_id && world.party.group_id) {
        party = load_group(0, NULL, true);
        apply(&party, event);
    }
    for (const struct job *job = world.jobs; job < world.jobs + world.job_count; job++) {
        if (job_id ? job->id == job_id : !job->in_line) {
            event.job_id = job->id;
            party = party_of_job(job);
            apply(&party, event);
        }
    }
}

static struct order order_for(const struct row *row)
{
    const struct attempt *attempt = &row->attempt;
    struct order order = { attempt->token,
                           MAX(1, row->job_id),
                           attempt->want,
                           .permit = attempt->seats.count > 0,
                           .submitted = attempt->stage != STAGE_ASSIGNED,
                           .offer = attempt->offer,
                           .shape = attempt->shape,
                           .group = world.party.group_id,
                           .task = NONE,
                           .pack = row->job_id ? 0 : world.party.pack };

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
            struct party party = party_of_attempt(row);

            apply(&party, (struct event){ EVENT_HAND_OVER, .token = row->attempt.token });
        }
        LIST_ADD(&world.arena, orders->orders, order_for(row));
    }
    return orders;
}

/* Unlike the exchange it passes on reports of ended attempts too: the machine must not mind. */
void server_hear(const struct parcel *parcel)
{
    FOR_EACH (report, parcel->reports.reports) {
        struct party party = party_of_attempt(server_row(report->token));

        check_report(report);
        apply(&party, (struct event){ EVENT_REPORT, .report = report,
                                      .skew_ms = world.now - parcel->reports.now_ms });
    }
}
