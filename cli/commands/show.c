#include <inttypes.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/model/tasks.h"
#include "berth/wire/environments.h"
#include "client/follow.h"
#include "client/group.h"
#include "commands/commands.h"
#include "output/diagnosis.h"
#include "output/gpu_use.h"
#include "output/jobs.h"
#include "output/spec_as_command.h"

#define SCRIPT_LINES_SHOWN 40

struct settings {
    bool script, packages;
};

/* The spec of a task has that task's index and sweep values filled in. */
static int fetch_spec(struct session *session, struct reference id, struct spec *spec,
                      struct error *err)
{
    struct call get = { .path = reference_path(session->arena, id, "/spec?show=1"),
                        .schema = &spec_schema,
                        .record = spec };

    if (session_call(session, &get, err) < 0)
        return -1;
    spec->tasks = id.job ? (struct tasks){ 0 } : spec->tasks;
    return 0;
}

/* SPEC is left empty for a direct job, a purged job, and another member's private job. */
static int fetch_spec_if_open(struct session *session, struct reference id, struct spec *spec,
                              struct error *err)
{
    *spec = (struct spec){ 0 };
    return fetch_spec(session, id, spec, err) < 0 && err->kind != ERROR_FORBIDDEN ? -1 : 0;
}

/* The seconds from submission to the job's first start, or to its end if it never started. NONE
 * while the job still waits. */
static int64_t wait_of(const struct job_view *job)
{
    int64_t end = job->started_at ? job->started_at : job->ended_at;

    return end ? MAX(0, end - job->submitted_at) / SECOND_MS : NONE;
}

static struct texts nodes_of(struct arena *arena, struct attempt_views attempts)
{
    struct texts nodes = { 0 };

    FOR_EACH (attempt, attempts)
        FOR_EACH (run, attempt->runs)
            if (run->node)
                texts_add_once(arena, &nodes, run->node);
    return nodes;
}

static int print_as_json(struct arena *arena, json_t *json, const struct job_view *job,
                         const struct spec *spec, struct attempt_views attempts)
{
    int64_t wait_s = wait_of(job);

    json_object_update_new(
        json, json_pack("{ss? ss? sO ss? so sO so}", "command",
                        spec->name ? spec_as_command(arena, spec) : NULL, "script",
                        utf8_repair(arena, spec->script.data), "options",
                        texts_to_json(arena, spec_as_options(arena, spec)), "git_commit",
                        spec->git.commit, "git_dirty",
                        spec->git.commit ? json_boolean(spec->git.dirty) : json_null(), "nodes",
                        texts_to_json(arena, nodes_of(arena, attempts)), "wait_s",
                        wait_s == NONE ? json_null() : json_integer(wait_s)));
    return print_json(arena, json);
}

/* Prints a line without wrapping it, for a value that the user may copy. */
static void print_verbatim(struct arena *arena, const char *label, const char *value)
{
    printf("%-*s%s\n", FACT_INDENT, label, utf8_printable(arena, value));
}

/* Prints WORDS as a shell would read them, with a backslash where a line goes on. An option stays
 * on one line with its value. */
static void print_shell_words(struct arena *arena, const char *label, struct texts words)
{
    size_t room = MAX(1, output_width(stdout) - FACT_INDENT - (int)strlen(" \\"));
    const char *line = NULL;

    for (size_t at = 0, count; at < words.count; at += count) {
        bool has_value =
            *words.items[at] == '-' && at + 1 < words.count && *words.items[at + 1] != '-';

        count = 1 + has_value;
        const char *part = quote_words(arena, (struct texts){ words.items + at, count });

        if (line && strlen(line) + 1 + strlen(part) > room) {
            print_verbatim(arena, label, text_format(arena, "%s \\", line));
            label = "";
            line = NULL;
        }
        line = line ? text_format(arena, "%s %s", line, part) : part;
    }
    if (line)
        print_verbatim(arena, label, line);
}

