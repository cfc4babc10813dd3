#include <inttypes.h>

#include "berth/utf8.h"
#include "commands/commands.h"
#include "follow.h"
#include "output/jobs.h"

/* Prints nothing for a NULL value. */
static void line(struct arena *arena, const char *label, const char *value)
{
    if (value)
        printf("%-10s %s\n", label, utf8_inert(arena, value));
}

static const char *command_of(struct arena *arena, const struct spec *spec)
{
    struct texts words = { 0 };

    texts_add_all(arena, &words, spec->variables);
    if (spec->script_path)
        LIST_ADD(arena, words, spec->script_path);
    texts_add_all(arena, &words, spec->argv);
    FOR_EACH (word, words)
        *word = text_quote(arena, *word);
    return texts_join(arena, words, " ");
}

static const char *cost_of(struct arena *arena, const struct job_view *job)
{
    if (job->cost != NONE)
        return text_format(arena, "%s %s", format_rounded(arena, job->cost), job->cost_unit);
    return "nothing: the cluster is unmetered";
}

static void print_job(struct arena *arena, const struct job_view *job, const struct spec *spec)
{
    bool has_run = job->started_at && job->ended_at;

    line(arena, "job", text_format(arena, "%" PRId64 ", %s", job->id, job->name));
    printf("%-10s %s%s\n", "state", coloured(arena, job_colour(job), job_state_names[job->state]),
           job->stale ? " (the last that was known: the cluster's agent is offline)" : "");
    line(arena, "reason", job->reason);
    line(arena, "exit code", job->exit_code == NONE ? NULL : format_integer(arena, job->exit_code));
    line(arena, "user", job->user);
    line(arena, "project", job->project);
    line(arena, "tags", job->tags.count > 0 ? texts_join(arena, job->tags, ", ") : NULL);
    line(arena, "command", command_of(arena, spec));
    line(arena, "asked for", resources_describe(arena, &job->resources));
    line(arena, "cluster", job->cluster);
    line(arena, "GPUs", job->gpu_model ? job_gpus(arena, job) : NULL);
    line(arena, "submitted", format_moment(arena, job->submitted_at));
    line(arena, "started", format_moment(arena, job->started_at));
    line(arena, "ended", format_moment(arena, job->ended_at));
    line(arena, "run time", job_run_time(arena, job));
    line(arena, "GPU-hours", has_run && job->gpus ? format_rounded(arena, job->gpu_hours) : NULL);
    line(arena, "cost", has_run ? cost_of(arena, job) : NULL);
}

static void print_attempt(struct arena *arena, const struct attempt_view *attempt, size_t number)
{
    struct texts nodes = { 0 };

    FOR_EACH (run, attempt->runs)
        LIST_ADD(arena, nodes, text_or(run->node, "?"));
    putchar('\n');
    line(arena, text_format(arena, "attempt %zu", number),
         text_format(arena, "%s/%s, %s", attempt->cluster, attempt->offer, attempt->state));
    line(arena, "  reason", attempt->reason);
    line(arena, "  dropped",
         attempt->dropped.count > 0 ? texts_join(arena, attempt->dropped, ", ") : NULL);
    line(arena, "  id there", attempt->scheduler_id);
    line(arena, "  ran on", nodes.count > 0 ? texts_join(arena, nodes, ", then ") : NULL);
    line(arena, "  folder", nodes.count > 0 ? attempt->folder : NULL);
}

static int show(struct invocation *call, struct error *err)
{
    struct arena *arena = call->arena;
    struct attempt_views attempts;
    struct session session;
    struct job_view job;
    struct spec spec;
    json_t *json;
    int64_t id;

    if (command_arg(call, 0, parse_job_id, &id, err) < 0 || session_open(arena, &session, err) < 0
        || job_fetch(&session, id, "", &job, &json, err) < 0)
        return -1;
    if (call->json)
        return print_json(arena, json);

    /* Not strictly: a newer client may have sent keys that we need not show. */
    struct schema lenient = { spec_schema.size, spec_schema.fields, false };
    struct call get_spec = { .path = text_format(arena, "/v1/jobs/%" PRId64 "/spec", id),
                             .schema = &lenient,
                             .record = &spec };

    if (session_call(&session, &get_spec, err) < 0
        || list_from_json(arena, &attempt_view_schema, json_object_get(json, "attempts"), &attempts,
                          err)
               < 0)
        return -1;
    print_job(arena, &job, &spec);
    for (size_t i = 0; i < attempts.count; i++)
        print_attempt(arena, &attempts.items[i], i + 1);
    return 0;
}

const struct command show_command = {
    .name = "show",
    .arguments = "ID",
    .summary = "Show a job, and where it was tried",
    .example = "berth show 12",
    .min_args = 1,
    .max_args = 1,
    .has_json = true,
    .run = show,
};
