/* The data loop: brings the data sets that attempts need, before the launch loops stage those
 * attempts. It also tells the server which copies there are, and retires those that may go.
 *
 * Each version has one build, however many attempts wait for it. The builds take turns, so a large
 * copy delays no other. They are kept between passes only to save work: a new build goes on from
 * what it finds on the disk. */
#include "attempt/data_paths.h"
#include "berth/os/file.h"
#include "files/data_build.h"
#include "files/data_copies.h"
#include "files/data_listing.h"
#include "loops/loop.h"
#include "signed/verify_data.h"

#define TURN_MS 200
#define PROGRESS_MS (2 * SECOND_MS) /* between two reports of a job's reason */
#define COPYING_REPORT_MS (30 * SECOND_MS)
#define REPORT_MS (3600 * SECOND_MS)

/* Pieces that have not come are asked for again after a quarter of the time that they have been
 * awaited, within these bounds. The cluster that has them may be offline for days. */
#define SHORTEST_STALL_MS 100
#define LONGEST_STALL_MS (5 * SECOND_MS)

/* A slow check that found a copy whole also stands for later attempts, for this many times as long
 * as it took. So a copy of millions of files is not checked for each task, and a small copy is. */
#define SLOW_CHECK_MS TURN_MS
#define CHECK_STANDS 20
#define LONGEST_STANDING_MS (600 * SECOND_MS)

struct work {
    struct work *next;
    struct arena arena; /* has this struct too */
    const char *tree;
    struct data_build *build;
    int64_t busy_ms;
    int64_t whole_at, reported_at, advanced_at; /* by clock_steady() */

    /* These are set anew in each pass. */
    struct texts waiting;               /* the ids of the attempts that wait for this build */
    const struct data_version *version; /* as the first of those names it */
    bool is_needed;                     /* by an attempt that waits, if only for another build */
};

struct data_state {
    struct work *works;
    bool is_begun;
    int64_t epoch;
    int64_t tidy_at, tidied_version; /* of the orders */
    int64_t report_at;               /* when the server is next told of the copies */
};

/* One pass of the loop. */
struct pass {
    struct worker *worker;
    struct arena *arena;
    struct data_state *state;
    const struct orders *orders;
};

static void drop_first(struct work **works)
{
    struct arena arena = (*works)->arena;

    *works = (*works)->next;
    arena_free(&arena);
}

static void release_works(void *state)
{
    while (((struct data_state *)state)->works)
        drop_first(&((struct data_state *)state)->works);
}

static bool check_stands(const struct work *work)
{
    const struct data_progress *progress = data_build_progress(work->build);

    return progress->is_whole && !progress->has_changed && work->busy_ms >= SLOW_CHECK_MS
           && clock_steady() - work->whole_at
                  < MIN(CHECK_STANDS * work->busy_ms, LONGEST_STANDING_MS);
}

static void drop_idle_works(struct work **works)
{
    while (*works) {
        if ((*works)->is_needed || check_stands(*works))
            works = &(*works)->next;
        else
            drop_first(works);
    }
}

/* Two versions may have one tree, and so one copy. */
static struct work *work_for(const struct pass *pass, const struct data_version *version)
{
    for (struct work *work = pass->state->works; work; work = work->next)
        if (text_equal(work->tree, version->tree))
            return work;

    struct arena arena = { 0 };
    struct work *work = arena_alloc(&arena, sizeof *work);

    *work = (struct work){ pass->state->works, arena, .advanced_at = clock_steady() };
    work->tree = text_copy(&work->arena, version->tree);
    work->build = data_build_begin(&work->arena, pass->worker->agent, version);
    return pass->state->works = work;
}

static const struct data_version *version_named(const struct orders *orders, const char *reference)
{
    FOR_EACH (version, orders->data.versions)
        if (text_equal(version->reference, reference))
            return version;
    return NULL;
}

/* Returns 1 if the copy is whole, and 0 if the attempt has to wait for it. */
static int locate_copy(const struct pass *pass, const char *attempt_id,
                       const struct data_version *version, struct data_path *found,
                       struct error *err)
{
    struct arena *arena = pass->arena;
    const struct agent *agent = pass->worker->agent;

    if (!version->tree)
        return fail(err, ERROR_REFUSED, "it is not on this cluster, and cannot be copied");
    if (verify_data_tree(arena, agent, version, err) < 0)
        return -1;

    struct work *work = work_for(pass, version);
    const struct data_progress *progress = data_build_progress(work->build);
    const char *root = path_join(arena, data_copy_folder(arena, agent, version->tree), COPY_FILES);

    *found = (struct data_path){ version->reference,
                                 version->file ? path_join(arena, root, version->file) : root,
                                 version->tree, progress->entries };
    if (work->waiting.count == 0)
        work->version = version;
    if (!progress->is_whole)
        LIST_ADD(arena, work->waiting, attempt_id);
    return progress->is_whole;
}