static void print_spec(struct arena *arena, const struct spec *spec)
{
    if (spec->name)
        print_shell_words(arena, "command", spec_as_words(arena, spec));
    else
        print_fact(arena, "command", "private to its owner");
    print_shell_words(arena, "options", spec_as_options(arena, spec));
    print_fact(arena, "starts in", spec->start);
    if (spec->credentials.paths.count > 0)
        print_fact(arena, "encrypted",
                   text_format(arena, "%s: only its owner's runs get these",
                               texts_join(arena, spec->credentials.paths, ", ")));
    if (spec->git.commit)
        print_fact(
            arena, "git",
            text_format(arena, "%s%s", spec->git.commit,
                        spec->git.dirty ? ", dirty: it had changes that were not committed" : ""));
}

static void print_script_start(struct arena *arena, const struct spec *spec)
{
    struct texts lines = text_split(arena, text_trim(arena, text_or(spec->script.data, "")), '\n');

    if (!spec->script.data)
        return;
    putchar('\n');
    for (size_t i = 0; i < MIN(lines.count, SCRIPT_LINES_SHOWN); i++)
        print_verbatim(arena, i == 0 ? "script" : "", lines.items[i]);
    if (lines.count > SCRIPT_LINES_SHOWN)
        print_fact(arena, "",
                   text_format(arena, "... and %zu more lines; --script prints it whole",
                               lines.count - SCRIPT_LINES_SHOWN));
}

static const char *cost_of(struct arena *arena, const struct job_view *job)
{
    if (job->cost != NONE)
        return text_format(arena, "%s %s", format_rounded(arena, job->cost), job->cost_unit);
    return job_is_direct(job) ? "nothing: no allocation covered it when it ran"
                              : "nothing: the cluster is unmetered";
}

static const char *kept_until(struct arena *arena, int64_t time_ms, const char *setting)
{
    if (!time_ms)
        return NULL;
    return text_format(arena, "%s %s, by %s", time_ms > clock_now() ? "until" : "only until",
                       format_date_time(arena, time_ms), setting);
}

static void print_job(struct arena *arena, const struct job_view *job, const struct spec *spec)
{
    bool has_run = job->started_at && (job->ended_at || job->gpu_hours > 0);

    print_fact(arena, "job", text_format(arena, "%" PRId64 ", %s", job->id, job->name));
    printf("%-10s %s%s\n", "state", coloured(arena, job_colour(job), job_state_words(job)),
           job->stale ? " (the last that was known: the cluster's agent is offline)" : "");
    print_diagnosis(arena, job);
    print_fact(arena, "exit code",
               job->exit_code == NONE ? NULL : format_integer(arena, job->exit_code));
    print_fact(arena, "rerun", job_redone(arena, job));
    print_fact(arena, "task",
               job->task ? text_format(arena, "%s, of %s", job->task, job->group) : NULL);
    print_fact(arena, "user", job->user);
    print_fact(arena, "project", job->project);
    print_fact(arena, "tags", job->tags.count > 0 ? texts_join(arena, job->tags, ", ") : NULL);
    if (job_is_direct(job))
        print_fact(arena, "origin", "direct: it was sent to the scheduler without Berth");
    else if (job->purged_at)
        print_fact(arena, "purged",
                   text_format(arena, "%s: the server no longer has its script, log or files",
                               format_date_time(arena, job->purged_at)));
    else
        print_spec(arena, spec);
    print_fact(arena, job_is_direct(job) ? "held" : "asked for",
               resources_describe(arena, &job->resources));
    print_fact(arena, "data", job->data.count > 0 ? texts_join(arena, job->data, ", ") : NULL);
    print_fact(arena, "cluster", job->cluster);
    print_fact(arena, "GPUs", job->gpu_model ? job_gpus(arena, job) : NULL);
    print_fact(arena, "submitted", format_date_time(arena, job->submitted_at));
    print_fact(arena, "waited", wait_of(job) == NONE ? NULL : format_duration(arena, wait_of(job)));
    print_fact(arena, "started", format_date_time(arena, job->started_at));
    print_fact(arena, "ended", format_date_time(arena, job->ended_at));
    print_fact(arena, "run time", job_run_time(arena, job));
    print_fact(arena, "time limit",
               job->time_limit_s == NONE ? NULL : format_duration(arena, job->time_limit_s));
    if (job->peak_mem_mib != NONE) {
        const char *where = job->resources.nodes > 1 ? ", on its first node" : "";

        print_fact(arena, "memory",
                   text_format(arena, "%s at its peak%s",
                               format_bytes(arena, job->peak_mem_mib * MIB), where));
        print_fact(arena, "CPUs",
                   text_format(arena, "%" PRId64 "%% efficiency%s", job->cpu_efficiency, where));
    }
    print_fact(arena, "GPU-hours",
               has_run && (job->gpus || job->gpu_hours) ? format_rounded(arena, job->gpu_hours)
                                                        : NULL);
    print_fact(arena, "cost", has_run ? cost_of(arena, job) : NULL);
    print_fact(arena, "files kept",
               kept_until(arena, job->files_kept_until, "the server's --keep-files"));
    print_fact(arena, "log kept",
               kept_until(arena, job->log_kept_until, "the server's --keep-logs"));
}

