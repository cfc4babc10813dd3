/* Stands in for the store, the placement loop and the agents' API. The real core makes every
 * decision. */
#include <string.h>

#include "berth/base/units.h"
#include "core/placement/racing.h"
#include "core/placement/rank.h"
#include "core/placement/unseen.h"
#include "simulation.h"

#define TICK 2 /* the placement loop's period, when nothing wakes it */
#define CPUS_PER_GPU 8
#define USER "lab"

static const char *names[CLUSTERS] = { "a", "b", "c", "d" };
static const char *offer_names[] = { "gpu" }, *served[] = { USER };

/* An attempt's queue entry, with the last order that was sent for it. */
struct link {
    struct queue_entry *entry;
    enum want want;
    bool permit;
};

/* A job set, as the simulated server keeps it. */
struct record {
    struct lab_job lab_job; /* first, so that a report finds its record */
    struct server *server;
    struct arena arena; /* of the job set; freed when that has ended */
    struct job_set set;
    struct {
        LIST_OF(struct link);
    } links; /* one for each of its attempts */
    /* The availabilities at which placement last changed nothing; 0 after any change to the set. */
    int64_t settled;
};

struct server {
    struct world *world;
    const struct setup *setup;
    int64_t last_id;
    struct {
        LIST_OF(struct record *);
    } live;                /* the oldest first */
    bool due, tick_is_set; /* a round of placement is set: for now, and for after TICK */
};

static void wake(void *object);

static void step(struct record *record, struct event event)
{
    event.now = SERVER_TIME(record->server->world->now);
    record->settled = 0;
    event.reason = text_copy(&record->arena, event.reason);
    record->set = machine_step(&record->arena, &record->set, &event).set;
}

/* An agent is always polling, so it hears of each change at once. */
static void send_orders(struct record *record)
{
    struct world *world = record->server->world;

    for (size_t i = 0; i < record->set.attempts.count; i++) {
        struct attempt attempt = record->set.attempts.items[i];
        struct link order = { NULL, attempt.want, attempt.seats.count > 0 };
        bool is_new = i == record->links.count;

        if (is_new) {
            struct queue_entry entry = { &record->lab_job, &world->clusters[attempt.agent_id - 1],
                                         .report.attempt_id = attempt.attempt_id };

            LIST_ADD(&record->arena, record->links,
                     { arena_copy(world->arena, &entry, sizeof entry) });
            step(record, (struct event){ EVENT_HAND_OVER, .attempt_id = attempt.attempt_id });
        }
        struct link *link = &record->links.items[i];

        order.entry = link->entry;
        if (attempt.stage != STAGE_ENDED
            && (is_new || link->want != order.want || link->permit != order.permit))
            agent_order(order.entry, order.want, order.permit);
        *link = order;
    }
}

static struct lab_agent agent_of(struct arena *arena, const struct server *server, int index)
{
    const struct cluster *cluster = &server->world->clusters[index];
    const struct snapshot *snapshot = cluster_snapshot(cluster, server->world->now - SURVEY_AGE);
    int64_t gpus = cluster->node_gpus;
    struct lab_agent agent = {
        .agent_id = index + 1,
        .cluster = names[index],
        .owner = USER,
        .online = true,
        .survey = { .scheduler = "slurm",
                    .serves = { served, COUNT(served) },
                    .poll_s = SURVEY_AGE,
                    .max_queued = server->setup->max_queued,
                    .races = true },
        .surveyed_at = SERVER_TIME(server->world->now - SURVEY_AGE),
    };

    LIST_ADD(arena, agent.survey.offers,
             { .name = offer_names[0], .gpu = "v100", .queued = snapshot->queued });
    for (int64_t free = 0; free <= gpus; free++)
        if (snapshot->nodes_with[free] > 0)
            LIST_ADD(arena, agent.survey.nodes,
                     { { offer_names, COUNT(offer_names) },
                       snapshot->nodes_with[free],
                       .gpus = gpus,
                       .cpus = gpus * CPUS_PER_GPU,
                       .mem_mib = 1,
                       .gpus_free = free,
                       .cpus_free = free * CPUS_PER_GPU,
                       .mem_free_mib = 1 });
    return agent;
}

/* As lab_load(). */
static struct lab load_lab(struct arena *arena, const struct server *server)
{
    struct lab lab = { SERVER_TIME(server->world->now), { names, CLUSTERS } };

    for (int i = 0; i < CLUSTERS; i++)
        LIST_ADD(arena, lab.agents, agent_of(arena, server, i));
    FOR_EACH (record, server->live)
        FOR_EACH (attempt, (*record)->set.attempts)
            if (attempt_is_pending(attempt) && attempt->stage == STAGE_QUEUED && attempt->reason)
                lab_agent_find(&lab, attempt->agent_id)->pending++;
            else if (attempt_is_pending(attempt) || attempt->stage == STAGE_RUNNING)
                lab_deduct(arena, &lab,
                           &(struct sent_attempt){
                               attempt->agent_id, attempt->cluster, attempt->offer.name,
                               attempt->shape,
                               attempt->runs.count ? LIST_LAST(attempt->runs)->started_ms : 0 });
    return lab;
}

/* Returns whether anything was decided. */
static bool place_set(struct arena *arena, struct lab *lab, struct record *record)
{
    bool decided = false;
    struct event event;

    while (placement_decide(arena, lab, &record->set,
                            format_integer(arena, (int64_t)record->set.attempts.count), &event)) {
        if (event.kind == EVENT_PLACE) { /* its id must outlive ARENA */
            struct attempt *attempt = arena_copy(arena, event.attempt, sizeof *attempt);

            attempt->attempt_id = text_copy(&record->arena, attempt->attempt_id);
            event.attempt = attempt;
        }
        step(record, event);
        decided = true;
    }
    send_orders(record);
    return decided;
}

