#include "submit/send.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/crypto.h"
#include "berth/net/transfer.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "client/follow.h"
#include "client/idempotent.h"
#include "files/git.h"
#include "files/recall.h"
#include "output/progress.h"
#include "output/terminal.h"
#include "submit/dry_run.h"

static int pack(struct arena *arena, struct draft *draft, struct error *err)
{
    const struct scan *scan = &draft->scan;
    struct progress progress = { "packing", scan->bytes };

    draft->archive = file_open_temporary(arena, err);
    if (draft->archive < 0)
        return -1;
    int result = archive_pack(arena, scan->root, scan->members, draft->archive, progress_update,
                              &progress, &draft->spec.snapshot, err);

    progress_end(&progress);
    if (result == 0)
        snapshot_remember(arena, scan, draft->spec.snapshot);
    return result;
}

static int name_snapshot(struct arena *arena, struct draft *draft, struct error *err)
{
    if (draft->scan.members.count == 0 || draft->spec.snapshot)
        return 0;
    draft->spec.snapshot = snapshot_recall(arena, &draft->scan);
    return draft->spec.snapshot ? 0 : pack(arena, draft, err);
}

static int upload(struct session *session, struct draft *draft, struct error *err)
{
    if (draft->scan.members.count == 0) /* a rerun has only the digest */
        return fail(err, ERROR_REFUSED,
                    "the server no longer has that job's files; submit it from its folder again");
    if (!draft->archive && pack(session->arena, draft, err) < 0)
        return -1;
    const char *path = text_format(session->arena, "/v1/snapshots/%s?", draft->spec.snapshot);
    struct progress progress = { "sending", lseek(draft->archive, 0, SEEK_END) };
    int result = transfer_upload(
        &(struct transfer){ session->client, path, draft->archive, progress_update, &progress },
        err);

    progress_end(&progress);
    return result;
}

static int got_through(struct arena *arena, struct error *err)
{
    const char *ids = text_or(strchr(err->text, '['), "[?");

    return fail(err, ERROR_CONFLICT,
                "your last try got through after all, as job %s, with the files as they were then. "
                "They have changed since; run this again if you want a second job",
                text_until(arena, ids + 1, ",]"));
}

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

static int offer(struct session *session, const char *identity, struct draft *draft,
                 struct call *call, struct error *err)
{
    write_call(session->arena, draft, call);
    return call_once(session, identity, call, err);
}

/* The job is offered first: the server may refuse it, or have these files already. */
int send_job(struct session *session, struct draft *draft, struct receipt *receipt,
             struct error *err)
{
    struct arena *arena = session->arena;
    struct call call = { "POST", "/v1/jobs" };

    /* The files are not part of it: even a shell's `2>errors` changes them between two tries. */
    const char *identity = text_format(arena, "%s %s", text_or(draft->scan.root, ""),
                                       record_write(arena, &spec_schema, &draft->spec));

    if (name_snapshot(arena, draft, err) < 0)
        return -1;
    if (draft->is_here)
        draft->spec.git = git_revision(arena);
    if (offer(session, identity, draft, &call, err) < 0
        && (err->kind != ERROR_NO_SNAPSHOT || upload(session, draft, err) < 0
            || offer(session, identity, draft, &call, err) < 0))
        return err->kind == ERROR_CONFLICT ? got_through(arena, err) : -1;
    draft->signing.nonce = NULL; /* the draft may be sent again, as another job */
    return read_receipt(arena, call.answer_json, receipt, err);
}

int submit_draft(const struct invocation *call, struct session *session, struct draft *draft,
                 struct error *err)
{
    const struct job_settings *settings = call->settings;
    struct error unheeded; /* the job exists, whatever happens to the note about it */
    struct receipt receipt;
    struct job_view job;

    if (settings->dry_run)
        return dry_run(session, draft, call->json, err);
    if (send_job(session, draft, &receipt, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, receipt.json);
    FOR_EACH (id, receipt.ids)
        printf("%" PRId64 "\n", *id);
    fflush(stdout);
    session->has_answered = false;
    if (receipt.group)
        log_line("Group %s has %s. Follow it with: berth show %s", receipt.group,
                 text_counted(call->arena, (int64_t)receipt.ids.count, "task"), receipt.group);
    else if (is_terminal(stderr)
             && job_fetch(session, receipt.ids.items[0], "", &job, NULL, &unheeded) == 0)
        log_line("%s. Follow it with: berth logs -f %s", job_sentence(call->arena, &job),
                 receipt.id);
    return 0;
}
