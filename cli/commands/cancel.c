#include <inttypes.h>

#include "berth/os/log.h"
#include "client/follow.h"
#include "client/group.h"
#include "commands/commands.h"
#include "output/jobs.h"

struct settings {
    bool all;
    const char *name;
    struct cancellation cancellation;
};

static int find_unfinished(struct session *session, const char *name, struct references *ids,
                           struct error *err)
{
    const char *path = "/v1/jobs?mine=1&origin=berth&fold=1&state=" UNFINISHED_STATES "&";
    struct job_views jobs;
    json_t *json;

    if (session_read_pages(session, path, 0, INT64_MAX, &json, err) < 0
        || list_from_json(session->arena, &job_view_schema, json, &jobs, err) < 0)
        return -1;
    FOR_EACH (job, jobs) {
        if (name && !text_equal(job->name, name))
            continue;
        LIST_ADD(session->arena, *ids, { job->id });
        if (job->group && parse_reference(session->arena, job->group, LIST_LAST(*ids), err) < 0)
            return -1;
    }
    if (ids->count == 0 && name)
        return fail(err, ERROR_NOT_FOUND, "you have no unfinished job named %s; see `berth ls`",
                    name);
    if (ids->count == 0)
        log_line("You have no unfinished jobs.");
    return 0;
}

static void report_job(struct arena *arena, const struct job_view *job)
{
    if (job->stale)
        log_line("job %" PRId64
                 " will be cancelled when the agent on %s is back; --force gives it up now",
                 job->id, job->cluster);
    else if (!job_state_is_final(job->state))
        log_line("job %" PRId64 " is being cancelled on %s", job->id, job->cluster);
    else if (job->state == JOB_CANCELLED)
        log_line("job %" PRId64 " is cancelled", job->id);
    else
        log_line("nothing to cancel: %s", job_sentence(arena, job));
}

static int cancel_one(struct session *session, struct reference id, const struct settings *settings,
                      json_t *all, struct error *err)
{
    struct arena *arena = session->arena;
    struct group_view group;
    struct job_view job;
    struct call call = { "POST", reference_path(arena, id, "/cancel"),
                         record_to_json(arena, &cancellation_schema, &settings->cancellation),
                         .schema = id.group ? &group_view_schema : &job_view_schema,
                         .record = id.group ? (void *)&group : &job };

    if (session_call(session, &call, err) < 0)
        return -1;
    json_array_append(all, call.answer_json);
    if (!id.group)
        report_job(arena, &job);
    else if (job_state_is_final(group.state))
        log_line("%s", group_sentence(arena, &group));
    else
        log_line("%s is being cancelled: %s", group.id, describe_counts(arena, &group.tasks));
    return 0;
}

static int cancel(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    json_t *all = json_keep(call->arena, json_array());
    struct session session;
    struct references ids;
    int status = 0;

    if (settings->all + (settings->name != NULL) + (call->args.count > 0) != 1)
        return fail(err, ERROR_USAGE, "it needs the ids of jobs, or else --name, or else --all");
    if (read_references(call, &ids, err) < 0 || session_open(call->arena, &session, err) < 0
        || (call->args.count == 0 && find_unfinished(&session, settings->name, &ids, err) < 0))
        return -1;
    FOR_EACH (id, ids) {
        if (cancel_one(&session, *id, settings, all, err) == 0)
            continue;
        if (err->kind != ERROR_NOT_FOUND && err->kind != ERROR_FORBIDDEN)
            return -1;
        log_line("berth: %s%" PRId64 ": %s", id->group ? "g" : "job ", id->group + id->job,
                 err->text); /* and continue with the other ids */
        status = 1;
    }
    if (call->json)
        print_json(call->arena, all);
    return status;
}

static const struct flag flags[] = {
    { "--all", NULL, NULL, AT(all), "all of your unfinished jobs" },
    { "--name", "NAME", parse_text, AT(name), "those of them that have exactly this name" },
    { "--force", NULL, NULL, AT(cancellation.force),
      "if its agent is offline, give the job up as lost; it may still be running" },
    { 0 },
};

const struct command cancel_command = {
    .name = "cancel",
    .arguments = "ID...",
    .summary = "Cancel jobs or groups",
    .example = "berth cancel 12 13 g4",
    .max_args = ANY_NUMBER,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .everyday = true,
    .run = cancel,
};
