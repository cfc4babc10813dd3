/* An agent's process: the real launch and watch loops, with models of the loops and calls around
 * them. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "attempt/gate.h"
#include "attempt/gpu_records.h"
#include "attempt/job_metrics.h"
#include "attempt/logs.h"
#include "attempt/news.h"
#include "attempt/permit.h"
#include "attempt/secrets.h"
#include "attempt/stage.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "diagnose/postmortem.h"
#include "journal/journal.h"
#include "world.h"

static void start_thread(struct copy *copy, struct thread *thread, const struct loop *loop,
                         struct shared_state *shared)
{
    thread->worker = (struct worker){ loop, &copy->agent, shared,
                                      .memory = arena_alloc(&world.arena, loop->memory_size) };
    arena_defer(&world.workers, worker_release, &thread->worker);
}

void agent_start(struct cluster *cluster)
{
    static struct offer offers[] = { { "gpu" } };
    struct copy *copy = cluster->copy = arena_alloc(&world.arena, sizeof *copy);
    struct shared_state *shared = shared_state_open(&world.arena);

    trace("%s: an agent starts", cluster->name);
    copy->cluster = cluster;
    copy->agent = (struct agent){
        .dir = "/agent",
        .profile = { .work_dir = "/work",
                     .poll_s = DEFAULT_POLL_S,
                     .offers = { offers, 1 },
                     .lists_offers = true },
        .scheduler = &simulated_scheduler,
    };
    copy->agent.profile_version = agent_profile_version(&world.arena, &copy->agent);
    start_thread(copy, &copy->launcher, &launch_loop, shared);
    start_thread(copy, &copy->watcher, &watch_loop, shared);
}

static void post(struct copy *copy, enum shared_slot kind, const void *contents)
{
    shared_state_post(copy->watcher.worker.shared, kind, &(struct arena){ 0 }, contents);
    copy->cluster->changes++;
}

static bool is_new(const struct copy *copy, const struct orders *orders)
{
    if (!copy->orders)
        return true;
    struct orders known = *copy->orders;

    known.version = orders->version;
    return !record_equal(&orders_schema, &known, orders);
}

/* The poll loop waits for each answer, so orders can be lost or late, but not overtaken. */
void agent_poll(struct copy *copy)
{
    const struct orders *orders = copy->coming ? copy->coming : server_orders(copy->cluster);
    bool late = fault_occurs(FAULT_LATE_MESSAGE, 3);

    copy->coming = late ? orders : NULL;
    if (late || !is_new(copy, orders) || fault_occurs(FAULT_LOST_MESSAGE, 3))
        return;
    struct orders *posted = arena_copy(&world.arena, orders, sizeof *orders);

    posted->version = ++world.serial;
    copy->orders = posted;
    post(copy, SHARED_ORDERS, posted);
}

/* The model of the survey loop. */
void agent_list(struct copy *copy)
{
    struct listing *listing = arena_alloc(&world.arena, sizeof *listing);
    struct copy *outer = world.caller;
    struct error ignored;

    world.caller = copy;
    listing->began_at = cluster_time(copy->cluster);
    simulated_scheduler.list(&world.arena, &copy->agent, (struct tracked_attempts){ 0 }, listing,
                             &ignored);
    FOR_EACH (listed, listing->jobs)
        if (!scheduler_job_has_ended(listed)
            && gate_has_stop(&world.arena, batch_gate(&world.arena, "/work", listed->attempt_id)))
            shared_state_add(copy->watcher.worker.shared, SET_TO_CANCEL, listed->attempt_id);
    post(copy, SHARED_LISTING, listing);
    world.caller = outer;
}

void agent_pass(struct copy *copy, struct thread *thread)
{
    struct copy *outer = world.caller;
    int64_t changes = copy->cluster->changes, delay;
    struct error err;

    if (thread->busy || (thread->seen == changes && world.now < thread->due_at))
        return;
    thread->busy = true;
    world.caller = copy;
    do {
        struct arena arena = { 0 };

        delay = thread->worker.loop->pass(&thread->worker, &arena, &err);
        arena_free(&arena);
    } while (delay == 0 && !world.odds);
    thread->seen = delay > 0 ? changes : NONE;
    thread->due_at = world.now + delay;
    thread->busy = false;
    world.caller = outer;
}

STAND_IN(int64_t, clock_now)(void)
{
    return cluster_time(world.caller->cluster);
}

STAND_IN(int64_t, clock_steady)(void)
{
    return world.now;
}

STAND_IN(const char *, news_folder)(struct arena *arena, const struct agent *agent)
{
    return NEWS_FOLDER;
}

STAND_IN(bool, news_take)(struct arena *arena, const char *folder, struct texts *attempt_ids)
{
    struct error ignored;

    if (folder_list(arena, folder, attempt_ids, &ignored) < 0)
        return folder_make(arena, folder, 0700, &ignored) < 0;
    FOR_EACH (attempt_id, *attempt_ids)
        unlink(path_join(arena, folder, *attempt_id));
    return true;
}

