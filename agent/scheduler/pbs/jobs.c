#include "scheduler/pbs/jobs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/batch/render.h"
#include "scheduler/pbs/direct.h"

static const struct {
    const char *letter;
    const char *meaning;
} waiting_states[] = {
    { "Q", NULL },
    { "H", "held" },
    { "W", "waiting for its start time" },
    { "T", "on its way to another queue" },
};

/* PBS Pro says these of a job that it has accepted and will never start. */
static const char *const hopeless_comments[] = { "Can Never Run", "too many failed attempts" };

/* With these qsub fails although the request may be sound, or may even have been accepted. All
 * else that it says is a refusal, since a site's hooks and filters choose their own words. */
static const char *const passing_faults[] = {
    "connect",      "communicat",     "timed out",   "timeout",     "time out",
    "end of file",  "protocol",       "trqauthd",    "authenticat", "credential",
    "system error", "internal",       "try again",   "temporar",    "shutting down",
    "would exceed", "maximum number", "not enabled", "no space",
};

bool pbs_is_id(const char *text)
{
    const char *rest = text + strspn(text, DIGITS);

    return rest > text && (!*rest || strchr(".[", *rest))
           && text_made_of(text, LETTERS DIGITS "._-:@[]");
}

/* As the batch script gives it: without the server's port. */
static const char *plain_id(struct arena *arena, const char *id)
{
    return text_until(arena, id, ":");
}

struct texts pbs_read_ids(struct arena *arena, const char *output)
{
    struct texts lines = text_words(arena, output, "\r\n"), ids = { 0 };

    FOR_EACH (line, lines)
        if (pbs_is_id(*line))
            LIST_ADD(arena, ids, *line);
    return ids;
}

static bool starts_any(struct texts tokens, const char *start)
{
    FOR_EACH (token, tokens)
        if (text_after(*token, start))
            return true;
    return false;
}

/* The table cuts long ids and names short, and may then end them with a star. */
struct texts pbs_narrow_ids(struct arena *arena, struct texts ids, const char *table,
                            struct texts tokens)
{
    enum {
        ID,
        USER,
        QUEUE,
        NAME,
        FIELDS
    };
    struct texts lines = text_words(arena, table, "\r\n"), numbers = { 0 }, kept = { 0 };

    FOR_EACH (line, lines) {
        struct texts fields = text_words(arena, *line, " *");
        const char *start =
            fields.count < FIELDS ? NULL : text_after(fields.items[NAME], BATCH_NAME_PREFIX);

        if (start && starts_any(tokens, text_until(arena, start, "-")))
            LIST_ADD(arena, numbers, text_until(arena, fields.items[ID], "."));
    }
    FOR_EACH (id, ids)
        if (texts_have(numbers, text_until(arena, *id, ".")))
            LIST_ADD(arena, kept, *id);
    return kept;
}

/* A held job keeps the comment from when it was last looked at. */
static void read_wait(struct arena *arena, const struct stanza *job, const char *meaning,
                      struct sighting *sighting)
{
    const char *comment = stanza_text(arena, job, "comment");
    const char *start = stanza_text(arena, job, "estimated.start_time");
    struct texts parts = { 0 };

    if (meaning)
        LIST_ADD(arena, parts, meaning);
    if (*comment)
        LIST_ADD(arena, parts, comment);
    if (*start)
        LIST_ADD(arena, parts, text_format(arena, "may start %s UTC", start));
    sighting->detail = parts.count > 0 ? texts_join(arena, parts, "; ") : NULL;
    sighting->state = text_has_any(comment, hopeless_comments, COUNT(hopeless_comments))
                          ? SIGHTED_HOPELESS
                          : SIGHTED_PENDING;
}

static struct ending own_ending(struct arena *arena, const struct flavour *flavour, int64_t status)
{
    for (const struct ending *ending = flavour->endings; ending->status; ending++)
        if (ending->status == status)
            return *ending;
    return (struct ending){ .state = SIGHTED_EXITED, .meaning = "the node could not start it" };
}

/* Moab enforces the time limit by deleting the job, and so does TORQUE for memory on several
 * nodes. Only what the job had used tells these from a qdel. */
static enum sighting_state why_deleted(struct arena *arena, const struct stanza *job)
{
    int64_t time_s = stanza_seconds(arena, job, "Resource_List.walltime");
    int64_t mem_mib = stanza_mib(arena, job, "Resource_List.mem");
    bool shares_a_limit = stanza_count(arena, job, "Resource_List.nodect") > 1;

    if (time_s && stanza_seconds(arena, job, "resources_used.walltime") >= time_s)
        return SIGHTED_TIMEOUT;
    if (mem_mib && shares_a_limit && stanza_mib(arena, job, "resources_used.mem") > mem_mib)
        return SIGHTED_OUT_OF_MEMORY;
    return SIGHTED_CANCELLED;
}

static void read_end(struct arena *arena, const struct flavour *flavour, const struct stanza *job,
                     struct sighting *sighting)
{
    const char *text = stanza_text(arena, job, flavour->exit_status);
    const char *by = pbs_past(stanza_text(arena, job, "comment"), "terminated by ");
    int64_t status = strtoll(text, NULL, 10);

