#include "script/control.h"

#include <string.h>

#include "script/values.h"

static int read_dependency(struct arena *arena, const char *text, struct control *control,
                           struct error *err)
{
    static const char *const conditions[] = { "afterok", "afterany", "afternotok", "aftercorr" };
    struct texts parts = text_split(arena, text, ':');
    const char *word = text_lower(arena, parts.items[0]);

    if (text_equal(word, "singleton")) {
        control->singleton = true;
        return 0;
    }
    if (text_made_of(text, DIGITS)) /* Slurm's oldest form */
        return read_dependency(arena, text_format(arena, "afterany:%s", text), control, err);
    for (size_t i = 0; i < COUNT(conditions); i++) {
        if (!texts_have(TEXTS("", "array"), text_after(word, conditions[i])) || parts.count < 2)
            continue;
        for (size_t at = 1; at < parts.count; at++) {
            const char *id = text_trim(arena, parts.items[at]);

            if (!*id)
                return fail(err, ERROR_INVALID,
                            "an id in '%.80s' is empty; did the job before fail to be submitted?",
                            text);
            if (!strchr(DIGITS "g", *id) || !text_made_of(id, LETTERS DIGITS "._-[]@*"))
                return fail(err, ERROR_INVALID, "'%.80s' is not a job's id", id);
            LIST_ADD(arena, control->dependencies, { i, id });
        }
        return 0;
    }
    return fail(err, ERROR_INVALID,
                "Berth cannot wait for '%.80s'; it takes afterok, afterany, afternotok and "
                "aftercorr with ids, and singleton",
                text);
}

int parse_dependency(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;
    struct control *control = &request->control;
    struct texts items = text_words(arena, text, ",");

    if (strchr(text, '?'))
        return fail(
            err, ERROR_INVALID,
            "Berth cannot wait for just one of several; put commas between them, to wait for all");
    control->dependencies.count = 0;
    control->singleton = false;
    control->has_berth_ids = directive_is_typed(request->directive);
    FOR_EACH (item, items)
        if (read_dependency(arena, *item, control, err) < 0)
            return -1;
    return 0;
}

int parse_variables(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;
    struct texts items = split_list(arena, text);

    request->variables = request->control.inherited = (struct texts){ 0 };
    if (text_equal(request->script_options.dialect, "slurm"))
        request->control.inherits_all = false;
    FOR_EACH (item, items) {
        if (strchr(*item, '=') && check_variable(*item, err) < 0)
            return -1;
        if (strchr(*item, '='))
            LIST_ADD(arena, request->variables, *item);
        else if (text_equal(text_lower(arena, *item), "all"))
            request->control.inherits_all = true;
        else if (!texts_have(TEXTS("", "none", "nil"), text_lower(arena, *item)))
            LIST_ADD(arena, request->control.inherited, *item);
    }
    return 0;
}

int parse_clusters(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct control *control = &((struct request *)out)->control;

    control->clusters.count = 0;
    control->names_clusters = true;
    return text_equal(text, "all") ? 0 : parse_names(arena, text, &control->clusters, err);
}

int parse_folder(struct arena *arena, const char *text, void *out, struct error *err)
{
    const char *rest = text_or(text_after(text, "$PWD"), text_after(text, "$PBS_O_WORKDIR"));

    return parse_text(arena, rest && strchr("/", *rest) ? text_format(arena, ".%s", rest) : text,
                      &((struct request *)out)->script_options.folder, err);
}

int parse_wrap(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;

    if (!directive_is_typed(request->directive))
        return fail(err, ERROR_INVALID, "it belongs on the command line, instead of a script");
    return parse_text(arena, text, &request->control.wrap, err);
}
