#include <inttypes.h>

#include "commands/commands.h"
#include "follow.h"
#include "group.h"
#include "output/jobs.h"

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

    print_fact(arena, "job", text_format(arena, "%" PRId64 ", %s", job->id, job->name));
    printf("%-10s %s%s\n", "state", coloured(arena, job_colour(job), job_state_names[job->state]),
           job->stale ? " (the last that was known: the cluster's agent is offline)" : "");
    print_fact(arena, "reason", job->reason);
    print_fact(arena, "exit code",
               job->exit_code == NONE ? NULL : format_integer(arena, job->exit_code));
    print_fact(arena, "task",
               job->task ? text_format(arena, "%s, of %s", job->task, job->group) : NULL);
    print_fact(arena, "user", job->user);
    print_fact(arena, "project", job->project);
    print_fact(arena, "tags", job->tags.count > 0 ? texts_join(arena, job->tags, ", ") : NULL);
    print_fact(arena, "command", command_of(arena, spec));
    print_fact(arena, "asked for", resources_describe(arena, &job->resources));
    print_fact(arena, "cluster", job->cluster);
    print_fact(arena, "GPUs", job->gpu_model ? job_gpus(arena, job) : NULL);
    print_fact(arena, "submitted", format_moment(arena, job->submitted_at));
    print_fact(arena, "started", format_moment(arena, job->started_at));
    print_fact(arena, "ended", format_moment(arena, job->ended_at));
    print_fact(arena, "run time", job_run_time(arena, job));
    print_fact(arena, "GPU-hours",
               has_run && job->gpus ? format_rounded(arena, job->gpu_hours) : NULL);
    print_fact(arena, "cost", has_run ? cost_of(arena, job) : NULL);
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
    print_fact(arena, "  dropped",
               attempt->dropped.count > 0 ? texts_join(arena, attempt->dropped, ", ") : NULL);
    print_fact(arena, "  at gate",
               attempt->gate_s > 0 ? text_format(arena, "held its nodes for %s s without a permit",
                                                 format_rounded(arena, attempt->gate_s))
                                   : NULL);
    print_fact(arena, "  cost",
               attempt->cost > 0 ? text_format(arena, "%s %s", format_rounded(arena, attempt->cost),
                                               attempt->cost_unit)
                                 : NULL);
    print_fact(arena, "  id there", attempt->scheduler_id);
    print_fact(arena, "  ran on", nodes.count > 0 ? texts_join(arena, nodes, ", then ") : NULL);
    print_fact(arena, "  folder", nodes.count > 0 ? attempt->folder : NULL);
}

static int show(struct invocation *call, struct error *err)
{
    struct arena *arena = call->arena;
    struct attempt_views attempts;
    struct session session;
    struct job_view job;
    struct spec spec;
    json_t *json;
    struct reference id;

    if (command_arg(call, 0, parse_reference, &id, err) < 0
        || session_open(arena, &session, err) < 0)
        return -1;
    if (id.group)
        return group_show(&session, id.group, call->json, err);
    if (job_fetch(&session, id.job, "", &job, &json, err) < 0)
        return -1;
    if (call->json)
        return print_json(arena, json);

    /* Not strictly: a newer client may have sent keys that we need not show. */
    struct schema lenient = { spec_schema.size, spec_schema.fields, false };
    struct call get_spec = { .path = reference_path(arena, id, "/spec"),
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
    .summary = "Show a job and where it was tried, or a group and its tasks",
    .example = "berth show 12",
    .min_args = 1,
    .max_args = 1,
    .has_json = true,
    .run = show,
};
