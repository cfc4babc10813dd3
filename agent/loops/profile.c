/* Keeps the agent's profile current. It repeats the discovery every hour, and when that or another
 * of the profile's files has changed, posts the agent anew. Each duty then has the new one from its
 * next pass on. A profile with a mistake changes nothing. */
#include <stdio.h>

#include "berth/base/crypto.h"
#include "berth/os/log.h"
#include "daemon/watchdog.h"
#include "loops/loop.h"
#include "profile/discovery.h"
#include "profile/load.h"

#define LOOK_MS (2 * SECOND_MS)
#define POLLS_BETWEEN_TRIES 4
#define SETTLING_MS 500 /* an editor may be half-way through a file that has just changed */

struct profile_watch {
    char seen[DIGEST_LENGTH + 1];   /* the version of the files at the last look */
    bool is_rejected;               /* the last that was read */
    int64_t looked_at, discover_at; /* by clock_steady() */
    struct error mistake, trouble;  /* as last logged */
};

/* The agent stays as it is, but the launcher need not wait for this version. */
static void reject(struct worker *worker)
{
    const struct profile_watch *watch = worker->memory;
    struct arena letter = { 0 };
    struct agent *agent = arena_copy(
        &letter, shared_state_read(worker->shared, SHARED_AGENT, &letter), sizeof *agent);

    agent->profile_version = text_copy(&letter, watch->seen);
    shared_state_post(worker->shared, SHARED_AGENT, &letter, agent);
}

/* A version that changes while it is read is not posted. */
static void reload(struct worker *worker, struct arena *arena)
{
    struct profile_watch *watch = worker->memory;
    struct arena letter = { 0 };
    struct agent *agent = arena_copy(&letter, worker->agent, sizeof *agent);
    struct error err;

    watch->is_rejected = agent_load_profile(&letter, agent, &err) < 0
                         || agent_claim_work_dir(&letter, agent, &err) < 0;
    log_change("keeping the profile as it was", &watch->mistake, watch->is_rejected ? &err : NULL);
    if (watch->is_rejected && !text_equal(watch->seen, worker->agent->profile_version))
        reject(worker);
    if (watch->is_rejected || !text_equal(watch->seen, agent_profile_version(arena, agent))) {
        arena_free(&letter);
        return;
    }
    if (!worker->once && agent->profile.cpu_limit_s != worker->agent->profile.cpu_limit_s)
        watchdog_watch_cpu(agent->profile.cpu_limit_s);
    shared_state_post(worker->shared, SHARED_AGENT, &letter, agent);
}

/* Only the copy that holds the lease asks, and it leaves some polls between two tries. */
static void discover_when_due(struct worker *worker, struct arena *arena)
{
    struct profile_watch *watch = worker->memory;
    int64_t poll_ms = worker->agent->profile.poll_s * SECOND_MS;
    struct error err;

    if (!discovery_is_due(worker->agent) || watch->is_rejected
        || clock_steady() < watch->discover_at
        || !shared_state_read(worker->shared, SHARED_ORDERS, arena))
        return;
    int result = discovery_renew(arena, worker->agent, &err);

    log_change("discovery", &watch->trouble, result == 0 ? NULL : &err);
    watch->discover_at = clock_steady() + POLLS_BETWEEN_TRIES * poll_ms;
}

/* A rejected version is read again at each look, since the fault may have been the disk's. */
static int64_t watch_profile(struct worker *worker, struct arena *arena, struct error *err)
{
    struct profile_watch *watch = worker->memory;

    discover_when_due(worker, arena);
    int64_t pause_ms = watch->looked_at + SETTLING_MS - clock_steady();

    if (pause_ms > 0)
        return pause_ms;
    const char *version = agent_profile_version(arena, worker->agent);
    bool has_settled = worker->once || text_equal(version, watch->seen);

    snprintf(watch->seen, sizeof watch->seen, "%s", version);
    watch->looked_at = clock_steady();
    if (has_settled && (watch->is_rejected || !text_equal(version, worker->agent->profile_version)))
        reload(worker, arena);
    return has_settled ? LOOK_MS : SETTLING_MS;
}

const struct loop profile_loop = { "profile", sizeof(struct profile_watch), watch_profile };
