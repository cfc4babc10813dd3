#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "client/follow.h"
#include "client/group.h"
#include "commands/commands.h"
#include "output/terminal.h"

struct settings {
    int64_t timeout_s;
};

/* Waits for one job or group, and gives the STATE that it has reached. */
static int await(struct session *session, struct reference id, json_t *all, enum job_state *state,
                 struct error *err)
{
    struct group_view group;
    struct job_view job;
    json_t *json;

    if ((id.group ? group_await_end(session, id.group, &group, &json, err)
                  : job_await_end(session, id.job, &job, &json, err))
        < 0)
        return -1;
    log_line("%s", id.group ? group_sentence(session->arena, &group)
                            : job_sentence(session->arena, &job));
    json_array_append(all, json);
    *state = id.group ? group.state : job.state;
    return 0;
}

static int wait_for_jobs(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    json_t *all = json_keep(call->arena, json_array());
    bool succeeded = true, ended = true;
    struct session session;
    struct references ids;
    enum job_state state;

    if (read_references(call, &ids, err) < 0 || session_open(call->arena, &session, err) < 0)
        return -1;
    session.deadline = settings->timeout_s ? clock_steady() + settings->timeout_s * SECOND_MS : 0;
    FOR_EACH (id, ids) /* a wrong id should not be found out hours later */
        if (session_persist(&session, call->arena,
                            &(struct call){ .path = reference_path(call->arena, *id, "") }, err)
            < 0)
            return -1;
    FOR_EACH (id, ids) {
        if (await(&session, *id, all, &state, err) < 0)
            return -1;
        succeeded &= state == JOB_SUCCEEDED;
        ended &= job_state_is_final(state);
    }
    if (call->json)
        print_json(call->arena, all);
    if (!ended)
        return fail(err, ERROR_UNAVAILABLE, "timed out after waiting %s; no job was stopped",
                    format_duration(call->arena, settings->timeout_s));
    return !succeeded;
}

static const struct flag flags[] = {
    { "--timeout", "TIME", parse_interval, AT(timeout_s),
      "give up after this long, such as 90s or 2h" },
    { 0 },
};

const struct command wait_command = {
    .name = "wait",
    .arguments = "ID...",
    .summary = "Wait for jobs or groups; exit with 0 if all succeeded",
    .example = "berth wait 12 13 && berth submit evaluate.sh",
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .run = wait_for_jobs,
};