STAND_IN(void, log_job)(enum log_level level, int64_t id, const char *format, ...)
{
}

STAND_IN(void, log_event)(enum log_level level, struct texts fields, const char *format, ...)
{
}

STAND_IN(void, log_change)(const char *what, struct error *last, const struct error *err)
{
}

static int reach_server(struct error *err)
{
    if (!before_io() || fault_occurs(FAULT_LOST_MESSAGE, 6))
        return fail(err, ERROR_UNAVAILABLE, "no answer");
    return 0;
}

/* The only request that the two loops make themselves is the one with reports. */
STAND_IN(int, client_call)
(struct client *client, struct arena *arena, struct call *call, struct error *err)
{
    struct message message = { world.caller->cluster };
    const json_t *json = json_keep(&world.arena, json_incref((json_t *)call->json));

    if (reach_server(err) < 0
        || record_from_json(&world.arena, &reports_schema, json, &message.reports, err) < 0)
        return -1;
    bool late = fault_occurs(FAULT_LATE_MESSAGE, 3);

    if (late || fault_occurs(FAULT_REPEATED_MESSAGE, 2))
        LIST_ADD(&world.arena, world.late, message);
    if (late)
        return fail(err, ERROR_UNAVAILABLE, "no answer");
    server_receive(&message);
    return reach_server(err);
}

STAND_IN(int, stage_attempt)
(struct arena *arena, const struct agent *agent, struct client *client, const struct order *order,
 const struct survey *survey, struct launch *launch, struct submission *submission,
 struct error *err)
{
    const char *folder = batch_folder(arena, agent->profile.work_dir,
                                      format_integer(arena, order->job_id), order->attempt_id);

    if (reach_server(err) < 0)
        return -1;
    if (server_row(order->attempt_id)->attempt.stage == STAGE_ENDED)
        return fail(err, ERROR_UNAVAILABLE, "no such attempt");
    maybe_freeze(4);
    if (fault_occurs(FAULT_REFUSAL, world.caller == world.caller->cluster->copy ? 8 : 2))
        return fail(err, ERROR_REFUSED, "it needs a module");
    *launch = (struct launch){ order->attempt_id, folder };
    for (int64_t seat = 0; seat < MAX(1, order->pack); seat++)
        if (folder_make(arena, batch_seat(arena, folder, seat), 0700, err) < 0)
            return -1;
    if (file_write(path_join(arena, folder, "wrapper.sh"), bytes_of(""), 0644, err) < 0
        || (order->pack
            && file_write(path_join(arena, folder, SPEC_FILE), bytes_of("{}"), 0600, err) < 0))
        return -1;
    return permit_deliver(arena, agent, order, &submission->verified_order, folder, err);
}

/* No job here has a folder that is built late. */
STAND_IN(int, stage_rest)
(struct arena *arena, const struct agent *agent, struct client *client, const struct order *order,
 const struct submission *submission, struct error *err)
{
    return 0;
}

/* Nothing here is restored from a backup. */
STAND_IN(void, journal_retire)
(struct arena *arena, const struct agent *agent, const char *attempt_id)
{
    submission_forget(arena, agent, attempt_id);
}

STAND_IN(const char *, batch_render_task)
(struct arena *arena, const struct batch *batch, const char *folder)
{
    return batch->job_id;
}

/* A byte at a time, so that a log takes several passes. */
STAND_IN(int, log_send_next)
(struct arena *arena, struct client *client, const char *attempt_id, int64_t seat,
 const char *folder, bool ended, int64_t *sent, struct error *err)
{
    const struct file *log = disk_find(world.caller->cluster, path_join(arena, folder, "log"));
    int64_t size = log ? (int64_t)strlen(log->text) : 0;

    if (*sent >= size)
        return 0;
    if (reach_server(err) < 0)
        return -1;
    int64_t *stored = &server_row(attempt_id)->logged[seat];

    *sent = *stored += *stored == *sent;
    world.caller->cluster->changes++;
    return *sent < size;
}

STAND_IN(void, secrets_erase)(struct arena *arena, const char *folder)
{
}

STAND_IN(int, metrics_send_next)
(struct arena *arena, struct client *client, const char *attempt_id, int64_t seat,
 const char *folder, bool ended, struct metrics_sent *sent, struct error *err)
{
    return 0;
}

STAND_IN(int, gpu_records_send)
(struct arena *arena, struct client *client, const char *attempt_id, int64_t seat,
 const char *folder, size_t runs, int64_t *sent_ms, struct error *err)
{
    return 0;
}

STAND_IN(void, postmortem_of_attempt)
(struct arena *arena, const char *folder, struct report *report)
{
}

STAND_IN(void, postmortem_of_seat)
(struct arena *arena, const char *folder, struct seat_report *seat)
{
}
