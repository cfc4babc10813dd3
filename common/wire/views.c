#include "berth/wire/views.h"

const char *const availability_names[] = { "now", "queue", "wait", "never", NULL };

#define RECORD struct group_view
const struct schema group_view_schema = SCHEMA(
    FIELD(id), FIELD(name), FIELD(user), ENUM_FIELD(state, job_state_names), FIELD(reason),
    RECORD_FIELD(tasks, task_counts_schema), FIELD(clusters), TIME_FIELD(submitted_at),
    TIME_FIELD(started_at), TIME_FIELD(ended_at), AMOUNT_FIELD(gpu_hours), AMOUNT_FIELD(gate_s),
    FIELD(private), FIELD(cancelled), FIELD(held), FIELD(stale), TIME_FIELD(purged_at));
#undef RECORD

#define RECORD struct job_view
const struct schema job_view_schema = SCHEMA(
    FIELD(id), FIELD(group), FIELD(name), FIELD(user), FIELD(project), FIELD(tags),
    ENUM_FIELD(state, job_state_names), FIELD(cluster), FIELD(scheduler_id), FIELD(gpus),
    FIELD(gpu_model), MAYBE_FIELD(exit_code), FIELD(reason), TIME_FIELD(submitted_at),
    TIME_FIELD(started_at), TIME_FIELD(ended_at), AMOUNT_FIELD(gpu_hours), AMOUNT_FIELD(cost),
    FIELD(cost_unit), FIELD(origin), FIELD(stale), RECORD_FIELD(resources, resources_schema),
    FIELD(task), MAYBE_FIELD(task_index, .key = "place"), RECORD_FIELD(tasks, task_counts_schema),
    FIELD(detail), FIELD(advice), FIELD(private), FIELD(command), FIELD(cancelled),
    TIME_FIELD(purged_at), TIME_FIELD(files_kept_until), TIME_FIELD(log_kept_until), FIELD(held),
    FIELD(files_of), MAYBE_FIELD(time_limit_s), MAYBE_FIELD(peak_mem_mib),
    MAYBE_FIELD(cpu_efficiency), FIELD(data), MAYBE_FIELD(redone_by), FIELD(redone_state),
    FIELD(needs_rerun));

const struct schema compared_job_schema = SCHEMA(
    FIELD(id), FIELD(group), MAYBE_FIELD(task_index, .key = "place"), FIELD(name),
    ENUM_FIELD(state, job_state_names), FIELD(cancelled), FIELD(held), FIELD(stale), FIELD(cluster),
    TIME_FIELD(ended_at), AMOUNT_FIELD(gpu_hours), AMOUNT_FIELD(cost), FIELD(cost_unit),
    FIELD(reason), MAYBE_FIELD(redone_by), FIELD(redone_state), FIELD(needs_rerun));
#undef RECORD

bool job_is_direct(const struct job_view *job)
{
    return text_equal(job->origin, "direct");
}

int parse_origin(struct arena *arena, const char *text, void *out, struct error *err)
{
    static const char *const origins[] = { "berth", "direct", NULL };
    int origin;

    if (enum_from_name(origins, text_lower(arena, text), &origin, err) < 0)
        return -1;
    *(const char **)out = origins[origin];
    return 0;
}

#define RECORD struct run_view
static const struct schema run_view_schema =
    SCHEMA(FIELD(number), FIELD(node), TIME_FIELD(started_at), TIME_FIELD(ended_at));
#undef RECORD

#define RECORD struct attempt_view
const struct schema attempt_view_schema = SCHEMA(
    FIELD(cluster), FIELD(offer), FIELD(state), FIELD(scheduler_id), FIELD(reason), FIELD(cause),
    FIELD(folder), TIME_FIELD(created_at), TIME_FIELD(ended_at), LIST_FIELD(runs, run_view_schema),
    FIELD(dropped), FIELD(rival), AMOUNT_FIELD(gate_s), AMOUNT_FIELD(gpu_hours), AMOUNT_FIELD(cost),
    FIELD(cost_unit), FIELD(account), ENUM_FIELD(folder_state, folder_state_names),
    TIME_FIELD(folder_gone_at), TIME_FIELD(folder_kept_until), LIST_FIELD(children, child_schema));