static void print_attempt(struct arena *arena, const struct attempt_view *attempt, size_t number)
{
    struct texts nodes = { 0 };

    FOR_EACH (run, attempt->runs)
        LIST_ADD(arena, nodes, text_or(run->node, "?"));
    putchar('\n');
    print_fact(arena, text_format(arena, "attempt %zu", number),
               text_format(arena, "%s/%s, %s", attempt->cluster, attempt->offer, attempt->state));
    print_fact(arena, "  reason", attempt->reason);
    print_fact(arena, "  cause", attempt->cause);
    print_fact(arena, "  dropped",
               attempt->dropped.count > 0 ? texts_join(arena, attempt->dropped, ", ") : NULL);
    print_fact(arena, "  idle",
               attempt->gate_s > 0
                   ? text_format(arena, "waited %s s on its nodes, as an extra queue entry",
                                 format_rounded(arena, attempt->gate_s))
                   : NULL);
    print_fact(arena, "  cost",
               attempt->cost > 0 ? text_format(arena, "%s %s", format_rounded(arena, attempt->cost),
                                               attempt->cost_unit)
                                 : NULL);
    print_fact(arena, "  account", attempt->account);
    print_fact(arena, "  id there", attempt->scheduler_id);
    print_fact(arena, "  ran on", nodes.count > 0 ? texts_join(arena, nodes, ", then ") : NULL);
    FOR_EACH (child, attempt->children)
        print_fact(arena, "  child",
                   text_format(arena, "%s, %s: %s%s", child->scheduler_id,
                               text_or(child->name, "?"), child->state,
                               child->exit_code > 0
                                   ? text_format(arena, ", exit status %" PRId64, child->exit_code)
                                   : ""));
    print_fact(arena, "  folder", nodes.count > 0 ? attempt->folder : NULL);
    if (nodes.count > 0 && attempt->folder_state != FOLDER_THERE)
        print_fact(arena, "  gone",
                   text_format(arena, "the folder %s; seen %s", folder_loss(attempt->folder_state),
                               format_date_time(arena, attempt->folder_gone_at)));
    else if (nodes.count > 0)
        print_fact(arena, "  kept",
                   kept_until(arena, attempt->folder_kept_until, "`keep` in the agent's profile"));
}

/* All zeros if the JSON of the job has none. */
static int read_environment(struct arena *arena, const json_t *job, struct environment_view *view,
                            struct error *err)
{
    const json_t *json = json_object_get(job, "environment");

    *view = (struct environment_view){ 0 };
    return json_is_object(json) ? record_from_json(arena, &environment_view_schema, json, view, err)
                                : 0;
}