    if (status < 0) {
        struct ending ending = own_ending(arena, flavour, status);

        sighting->state = ending.state;
        sighting->detail = text_format(arena, "%s, status %" PRId64, ending.meaning, status);
    } else if (!*text || flavour->was_deleted(arena, job, status)) { /* no status: it never ran */
        sighting->state = why_deleted(arena, job);
        sighting->detail = *by ? text_format(arena, "deleted by %s", by) : "deleted";
    } else {
        sighting->state = SIGHTED_EXITED;
        sighting->exit_code = (status > KILLED_BY ? status - KILLED_BY + 128 : status) & 0xff;
        sighting->detail = text_format(arena, "exit status %" PRId64, sighting->exit_code);
    }
}

void pbs_read_state(struct arena *arena, const struct flavour *flavour, const struct stanza *job,
                    struct sighting *sighting)
{
    const char *letter = stanza_text(arena, job, "job_state");

    sighting->detail = text_format(arena, "state %s", letter);
    for (size_t i = 0; i < COUNT(waiting_states); i++)
        if (text_equal(waiting_states[i].letter, letter))
            read_wait(arena, job, waiting_states[i].meaning, sighting);
    if (texts_have(TEXTS("F", "C", "X"), letter)) /* the last is for an array's task */
        read_end(arena, flavour, job, sighting);
}

/* Another user's variables are printed as they are, so with newlines they can pose as a job. */
static bool is_listed_twice(struct stanzas jobs, const struct stanza *job)
{
    size_t length = strspn(job->name, DIGITS);

    FOR_EACH (other, jobs)
        if (other != job && strncmp(other->name, job->name, length) == 0
            && strspn(other->name, DIGITS) == length)
            return true;
    return false;
}

bool pbs_shows_other_job(struct arena *arena, const char *output, const char *user,
                         struct texts ids)
{
    struct arena scratch = { 0 };
    struct stanzas jobs = stanzas_read(&scratch, output, "Job Id: ");
    const char *owner = text_format(arena, "%s@", user);
    struct texts numbers = { 0 };
    bool found = false;

    FOR_EACH (id, ids)
        LIST_ADD(&scratch, numbers, text_until(&scratch, *id, ".["));
    FOR_EACH (job, jobs)
        found |= text_after(stanza_text(&scratch, job, "Job_Owner"), owner)
                 && !text_after(stanza_text(&scratch, job, "Job_Name"), BATCH_NAME_PREFIX)
                 && !texts_have(numbers, text_until(&scratch, job->name, ".["));
    arena_free(&scratch);
    return found;
}

void pbs_read_qstat(struct arena *arena, const struct flavour *flavour, const char *output,
                    struct texts ids, struct listing *listing)
{
    struct stanzas jobs = stanzas_read(arena, output, "Job Id: ");
    struct texts numbers = { 0 }; /* the two commands need not spell the server alike */

    FOR_EACH (id, ids)
        LIST_ADD(arena, numbers, text_until(arena, *id, "."));
    FOR_EACH (job, jobs) {
        bool has_run = *stanza_text(arena, job, "resources_used.walltime");
        struct sighting sighting = {
            .token = batch_token(arena, stanza_text(arena, job, "Job_Name")),
            .tag = text_after(stanza_text(arena, job, "Job_Name"), BATCH_NAME_PREFIX),
            .id = plain_id(arena, job->name),
            .state = SIGHTED_ACTIVE,
            .elapsed_s = has_run ? stanza_seconds(arena, job, "resources_used.walltime") : NONE,
            .exit_code = NONE,
        };

        if (!sighting.token || !pbs_is_id(job->name) || strchr(job->name, '[')
            || !texts_have(numbers, text_until(arena, job->name, ".")))
            continue;
        if (!is_listed_twice(jobs, job))
            pbs_read_state(arena, flavour, job, &sighting);
        if (sighting.detail)
            sighting.detail = utf8_cut(arena, utf8_inert(arena, sighting.detail), LIMIT_REASON / 4);
        LIST_ADD(arena, listing->sightings, sighting);
    }
    pbs_read_direct(arena, flavour, jobs, ids, &listing->direct);
}

static int read_complaint(struct arena *arena, struct process_result result, struct error *err)
{
    const char *usage = strstr(result.errors, "usage: qsub"); /* it would hide the cause */

    if (usage)
        result.errors = arena_copy(arena, result.errors, usage - result.errors);
    const char *said = text_lower(arena, pbs_past(result.errors, "qsub:"));
    bool refused = usage || (*said && !text_has_any(said, passing_faults, COUNT(passing_faults)));

    return fail(err, refused ? ERROR_REFUSED : ERROR_UNAVAILABLE, "%s",
                scheduler_complaint(arena, "qsub", &result));
}

int pbs_read_qsub(struct arena *arena, const struct process_result *result, const char **id,
                  struct error *err)
{
    struct texts ids = pbs_read_ids(arena, result->out);

    if (result->status != 0)
        return read_complaint(arena, *result, err);
    if (ids.count == 0)
        return fail(err, ERROR_UNAVAILABLE, "qsub printed no job id");
    *id = plain_id(arena, *LIST_LAST(ids));
    return 0;
}

bool pbs_only_too_late(int status)
{
    enum {
        FINISHED = 35,
        UNKNOWN_ID = 153,
    };

    return status == FINISHED || status == UNKNOWN_ID;
}