#undef RECORD

#define RECORD struct cancellation
const struct schema cancellation_schema = STRICT_SCHEMA(FIELD(force));
#undef RECORD

#define RECORD struct hold_view
const struct schema hold_view_schema = SCHEMA(FIELD(was_held), FIELD(is_leaving));
#undef RECORD

#define RECORD struct fetch_request
const struct schema fetch_request_schema = STRICT_SCHEMA(FIELD(patterns));
#undef RECORD

#define RECORD struct fetch_view
const struct schema fetch_view_schema =
    SCHEMA(FIELD(id), FIELD(cluster), FIELD(done), FIELD(stale),
           RECORD_FIELD(result, fetch_result_schema), ENUM_FIELD(folder_state, folder_state_names));
#undef RECORD

#define RECORD struct choice_view
const struct schema choice_view_schema =
    SCHEMA(FIELD(cluster), FIELD(scheduler), FIELD(work_dir), RECORD_FIELD(offer, offer_schema),
           ENUM_FIELD(availability, availability_names, .key = "standing"), FIELD(reason),
           RECORD_FIELD(shape, shape_schema), AMOUNT_FIELD(price), FIELD(price_unit), FIELD(poll_s),
           RECORD_FIELD(login, login_node_schema));
#undef RECORD

#define RECORD struct wait_view
static const struct schema wait_view_schema = SCHEMA(
    FIELD(cluster), FIELD(offer), ENUM_FIELD(availability, availability_names, .key = "standing"),
    FIELD(queued), FIELD(reason), FIELD(scheduler_reason), FIELD(scheduler_id));
#undef RECORD

#define RECORD struct why_view
const struct schema why_view_schema =
    SCHEMA(FIELD(summary), LIST_FIELD(clusters, wait_view_schema), FIELD(advice));
#undef RECORD

#define RECORD struct shell_access
const struct schema shell_access_schema =
    SCHEMA(FIELD(cluster), FIELD(scheduler), RECORD_FIELD(login, login_node_schema), FIELD(folder),
           FIELD(work), FIELD(scheduler_id), FIELD(node));
#undef RECORD

#define RECORD struct new_user
const struct schema new_user_schema = STRICT_SCHEMA(FIELD(name), FIELD(admin));
#undef RECORD

#define RECORD struct user_view
const struct schema user_view_schema =
    SCHEMA(FIELD(name), FIELD(admin), FIELD(disabled), FIELD(logged_in));
#undef RECORD

#define RECORD struct new_agent
const struct schema new_agent_schema = STRICT_SCHEMA(FIELD(cluster), FIELD(shared));
#undef RECORD

#define RECORD struct agent_view
const struct schema agent_view_schema =
    SCHEMA(FIELD(id), FIELD(cluster), FIELD(owner), FIELD(state), FIELD(host), FIELD(scheduler),
           FIELD(shared), FIELD(serves), TIME_FIELD(seen_at));
#undef RECORD

#define RECORD struct invitation
const struct schema invitation_schema = SCHEMA(FIELD(invite));
#undef RECORD

#define RECORD struct redemption
const struct schema redemption_schema = STRICT_SCHEMA(FIELD(code), FIELD(agent));
#undef RECORD

#define RECORD struct login_result
const struct schema login_result_schema = SCHEMA(FIELD(token), FIELD(user), FIELD(cluster),
                                                 FIELD(admin), FIELD(shared), FIELD(unconfirmed));
#undef RECORD

#define RECORD struct confirmation
const struct schema confirmation_schema = STRICT_SCHEMA(FIELD(code));
#undef RECORD

const char *confirmation_advice(struct arena *arena, const char *code)
{
    return text_format(arena,
                       "this login came from an admin's invite, and can only read what the lab "
                       "shares until its member confirms it: run `berth confirm %s` from another "
                       "login of yours, or `berth-agent confirm %s` on a login node",
                       code, code);
}
