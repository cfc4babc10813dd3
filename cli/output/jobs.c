#include "output/jobs.h"

#include <inttypes.h>

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "output/diagnosis.h"
#include "output/table.h"

enum colour job_colour(const struct job_view *job)
{
    static const enum colour colours[] = {
        [JOB_WAITING] = YELLOW,  [JOB_QUEUED] = YELLOW, [JOB_RUNNING] = CYAN,
        [JOB_SUCCEEDED] = GREEN, [JOB_FAILED] = RED,    [JOB_TIMEOUT] = RED,
        [JOB_CANCELLED] = DIM,   [JOB_LOST] = RED,
    };

    return colours[job->state];
}

static bool is_being_cancelled(const struct job_view *job)
{
    return job->cancelled && !job_state_is_final(job->state);
}

const char *job_state_words(const struct job_view *job)
{
    return is_being_cancelled(job) ? "being cancelled" : job_state_names[job->state];
}

/* Whether a table marks the state with a "?". That a job is being cancelled is known even while its
 * agent is offline. */
static bool is_in_doubt(const struct job_view *job)
{
    return job->stale && !is_being_cancelled(job);
}

const char *job_redone(struct arena *arena, const struct job_view *job)
{
    return job->redone_state ? text_format(arena, "redone by job %" PRId64 ": %s", job->redone_by,
                                           job->redone_state)
                             : NULL;
}

const char *job_gpus(struct arena *arena, const struct job_view *job)
{
    if (job->gpus == 0)
        return NULL;
    return text_trim(arena,
                     text_format(arena, "%" PRId64 " %s", job->gpus, text_or(job->gpu_model, "")));
}

const char *job_run_time(struct arena *arena, const struct job_view *job)
{
    int64_t seconds =
        MAX(0, (job->ended_at ? job->ended_at : clock_now()) - job->started_at) / SECOND_MS;

    if (!job->started_at)
        return NULL;
    return format_duration(arena, seconds - (seconds >= 3600 ? seconds % 60 : 0));
}

/* Failures come first, since a narrow terminal cuts off the end of the line. */
const char *describe_counts(struct arena *arena, const struct task_counts *counts)
{
    const struct {
        int64_t count;
        enum job_state state;
    } by_state[] = { { counts->failed, JOB_FAILED },   { counts->timeout, JOB_TIMEOUT },
                     { counts->lost, JOB_LOST },       { counts->succeeded, JOB_SUCCEEDED },
                     { counts->running, JOB_RUNNING }, { counts->queued, JOB_QUEUED },
                     { counts->waiting, JOB_WAITING }, { counts->cancelled, JOB_CANCELLED } };
    struct texts parts = { 0 };

    for (size_t i = 0; i < COUNT(by_state); i++)
        if (by_state[i].count > 0)
            LIST_ADD(arena, parts,
                     text_format(arena, "%" PRId64 " %s", by_state[i].count,
                                 job_state_names[by_state[i].state]));
    return texts_join(arena, parts, ", ");
}

void print_fact(struct arena *arena, const char *label, const char *value)
{
    if (value)
        print_hanging(arena, label, FACT_INDENT, value);
}

static void add_row(struct table *table, const struct job_view *job, int shown)
{
    struct arena *arena = table->arena;
    bool accounts = shown & WITH_ACCOUNTS, is_group = job->tasks.total > 0;

    table_add(table, is_group ? job->group : format_integer(arena, job->id));
    table_add(table, shown & WITH_USER ? job->user : NULL);
    table_add(table, shown & WITHOUT_NAME ? NULL : job->name);
    table_add(table, job->task);
    table_add_coloured(
        table, text_format(arena, "%s%s", job_state_words(job), is_in_doubt(job) ? "?" : ""),
        job_colour(job));
    table_add(table, job->cluster);
    table_add(table, job_gpus(arena, job));
    table_add(table, accounts ? format_date_time(arena, job->submitted_at) : NULL);
    table_add(table, job_run_time(arena, job));
    table_add(table, accounts && job->cost != NONE ? format_rounded(arena, job->cost) : NULL);
    table_add(table, is_group ? describe_counts(arena, &job->tasks) : NULL);
    table_add(table, shown & WITH_REASON ? job_redone(arena, job) : NULL);
    table_add_remark(table, shown & WITH_REASON && !is_group ? job_reason(arena, job) : NULL,
                     text_format(arena, "berth why %" PRId64, job->id));
}

int print_jobs(struct arena *arena, const json_t *json, int shown, const char *when_empty,
               struct error *err)
{
    static const struct column columns[] = {
        { "ID", RIGHT },
        { "USER", ELASTIC, true },
        { "NAME", ELASTIC, true },
        { "TASK", REMARK, true },
        { "STATE" },
        { "CLUSTER", ELASTIC },
        { "GPUS", LEFT, true },
        { "SUBMITTED", LEFT, true },
        { "TIME", RIGHT },
        { "COST", RIGHT, true },
        { "TASKS", REMARK, true },
        { "RERUN", REMARK, true },
        { "REASON", REMARK, true },
    };
    struct table table = TABLE(arena, columns);
    struct job_views jobs;
    bool any_stale = false;

    if (list_from_json(arena, &job_view_schema, json, &jobs, err) < 0)
        return -1;
    FOR_EACH (job, jobs) {
        add_row(&table, job, shown);
        any_stale |= is_in_doubt(job);
    }
    table_print(&table, when_empty);
    if (any_stale)
        log_line("? The cluster's agent is offline, so this is the last that was known.");
    return 0;
}

const char *folder_loss(enum folder_state state)
{
    static const char *const losses[] = {
        [FOLDER_PURGED] = "was purged by the site, or removed by hand, in whole or in part",
        [FOLDER_EXPIRED] = "was deleted by its agent, as `keep` in the profile says",
        [FOLDER_CLEANED] = "was removed by `berth clean`",
    };

    return losses[state];
}
