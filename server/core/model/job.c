#include "core/model/job.h"

#include "berth/base/crypto.h"

#define RECORD struct seat
const struct schema seat_schema =
    SCHEMA(FIELD(job_id), FIELD(stop), FIELD(folder), ENUM_FIELD(outcome, outcome_names),
           FIELD(ended_ms), FIELD(cause));
#undef RECORD

#define RECORD struct attempt
const struct schema attempt_schema =
    SCHEMA(FIELD(attempt_id), FIELD(agent_id), FIELD(cluster), FIELD(online),
           RECORD_FIELD(offer, offer_schema), RECORD_FIELD(shape, shape_schema), FIELD(rival),
           FIELD(exclusive), FIELD(expected_now), ENUM_FIELD(stage, stage_names),
           ENUM_FIELD(outcome, outcome_names), ENUM_FIELD(want, want_names), FIELD(handed_over),
           FIELD(arrived), FIELD(scheduler_id), FIELD(folder), FIELD(reason), FIELD(cause),
           LIST_FIELD(runs, run_schema), LIST_FIELD(seats, seat_schema),
           LIST_FIELD(children, child_schema), FIELD(allocation_id), FIELD(time_s),
           LIST_FIELD(records, scheduler_record_schema), RECORD_FIELD(tariff, tariff_schema),
           FIELD(hourly_price), FIELD(held), FIELD(charged), FIELD(charged_gpu_ms), FIELD(gate_ms),
           FIELD(used_ms), TIME_FIELD(created_at), TIME_FIELD(ended_at));
#undef RECORD

#define RECORD struct job
const struct schema job_schema =
    SCHEMA(FIELD(id), FIELD(group_id), ENUM_FIELD(state, job_state_names), FIELD(reason),
           MAYBE_FIELD(exit_code), FIELD(permit), FIELD(cancelled_by), TIME_FIELD(started_at),
           TIME_FIELD(ended_at), FIELD(pooled), FIELD(retries), FIELD(resumes),
           FIELD(pinned_cluster), FIELD(pinned_folder), FIELD(cluster), FIELD(scheduler_id),
           FIELD(gpu_model), FIELD(allocation_id), FIELD(detail), FIELD(advice), FIELD(outgrown_gb),
           FIELD(blocked), FIELD(peak_mem_mib), FIELD(cpu_efficiency));
#undef RECORD

#define RECORD struct input_source
static const struct schema input_source_schema =
    SCHEMA(FIELD(agent_id), FIELD(cluster), FIELD(bytes));
#undef RECORD

#define RECORD struct input_sizes
const struct schema input_sizes_schema =
    SCHEMA(FIELD(bytes), LIST_FIELD(sources, input_source_schema));
#undef RECORD

#define RECORD struct restore_block
static const struct schema restore_block_schema = SCHEMA(
    FIELD(awaited_clusters), FIELD(given_up_by), FIELD(given_up_cluster), FIELD(spec_is_lost));
#undef RECORD

#define RECORD struct job_set
const struct schema job_set_schema = SCHEMA(
    FIELD(job_id), FIELD(group_id), FIELD(user_id), FIELD(user), FIELD(project),
    RECORD_FIELD(resources, resources_schema), FIELD(clusters), RECORD_FIELD(needs, needs_schema),
    RECORD_FIELD(policy, policy_schema), FIELD(signer), FIELD(blocked), FIELD(pinned_cluster),
    FIELD(outgrown_gb), FIELD(pack), FIELD(at_once), FIELD(reason),
    RECORD_FIELD(restore, restore_block_schema), FIELD(in_place), FIELD(code_bytes),
    RECORD_FIELD(inputs, input_sizes_schema), RECORD_FIELD(task_policy, policy_schema),
    TIME_FIELD(updated_at), FIELD(held), FIELD(too_early));
#undef RECORD

const char *job_set_request_class(struct arena *arena, const struct job_set *set)
{
    if (policy_waits(&set->policy) || set->policy.hold || set->policy.begin_at)
        return NULL;
    return text_format(arena, "%.32s",
                       digest_of(arena, bytes_of(record_write(arena, &job_set_schema, set))));
}

bool job_set_is_blocked_by_restore(const struct job_set *set)
{
    const struct restore_block *block = &set->restore;

    return block->awaited_clusters.count > 0 || block->given_up_by || block->spec_is_lost;
}

struct attempt *job_set_attempt(const struct job_set *set, const char *attempt_id)
{
    FOR_EACH (attempt, set->attempts)
        if (text_equal(attempt->attempt_id, attempt_id))
            return attempt;
    return NULL;
}

struct job *job_set_job(const struct job_set *set, int64_t id)
{
    FOR_EACH (job, set->jobs)
        if (job->id == id)
            return job;
    return NULL;
}

int64_t attempt_time_s(const struct attempt *attempt)
{
    return attempt->time_s ? attempt->time_s : attempt->shape.time_s;
}

bool attempt_is_pending(const struct attempt *attempt)
{
    return attempt->stage != STAGE_ENDED && attempt->runs.count == 0 && attempt->want == WANT_RUN;
}

bool attempt_can_lose_permits(const struct attempt *attempt)
{
    /* Permits move only once the holder's gate is closed. Only the holder's agent can close the
     * gate, so that agent must be online, unless it never got the order. An exclusive holder may be
     * withdrawn to move its job, but never for a rival. */
    return attempt->seats.count > 0 && attempt->stage != STAGE_ENDED && attempt->runs.count == 0
           && attempt->want != WANT_STOP && !attempt->exclusive
           && (attempt->online || !attempt->handed_over);
}

bool job_is_free(const struct job_set *set, const struct job *job)
{
    return !job_state_is_final(job->state) && !job->permit && !set->blocked
           && (!set->group_id || job->pooled);
}

bool job_set_needs_reload(const struct job_set *set)
{
    int64_t free = 0;

    FOR_EACH (job, set->jobs)
        free += job_is_free(set, job);
    return set->has_more && !set->blocked && free < MAX(1, set->pack);
}

int64_t job_set_seatable(const struct job_set *set)
{
    int64_t free = 0, active = set->others;

    FOR_EACH (job, set->jobs) {
        free += job_is_free(set, job);
        active += !job_is_free(set, job) && !job_state_is_final(job->state);
    }
    int64_t room = MAX(0, set->at_once - active);

    if (!set->at_once || room >= free)
        return free;
    return room - room % MIN(MAX(1, set->pack), set->at_once); /* whole packs only */
}

int64_t job_set_demand(const struct job_set *set)
{
    int64_t demand = DIVIDE_UP(job_set_seatable(set), MAX(1, set->pack));

    FOR_EACH (attempt, set->attempts)
        demand += attempt_can_lose_permits(attempt);
    return demand;
}