static void print_environment(struct arena *arena, const struct environment_view *view)
{
    struct buf text = { .arena = arena };

    if (!view->digest)
        return;
    buf_printf(&text, "%.*s", ENVIRONMENT_ID_LENGTH, view->digest);
    if (view->platform)
        buf_printf(&text, ", built for %s", view->platform);
    if (view->packages.count > 0)
        buf_printf(&text, "; --packages lists its %s",
                   text_counted(arena, (int64_t)view->packages.count, "package"));
    print_fact(arena, "env", buf_text(&text));
}

static int show_packages(struct session *session, struct reference id, struct error *err)
{
    struct environment_view view;
    struct job_view job;
    json_t *json;

    if (id.group)
        return fail(err, ERROR_USAGE, "--packages takes one job; name a task of that group");
    if (job_fetch(session, id.job, "", &job, &json, err) < 0
        || read_environment(session->arena, json, &view, err) < 0)
        return -1;
    if (view.packages.count == 0)
        return fail(err, ERROR_NOT_FOUND, "that job has not been given packages by --env FILE");
    FOR_EACH (package, view.packages)
        puts(utf8_printable(session->arena, *package));
    return 0;
}

static int show_job(struct session *session, struct reference id, bool as_json, struct error *err)
{
    struct arena *arena = session->arena;
    struct environment_view environment;
    struct attempt_views attempts;
    struct job_view job;
    struct spec spec;
    json_t *json;

    if (job_fetch(session, id.job, "", &job, &json, err) < 0
        || list_from_json(arena, &attempt_view_schema, json_object_get(json, "attempts"), &attempts,
                          err)
               < 0
        || read_environment(arena, json, &environment, err) < 0
        || fetch_spec_if_open(session, id, &spec, err) < 0)
        return -1;
    if (as_json)
        return print_as_json(arena, json, &job, &spec, attempts);
    print_job(arena, &job, &spec);
    print_environment(arena, &environment);
    if (print_gpu_use(arena, json, err) < 0)
        return -1;
    for (size_t i = 0; i < attempts.count; i++)
        print_attempt(arena, &attempts.items[i], i + 1);
    print_script_start(arena, &spec);
    return 0;
}

static int show_group(struct session *session, struct reference id, bool as_json, struct error *err)
{
    struct spec spec;

    if (group_show(session, id.group, as_json, err) < 0)
        return -1;
    if (as_json)
        return 0;
    if (fetch_spec_if_open(session, id, &spec, err) < 0)
        return -1;
    putchar('\n');
    if (spec.name)
        print_spec(session->arena, &spec);
    else
        print_fact(session->arena, "command", err->text);
    return 0;
}

static int show_script(struct session *session, struct reference id, struct error *err)
{
    struct spec spec;

    if (fetch_spec(session, id, &spec, err) < 0)
        return -1;
    if (!spec.script.data)
        return fail(err, ERROR_NOT_FOUND, "that job has no script; its command is: %s",
                    spec_as_command(session->arena, &spec));
    fputs(is_terminal(stdout) ? utf8_printable_lines(session->arena, spec.script.data)
                              : spec.script.data,
          stdout);
    return 0;
}

static int show(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct session session;
    struct reference id;

    if (command_arg(call, 0, parse_reference, &id, err) < 0
        || session_open(call->arena, &session, err) < 0)
        return -1;
    if (settings->script && !call->json)
        return show_script(&session, id, err);
    if (settings->packages && !call->json)
        return show_packages(&session, id, err);
    return (id.group ? show_group : show_job)(&session, id, call->json, err);
}

static const struct flag flags[] = {
    { "--script", NULL, NULL, AT(script), "print only its script, whole" },
    { "--packages", NULL, NULL, AT(packages), "print only the versions in its environment" },
    { 0 },
};

const struct command show_command = {
    .name = "show",
    .arguments = "ID",
    .summary = "Show a job and its attempts, or a group and its tasks",
    .example = "berth show 12\n  berth show 12 --script > train.sh",
    .min_args = 1,
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .everyday = true,
    .run = show,
};
