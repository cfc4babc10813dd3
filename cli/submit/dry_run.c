#include "submit/dry_run.h"

#include "berth/base/utf8.h"
#include "berth/model/shared_spec.h"
#include "berth/os/log.h"
#include "output/terminal.h"
#include "submit/data_versions.h"
#include "submit/defaults.h"
#include "submit/upload.h"

#define INDENT 9

static const char *price_of(struct arena *arena, const struct choice_view *choice)
{
    if (choice->price == NONE)
        return choice->availability == AVAILABILITY_NEVER ? NULL : "unmetered";
    return text_format(arena, "%s %s", format_rounded(arena, choice->price), choice->price_unit);
}

static const char *label_of(struct arena *arena, const struct choice_view *choice)
{
    return choice->offer.name ? text_format(arena, "%s/%s", choice->cluster, choice->offer.name)
                              : choice->cluster;
}

/* Not printed as a table, which would cut long reasons short. */
static void print_choices(struct arena *arena, struct choice_views choices)
{
    FOR_EACH (choice, choices) {
        const char *availability =
            text_format(arena, "  %-5s", availability_names[choice->availability]);
        const char *line = text_format(arena, "%s: %s", label_of(arena, choice), choice->reason);

        if (choice->availability != AVAILABILITY_NEVER && choice->price != NONE)
            line = text_format(arena, "%s; up to %s", line, price_of(arena, choice));
        line = text_hang(arena, availability, utf8_printable(arena, line), INDENT,
                         output_width(stdout));
        printf("%s%s\n",
               coloured(arena,
                        choice->availability == AVAILABILITY_NOW     ? GREEN
                        : choice->availability == AVAILABILITY_NEVER ? DIM
                                                                     : YELLOW,
                        availability),
               text_after(line, availability));
    }
}

static bool can_queue_elsewhere(struct choice_views choices)
{
    FOR_EACH (choice, choices)
        if (choice->availability == AVAILABILITY_QUEUE
            && !text_equal(choice->cluster, choices.items[0].cluster))
            return true;
    return false;
}

static void print_paragraph(struct arena *arena, const char *text)
{
    print_hanging(arena, "", 0, text);
    putchar('\n');
}

static void print_defaults(struct arena *arena, const struct project *project)
{
    const char *options = texts_join(arena, defaults_describe(arena, project), " ");

    if (project->path)
        print_sentence(arena, "From %s it takes %s", project->path,
                       *options ? options : "nothing.");
}

static json_t *defaults_to_json(struct arena *arena, const struct project *project)
{
    if (!project->path)
        return NULL;
    return json_keep(arena, json_pack("{ss sO}", "file", project->path, "options",
                                      texts_to_json(arena, defaults_describe(arena, project))));
}

static void print_plan(struct arena *arena, const struct series *series, const struct draft *draft,
                       struct choice_views choices, const char *script)
{
    static const char *const verbs[] = { "start now on", "queue on", "wait at the server for",
                                         "not run on" };
    const struct choice_view *best = choices.items;
    const struct spec *spec = series->spec;
    const struct scan *scan = &draft->scan;

