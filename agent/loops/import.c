/* The import loop: reports the account's direct jobs (those sent without Berth), and the ended runs
 * of Berth's own jobs, which are charged by these reports. Jobs that are in the queue come with the
 * survey loop's listing, and cost no query. The scheduler's accounting is read one window of time
 * in each survey interval. The windows alternate between the newest records and a piece of the
 * past. The server remembers which period has been read. */
#include <stdlib.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "environment/builds.h"
#include "loops/loop.h"
#include "profile/discovery.h"
#include "scheduler/direct.h"

#define PAST_MS (90 * DAY_MS)
#define WIDEST_WINDOW_MS (7 * DAY_MS)
#define NARROWEST_WINDOW_MS SECOND_MS
#define LAG_MS (600 * SECOND_MS) /* records come late, so this much is read again */
#define HOSTS_KEPT_MS HOUR_MS
#define REMEMBERED_RUNS 16384

enum direction {
    FORWARD,
    BACKWARD,
    DIRECTIONS
};

struct import_state {
    int64_t listed_at; /* when the last listing that was sent began */
    enum direction next_direction;
    int64_t widths[DIRECTIONS]; /* of the next windows; 0 for the widest */
    struct period read;
    struct node_infos hosts;
    int64_t hosts_due;                            /* by clock_steady() */
    struct error failure, records_error, warning; /* as last logged */

    /* The scheduler shows an ended run for minutes. To send each of Berth's own runs only once,
     * these are the hashes of the runs that the server has taken in this epoch. If a hash is
     * overwritten, its run is merely sent again. */
    uint64_t taken[REMEMBERED_RUNS];
    int64_t epoch;
};

static int learn_hosts(struct worker *worker, struct error *err)
{
    struct import_state *state = worker->memory;

    if (clock_steady() < state->hosts_due)
        return 0;
    arena_free(&worker->kept);
    state->hosts = (struct node_infos){ 0 };
    if (worker->agent->scheduler->describe_nodes(&worker->kept, worker->agent, &state->hosts, err)
        < 0)
        return -1;
    state->hosts_due = clock_steady() + HOSTS_KEPT_MS;
    return 0;
}

static const char *folders_digest(struct arena *arena, const struct profile *profile)
{
    struct buf text = { .arena = arena };

    buf_printf(&text, "%s", profile->no_import ? "only Berth's own\n" : "");
    FOR_EACH (folder, profile->folders)
        buf_printf(&text, "%s\n%s\n", folder->name, folder->value);
    return digest_of(arena, buf_bytes(&text));
}

static int send_part(struct worker *worker, struct arena *arena, struct import *part,
                     struct error *err)
{
    struct import_state *state = worker->memory;
    struct import_receipt receipt;

    part->now_ms = clock_now();
    part->folders = folders_digest(arena, &worker->agent->profile);
    struct call call = { "POST", "/v1/agent/imports", record_to_json(arena, &import_schema, part),
                         .schema = &import_receipt_schema, .record = &receipt };

    if (client_call(worker->client, arena, &call, err) < 0)
        return -1;
    state->read = receipt.read;
    if (receipt.warning) {
        error_set(err, ERROR_INVALID, "%s", receipt.warning);
        log_change("import", &state->warning, err);
    }
    return 0;
}

static uint64_t hash_of(const struct scheduler_record *run)
{
    struct arena scratch = { 0 };
    const char *digest =
        digest_of(&scratch, bytes_of(record_write(&scratch, &scheduler_record_schema, run)));
    uint64_t hash = strtoull(text_format(&scratch, "%.16s", digest), NULL, 16);

    arena_free(&scratch);
    return hash;
}

static struct scheduler_records runs_to_send(struct worker *worker, struct arena *arena,
                                             struct scheduler_records runs)
{
    const struct orders *orders = shared_state_read(worker->shared, SHARED_ORDERS, arena);
    struct import_state *state = worker->memory;
    struct scheduler_records wanted = { 0 };

    if (orders && orders->epoch_info.epoch != state->epoch) {
        memset(state->taken, 0, sizeof state->taken);
        state->epoch = orders->epoch_info.epoch;
    }
    FOR_EACH (run, runs) {
        uint64_t hash = run->attempt_id ? hash_of(run) : 0;

        if (run->attempt_id ? state->taken[hash % REMEMBERED_RUNS] != hash
                            : !worker->agent->profile.no_import)
            LIST_ADD(arena, wanted, *run);
    }
    return wanted;
}

static void remember_taken(struct import_state *state, struct scheduler_records runs)
{
    FOR_EACH (run, runs) {
        uint64_t hash = run->attempt_id ? hash_of(run) : 0;

        if (hash)
            state->taken[hash % REMEMBERED_RUNS] = hash;
    }
}

/* A run's price depends on its QoS. If a run that is newer than the last discovery has an unknown
 * QoS, the discovery is repeated first. */
static int require_known_qos(const struct agent *agent, struct arena *arena,
                             struct scheduler_records runs, struct error *err)
{
    const struct profile *profile = &agent->profile;

    FOR_EACH (run, runs) {
        if (!run->qos || qos_named(profile->qos, run->qos))
            continue;
        if (discovery_may_complete(profile))
            return fail(err, ERROR_BUSY, "waits to learn what the QoS %s costs", run->qos);
        if (profile->qos.count > 0 && run->submitted_at + SECOND_MS > profile->discovered_at
            && run->submitted_at <= clock_now())
            return discovery_renew(arena, agent, err) < 0
                       ? -1
                       : fail(err, ERROR_BUSY, "waits to learn what the QoS %s costs", run->qos);
    }
    return 0;
}

