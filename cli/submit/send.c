/* A submission must make one job, however often it is tried. So it has an idempotency key that
 * outlives the command; see client/idempotent.h. If an earlier command's try turns out to have got
 * through, this command reports that job and makes no second one, unless needs_new_job() says
 * otherwise. */
#include "submit/send.h"

#include <inttypes.h>

#include "berth/base/crypto.h"
#include "berth/os/log.h"
#include "client/follow.h"
#include "client/group.h"
#include "client/idempotent.h"
#include "files/git.h"
#include "output/terminal.h"
#include "submit/data_versions.h"
#include "submit/dry_run.h"
#include "submit/upload.h"

static int read_receipt(struct arena *arena, json_t *json, struct receipt *receipt,
                        struct error *err)
{
    const json_t *ids = json_object_get(json, "ids");

    *receipt = (struct receipt){ .group = json_string_value(json_object_get(json, "group")),
                                 .json = json };
    for (size_t i = 0; i < json_array_size(ids); i++)
        LIST_ADD(arena, receipt->ids, json_integer_value(json_array_get(ids, i)));
    if (receipt->ids.count == 0)
        return fail(err, ERROR_INTERNAL, "the server's answer names no job");
    receipt->id = text_or(receipt->group, format_integer(arena, receipt->ids.items[0]));
    return 0;
}

static void write_call(struct arena *arena, struct draft *draft, struct call *call)
{
    const char *secrets = record_write(arena, &secrets_schema, &draft->secrets);

    call->json = record_to_json(arena, &spec_schema, &draft->spec);
    call->headers = (struct texts){ 0 };
    LIST_ADD(arena, call->headers,
             signing_header(arena, &draft->signing, client_body(arena, call), &draft->secrets));
    if (draft->secrets.values.count > 0)
        LIST_ADD(
            arena, call->headers,
            text_format(arena, SECRETS_HEADER ": %s", base64_encode(arena, bytes_of(secrets))));
}

static void note_posting(const struct draft *draft, bool may_have_job)
{
    if (draft->on_posting)
        draft->on_posting(may_have_job);
}

/* A small change to the folder goes along with the job. For a large one the job is posted first:
 * the server may refuse the job, or have the files already. */
static int post_job(struct session *session, struct idempotent_request *request,
                    struct draft *draft, struct call *call, struct error *err)
{
    write_call(session->arena, draft, call);
    if (draft_first_uploads(session->arena, draft, &call->uploads, err) < 0)
        return -1;
    note_posting(draft, true);
    if (call_idempotent(session, request, call, err) == 0)
        return 0;
    if (err->kind != ERROR_NO_SNAPSHOT)
        return -1;
    note_posting(draft, false);
    call->uploads = (struct uploads){ 0 };
    if (draft_upload(session, draft, err) < 0)
        return -1;
    note_posting(draft, true);
    return call_idempotent(session, request, call, err);
}

/* RECEIPT names a job that an earlier command made. Returns 1 if this command should make a new job
 * all the same, which it should in two cases. One is that the job was cancelled. The other is that
 * the earlier command was interrupted, its job has ended, and that job either did not succeed or
 * had other files than this command has. */
static int needs_new_job(struct session *session, bool was_interrupted, bool has_same_files,
                         const struct receipt *receipt, struct error *err)
{
    struct group_view group = { 0 };
    struct job_view job = { 0 };
    struct reference id;

    if (parse_reference(session->arena, receipt->id, &id, err) < 0
        || (id.group ? group_fetch(session, id.group, "", &group, NULL, err)
                     : job_fetch(session, id.job, "", &job, NULL, err))
               < 0)
        return -1;
    enum job_state state = id.group ? group.state : job.state;

    return group.cancelled || job.cancelled
           || (was_interrupted && job_state_is_final(state)
               && (state != JOB_SUCCEEDED || !has_same_files));
}

/* Returns 1 if an earlier command's try had got through, but the caller should send a new job. */
static int try_send(struct session *session, const char *path, const char *identity,
                    struct draft *draft, struct receipt *receipt, struct error *err)
{
    struct call call = { "POST", path };
    struct idempotent_request request = { identity };
    int result = post_job(session, &request, draft, &call, err);
    json_t *first = json_object_get(call.answer_json, "first_answer");

    if ((result < 0 && !first)
        || read_receipt(session->arena, first ? first : call.answer_json, receipt, err) < 0)
        return -1;
    draft->signing.nonce = NULL; /* the draft may be sent again, as another job */
    bool is_old_answer = first || texts_have(call.answer_headers, "Idempotent-Replayed: true");
    bool got_through = request.is_repeat && is_old_answer;
    bool has_same_files = !first && !draft->spec.chdir;

    if (is_old_answer)
        json_object_del(receipt->json, "status");
    if (request.is_repeat
        && needs_new_job(session, got_through && !request.was_promised, has_same_files, receipt,
                         err)
               > 0)
        return 1;
    if (first)
        return fail(err, ERROR_CONFLICT,
                    "your last try got through after all, as job %s, with the files as they were "
                    "then. They have changed since; run this again if you want a second job",
                    receipt->id);
    if (got_through)
        log_line("note: your last try got through after all, as job %s, so this is that job; run "
                 "this again if you want a second one",
                 receipt->id);
    return 0; /* even if needs_new_job() failed: the job exists, and its key is used up */
}

