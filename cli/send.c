#include "send.h"

#include <string.h>
#include <unistd.h>

#include "berth/crypto.h"
#include "berth/file.h"
#include "berth/transfer.h"
#include "once.h"
#include "output/progress.h"

static int pack(struct arena *arena, struct draft *draft, struct error *err)
{
    const struct scan *scan = &draft->scan;
    struct progress progress = { "packing", scan->bytes };

    if (scan->members.count == 0 || draft->spec.snapshot)
        return 0;
    draft->archive = file_open_temporary(arena, err);
    if (draft->archive < 0)
        return -1;
    int result = archive_pack(arena, scan->root, scan->members, draft->archive, progress_update,
                              &progress, &draft->spec.snapshot, err);

    progress_end(&progress);
    return result;
}

static int upload(struct session *session, const struct draft *draft, struct error *err)
{
    struct progress progress = { "sending", lseek(draft->archive, 0, SEEK_END) };
    const char *path = text_format(session->arena, "/v1/snapshots/%s?", draft->spec.snapshot);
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
                text_until(arena, ids + 1, "]"));
}

/* The job is offered first: the server may refuse it, or have these files already. */
int send_job(struct session *session, struct draft *draft, int64_t *id, json_t **receipt,
             struct error *err)
{
    struct arena *arena = session->arena;
    struct call call = { "POST", "/v1/jobs" };

    /* The files are not part of it: even a shell's `2>errors` changes them between two tries. */
    const char *identity = text_format(arena, "%s %s", text_or(draft->scan.root, ""),
                                       record_write(arena, &spec_schema, &draft->spec));

    if (pack(arena, draft, err) < 0)
        return -1;
    call.json = record_to_json(arena, &spec_schema, &draft->spec);
    if (draft->secrets.values.count > 0)
        call.header = text_format(
            arena, SECRETS_HEADER ": %s",
            base64_encode(arena, bytes_of(record_write(arena, &secrets_schema, &draft->secrets))));
    if (call_once(session, identity, &call, err) < 0
        && (err->kind != ERROR_NO_SNAPSHOT || upload(session, draft, err) < 0
            || call_once(session, identity, &call, err) < 0))
        return err->kind == ERROR_CONFLICT ? got_through(arena, err) : -1;
    *id = json_integer_value(json_array_get(json_object_get(call.answer_json, "ids"), 0));
    if (receipt)
        *receipt = call.answer_json;
    return 0;
}
