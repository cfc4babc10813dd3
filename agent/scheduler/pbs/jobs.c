#include "scheduler/pbs/jobs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/batch/render.h"

#define NAME_WIDTH 15 /* in the table of `qstat -w -u` */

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

bool pbs_is_id(const char *text)
{
    const char *rest = text + strspn(text, DIGITS);

    return rest > text && (!*rest || strchr(".[", *rest))
           && text_made_of(text, LETTERS DIGITS "._-:@[]");
}

const char *pbs_plain_id(struct arena *arena, const char *id)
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

struct name_map pbs_numbers(struct arena *arena, struct texts ids)
{
    struct name_map numbers = name_map_make(arena);

    FOR_EACH (id, ids)
        name_map_set(numbers, text_until(arena, *id, ".["), 0);
    return numbers;
}

bool pbs_has_number(struct arena *arena, struct name_map numbers, const char *id)
{
    return name_map_get(numbers, text_until(arena, id, ".[")) != NONE;
}

static bool starts_any(struct tracked_attempts attempts, const char *start)
{
    FOR_EACH (attempt, attempts)
        if (text_after(attempt->attempt_id, start))
            return true;
    return false;
}

/* The table cuts long ids and names short, and may then end them with a star. */
struct pbs_candidates pbs_narrow_ids(struct arena *arena, struct texts ids, const char *table,
                                     struct tracked_attempts attempts)
{
    enum {
        ID,
        USER,
        QUEUE,
        NAME,
        FIELDS
    };
    struct texts lines = text_words(arena, table, "\r\n"), shown = { 0 };
    struct pbs_candidates candidates = { 0 };

    FOR_EACH (line, lines) {
        struct texts fields = text_words(arena, *line, " ");

        if (fields.count < FIELDS || !strspn(fields.items[ID], DIGITS))
            continue;
        const char *name = fields.items[NAME];
        const char *start = text_until(arena, pbs_past(name, BATCH_NAME_PREFIX), "-*");

        if (*start && starts_any(attempts, start))
            LIST_ADD(arena, shown, text_until(arena, fields.items[ID], "*"));
        candidates.may_be_more |= !*start && strlen(name) >= NAME_WIDTH;
    }
    FOR_EACH (attempt, attempts)
        if (attempt->id)
            LIST_ADD(arena, shown, attempt->id);
    struct name_map numbers = pbs_numbers(arena, shown);

    FOR_EACH (id, ids)
        if (pbs_has_number(arena, numbers, *id))
            LIST_ADD(arena, candidates.ids, *id);
    return candidates;
}

/* Reads exec_host, such as "wn59/0+wn59/1+wn60/0-7". */
struct texts pbs_hosts_of(struct arena *arena, const struct stanza *job)
{
    struct texts slots = text_words(arena, stanza_text(arena, job, "exec_host"), "+");
    struct texts hosts = { 0 };

    FOR_EACH (slot, slots)
        texts_add_once(arena, &hosts, text_until(arena, *slot, "/"));
    return hosts;
}

/* A held job still has the comment from when the scheduler last considered it, so MEANING, such as
 * "held", comes first. */
static void read_wait(struct arena *arena, const struct stanza *job, const char *meaning,
                      struct scheduler_job *listed)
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
    listed->detail = parts.count > 0 ? texts_join(arena, parts, "; ") : NULL;
    listed->state = text_has_any(comment, hopeless_comments, COUNT(hopeless_comments))
                        ? LISTED_HOPELESS
                        : LISTED_PENDING;
}

static struct pbs_negative_status
find_negative_status(struct arena *arena, const struct pbs_variant *variant, int64_t status)
{
    for (const struct pbs_negative_status *negative = variant->negative_statuses; negative->status;
         negative++)
        if (negative->status == status)
            return *negative;
    return (struct pbs_negative_status){ .state = LISTED_EXITED,
                                         .meaning = "the node could not start it" };
}

/* Moab enforces the time limit by deleting the job, and TORQUE does so for the memory limit of a
 * job on several nodes. Only the job's used time and memory tell these cases from a user's qdel. */
static enum scheduler_job_state why_deleted(struct arena *arena, const struct stanza *job)
{
    int64_t time_s = stanza_seconds(arena, job, "Resource_List.walltime");
    int64_t mem_mib = stanza_mib(arena, job, "Resource_List.mem");
    bool shares_a_limit = stanza_count(arena, job, "Resource_List.nodect") > 1;

