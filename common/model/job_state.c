#include "berth/model/job_state.h"

const char *const job_state_names[] = { "waiting", "queued",    "running", "succeeded", "failed",
                                        "timeout", "cancelled", "lost",    NULL };

bool job_state_is_final(enum job_state state)
{
    return state >= JOB_SUCCEEDED;
}

int parse_job_states(struct arena *arena, const char *text, void *out, struct error *err)
{
    const struct texts *states = out;
    int state;

    if (parse_names(arena, text_lower(arena, text), out, err) < 0)
        return -1;
    FOR_EACH (name, *states)
        if (enum_from_name(job_state_names, *name, &state, err) < 0)
            return -1;
    return 0;
}

enum job_state task_counts_state(const struct task_counts *counts)
{
    const struct {
        int64_t count;
        enum job_state state;
    } order[] = { { counts->running, JOB_RUNNING },    { counts->queued, JOB_QUEUED },
                  { counts->waiting, JOB_WAITING },    { counts->failed, JOB_FAILED },
                  { counts->lost, JOB_LOST },          { counts->timeout, JOB_TIMEOUT },
                  { counts->cancelled, JOB_CANCELLED } };

    for (size_t i = 0; i < COUNT(order); i++)
        if (order[i].count > 0)
            return order[i].state;
    return JOB_SUCCEEDED;
}

#define RECORD struct task_counts
const struct schema task_counts_schema =
    SCHEMA(FIELD(total), FIELD(waiting), FIELD(queued), FIELD(running), FIELD(succeeded),
           FIELD(failed), FIELD(timeout), FIELD(cancelled), FIELD(lost));
#undef RECORD
