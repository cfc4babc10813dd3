/* Keeps the agent's profile current. It repeats the discovery every hour, and when that or another
 * of the profile's files has changed, posts the agent anew. Each duty then has the new one from its
 * next pass on. A profile with a mistake changes nothing. */
#include <stdio.h>

#include "berth/base/crypto.h"
#include "berth/os/log.h"
#include "config/discovery.h"
#include "daemon/watchdog.h"
#include "loops/loop.h"

#define LOOK_MS (2 * SECOND_MS)
#define POLLS_BETWEEN_TRIES 4
#define SETTLING_MS 500 /* an editor may be half-way through a file that has just changed */

struct profile_watch {
    char seen[DIGEST_LENGTH + 1]; /* the version of the files at the last look */
    int64_t look_at, discover_at;                            /* by clock_steady() */
    struct error mistake, trouble;                           /* as last logged */
};

/* A version that changes while it is read is not posted, and one with a mistake is read again. */
static void reload(struct worker *worker, struct arena *arena)
{
    struct profile_watch *watch = worker->memory;
    struct arena letter = { 0 };
    struct agent *agent = arena_copy(&letter, worker->agent, sizeof *agent);
    struct error err;
    bool is_sound = agent_load_profile(&letter, agent, &err) == 0
                    && agent_claim_work_dir(&letter, agent, &err) == 0;

    log_change("keeping the profile as it was", &watch->mistake, is_sound ? NULL : &err);
    if (!is_sound || !text_equal(watch->seen, agent_profile_version(arena, agent))) {
        arena_free(&letter);
        return;
    }
    if (!worker->hurried && agent->profile.cpu_limit_s != worker->agent->profile.cpu_limit_s)
        keeper_watch_cpu(agent->profile.cpu_limit_s);
    mailbox_post(worker->box, LETTER_AGENT, &letter, agent);
}

/* Returns whether it has saved a discovery. After a failure it waits for some polls. */
static bool discover_when_due(struct worker *worker, struct arena *arena)
{
    struct profile_watch *watch = worker->memory;
    struct error err;

    if (!discovery_is_due(worker->agent) || clock_steady() < watch->discover_at
        || !mailbox_read(worker->box, LETTER_ORDERS, arena))
        return false;
    int result = discovery_renew(arena, worker->agent, &err);

    log_change("discovery", &watch->trouble, result == 0 ? NULL : &err);
    watch->discover_at = clock_steady() + POLLS_BETWEEN_TRIES * worker->agent->profile.poll_s * SECOND_MS;
    return result >= 0;
}

static int64_t watch_profile(struct worker *worker, struct arena *arena, struct error *err)
{
    struct profile_watch *watch = worker->memory;
    bool has_discovered = discover_when_due(worker, arena);

    if (!has_discovered && clock_steady() < watch->look_at)
        return MAX(1, watch->look_at - clock_steady());
    const char *version = agent_profile_version(arena, worker->agent);
    bool has_settled = worker->hurried || text_equal(version, watch->seen);

    snprintf(watch->seen, sizeof watch->seen, "%s", version);
    if (has_settled && !text_equal(version, worker->agent->profile_version))
        reload(worker, arena);
    watch->look_at = clock_steady() + (has_settled ? LOOK_MS : SETTLING_MS);
    return has_settled ? LOOK_MS : SETTLING_MS;
}

const struct duty profile_duty = { "profile", sizeof(struct profile_watch), watch_profile };
