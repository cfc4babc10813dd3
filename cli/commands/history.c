#include <inttypes.h>

#include "berth/clock.h"
#include "berth/log.h"
#include "commands/commands.h"
#include "output/csv.h"
#include "output/jobs.h"
#include "session.h"

#define DEFAULT_LIMIT 100

struct settings {
    const char *user, *cluster, *project, *states;
    int64_t since, until, limit;
    bool csv;
};

static int parse_states(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts states = { 0 };

    return parse_job_states(arena, text, &states, err) < 0 ? -1 : parse_text(arena, text, out, err);
}

static const char *path_for(const struct invocation *call)
{
    const struct settings *settings = call->settings;
    struct buf path = { .arena = call->arena };

    buf_printf(&path, "/v1/jobs?");
    query_add(&path, "text",
              call->args.count > 0 && *call->args.items[0] ? call->args.items[0] : NULL);
    query_add(&path, "user", settings->user);
    query_add(&path, "cluster", settings->cluster);
    query_add(&path, "project", settings->project);
    query_add(&path, "state", settings->states);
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
        || session_read_pages(&session, path_for(call), limit, &jobs, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, jobs);
    if (settings->csv)
        return print_csv(call->arena,
                         TEXTS("id", "user", "name", "project", "tags", "state", "cluster",
                               "scheduler_id", "gpus", "gpu_model", "exit_code", "reason",
                               "submitted_at", "started_at", "ended_at", "gpu_hours", "cost",
                               "cost_unit", "origin"),
                         jobs);
    if (print_jobs(call->arena, jobs, WITH_USER | WITH_ACCOUNTS, "No jobs match.", err) < 0)
        return -1;
    if (!settings->limit && json_array_size(jobs) == DEFAULT_LIMIT)
        log_line("These are the latest %d; --limit shows more.", DEFAULT_LIMIT);
    return 0;
}

static const struct flag flags[] = {
    { "--user", "NAME", parse_name, AT(user), "only this member's" },
    { "--cluster", "NAME", parse_name, AT(cluster), "only on this cluster" },
    { "--project", "NAME", parse_name, AT(project), "only of this project" },
    { "--state", "A[,B]", parse_states, AT(states),
      "waiting, queued, running, succeeded, failed, timeout, cancelled or lost" },
    { "--since", "TIME", parse_moment, AT(since),
      "submitted since: 2026-03-01, or 7d for a week ago" },
    { "--until", "TIME", parse_last_day, AT(until), "submitted until; a date includes that day" },
    { "--limit", "N", parse_positive, AT(limit), "at most this many (100 in a table, else all)" },
    { "--csv", NULL, NULL, AT(csv), "print CSV" },
    { 0 },
};

const struct command history_command = {
    .name = "history",
    .arguments = "[TEXT]",
    .summary = "List the lab's jobs, the newest first",
    .details = "TEXT is looked for in names, projects and tags.",
    .example = "berth history bert --state failed --since 7d",
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .run = history,
};
