#include <inttypes.h>

#include "berth/limits.h"
#include "berth/log.h"
#include "berth/utf8.h"
#include "commands/commands.h"
#include "files/deliver.h"
#include "follow.h"
#include "output/terminal.h"

struct settings {
    struct fetch_request request;
    bool force;
};

/* What comes back by itself comes when the job ends. */
static int await_job(struct session *session, int64_t id, struct error *err)
{
    struct job_view job;

    if (job_fetch(session, id, "", &job, NULL, err) < 0)
        return -1;
    if (!job_state_is_final(job.state))
        log_line("%s; waiting for it to end (--fetch asks for files now)",
                 job_sentence(session->arena, &job));
    return job_await_end(session, id, &job, NULL, err);
}

static int await_files(struct session *session, int64_t id, const struct fetch_request *request,
                       struct fetch_view *fetch, struct error *err)
{
    struct arena *arena = session->arena;
    struct call call = { "POST", text_format(arena, "/v1/jobs/%" PRId64 "/fetches", id),
                         record_to_json(arena, &fetch_request_schema, request),
                         .schema = &fetch_view_schema, .record = fetch };

    if (session_call(session, &call, err) < 0)
        return -1;
    if (!fetch->done && fetch->stale)
        log_line("The agent on %s is offline; waiting for it.", fetch->cluster);
    call = (struct call){ .path = text_format(arena, "/v1/fetches/%" PRId64 "?wait=%d", fetch->id,
                                              LIMIT_WAIT_S),
                          .schema = &fetch_view_schema,
                          .record = fetch };
    while (!fetch->done)
        if (session_persist(session, arena, &call, err) < 0)
            return -1;
    if (fetch->result.problem)
        return fail(err, ERROR_REFUSED, "the agent on %s cannot send the files: %s", fetch->cluster,
                    fetch->result.problem);
    return 0;
}

static void report(struct invocation *call, const struct haul *haul,
                   const struct delivery *delivery)
{
    struct arena *arena = call->arena;

    if (call->json)
        print_json(arena,
                   json_keep(arena, json_pack("{sO sO sO sO}", "written",
                                              texts_to_json(arena, delivery->written), "same",
                                              texts_to_json(arena, delivery->same), "conflicts",
                                              texts_to_json(arena, delivery->conflicts), "left_out",
                                              texts_to_json(arena, haul->left_out))));
    else
        FOR_EACH (path, delivery->written)
            puts(utf8_inert(arena, *path));
    if (delivery->same.count > 0)
        log_line("Already here, and the same: %s.",
                 text_counted(arena, (int64_t)delivery->same.count, "file"));
    if (haul->left_out.count > 0)
        log_line("Still on the cluster (--fetch NAME brings up to %s at a time):\n  %s",
                 format_bytes(arena, LIMIT_SNAPSHOT), texts_join(arena, haul->left_out, "\n  "));
}

static int get(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    bool on_demand = settings->request.patterns.count > 0;
    const char *folder = call->args.count > 1 ? call->args.items[1] : ".";
    struct delivery delivery;
    struct fetch_view fetch;
    struct session session;
    int64_t id;

    if (command_arg(call, 0, parse_job_id, &id, err) < 0
        || session_open(call->arena, &session, err) < 0
        || (!on_demand && await_job(&session, id, err) < 0)
        || await_files(&session, id, &settings->request, &fetch, err) < 0
        || deliver(&session, &fetch, *folder ? folder : ".", settings->force, &delivery, err) < 0)
        return -1;
    report(call, &fetch.result, &delivery);
    if (delivery.conflicts.count > 0)
        return fail(err, ERROR_CONFLICT,
                    "these exist with other contents, and were left alone; give another DIR, or "
                    "--force:\n  %s",
                    texts_join(call->arena, delivery.conflicts, "\n  "));
    if (fetch.result.files == 0 && on_demand)
        return fail(err, ERROR_NOT_FOUND, "nothing came back for %s",
                    texts_join(call->arena, settings->request.patterns, ", "));
    if (fetch.result.files == 0)
        log_line("No small new files came back with job %" PRId64 "; --fetch asks for others.", id);
    return 0;
}

static const struct flag flags[] = {
    { "--fetch", "PATTERN", parse_texts, AT(request.patterns),
      "ask the cluster for these, as in .gitignore; also while the job runs" },
    { "--force", NULL, NULL, AT(force), "overwrite files that differ" },
    { 0 },
};

const struct command get_command = {
    .name = "get",
    .arguments = "ID [DIR]",
    .summary = "Download a job's files, into this folder or DIR",
    .details = "Without --fetch it waits for the job to end, and gets what came back with it.",
    .example = "berth get 12\n  berth get 12 results --fetch 'checkpoints/*.pt'",
    .min_args = 1,
    .max_args = 2,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .run = get,
};
