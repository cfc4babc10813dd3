#include "core/placement/readiness.h"

#include "berth/base/clock.h"
#include "core/placement/data_sets.h"
#include "core/placement/inputs.h"

#define MINUTE_S 60
#define FIRST_BUILD_S (10 * MINUTE_S) /* for an environment that no agent has built yet */

static bool is_build_for(const struct build_view *build, const struct job_set *set)
{
    return text_equal(build->digest, set->needs.environment.digest)
           && text_equal(build->user, set->user);
}

/* The build in that state which jobs on OFFER would use, or NULL. */
static const struct build_view *find_build(const struct job_set *set, const struct lab_agent *agent,
                                           const struct offer *offer, enum build_state state)
{
    int64_t cuda =
        cuda_major(environment_cuda(&set->needs.environment, agent->survey.offers, offer));

    FOR_EACH (build, agent->builds)
        if (is_build_for(build, set) && build->cuda == cuda && build->state == state)
            return build;
    return NULL;
}

/* The longest time that any cluster took to build the set's environment, or else FIRST_BUILD_S. */
static int64_t guess_build_s(const struct lab *lab, const struct job_set *set)
{
    int64_t longest = NONE;

    FOR_EACH (agent, lab->agents)
        FOR_EACH (build, agent->builds)
            if (is_build_for(build, set) && build->state == BUILD_READY)
                longest = MAX(longest, build->build_s);
    return longest == NONE ? FIRST_BUILD_S : longest;
}

/* An agent builds one environment at a time. A build that failed there is likely to fail again, so
 * it counts like one more build ahead. */
static int64_t builds_ahead(const struct job_set *set, const struct lab_agent *agent)
{
    int64_t count = 0;

    FOR_EACH (build, agent->builds)
        count +=
            is_build_for(build, set) ? build->state == BUILD_FAILED : build_is_unfinished(build);
    return count;
}

struct readiness readiness_of(const struct lab *lab, const struct job_set *set,
                              const struct lab_agent *agent, const struct offer *offer)
{
    struct readiness readiness = { inputs_missing(set, agent) + data_missing_bytes(set, agent) };

    if (!set->needs.environment.path || find_build(set, agent, offer, BUILD_READY))
        return readiness;
    const struct build_view *running = find_build(set, agent, offer, BUILD_RUNNING);
    int64_t left_s = guess_build_s(lab, set);

    if (running)
        left_s -= MAX(0, lab->now - running->started_at) / SECOND_MS;
    else
        left_s += builds_ahead(set, agent) * FIRST_BUILD_S;
    readiness.is_building = running;
    readiness.bytes += running ? 0 : set->needs.environment.bytes;
    readiness.build_s = MAX(MINUTE_S, left_s);
    return readiness;
}

bool is_ready(struct readiness readiness)
{
    return readiness.bytes == 0 && readiness.build_s == 0;
}

int64_t readiness_seconds(struct readiness readiness)
{
    return transfer_seconds(readiness.bytes) + readiness.build_s;
}

const char *readiness_describe(struct arena *arena, struct readiness readiness)
{
    int64_t minutes = readiness_seconds(readiness) / MINUTE_S;
    struct texts steps = { 0 };

    if (readiness.bytes > 0)
        LIST_ADD(
            arena, steps,
            text_format(arena, "%s must be copied there", format_bytes(arena, readiness.bytes)));
    if (readiness.build_s > 0)
        LIST_ADD(arena, steps,
                 readiness.is_building ? "the build of its environment must finish"
                                       : "its environment must be built");
    return minutes == 0
               ? NULL
               : text_format(arena, "first %s (about %s)", texts_join(arena, steps, " and "),
                             format_duration(arena, minutes * MINUTE_S));
}

int64_t readiness_bytes_to_send(const struct job_set *set, struct readiness readiness)
{
    return MAX(0, set->code_bytes - set->needs.environment.bytes) + readiness.bytes;
}

const char *environment_why_not(const struct job_set *set, const struct lab_agent *agent,
                                const struct offer *offer)
{
    if (!set->needs.environment.path || find_build(set, agent, offer, BUILD_READY))
        return NULL;
    FOR_EACH (other, agent->survey.offers)
        if (other->prepare != PREPARES_NOT)
            return NULL;
    return "its agent builds no environments; the line `prepare: login` in its profile allows that";
}