    print_sentence(arena, "%s asks for %s.", spec->name,
                   resources_describe(arena, &spec->resources));
    print_defaults(arena, &draft->project);
    if (series->task_indices.count > 0)
        printf("It makes %s%s; what follows is for each.\n",
               text_counted(arena, (int64_t)series->task_indices.count, "task"),
               spec->tasks.pack > 1 ? text_format(arena, ", in packs of %d", (int)spec->tasks.pack)
                                    : "");
    if (policy_takes_files(&spec->policy))
        printf("It takes the files of earlier jobs, which may keep it on their cluster.\n");
    if (spec->needs.data.count > 0)
        print_sentence(arena, "It has the data %s.", texts_join(arena, spec->needs.data, ", "));
    if (spec->chdir)
        printf("It runs in %s.\n\n", spec->chdir);
    else if (!scan->root)
        printf("It runs in the files that it had before.\n\n");
    else
        printf("Its folder has %s, %s.\n\n", text_counted(arena, scan->count, "file"),
               format_bytes(arena, scan->bytes));
    print_choices(arena, choices);
    if (!script)
        return;
    putchar('\n');
    print_paragraph(arena,
                    text_format(arena, "It would %s %s. Price for its full %s: %s.",
                                verbs[best->availability], label_of(arena, best),
                                format_duration(arena, best->shape.time_s), price_of(arena, best)));
    if (best->availability == AVAILABILITY_QUEUE && spec->policy.race != 1
        && can_queue_elsewhere(choices))
        printf("Where their sites allow it, it would queue on the next best clusters too.\n\n");
    if (best->shape.site_options.dropped.count > 0)
        print_paragraph(
            arena, text_format(arena, "Dropped there, since they name things of another site: %s.",
                               texts_join(arena, best->shape.site_options.dropped, ", ")));
    printf("%s", is_terminal(stdout) ? utf8_printable_lines(arena, script) : script);
}

struct batch batch_of_choice(const struct spec *spec, const struct choice_view *choice)
{
    return (struct batch){
        .scheduler = choice->scheduler,
        .cluster = choice->cluster,
        .work_dir = choice->work_dir,
        .job_id = "ID",
        .attempt_id = "ATTEMPT",
        .nonce = "NONCE",
        .heartbeat_s = choice->poll_s,
        .spec = spec,
        .offer = &choice->offer,
        .shape = &choice->shape,
        .name = spec->name,
    };
}

static int render(struct arena *arena, const struct series *series, const struct choice_view *best,
                  const char **script, struct error *err)
{
    struct batch batch = batch_of_choice(series->spec, best);

    if (series->task_indices.count == 0)
        return batch_render(arena, &batch, script, err);
    struct spec first = series_spec(arena, series, series->task_indices.items[0]);

    batch.spec = &first;
    batch.series = series;
    batch.task_index = series->task_indices.items[0];
    batch.pack = MAX(1, first.tasks.pack);
    if (batch_render(arena, &batch, script, err) < 0)
        return -1;
    *script = text_format(
        arena, "%s\n# Each task gets its own settings when it starts, such as:\n%s", *script,
        batch_render_task(arena, &batch, batch_folder(arena, best->work_dir, "ID", "ATTEMPT")));
    return 0;
}

int dry_run(struct session *session, const struct draft *draft, bool json, struct error *err)
{
    struct arena *arena = session->arena;
    struct spec *spec = arena_copy(arena, &draft->spec, sizeof *spec);

    if (data_versions_choose(session, draft, spec, err) < 0)
        return -1;
    spec_take_credentials(arena, spec); /* as the agent does */
    struct choice_views choices;
    struct texts credentials;
    const char *script = NULL;
    struct series series;
    struct call call = { "POST", signing_placements_path(arena, &draft->signing),
                         record_to_json(arena, &spec_schema, spec), .schema = &choice_view_schema,
                         .list = &choices };

    if (draft_credential_paths(arena, draft, &credentials, err) < 0
        || series_read(arena, spec, &series, err) < 0 || session_call(session, &call, err) < 0)
        return -1;
    if (credentials.count > 0)
        log_line("note: these files are credentials, so only your own runs get them: %s",
                 texts_join(arena, credentials, ", "));
    bool possible = choices.count > 0 && choices.items[0].availability != AVAILABILITY_NEVER;

    if (possible && render(arena, &series, &choices.items[0], &script, err) < 0)
        return -1;
    if (json)
        print_json(arena,
                   json_keep(arena, json_pack("{ss? sO ss? sO? sO}", "cluster",
                                              possible ? choices.items[0].cluster : NULL, "choices",
                                              call.answer_json, "batch_script", script, "defaults",
                                              defaults_to_json(arena, &draft->project), "data",
                                              texts_to_json(arena, spec->needs.data))));
    else
        print_plan(arena, &series, draft, choices, script);
    return possible ? 0 : fail(err, ERROR_REFUSED, "no cluster can run this job");
}
