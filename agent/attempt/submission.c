#include "attempt/submission.h"

#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/os/file.h"

#define FINAL ".final"
#define MISS_COUNT ".tally"

static const char *const phase_names[] = { "intended", "accepted", "refused",
                                           "unsure",   "unsent",   NULL };

#define RECORD struct submission
static const struct schema submission_schema =
    SCHEMA(ENUM_FIELD(phase, phase_names), ENUM_FIELD(outcome, outcome_names), FIELD(scheduler_id),
           FIELD(reason), FIELD(folder), FIELD(gate), FIELD(at_ms), FIELD(by_user),
           RECORD_FIELD(verified_order, verified_order_schema, .former_key = "warrant"), FIELD(tag),
           FIELD(cause));
#undef RECORD

#define RECORD struct miss_count
static const struct schema miss_count_schema =
    SCHEMA(FIELD(listing_at), FIELD(misses), FIELD(alive_ms), FIELD(alive_seen), FIELD(purged_at),
           FIELD(waited_since_purge));
#undef RECORD

static const char *path_of(struct arena *arena, const struct agent *agent, const char *attempt_id,
                           const char *suffix)
{
    return agent_path(arena, agent, text_format(arena, AGENT_ATTEMPTS "/%s%s", attempt_id, suffix));
}

static int load(struct arena *arena, const char *path, const struct schema *schema, void *record,
                struct error *err)
{
    if (file_load(arena, path, schema, record, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    return 1;
}

int submission_load(struct arena *arena, const struct agent *agent, const char *attempt_id,
                    struct submission *submission, struct error *err)
{
    const char *path = path_of(arena, agent, attempt_id, "");
    int found = load(arena, path, &submission_schema, submission, err);

    if (found > 0 && (!submission->folder || !submission->gate))
        return fail(err, ERROR_INVALID, "%s is damaged", path);
    return found;
}

int submission_save(struct arena *arena, const struct agent *agent, const char *attempt_id,
                    struct submission *submission, struct error *err)
{
    const char *path = path_of(arena, agent, attempt_id, "");

    submission->at_ms = clock_now();
    if (folder_make(arena, path_parent(arena, path), 0700, err) < 0)
        return -1;
    return file_save(arena, path, &submission_schema, submission, err);
}

int final_report_load(struct arena *arena, const struct agent *agent, const char *attempt_id,
                      struct report *report, struct error *err)
{
    return load(arena, path_of(arena, agent, attempt_id, FINAL), &report_schema, report, err);
}

int final_report_save(struct arena *arena, const struct agent *agent, const struct report *report,
                      struct error *err)
{
    return file_save(arena, path_of(arena, agent, report->attempt_id, FINAL), &report_schema,
                     report, err);
}

/* If the count is lost, the job's end is only noticed later. So loading and saving ignore
 * errors. */
struct miss_count miss_count_load(struct arena *arena, const struct agent *agent,
                                  const char *attempt_id)
{
    struct error ignored;
    struct miss_count miss_count;

    return load(arena, path_of(arena, agent, attempt_id, MISS_COUNT), &miss_count_schema,
                &miss_count, &ignored)
                   > 0
               ? miss_count
               : (struct miss_count){ 0 };
}

void miss_count_save(struct arena *arena, const struct agent *agent, const char *attempt_id,
                     const struct miss_count *miss_count)
{
    const char *path = path_of(arena, agent, attempt_id, MISS_COUNT);
    struct error ignored;

    if (miss_count->misses > 0 || miss_count->is_listed_as_stopped || miss_count->purged_at)
        file_save(arena, path, &miss_count_schema, miss_count, &ignored);
    else
        unlink(path);
}

int submission_attempt_ids(struct arena *arena, const struct agent *agent,
                           struct texts *attempt_ids, struct error *err)
{
    struct texts names;

    *attempt_ids = (struct texts){ 0 };
    if (folder_list(arena, agent_path(arena, agent, AGENT_ATTEMPTS), &names, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    FOR_EACH (name, names)
        if (is_hex(*name, ATTEMPT_ID_LENGTH))
            LIST_ADD(arena, *attempt_ids, *name);
    return 0;
}

void submission_forget(struct arena *arena, const struct agent *agent, const char *attempt_id)
{
    unlink(path_of(arena, agent, attempt_id, MISS_COUNT));
    unlink(path_of(arena, agent, attempt_id, FINAL));
    unlink(path_of(arena, agent, attempt_id, ""));
}
