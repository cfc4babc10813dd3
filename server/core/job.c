#include "core/job.h"

#define RECORD struct attempt
const struct schema attempt_schema =
    SCHEMA(FIELD(token), FIELD(agent_id), FIELD(cluster), RECORD_FIELD(offer, offer_schema),
           RECORD_FIELD(shape, shape_schema), ENUM_FIELD(stage, stage_names),
           ENUM_FIELD(outcome, outcome_names), ENUM_FIELD(want, want_names), FIELD(handed_over),
           FIELD(scheduler_id), FIELD(folder), FIELD(reason), LIST_FIELD(runs, run_schema),
           FIELD(allocation_id), FIELD(hourly_price), FIELD(held), FIELD(charged), FIELD(used_ms),
           TIME_FIELD(created_at), TIME_FIELD(ended_at));
#undef RECORD

#define RECORD struct job
const struct schema job_schema =
    SCHEMA(FIELD(id), FIELD(user_id), FIELD(user), RECORD_FIELD(resources, resources_schema),
           FIELD(clusters), RECORD_FIELD(needs, needs_schema), ENUM_FIELD(state, job_state_names),
           FIELD(reason), MAYBE_FIELD(exit_code), FIELD(permit), FIELD(cancelled_by),
           TIME_FIELD(started_at), TIME_FIELD(ended_at));
#undef RECORD

struct attempt *job_attempt(const struct job *job, const char *token)
{
    FOR_EACH (attempt, job->attempts)
        if (text_equal(attempt->token, token))
            return attempt;
    return NULL;
}
