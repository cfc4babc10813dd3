/* The profile loop: keeps the agent's profile current. It repeats the discovery every hour. When
 * the discovery's result or another of the profile's files has changed, it posts a new struct
 * agent, which each loop uses from its next pass on. A profile with a mistake changes nothing. */
#include <stdio.h>

#include "berth/base/crypto.h"
#include "berth/os/log.h"
#include "daemon/watchdog.h"
#include "loops/loop.h"
#include "profile/discovery.h"
#include "profile/load.h"

#define CHECK_MS (2 * SECOND_MS)
#define INTERVALS_BETWEEN_TRIES 4
#define SETTLING_MS 500 /* an editor may be half-way through a file that has just changed */

struct profile_state {
    char seen[DIGEST_LENGTH + 1];          /* the version of the files at the last check */
    bool is_rejected;                      /* the last version that was read had a mistake */
    int64_t checked_at, discover_at;       /* by clock_steady() */
    struct error mistake, discovery_error; /* as last logged */
};

/* Posts the old profile again, with the rejected files' version as its profile_version. The launch
 * loop would otherwise keep waiting for that version to be loaded. */
static void reject(struct worker *worker)
{
    const struct profile_state *state = worker->memory;
    struct arena posted = { 0 };
    struct agent *agent = arena_copy(
        &posted, shared_state_read(worker->shared, SHARED_AGENT, &posted), sizeof *agent);

    agent->profile_version = text_copy(&posted, state->seen);
    shared_state_post(worker->shared, SHARED_AGENT, &posted, agent);
}

/* Loads the profile and posts it, unless its files changed again while they were read. */
static void reload(struct worker *worker, struct arena *arena)
{
    struct profile_state *state = worker->memory;
    struct arena posted = { 0 };
    struct agent *agent = arena_copy(&posted, worker->agent, sizeof *agent);
    struct error err;

    state->is_rejected = agent_load_profile(&posted, agent, &err) < 0
                         || agent_claim_work_dir(&posted, agent, &err) < 0;
    log_change("keeping the profile as it was", &state->mistake, state->is_rejected ? &err : NULL);
    if (state->is_rejected && !text_equal(state->seen, worker->agent->profile_version))
        reject(worker);
    if (state->is_rejected || !text_equal(state->seen, agent_profile_version(arena, agent))) {
        arena_free(&posted);
        return;
    }
    if (!worker->once && agent->profile.cpu_limit_s != worker->agent->profile.cpu_limit_s)
        watchdog_watch_cpu(agent->profile.cpu_limit_s);
    shared_state_post(worker->shared, SHARED_AGENT, &posted, agent);
}

/* Only the copy of the agent that has the lease runs a discovery, with some survey intervals
 * between two tries. */
static void discover_when_due(struct worker *worker, struct arena *arena)
{
    struct profile_state *state = worker->memory;
    int64_t interval_ms = worker->agent->profile.poll_s * SECOND_MS;
    struct error err;

    if (!discovery_is_due(worker->agent) || state->is_rejected
        || clock_steady() < state->discover_at || !shared_state_has(worker->shared, SHARED_ORDERS))
        return;
    int result = discovery_renew(arena, worker->agent, &err);

    log_change("discovery", &state->discovery_error, result == 0 ? NULL : &err);
    state->discover_at = clock_steady() + INTERVALS_BETWEEN_TRIES * interval_ms;
}

/* A rejected version is read again at each check, since the fault may have been the disk's. */
static int64_t watch_profile(struct worker *worker, struct arena *arena, struct error *err)
{
    struct profile_state *state = worker->memory;

    discover_when_due(worker, arena);
    int64_t pause_ms = state->checked_at + SETTLING_MS - clock_steady();

    if (pause_ms > 0)
        return pause_ms;
    const char *version = agent_profile_version(arena, worker->agent);
    bool has_settled = worker->once || text_equal(version, state->seen);

    snprintf(state->seen, sizeof state->seen, "%s", version);
    state->checked_at = clock_steady();
    if (has_settled && (state->is_rejected || !text_equal(version, worker->agent->profile_version)))
        reload(worker, arena);
    return has_settled ? CHECK_MS : SETTLING_MS;
}

const struct loop profile_loop = { "profile", sizeof(struct profile_state), watch_profile };
