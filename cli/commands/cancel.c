#include <inttypes.h>

#include "berth/log.h"
#include "commands/commands.h"
#include "follow.h"
#include "output/terminal.h"

struct settings {
    bool all;
    struct cancellation cancellation;
};

static int find_unfinished(struct session *session, struct job_ids *ids, struct error *err)
{
    json_t *jobs;

    if (session_read_pages(session, "/v1/jobs?mine=1&state=waiting,queued,running&", INT64_MAX,
                           &jobs, err)
        < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(jobs); i++)
        LIST_ADD(session->arena, *ids,
                 json_integer_value(json_object_get(json_array_get(jobs, i), "id")));
    if (ids->count == 0)
        log_line("You have no unfinished jobs.");
    return 0;
}

static int cancel_one(struct session *session, int64_t id, const struct settings *settings,
                      json_t *all, struct error *err)
{
    struct arena *arena = session->arena;
    struct job_view job;
    struct call call = { "POST", text_format(arena, "/v1/jobs/%" PRId64 "/cancel", id),
                         record_to_json(arena, &cancellation_schema, &settings->cancellation),
                         .schema = &job_view_schema, .record = &job };

    if (session_call(session, &call, err) < 0)
        return -1;
    json_array_append(all, call.answer_json);
    if (job.stale)
        log_line("job %" PRId64
                 " will be cancelled when the agent on %s is back; --force gives it up now",
                 id, job.cluster);
    else if (!job_state_is_final(job.state))
        log_line("job %" PRId64 " is being cancelled on %s", id, job.cluster);
    else if (job.state == JOB_CANCELLED)
        log_line("job %" PRId64 " is cancelled", id);
    else
        log_line("%s", job_sentence(arena, &job));
    return 0;
}

static int cancel(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    json_t *all = json_keep(call->arena, json_array());
    struct session session;
    struct job_ids ids;
    int status = 0;

    if (settings->all == (call->args.count > 0))
        return fail(err, ERROR_USAGE, "it needs either the ids of jobs, or --all");
    if (read_job_ids(call, &ids, err) < 0 || session_open(call->arena, &session, err) < 0
        || (settings->all && find_unfinished(&session, &ids, err) < 0))
        return -1;
    FOR_EACH (id, ids) {
        if (cancel_one(&session, *id, settings, all, err) == 0)
            continue;
        if (err->kind != ERROR_NOT_FOUND && err->kind != ERROR_FORBIDDEN)
            return -1;
        log_line("berth: job %" PRId64 ": %s", *id, err->text); /* and on to the others */
        status = 1;
    }
    if (call->json)
        print_json(call->arena, all);
    return status;
}

static const struct flag flags[] = {
    { "--all", NULL, NULL, AT(all), "all of your unfinished jobs" },
    { "--force", NULL, NULL, AT(cancellation.force),
      "if its agent is offline, give the job up as lost; it may still be running" },
    { 0 },
};

const struct command cancel_command = {
    .name = "cancel",
    .arguments = "ID...",
    .summary = "Cancel jobs",
    .example = "berth cancel 12 13",
    .max_args = ANY_NUMBER,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .run = cancel,
};
