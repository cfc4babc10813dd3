#include "dry_run.h"

#include "berth/api.h"
#include "berth/batch.h"
#include "berth/utf8.h"
#include "output/terminal.h"

static const char *price_of(struct arena *arena, const struct choice_view *choice)
{
    if (choice->price == NONE)
        return choice->standing == STANDING_NEVER ? NULL : "unmetered";
    return text_format(arena, "%s %s", format_rounded(arena, choice->price), choice->price_unit);
}

static const char *label_of(struct arena *arena, const struct choice_view *choice)
{
    return choice->offer.name ? text_format(arena, "%s/%s", choice->cluster, choice->offer.name)
                              : choice->cluster;
}

/* Not a table: a reason must never be cut. */
static void print_choices(struct arena *arena, struct choice_views choices)
{

    FOR_EACH (choice, choices) {
        const char *standing = text_format(arena, "%-5s", standing_names[choice->standing]);
        const char *line = text_format(arena, "%s: %s", label_of(arena, choice), choice->reason);

        if (choice->standing != STANDING_NEVER && choice->price != NONE)
            line = text_format(arena, "%s; up to %s", line, price_of(arena, choice));
        printf("  %s  %s\n",
               coloured(arena,
                        choice->standing == STANDING_NOW     ? GREEN
                        : choice->standing == STANDING_NEVER ? DIM
                                                             : YELLOW,
                        standing),
               utf8_inert(arena, line));
    }
}

static void print_plan(struct arena *arena, const struct spec *spec, const struct scan *scan,
                       struct choice_views choices, const char *script)
{
    static const char *const verbs[] = { "start now on", "queue on", "wait at the server for",
                                         "not run on" };
    const struct choice_view *best = choices.items;

    printf("%s asks for %s.\n", spec->name, resources_describe(arena, &spec->resources));
    if (spec->chdir)
        printf("It runs in %s.\n\n", spec->chdir);
    else
        printf("Its folder has %s, %s.\n\n", text_counted(arena, scan->files, "file"),
               format_bytes(arena, scan->bytes));
    print_choices(arena, choices);
    if (!script)
        return;
    printf("\nIt would %s %s. Price for its full %s: %s.\n\n", verbs[best->standing],
           utf8_inert(arena, label_of(arena, best)), format_duration(arena, best->shape.time_s),
           utf8_inert(arena, price_of(arena, best)));
    if (best->shape.terms.dropped.count > 0)
        printf("Dropped there, since its agent's profile does not have them: %s.\n\n",
               utf8_inert(arena, texts_join(arena, best->shape.terms.dropped, ", ")));
    printf("%s", is_terminal(stdout) ? utf8_inert_lines(arena, script) : script);
}

static int render(struct arena *arena, const struct spec *spec, const struct choice_view *best,
                  const char **script, struct error *err)
{
    /* The words in capitals are chosen at submission. */
    struct batch batch = {
        .scheduler = best->scheduler,
        .cluster = best->cluster,
        .work_dir = best->work_dir,
        .job_id = "ID",
        .token = "TOKEN",
        .nonce = "NONCE",
        .heartbeat_s = best->poll_s,
        .spec = spec,
        .offer = &best->offer,
        .shape = &best->shape,
    };

    return batch_render(arena, &batch, script, err);
}

int dry_run(struct session *session, const struct spec *spec, const struct scan *scan, bool json,
            struct error *err)
{
    struct arena *arena = session->arena;
    struct choice_views choices;
    const char *script = NULL;
    struct call call = { "POST", "/v1/placements", record_to_json(arena, &spec_schema, spec),
                         .schema = &choice_view_schema, .list = &choices };

    if (session_call(session, &call, err) < 0)
        return -1;
    bool possible = choices.count > 0 && choices.items[0].standing != STANDING_NEVER;

    if (possible && render(arena, spec, &choices.items[0], &script, err) < 0)
        return -1;
    if (json)
        print_json(arena,
                   json_keep(arena, json_pack("{ss? sO ss?}", "cluster",
                                              possible ? choices.items[0].cluster : NULL, "choices",
                                              call.answer_json, "batch_script", script)));
    else
        print_plan(arena, spec, scan, choices, script);
    return possible ? 0 : fail(err, ERROR_REFUSED, "no cluster can run this job");
}