    if (time_s && stanza_seconds(arena, job, "resources_used.walltime") >= time_s)
        return LISTED_TIMEOUT;
    if (mem_mib && shares_a_limit && stanza_mib(arena, job, "resources_used.mem") > mem_mib)
        return LISTED_OUT_OF_MEMORY;
    return LISTED_CANCELLED;
}

static void read_end(struct arena *arena, const struct pbs_variant *variant,
                     const struct stanza *job, struct scheduler_job *listed)
{
    const char *text = stanza_text(arena, job, variant->exit_status);
    const char *by = pbs_past(stanza_text(arena, job, "comment"), "terminated by ");
    int64_t status = strtoll(text, NULL, 10);

    if (status < 0) {
        struct pbs_negative_status negative = find_negative_status(arena, variant, status);

        listed->state = negative.state;
        listed->detail = text_format(arena, "%s, status %" PRId64, negative.meaning, status);
    } else if (!*text || variant->was_deleted(arena, job, status)) { /* no status: it never ran */
        listed->state = why_deleted(arena, job);
        listed->detail = *by ? text_format(arena, "deleted by %s", by) : "deleted";
    } else {
        listed->state = LISTED_EXITED;
        listed->exit_code = (status > KILLED_BY ? status - KILLED_BY + 128 : status) & 0xff;
        listed->detail = text_format(arena, "exit status %" PRId64, listed->exit_code);
    }
}

void pbs_read_state(struct arena *arena, const struct pbs_variant *variant,
                    const struct stanza *job, struct scheduler_job *listed)
{
    const char *letter = stanza_text(arena, job, "job_state");

    listed->detail = text_format(arena, "state %s", letter);
    for (size_t i = 0; i < COUNT(waiting_states); i++)
        if (text_equal(waiting_states[i].letter, letter))
            read_wait(arena, job, waiting_states[i].meaning, listed);
    if (texts_have(TEXTS("F", "C", "X"), letter)) /* X is a finished task of an array */
        read_end(arena, variant, job, listed);
}

/* qstat prints variables unescaped, so another user can forge a job's record through a variable
 * with newlines in it. The real job then appears twice. */
static bool is_listed_twice(struct stanzas jobs, const struct stanza *job)
{
    size_t length = strspn(job->name, DIGITS);

    FOR_EACH (other, jobs)
        if (other != job && strncmp(other->name, job->name, length) == 0
            && strspn(other->name, DIGITS) == length)
            return true;
    return false;
}

void pbs_read_scheduler_jobs(struct arena *arena, const struct pbs_variant *variant,
                             struct stanzas jobs, struct texts ids, struct listing *listing)
{
    struct name_map numbers = pbs_numbers(arena, ids);

    FOR_EACH (job, jobs) {
        const char *name = stanza_text(arena, job, "Job_Name"),
                   *attempt_id = batch_attempt_id(arena, name);

        if (!attempt_id || !pbs_is_id(job->name) || strchr(job->name, '[')
            || !pbs_has_number(arena, numbers, job->name))
            continue;
        bool has_run = *stanza_text(arena, job, "resources_used.walltime");
        const char *own_part = strstr(name, text_format(arena, BATCH_NAME_PREFIX "%s", attempt_id));
        bool is_plain = text_made_of(own_part, LETTERS DIGITS "._-");
        struct scheduler_job listed = {
            .attempt_id = attempt_id,
            .tag = is_plain ? text_after(own_part, BATCH_NAME_PREFIX) : NULL,
            .id = pbs_plain_id(arena, job->name),
            .state = LISTED_ACTIVE,
            .elapsed_s = has_run ? stanza_seconds(arena, job, "resources_used.walltime") : NONE,
            .exit_code = NONE,
        };

        if (!is_listed_twice(jobs, job)) {
            pbs_read_state(arena, variant, job, &listed);
            listed.time_s = stanza_seconds(arena, job, "Resource_List.walltime");
            listed.is_renamed = own_part != name || !is_plain;
        }
        if (listed.detail)
            listed.detail = utf8_cut(arena, utf8_printable(arena, listed.detail), LIMIT_REASON / 4);
        LIST_ADD(arena, listing->jobs, listed);
    }
}

bool pbs_jobs_had_ended(int status)
{
    enum {
        FINISHED = 35,
        UNKNOWN_ID = 153,
    };

    return status == FINISHED || status == UNKNOWN_ID;
}