/* A place on this cluster is used where it lies. If this account cannot read it, as may be with a
 * colleague's, a copy does instead. Returns as locate_copy() does. */
static int locate(const struct pass *pass, const char *attempt_id, const char *reference,
                  struct data_path *found, struct error *err)
{
    const struct agent *agent = pass->worker->agent;
    const struct data_version *version = version_named(pass->orders, reference);

    if (!version)
        return fail(err, ERROR_REFUSED, "the server no longer has it");

    const struct data_place *place = data_place_on(version->places, agent->identity.cluster);

    *found = (struct data_path){ reference };
    if (place && data_place_find(pass->arena, agent, reference, place, &found->path, err) == 0)
        return 1;
    if (place && (version->supply != SUPPLY_READY || err->kind != ERROR_REFUSED))
        return -1;
    return locate_copy(pass, attempt_id, version, found, err);
}

static int settle(const struct pass *pass, const char *attempt_id, const struct data_paths *paths,
                  struct error *err)
{
    if (data_paths_save(pass->arena, pass->worker->agent, attempt_id, paths, err) < 0)
        return -1;
    shared_state_wake(pass->worker->shared);
    return 0;
}

static int give_up(const struct pass *pass, const char *attempt_id, const char *reference,
                   const struct error *cause, struct error *err)
{
    struct data_paths failure = {
        .problem = text_format(pass->arena, "it needs the data set %.200s: %.1500s", reference,
                               cause->text),
        .may_pass = cause->kind == ERROR_INTERNAL || cause->kind == ERROR_NOT_FOUND
    };

    return settle(pass, attempt_id, &failure, err);
}

static void keep_works(const struct pass *pass, const struct data_paths *paths)
{
    for (struct work *work = pass->state->works; work; work = work->next)
        FOR_EACH (path, paths->paths)
            work->is_needed |= text_equal(path->tree, work->tree);
}

/* Writes the order's record if all its data are here, or if some cannot be had. */
static int serve_order(const struct pass *pass, const struct order *order, struct error *err)
{
    struct data_paths paths = { 0 };
    bool has_all = true;

    FOR_EACH (reference, order->data) {
        struct data_path found;
        struct error cause;
        int is_here = locate(pass, order->attempt_id, *reference, &found, &cause);

        if (is_here < 0)
            return give_up(pass, order->attempt_id, *reference, &cause, err);
        LIST_ADD(pass->arena, paths.paths, found);
        has_all &= is_here;
    }
    if (has_all)
        return settle(pass, order->attempt_id, &paths, err);
    keep_works(pass, &paths);
    return 0;
}

static int serve_orders(const struct pass *pass, struct error *err)
{
    int result = 0;

    drop_idle_works(&pass->state->works);
    for (struct work *work = pass->state->works; work; work = work->next) {
        work->waiting = (struct texts){ 0 };
        work->is_needed = false;
    }
    FOR_EACH (order, pass->orders->orders)
        if (!order->submitted && order->want == WANT_RUN
            && data_paths_are_due(pass->arena, pass->worker->agent, order)
            && serve_order(pass, order, err) < 0)
            result = -1;
    drop_idle_works(&pass->state->works);
    return result;
}

static const char *describe(const struct pass *pass, const struct work *work)
{
    const struct data_progress *progress = data_build_progress(work->build);
    const char *cluster = pass->worker->agent->identity.cluster;
    const char *stall = progress->is_stalled ? "; waiting for another cluster to send more" : "";

    if (progress->missing_bytes == NONE)
        return text_format(pass->arena, "%s is checking what it has of the data set %s%s", cluster,
                           work->version->reference, stall);
    return text_format(
        pass->arena, "%s is receiving the data set %s: %s of %s%s", cluster,
        work->version->reference,
        format_bytes(pass->arena, MAX(0, work->version->bytes - progress->missing_bytes)),
        format_bytes(pass->arena, work->version->bytes), stall);
}

/* A refusal is for the attempt that asked, and the next one asks for itself. Any other error ends
 * the build. A copy that has never been whole is then removed, since it may be what filled the
 * disk. */
static int fail_work(const struct pass *pass, struct work *work, const struct error *cause,
                     struct error *err)
{
    const char *folder = data_copy_folder(pass->arena, pass->worker->agent, work->tree);

    if (cause->kind == ERROR_UNAVAILABLE)
        return fail(err, ERROR_UNAVAILABLE, "%s", cause->text);
    if (cause->kind == ERROR_REFUSED)
        return give_up(pass, work->waiting.items[0], work->version->reference, cause, err);
    work->is_needed = false;
    pass->state->report_at = 0;
    if (!data_copy_sealed_ns(pass->arena, folder))
        folder_remove(folder, &(struct error){ 0 });
    FOR_EACH (attempt_id, work->waiting)
        if (give_up(pass, *attempt_id, work->version->reference, cause, err) < 0)
            return -1;
    return 0;
}

