#include <inttypes.h>

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "client/follow.h"
#include "commands/commands.h"
#include "output/csv.h"
#include "output/jobs.h"

#define DEFAULT_LIMIT 100

struct settings {
    const char *user, *cluster, *project, *states, *gpu, *origin, *group;
    struct texts tags;
    int64_t since, until, before, limit;
    bool csv;
};

static int parse_states(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts states = { 0 };

    return parse_job_states(arena, text, &states, err) < 0 ? -1 : parse_text(arena, text, out, err);
}

static int parse_group(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct reference id;

    return parse_reference(arena, text, &id, err) < 0 ? -1 : parse_text(arena, text, out, err);
}

/* The TEXTS joined, or NULL if the result is empty. */
static const char *joined(struct arena *arena, struct texts texts, const char *separator)
{
    const char *text = texts_join(arena, texts, separator);

    return *text ? text : NULL;
}

static const char *path_for(const struct invocation *call)
{
    const struct settings *settings = call->settings;
    struct buf path = { .arena = call->arena };

    buf_printf(&path, "/v1/jobs?");
    query_add(&path, "text", joined(call->arena, call->args, " "));
    query_add(&path, "user", settings->user);
    query_add(&path, "cluster", settings->cluster);
    query_add(&path, "project", settings->project);
    query_add(&path, "state", settings->states);
    query_add(&path, "tag", joined(call->arena, settings->tags, ","));
    query_add(&path, "gpu", settings->gpu);
    query_add(&path, "origin", settings->origin);
    query_add(&path, "group", settings->group);
    query_add(&path, "since",
              settings->since ? clock_format_exact(call->arena, settings->since) : NULL);
    query_add(&path, "until",
              settings->until ? clock_format_exact(call->arena, settings->until) : NULL);
    return buf_text(&path);
}

static int history(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    bool for_reading = !settings->csv && !call->json;
    int64_t limit = settings->limit ? settings->limit : for_reading ? DEFAULT_LIMIT : INT64_MAX;
    struct session session;
    json_t *jobs;

    if (session_open(call->arena, &session, err) < 0
        || session_read_pages(&session, path_for(call), settings->before, limit, &jobs, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, jobs);
    if (settings->csv)
        return print_csv(call->arena,
                         TEXTS("id", "user", "name", "project", "tags", "state", "cluster",
                               "scheduler_id", "gpus", "gpu_model", "exit_code", "reason",
                               "submitted_at", "started_at", "ended_at", "gpu_hours", "cost",
                               "cost_unit", "origin", "group", "task", "command"),
                         jobs);
    if (print_jobs(call->arena, jobs, WITH_USER | WITH_ACCOUNTS, "No jobs match.", err) < 0)
        return -1;
    const json_t *last = json_array_get(jobs, limit - 1);

    if (last)
        log_line("These are the latest %" PRId64 "; --before %" PRId64
                 " goes on, and --limit shows more.",
                 limit, (int64_t)json_integer_value(json_object_get(last, "id")));
    return 0;
}

static const struct flag flags[] = {
    { "--user", "NAME", parse_name, AT(user), "only this member's" },
    { "--cluster", "NAME", parse_name, AT(cluster), "only on this cluster" },
    { "--project", "NAME", parse_name, AT(project), "only of this project" },
    { "--state", "A[,B]", parse_states, AT(states),
      "waiting, queued, running, succeeded, failed, timeout, cancelled or lost" },
    { "--tag", "A[,B]", parse_names, AT(tags), "only with all of these tags" },
    { "--gpu", "MODEL", parse_name, AT(gpu), "only on this model" },
    { "--origin", "WORD", parse_origin, AT(origin),
      "berth; or direct, for those sent with plain sbatch or qsub" },
    { "--group", "ID", parse_group, AT(group), "only the tasks of this array or sweep" },
    { "--since", "TIME", parse_date_time, AT(since),
      "submitted since: 2026-03-01, monday, 'last week', or 7d for 7 days ago" },
    { "--until", "TIME", parse_last_day, AT(until), "submitted until; a date includes that day" },
    { "--before", "ID", parse_job_id, AT(before), "the page that follows this job" },
    { "--limit", "N", parse_positive, AT(limit), "at most this many (100 in a table, else all)" },
    { "--csv", NULL, NULL, AT(csv), "print CSV" },
    { 0 },
};

const struct command history_command = {
    .name = "history",
    .arguments = "[WORD...]",
    .summary = "List the lab's jobs, the newest first",
    .details = "A job must have every WORD: in its name, project, tags, command or sweep values;\n"
               "or as its id, group, scheduler's id, user, cluster, GPU model or state.",
    .example = "berth history bert --state failed --since 7d",
    .max_args = ANY_NUMBER,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .run = history,
};
