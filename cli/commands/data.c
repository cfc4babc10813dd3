/* data ls and data rm. */
#include "berth/wire/data.h"
#include "berth/os/log.h"
#include "client/session.h"
#include "commands/commands.h"
#include "files/saved_state.h"
#include "output/table.h"

/* "jeanzay:/datasets/a, yen, marcc (40%)", or NULL. */
static const char *describe_clusters(struct arena *arena, const struct data_view *view)
{
    struct texts parts = { 0 };

    FOR_EACH (place, view->places)
        LIST_ADD(arena, parts,
                 text_format(arena, "%s%s%s", place->cluster, place->path ? ":" : "",
                             text_or(place->full_path, text_or(place->path, ""))));
    FOR_EACH (copy, view->copies) {
        int percent = (int)(100 - 100 * (double)copy->missing_bytes / (double)MAX(1, view->bytes));

        LIST_ADD(arena, parts,
                 copy->missing_bytes ? text_format(arena, "%s (%d%%)", copy->cluster, percent)
                                     : copy->cluster);
    }
    return parts.count > 0 ? texts_join(arena, parts, ", ") : NULL;
}

static const char *remark_on(struct arena *arena, const struct data_view *view)
{
    struct texts parts = { 0 };

    if (!view->owner)
        return "from the agents' profiles";
    if (view->problem || view->is_unchecked)
        LIST_ADD(arena, parts, text_or(view->problem, "its agent has yet to look at it"));
    if (view->shared)
        LIST_ADD(arena, parts, "shared");
    if (view->places.count > 0)
        LIST_ADD(arena, parts, view->may_copy ? "may be copied" : "never copied");
    if (view->only.count > 0)
        LIST_ADD(arena, parts,
                 text_format(arena, "only to %s", texts_join(arena, view->only, ", ")));
    if (view->kept_until)
        LIST_ADD(arena, parts,
                 text_format(arena, "kept until %s", format_date(arena, view->kept_until)));
    return parts.count > 0 ? texts_join(arena, parts, "; ") : NULL;
}

static const char *if_known(struct arena *arena, const char *(*format)(struct arena *, int64_t),
                            int64_t value)
{
    return value == NONE ? NULL : format(arena, value);
}

static int list(struct invocation *call, struct error *err)
{
    static const struct column columns[] = {
        { "NAME", ELASTIC }, { "OWNER", ELASTIC }, { "VERSION", RIGHT },     { "FILES", RIGHT },
        { "SIZE", RIGHT },   { "ON", ELASTIC },    { "NOTE", REMARK, true },
    };
    struct arena *arena = call->arena;
    struct table table = TABLE(arena, columns);
    struct data_reference which = { 0 };
    struct buf path = { .arena = arena };
    struct data_views views;

    if (call->args.count > 0 && command_arg(call, 0, parse_data_reference, &which, err) < 0)
        return -1;
    buf_printf(&path, "/v1/data?");
    query_add(&path, "name", which.name ? data_reference_text(arena, which) : NULL);

    struct call get = { .path = buf_text(&path), .schema = &data_view_schema, .list = &views };

    if (call_server(arena, &get, err) < 0)
        return -1;
    if (call->json)
        return print_json(arena, get.answer_json);
    FOR_EACH (view, views) {
        table_add(&table, view->name);
        table_add(&table, view->owner);
        table_add(&table, if_known(arena, format_integer, view->version));
        table_add(&table, if_known(arena, format_integer, view->files));
        table_add(&table, if_known(arena, format_bytes, view->bytes));
        table_add(&table, describe_clusters(arena, view));
        table_add(&table, remark_on(arena, view));
    }
    return table_print(&table, text_format(arena,
                                           "There is no %sdata set. Upload one with `berth data "
                                           "push NAME PATH`.",
                                           which.name ? "such " : ""));
}

const struct command data_ls_command = {
    .name = "data ls",
    .arguments = "[NAME]",
    .summary = "List the data sets, and the clusters that have them",
    .details = "With a NAME, it lists each version of that set.",
    .example = "berth data ls\n  berth data ls digits",
    .max_args = 1,
    .has_json = true,
    .run = list,
};

static int discard(struct invocation *call, struct error *err)
{
    struct data_removal *removal = call->settings;
    struct arena *arena = call->arena;
    struct data_reference which;

    if (command_arg(call, 0, parse_data_reference, &which, err) < 0)
        return -1;
    removal->owner = which.owner;
    removal->version = which.version;

    struct call post = { "POST",
                         text_format(arena, "/v1/data/%s/remove", url_escape(arena, which.name)),
                         record_to_json(arena, &data_removal_schema, removal) };

    if (call_server(arena, &post, err) < 0)
        return -1;
    if (!which.owner && !which.version && !removal->old && removal->clusters.count == 0)
        pushed_source_save(arena, (struct pushed_source){ which.name });
    if (removal->clusters.count > 0)
        log_line("The copies of %s on %s go once no job there uses them.", which.name,
                 texts_join(arena, removal->clusters, ", "));
    else
        log_line("Removed %s%s, with the copies that Berth made. Unfinished jobs keep theirs.",
                 removal->old ? "the older versions of " : "", call->args.items[0]);
    return 0;
}

static const struct flag rm_flags[] = {
    { "--cluster", "A[,B]", parse_names, offsetof(struct data_removal, clusters),
      "only its copies there; a later job brings it again" },
    { "--old", NULL, NULL, offsetof(struct data_removal, old), "all its versions but the newest" },
    { 0 },
};

const struct command data_rm_command = {
    .name = "data rm",
    .arguments = "NAME",
    .summary = "Remove a data set, a version of it, or its copies on a cluster",
    .details = "NAME:3 is one version. Unfinished jobs keep what they have, and a path that was\n"
               "named with `berth data add` is only forgotten, never deleted.",
    .example = "berth data rm digits --cluster yen\n  berth data rm digits",
    .min_args = 1,
    .max_args = 1,
    .flags = rm_flags,
    .settings_size = sizeof(struct data_removal),
    .run = discard,
};
