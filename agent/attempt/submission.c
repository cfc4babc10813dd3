#include "attempt/submission.h"

#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/os/file.h"

#define FINAL ".final"
#define TALLY ".tally"

static const char *const phase_names[] = { "intended", "accepted", "refused",
                                           "unsure",   "unsent",   NULL };

#define RECORD struct submission
static const struct schema submission_schema =
    SCHEMA(ENUM_FIELD(phase, phase_names), ENUM_FIELD(outcome, outcome_names), FIELD(scheduler_id),
           FIELD(reason), FIELD(folder), FIELD(gate), FIELD(at_ms), FIELD(by_user),
           RECORD_FIELD(warrant, warrant_schema), FIELD(tag), FIELD(cause));
#undef RECORD

#define RECORD struct tally
static const struct schema tally_schema =
    SCHEMA(FIELD(listing_at), FIELD(misses), FIELD(alive_ms), FIELD(alive_seen), FIELD(purged_at),
           FIELD(waited_since_purge));
#undef RECORD

static const char *path_of(struct arena *arena, const struct agent *agent, const char *token,
                           const char *suffix)
{
    return agent_path(arena, agent, text_format(arena, AGENT_ATTEMPTS "/%s%s", token, suffix));
}

static int load(struct arena *arena, const char *path, const struct schema *schema, void *record,
                struct error *err)
{
    if (file_load(arena, path, schema, record, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    return 1;
}

int submission_load(struct arena *arena, const struct agent *agent, const char *token,
                    struct submission *submission, struct error *err)
{
    const char *path = path_of(arena, agent, token, "");
    int found = load(arena, path, &submission_schema, submission, err);

    if (found > 0 && (!submission->folder || !submission->gate))
        return fail(err, ERROR_INVALID, "%s is damaged", path);
    return found;
}

int submission_save(struct arena *arena, const struct agent *agent, const char *token,
                    struct submission *submission, struct error *err)
{
    const char *path = path_of(arena, agent, token, "");

    submission->at_ms = clock_now();
    if (folder_make(arena, path_parent(arena, path), 0700, err) < 0)
        return -1;
    return file_save(arena, path, &submission_schema, submission, err);
}

int final_report_load(struct arena *arena, const struct agent *agent, const char *token,
                      struct report *report, struct error *err)
{
    return load(arena, path_of(arena, agent, token, FINAL), &report_schema, report, err);
}

int final_report_save(struct arena *arena, const struct agent *agent, const struct report *report,
                      struct error *err)
{
    return file_save(arena, path_of(arena, agent, report->token, FINAL), &report_schema, report,
                     err);
}

/* Without a tally a verdict only comes later, so neither of these can fail. */
struct tally tally_load(struct arena *arena, const struct agent *agent, const char *token)
{
    struct error unheeded;
    struct tally tally;

    return load(arena, path_of(arena, agent, token, TALLY), &tally_schema, &tally, &unheeded) > 0
               ? tally
               : (struct tally){ 0 };
}

void tally_save(struct arena *arena, const struct agent *agent, const char *token,
                const struct tally *tally)
{
    const char *path = path_of(arena, agent, token, TALLY);
    struct error unheeded;

    if (tally->misses > 0 || tally->doubted || tally->purged_at)
        file_save(arena, path, &tally_schema, tally, &unheeded);
    else
        unlink(path);
}

int submission_tokens(struct arena *arena, const struct agent *agent, struct texts *tokens,
                      struct error *err)
{
    struct texts names;

    *tokens = (struct texts){ 0 };
    if (folder_list(arena, agent_path(arena, agent, AGENT_ATTEMPTS), &names, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    FOR_EACH (name, names)
        if (is_hex(*name, TOKEN_LENGTH))
            LIST_ADD(arena, *tokens, *name);
    return 0;
}

void submission_forget(struct arena *arena, const struct agent *agent, const char *token)
{
    unlink(path_of(arena, agent, token, TALLY));
    unlink(path_of(arena, agent, token, FINAL));
    unlink(path_of(arena, agent, token, ""));
}