/* Gives a build its turn, and returns the milliseconds until it can use another. */
static int64_t take_turn(const struct pass *pass, struct work *work, struct error *err)
{
    struct worker *worker = pass->worker;
    struct data_access access = { worker->agent, worker->client, work->waiting.items[0],
                                  work->version };
    const struct data_progress *progress = data_build_progress(work->build);
    int64_t began = clock_steady(), now;
    struct error cause;

    do {
        if (data_build_step(work->build, access, &cause) < 0)
            return fail_work(pass, work, &cause, err);
        now = clock_steady();
        work->advanced_at = progress->is_stalled ? work->advanced_at : now;
    } while (!progress->is_whole && !progress->is_stalled && now - began < TURN_MS);
    work->busy_ms += now - began;
    if (progress->has_changed)
        pass->state->report_at =
            MIN(pass->state->report_at, progress->is_whole ? now : now + COPYING_REPORT_MS);
    if (progress->is_whole) {
        work->whole_at = now;
    } else if (now - work->reported_at >= PROGRESS_MS) {
        report_progress(worker, pass->arena, work->waiting, describe(pass, work));
        work->reported_at = now;
    }
    if (!progress->is_stalled)
        return 0;
    return MIN(MAX((now - work->advanced_at) / 4, SHORTEST_STALL_MS), LONGEST_STALL_MS);
}

static int report_copies(const struct pass *pass, struct error *err)
{
    struct data_inventory inventory = data_copies_list(pass->arena, pass->worker->agent);

    for (const struct work *work = pass->state->works; work; work = work->next)
        FOR_EACH (copy, inventory.copies)
            if (text_equal(copy->tree, work->tree) && data_build_progress(work->build)->has_changed)
                copy->missing_bytes = data_build_progress(work->build)->missing_bytes;

    struct call call = { "PUT", "/v1/agent/data/copies",
                         record_to_json(pass->arena, &data_inventory_schema, &inventory) };

    if (client_call(pass->worker->client, pass->arena, &call, err) < 0)
        return -1;
    pass->state->report_at = clock_steady() + REPORT_MS;
    return 0;
}

/* While the orders name unwanted copies, this is done whenever the orders change, and in each
 * survey interval, since the agent forgets an attempt a little after the orders do. */
static int tidy_when_due(const struct pass *pass, struct error *err)
{
    const struct agent *agent = pass->worker->agent;
    const struct orders *orders = pass->orders;
    struct data_state *state = pass->state;
    bool has_unwanted = orders->data.unwanted.count > 0;
    struct texts in_use = { 0 };

    if (clock_steady() < state->tidy_at
        && (!has_unwanted || orders->version == state->tidied_version))
        return 0;
    if (data_paths_tidy(pass->arena, agent, orders, &in_use, err) < 0)
        return -1;
    for (const struct work *work = state->works; work; work = work->next)
        if (work->is_needed)
            LIST_ADD(pass->arena, in_use, work->tree);
    if (data_copies_retire(pass->arena, agent, orders->data.unwanted, in_use) > 0) {
        for (struct work *work = state->works; work; work = work->next)
            work->busy_ms = 0; /* so that no check stands for a copy that is gone */
        state->report_at = 0;
    }
    state->tidied_version = orders->version;
    state->tidy_at =
        clock_steady() + (has_unwanted ? agent->profile.poll_s * SECOND_MS : REPORT_MS);
    return 0;
}

static int64_t bring_data(struct worker *worker, struct arena *arena, struct error *err)
{
    struct data_state *state = worker->memory;
    struct pass pass = { worker, arena, state,
                         shared_state_read(worker->shared, SHARED_ORDERS, arena) };

    if (!pass.orders)
        return UNTIL_WOKEN;
    if (!state->is_begun)
        arena_defer(&worker->kept, release_works, state);
    if (!state->is_begun || state->epoch != pass.orders->epoch_info.epoch)
        state->report_at = 0;
    state->is_begun = true;
    state->epoch = pass.orders->epoch_info.epoch;

    bool has_failed = serve_orders(&pass, err) < 0;
    int64_t delay = UNTIL_WOKEN;

    for (struct work *work = state->works; work; work = work->next) {
        int64_t pause = work->waiting.count > 0 ? take_turn(&pass, work, err) : delay;

        has_failed |= pause < 0;
        delay = pause < 0 ? delay : MIN(delay, pause);
    }
    has_failed |= tidy_when_due(&pass, err) < 0;
    has_failed |= clock_steady() >= state->report_at && report_copies(&pass, err) < 0;

    /* One build's error must not slow the others down. */
    if (has_failed && delay > 0)
        return -1;
    return MIN(delay, MAX(1, MIN(state->tidy_at, state->report_at) - clock_steady()));
}

const struct loop data_loop = { "data sets", sizeof(struct data_state), bring_data };