static bool has_unstarted(const struct job_set *set)
{
    FOR_EACH (job, set->jobs)
        if (job->state < JOB_RUNNING)
            return true;
    return false;
}

static bool is_over(const struct job_set *set)
{
    FOR_EACH (attempt, set->attempts)
        if (attempt->stage != STAGE_ENDED)
            return false;
    return !has_unstarted(set);
}

/* Whether an attempt is expected to start at once. Only then can the passing of time alone change a
 * decision, so the simulation skips all other ticks. */
static bool expects_a_start(const struct job_set *set)
{
    FOR_EACH (attempt, set->attempts)
        if (attempt_is_pending(attempt) && attempt->expected_now && !attempt->reason)
            return true;
    return false;
}

struct round {
    struct arena arena;
    struct lab lab;                                /* loaded when it is first needed */
    int64_t availabilities_by_gpus[MOST_GPUS + 1]; /* by a job's GPUs; 0 until needed */
};

/* Each cluster's availability for a job of this size, packed into one number. */
static int64_t availabilities_for(struct round *round, const struct job_set *set)
{
    int64_t *availabilities = &round->availabilities_by_gpus[set->resources.gpus];

    if (!*availabilities) {
        struct choices choices = placement_rank(&round->arena, &round->lab, set);

        *availabilities = 1;
        FOR_EACH (choice, choices)
            *availabilities |= (int64_t)choice->view.availability << (4 * choice->agent->agent_id);
    }
    return *availabilities;
}

/* Hundreds of jobs wait for days. To save time, a job is placed again only once the job or the
 * clusters' availabilities for it have changed. The tests check that this changes no result. */
static void review(struct round *round, struct record *record)
{
    const struct job_set *set = &record->set;
    bool may_skip = !record->server->setup->asks_always && !set->group_id;
    int64_t availabilities = may_skip && !expects_a_start(set) ? availabilities_for(round, set) : 0;

    if (availabilities && availabilities == record->settled)
        return;
    if (place_set(&round->arena, &round->lab, record))
        memset(round->availabilities_by_gpus, 0, sizeof round->availabilities_by_gpus);
    else
        record->settled = availabilities;
}

static void tick(void *object)
{
    ((struct server *)object)->tick_is_set = false;
    wake(object);
}

static void place_all(void *object)
{
    struct server *server = object;
    struct world *world = server->world;
    struct round round = { 0 };
    bool needs_tick = false;
    size_t kept = 0;

    server->due = false;
    FOR_EACH (record, server->live) {
        if (!has_unstarted(&(*record)->set))
            continue;
        if (!round.lab.now)
            round.lab = load_lab(&round.arena, server);
        review(&round, *record);
        needs_tick |= expects_a_start(&(*record)->set);
    }
    if (needs_tick && !server->tick_is_set) {
        server->tick_is_set = true;
        world_at(world, world->now + TICK, tick, server);
    }
    arena_free(&round.arena);
    FOR_EACH (record, server->live) {
        if (is_over(&(*record)->set))
            arena_free(&(*record)->arena);
        else
            server->live.items[kept++] = *record;
    }
    server->live.count = kept;
}

static void wake(void *object)
{
    struct server *server = object;

    if (!server->due)
        world_at(server->world, server->world->now, place_all, server);
    server->due = true;
}

static void await_survey(void *object)
{
    struct server *server = object;

    world_at(server->world, server->world->now + SURVEY_AGE, wake, server);
}

void server_take_report(struct lab_job *lab_job, const struct report *report)
{
    struct record *record = (struct record *)lab_job;

    step(record, (struct event){ EVENT_REPORT, .report = report });
    send_orders(record);
    wake(record->server);
}

/* A task for each GPU lets a large job span nodes, as other people's do. */
static void submit(void *object)
{
    struct record *record = object;
    struct server *server = record->server;
    const struct work *work = record->lab_job.work;
    bool is_group = work->tasks > 1;
    struct arena arena = { 0 };

    record->set = (struct job_set){
        .job_id = server->last_id + 1,
        .group_id = is_group ? server->last_id + 1 : 0,
        .user = USER,
        .policy.race = server->setup->race,
        .resources = { .tasks = work->gpus,
                       .cpus = work->gpus * CPUS_PER_GPU,
                       .gpus = work->gpus,
                       .time_s = work->limit },
    };
    for (int64_t task = 0; task < work->tasks; task++)
        LIST_ADD(
            &record->arena, record->set.jobs,
            { ++server->last_id, record->set.group_id, .exit_code = NONE, .pooled = is_group });
    LIST_ADD(server->world->arena, server->live, record);
    struct lab lab = load_lab(&arena, server);

    place_set(&arena, &lab, record);
    arena_free(&arena);
    wake(server);
}

struct totals run_berth(const struct workload *load, const struct setup *setup)
{
    struct arena arena = { 0 };
    struct world *world = world_make(&arena, load, EVERY_CLUSTER);
    struct record *records = arena_alloc(&arena, load->lab.count * sizeof *records);
    struct server server = { world, setup };

    world->on_change = await_survey;
    world->observer = &server;
    for (size_t i = 0; i < load->lab.count; i++) {
        records[i] = (struct record){ { world, &load->lab.items[i] }, &server };
        world_at(world, load->lab.items[i].submitted, submit, &records[i]);
    }
    world_run(world);
    for (size_t i = 0; i < load->lab.count; i++)
        lab_job_close(&records[i].lab_job);
    struct totals totals = world->totals;

    arena_free(&arena);
    return totals;
}