/* WITH_STATUS asks for the job's status in the receipt, which saves a request. */
static int send_draft(struct session *session, struct draft *draft, bool with_status,
                      struct receipt *receipt, struct error *err)
{
    struct arena *arena = session->arena;
    struct buf path = { .arena = arena };

    buf_printf(&path, "/v1/jobs?");
    query_add(&path, "rerun_of", draft->rerun_of);
    query_add(&path, "status", with_status ? "1" : NULL);
    path.data[--path.size] = '\0'; /* the last '?' or '&' */

    /* The identity of the request leaves out the files, since even a shell's `2>errors` changes
     * them between two tries. It also leaves out the time of --begin, since a time such as
     * "now+2hours" differs at each try. */
    struct spec stable = draft->spec;

    stable.policy.begin_at = 0;
    const char *identity = text_format(arena, "%s %s", text_or(draft->scan.root, ""),
                                       record_write(arena, &spec_schema, &stable));
    int again = 1;

    if (draft->is_here)
        draft->spec.git = git_revision(arena);
    if (data_versions_choose(session, draft, &draft->spec, err) < 0
        || draft_pack(session, draft, err) < 0)
        return -1;
    while (again > 0)
        again = try_send(session, path.data, identity, draft, receipt, err);
    return again;
}

int send_job(struct session *session, struct draft *draft, struct receipt *receipt,
             struct error *err)
{
    return send_draft(session, draft, false, receipt, err);
}

int send_update(struct session *session, struct reference id, struct draft *draft,
                struct receipt *receipt, struct error *err)
{
    struct call call = { "POST", reference_path(session->arena, id, "/update") };

    if (data_versions_choose(session, draft, &draft->spec, err) < 0)
        return -1;
    write_call(session->arena, draft, &call);
    return session_call(session, &call, err) < 0
               ? -1
               : read_receipt(session->arena, call.answer_json, receipt, err);
}

void receipt_print_notes(struct arena *arena, const struct receipt *receipt)
{
    const json_t *notes = json_object_get(receipt->json, "notes");

    for (size_t i = 0; i < json_array_size(notes); i++)
        log_line("note: %s", text_or(json_string_value(json_array_get(notes, i)), ""));
}

int receipt_await(struct session *session, const struct receipt *receipt, struct job_views *jobs,
                  struct error *err)
{
    struct reference id;
    int status = 0;

    *jobs = (struct job_views){ arena_alloc(session->arena, sizeof *jobs->items), 1 };
    if (parse_reference(session->arena, receipt->id, &id, err) < 0
        || (id.job ? job_await_end(session, id.job, jobs->items, NULL, err)
                   : group_await_end(session, id.group, &(struct group_view){ 0 }, NULL, err))
               < 0
        || (id.group && group_tasks(session, id.group, NULL, jobs, NULL, err) < 0))
        return -1;
    FOR_EACH (job, *jobs)
        if (job->state != JOB_SUCCEEDED)
            status = MAX(status, job->exit_code > 0 ? (int)job->exit_code : 1);
    return status;
}

/* The status of the receipt's single job. A receipt that answers an earlier try has none. */
static int read_status(struct session *session, const struct receipt *receipt, struct job_view *job,
                       struct error *err)
{
    const json_t *status = json_object_get(receipt->json, "status");

    return status ? record_from_json(session->arena, &job_view_schema, status, job, err)
                  : job_fetch(session, receipt->ids.items[0], "", job, NULL, err);
}

int submit_draft(const struct invocation *call, struct session *session, struct draft *draft,
                 struct error *err)
{
    const struct job_settings *settings = call->settings;
    struct error ignored; /* the job exists, whatever happens to the note about it */
    bool tells_status = !call->json && !draft->control.waits && is_terminal(stderr);
    struct receipt receipt;
    struct job_view job;

    if (settings->dry_run || draft->control.tests_only)
        return dry_run(session, draft, call->json, err);
    if (send_draft(session, draft, tells_status, &receipt, err) < 0)
        return -1;
    if (call->json)
        print_json(call->arena, receipt.json);
    for (size_t i = 0; !call->json && i < receipt.ids.count; i++)
        printf("%" PRId64 "\n", receipt.ids.items[i]);
    fflush(stdout);
    receipt_print_notes(call->arena, &receipt);
    if (draft->control.waits)
        return receipt_await(session, &receipt, &(struct job_views){ 0 }, err);
    if (call->json)
        return 0;
    session->has_answered = false;
    if (receipt.group && receipt.ids.count > 1)
        log_line("Group %s has %s. Follow it with: berth show %s", receipt.group,
                 text_counted(call->arena, (int64_t)receipt.ids.count, "task"), receipt.group);
    else if (tells_status && read_status(session, &receipt, &job, &ignored) == 0)
        log_line("%s. Follow it with: berth logs -f %s", job_sentence(call->arena, &job),
                 format_integer(call->arena, job.id));
    return 0;
}
