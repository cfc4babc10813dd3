/* Draws a schedule. First come steps in any order, with faults. Then, without faults, each part
 * runs round robin until everything has settled. */
#include "world.h"

#include <inttypes.h>
#include <stdio.h>

#define EPOCH_MS INT64_C(1800000000000)
#define MOST_FAULT_STEPS 160
#define MOST_SETTLING_ROUNDS 400 /* the longest wait between two tries of an offer is 18 */
#define BIT(fault) (UINT32_C(1) << (fault))

struct world world;
struct totals totals;

const char *const fault_names[] = {
    "lost message", "late message",  "repeated message", "killed agent",   "second copy",
    "lost records", "silent agent",  "refusal",          "unsure submit",  "late submit",
    "duplicate",    "short listing", "forgotten job",    "failed cancel",  "requeue",
    "eviction",     "time limit",    "cancel there",     "failing script", "full disk",
    "purge",        "lost news",     "cancel",
};

/* SplitMix64. */
int64_t draw(int64_t below)
{
    uint64_t bits = world.random += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (int64_t)(((bits ^ bits >> 31) >> 32) * (uint64_t)below >> 32);
}

bool fault_occurs(enum fault fault, int odds)
{
    if (!(world.faults & BIT(fault)) || draw(odds) > 0)
        return false;
    totals.faults[fault]++;
    trace("fault: %s", fault_names[fault]);
    return true;
}

void trace_now(const char *format, ...)
{
    va_list args;

    printf("%8.3f ", (double)(world.now - EPOCH_MS) / SECOND_MS);
    va_start(args, format);
    vprintf(format, args); // NOLINT(clang-analyzer-valist.Uninitialized)
    va_end(args);
    putchar('\n');
}

int64_t cluster_time(const struct cluster *cluster)
{
    return world.now + cluster->skew_ms;
}

static void pass_time(int64_t milliseconds)
{
    bool beats = (world.now + milliseconds) / POLL_MS > world.now / POLL_MS;

    world.now += milliseconds;
    for (int i = 0; beats && i < world.cluster_count; i++)
        FOR_EACH (batch_job, world.clusters[i].queue)
            wrapper_beat(&world.clusters[i], *batch_job);
}

static void deliver_late(void)
{
    struct message *chosen = &world.late.items[draw((int64_t)world.late.count)], message = *chosen;

    *chosen = world.late.items[--world.late.count];
    server_receive(&message);
}

/* A random job that has not ended; or else the last job, or NULL. */
static struct batch_job *some_batch_job(const struct cluster *cluster)
{
    struct batch_job *chosen = cluster->queue.count > 0 ? *LIST_LAST(cluster->queue) : NULL;
    int64_t seen = 0;

    FOR_EACH (batch_job, cluster->queue)
        if ((*batch_job)->state < LISTED_EXITED && draw(++seen) == 0)
            chosen = *batch_job;
    return chosen;
}

/* No purge is simulated between a wrapper's reading of its gate and its link, since the gate does
 * not protect against that. */
static bool is_linking(const struct cluster *cluster)
{
    FOR_EACH (batch_job, cluster->queue)
        if ((*batch_job)->position == AT_MAKE_LINK)
            return true;
    return false;
}

void maybe_purge(struct cluster *cluster, const struct batch_job *batch_job, int odds)
{
    if (is_linking(cluster) || !fault_occurs(FAULT_PURGE, odds))
        return;
    cluster->was_purged = true; /* the gate's folder, or only what is in it */
    disk_remove_within(cluster,
                       text_format(&world.arena, "%s%s", batch_job->gate, draw(2) ? "/" : ""));
    if (draw(2))
        disk_remove_within(cluster, batch_job->folder);
}

static void maybe_fault_job(struct cluster *cluster, struct batch_job *batch_job)
{
    bool active = batch_job->state == LISTED_ACTIVE;

    if (active && fault_occurs(FAULT_REQUEUE, 3)) {
        batch_job_signal(cluster, batch_job, LISTED_PENDING);
    } else if (active && fault_occurs(FAULT_EVICTION, 4)) {
        batch_job_signal(cluster, batch_job, LISTED_EVICTED);
    } else if (active && fault_occurs(FAULT_TIME_LIMIT, 2)) {
        batch_job_signal(cluster, batch_job, LISTED_TIMEOUT);
    } else if (fault_occurs(FAULT_CANCEL_THERE, 12)) {
        batch_job_signal(cluster, batch_job, LISTED_CANCELLED);
    } else {
        maybe_purge(cluster, batch_job, 6);
    }
}

static void maybe_fault_lab(struct cluster *cluster)
{
    if (fault_occurs(FAULT_KILLED_AGENT, 6)) {
        cluster->copy->dead = true;
    } else if (fault_occurs(FAULT_SILENT_AGENT, 6)) {
        cluster->online = false;
    } else if (fault_occurs(FAULT_LOST_RECORDS, 8)) {
        disk_remove_within(cluster, "/agent/attempts/");
    } else if (cluster->disk_is_full || fault_occurs(FAULT_FULL_DISK, 8)) {
        cluster->disk_is_full = !cluster->disk_is_full;
        cluster->disk_was_full = true;
        cluster->changes++;
    } else if (fault_occurs(FAULT_CANCEL, 10)) {
        server_cancel(draw(world.job_count + 1), draw(3) ? EVENT_CANCEL : EVENT_ABANDON);
    }
}

static void step_agent(struct cluster *cluster)
{
    struct copy *copy = cluster->copy;
    int64_t thread = draw(7);

    if (copy->dead && thread < 2)
        agent_start(cluster);
    else if (copy->dead)
        return;
    else if (thread < 2)
        agent_poll(copy);
    else if (thread < 3)
        agent_list(copy);
    else
        agent_pass(copy, thread < 5 ? &copy->launcher : &copy->watcher);
}