/* The site bills the job that builds an environment, and the server has no attempt for that job. So
 * it is reported like a direct job. */
static bool is_a_build(struct arena *arena, const struct agent *agent,
                       const struct scheduler_record *run)
{
    return run->attempt_id && strstr(text_or(run->name, ""), BUILD_JOB_NAME)
           && file_exists(builds_path(arena, agent, run->attempt_id));
}

/* Sends the runs in parts. Only the last part says which period has been read, or that the listing
 * is complete. */
static int send_all(struct worker *worker, struct arena *arena, struct import *whole,
                    struct error *err)
{
    struct import_state *state = worker->memory;
    size_t sent = 0;

    whole->runs = runs_to_send(worker, arena, whole->runs);
    if (require_known_qos(worker->agent, arena, whole->runs, err) < 0)
        return -1;
    int result = whole->runs.count > 0 ? learn_hosts(worker, err) : 0;

    for (bool is_last = false; result == 0 && !is_last;) {
        size_t end = MIN(sent + LIMIT_DIRECT_RUNS, whole->runs.count);
        struct arena scratch = { 0 };

        is_last = end == whole->runs.count;
        struct import part = is_last ? *whole : (struct import){ 0 };

        for (part.runs = (struct scheduler_records){ 0 }; sent < end; sent++) {
            LIST_ADD(&scratch, part.runs, whole->runs.items[sent]);
            if (is_a_build(&scratch, worker->agent, LIST_LAST(part.runs)))
                LIST_LAST(part.runs)->attempt_id = NULL;
            direct_complete(&scratch, &worker->agent->profile, state->hosts, LIST_LAST(part.runs));
        }
        result = send_part(worker, &scratch, &part, err);
        arena_free(&scratch);
    }
    if (result == 0)
        remember_taken(state, whole->runs);
    return result;
}

/* The window next to the period that has been read. It is empty if nothing is left in that
 * direction. */
static struct period next_window(struct period read, enum direction direction, int64_t width,
                                 int64_t now)
{
    if (!read.until)
        return (struct period){ now - width, now };
    if (direction == FORWARD)
        return (struct period){ read.until, MIN(read.until + width, now) };
    return (struct period){ read.since - width, read.since > now - PAST_MS ? read.since : 0 };
}

static int read_records(struct worker *worker, struct arena *arena, struct error *err)
{
    const struct agent *agent = worker->agent;
    struct import_state *state = worker->memory;
    enum direction direction = state->next_direction;
    int64_t now = clock_now(), *width = &state->widths[direction];
    struct import import = { 0 };

    state->next_direction = direction == FORWARD ? BACKWARD : FORWARD;
    *width = *width ? *width : WIDEST_WINDOW_MS;
    struct period window = next_window(state->read, direction, *width, now);

    if (window.until <= window.since || (direction == BACKWARD && agent->profile.no_import))
        return 0;
    window.since = direction == BACKWARD ? MAX(window.since, now - PAST_MS) : window.since;
    if (agent->scheduler->read_history(arena, agent, window, &import.runs, err) < 0) {
        bool is_too_wide = err->kind == ERROR_TOO_LARGE;

        if (is_too_wide)
            *width = MAX((window.until - window.since) / 4, NARROWEST_WINDOW_MS);
        log_change("import from the scheduler's records", &state->records_error, err);
        if (!is_too_wide || !worker->once || *width < HOUR_MS)
            return 0;
        state->next_direction = direction; /* retry now: `run --once` will forget the width */
        return read_records(worker, arena, err);
    }
    log_change("import from the scheduler's records", &state->records_error, NULL);
    *width = MIN(2 * *width, WIDEST_WINDOW_MS);
    import.read = (struct period){ window.since, MIN(window.until, now - LAG_MS) };
    import.read.since = MIN(import.read.since, import.read.until);
    return send_all(worker, arena, &import, err);
}

/* The listing is sent even with import off, so that no direct job is shown as running for ever. */
static int import(struct worker *worker, struct arena *arena, const struct listing *listing,
                  struct error *err)
{
    const struct agent *agent = worker->agent;
    struct import queue = { .runs = listing->direct, .ends_listing = true };

    if (send_all(worker, arena, &queue, err) < 0)
        return -1;
    for (int windows = worker->once ? DIRECTIONS : 1; windows > 0; windows--)
        if (agent->scheduler->read_history && read_records(worker, arena, err) < 0)
            return -1;
    return 0;
}

/* Imports each new listing, at most about once in a survey interval. After a failure the loop also
 * waits for the next listing, so as not to load the scheduler with retries. */
static int64_t import_when_due(struct worker *worker, struct arena *arena, struct error *err)
{
    const struct listing *listing = shared_state_read(worker->shared, SHARED_LISTING, arena);
    int64_t gap_ms = worker->agent->profile.poll_s * SECOND_MS * 9 / 10;
    struct import_state *state = worker->memory;

    if (!worker->agent->scheduler->describe_nodes || !listing
        || !worker->agent->profile.discovered_at
        || llabs(listing->began_at - state->listed_at) < gap_ms)
        return UNTIL_WOKEN;
    state->listed_at = listing->began_at;
    log_change("import", &state->failure, import(worker, arena, listing, err) < 0 ? err : NULL);
    return UNTIL_WOKEN;
}

const struct loop import_loop = { "import", sizeof(struct import_state), import_when_due };