static void step(struct cluster *cluster)
{
    struct batch_job *batch_job = some_batch_job(cluster);
    int64_t what = draw(32);

    totals.steps++;
    pass_time(1 + draw(500));
    if (what < 14)
        step_agent(cluster);
    else if (what < 23 && batch_job)
        for (int64_t steps = draw(3); steps >= 0; steps--)
            batch_job_step(cluster, batch_job);
    else if (what <= 25 && batch_job)
        maybe_fault_job(cluster, batch_job);
    else if (what == 26 || what == 27)
        maybe_fault_lab(cluster);
    else if (what == 28 && world.late.count > 0)
        deliver_late();
    else if (what == 29 || what == 30)
        pass_time(POLL_MS);
    else if (what == 31)
        server_place();
}

/* Freezes the calling agent for longer than its lease, while a second copy starts. The caller then
 * goes on with its old orders, and learns of the second copy only when it next polls. */
void maybe_freeze(int odds)
{
    struct cluster *cluster = world.caller->cluster;

    if (cluster->had_two_copies || !fault_occurs(FAULT_SECOND_COPY, odds))
        return;
    cluster->had_two_copies = true;
    agent_start(cluster);
    for (int64_t steps = draw(60); steps > 0; steps--)
        step(cluster);
}

bool before_io(void)
{
    struct copy *caller = world.caller;

    if (caller->dead || !world.odds)
        return !caller->dead;
    maybe_freeze(100);
    if (fault_occurs(FAULT_KILLED_AGENT, 100))
        caller->dead = true;
    else if (draw(world.odds) == 0)
        for (int64_t steps = draw(8); steps >= 0; steps--)
            step(caller->cluster);
    return !caller->dead;
}

static void draw_job_set(void)
{
    bool is_group = draw(4) == 0;

    world.job_count = is_group ? 2 + draw(MOST_JOBS - 1) : 1;
    world.set = (struct job_set){
        .job_id = 1,
        .group_id = is_group,
        .user = "lab",
        .resources = { .gpus = 1, .time_s = 3600 },
        .policy = { .race = draw(3), .retry = draw(4) / 2 + draw(8) / 7, .resume = draw(3) / 2 },
        .pack = is_group ? 1 + draw(2) : 0,
        .at_once = is_group && draw(3) == 0 ? 2 : 0,
    };
    for (int64_t i = 0; i < world.job_count; i++)
        world.jobs[i] = (struct job){ i + 1, is_group, .exit_code = NONE, .pooled = is_group };
}

static void draw_faults(void)
{
    const uint32_t forgetful = BIT(FAULT_LOST_RECORDS) | BIT(FAULT_SECOND_COPY);

    for (int fault = 0; fault < FAULTS; fault++)
        world.faults |= draw(2) == 0 ? BIT(fault) : 0;

    /* Leave out what no gate protects against: a second submission, when the gate is gone or could
     * not be made. */
    world.faults &= draw(2) ? ~BIT(FAULT_PURGE) : ~(forgetful | BIT(FAULT_DUPLICATE));
    if (world.faults & forgetful)
        world.faults &= ~BIT(FAULT_FULL_DISK);
    world.delay_odds = 2 << draw(4);
    world.odds = 8 << draw(4);
}

static void settling_round(void)
{
    while (world.late.count > 0)
        deliver_late();
    server_place();
    for (int i = 0; i < world.cluster_count; i++) {
        struct cluster *cluster = &world.clusters[i];

        if (cluster->copy->dead)
            agent_start(cluster);
        agent_poll(cluster->copy);
        agent_pass(cluster->copy, &cluster->copy->launcher);
        for (size_t at = 0; at < cluster->queue.count; at++)
            for (int position = 0; position <= AT_EXIT + MOST_JOBS; position++)
                batch_job_step(cluster, cluster->queue.items[at]);
        agent_list(cluster->copy);
        agent_pass(cluster->copy, &cluster->copy->watcher);
    }
    pass_time(POLL_MS);
}

void world_run(int64_t seed, bool traces)
{
    static const char *const names[] = { "a", "b", "c" };

    world = (struct world){
        .seed = seed, .random = (uint64_t)seed << 20, .traces = traces, .now = EPOCH_MS
    };
    draw_job_set();
    world.cluster_count = 1 + (int)(draw(5) + 1) / 2;
    for (int i = 0; i < world.cluster_count; i++) {
        world.clusters[i] = (struct cluster){ i + 1,
                                              names[i],
                                              (draw(3) - 1) * HOUR_MS,
                                              .races = draw(6) > 0,
                                              .crowded = draw(4) > 0,
                                              .online = true };
        agent_start(&world.clusters[i]);
    }
    server_place();
    draw_faults();
    for (int64_t steps = draw(MOST_FAULT_STEPS); steps > 0 && !is_settled(); steps--)
        step(&world.clusters[draw(world.cluster_count)]);

    trace("no more faults");
    world.faults = world.odds = 0;
    for (int i = 0; i < world.cluster_count; i++) {
        world.clusters[i].disk_is_full = false;
        world.clusters[i].changes++;
    }
    for (int round = 0; round < MOST_SETTLING_ROUNDS && !is_settled(); round++)
        settling_round();
    check_end();

    totals.attempts += (int64_t)world.rows.count;
    totals.starts += (int64_t)world.starts.count;
    for (int64_t i = 0; i < world.job_count; i++)
        totals.states[world.jobs[i].state]++;
    arena_free(&world.workers);
    arena_free(&world.arena);
}
