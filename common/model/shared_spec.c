#include "berth/model/shared_spec.h"

#include <string.h>

#include "berth/model/tasks.h"

#define MOST_KNOWN 128 /* known secrets; each costs a search of the whole spec */

static bool names_a_sweep(struct arena *arena, const struct spec *spec, const char *text)
{
    FOR_EACH (sweep, spec->tasks.sweeps)
        if (strstr(text, text_format(arena, "{%s}", text_until(arena, *sweep, "="))))
            return true;
    return false;
}

/* A variable with a sweep's "{NAME}" in its value differs from task to task, so it stays in the
 * spec. mask_literals() masks any credential in it. */
struct texts spec_take_credentials(struct arena *arena, struct spec *spec)
{
    struct texts names = { 0 }, taken = { 0 }, left = { 0 };

    FOR_EACH (variable, spec->variables)
        if (is_credential_variable(*variable) && !names_a_sweep(arena, spec, *variable))
            texts_add_once(arena, &names, text_until(arena, *variable, "="));
    FOR_EACH (variable, spec->variables) {
        struct texts *list = texts_have(names, text_until(arena, *variable, "=")) ? &taken : &left;

        LIST_ADD(arena, *list, *variable);
    }
    spec->variables = left;
    return taken;
}

struct texts spec_hide_variables(struct arena *arena, struct spec *spec)
{
    struct texts taken = spec_take_credentials(arena, spec), secrets = { 0 };

    texts_add_all(arena, &secrets, spec->secrets);
    FOR_EACH (variable, taken)
        texts_add_once(arena, &secrets, text_until(arena, *variable, "="));
    spec->secrets = secrets;
    return taken;
}

struct masker {
    struct arena *arena;
    struct texts found;
    struct texts known; /* values that are masked wherever they occur */
};

/* LEAD is as for credentials_mask(). */
static struct bytes mask_bytes(struct masker *masker, struct bytes text, size_t lead)
{
    struct bytes masked = credentials_mask(masker->arena, text, lead, &masker->found);

    FOR_EACH (value, masker->known)
        if (bytes_replace(masker->arena, &masked, *value, CREDENTIAL_MASK))
            LIST_ADD(masker->arena, masker->found, *value);
    return masked;
}

static const char *mask(struct masker *masker, const char *lead, const char *text)
{
    const char *whole = text_format(masker->arena, "%s%s", lead, text);

    return mask_bytes(masker, bytes_of(whole), strlen(lead)).data;
}

static struct texts mask_words(struct masker *masker, struct texts words)
{
    struct texts masked = { 0 };
    const char *lead = "";

    FOR_EACH (word, words) {
        LIST_ADD(masker->arena, masked, mask(masker, lead, *word));
        lead = text_made_of(*word, LETTERS "_-") ? text_format(masker->arena, "%s ", *word) : "";
    }
    return masked;
}

static struct line_list mask_lines(struct masker *masker, struct line_list lines)
{
    struct line_list masked = { 0 };

    FOR_EACH (line, lines) {
        const char *lead = text_format(masker->arena, "%s=", line->option);

        LIST_ADD(
            masker->arena, masked,
            { line->kind, line->option, line->value ? mask(masker, lead, line->value) : NULL });
    }
    return masked;
}

/* Each value of a sweep is masked on its own, as NAME=VALUE, so the number of tasks stays the
 * same. */
static struct texts mask_sweeps(struct masker *masker, const struct spec *spec)
{
    struct arena *arena = masker->arena;
    size_t before = masker->found.count;
    struct texts masked = { 0 };
    struct error ignored; /* only a spec that has been checked comes here */
    struct series series;

    if (spec->tasks.sweeps.count == 0 || series_read(arena, spec, &series, &ignored) < 0)
        return spec->tasks.sweeps;
    FOR_EACH (sweep, series.sweeps) {
        const char *lead = text_format(arena, "%s=", sweep->name);

        FOR_EACH (value, sweep->values)
            *value = mask(masker, lead, *value);
        LIST_ADD(arena, masked,
                 text_format(arena, "%s%s", lead, texts_join(arena, sweep->values, ",")));
    }
    return masker->found.count > before ? masked : spec->tasks.sweeps;
}

/* Whether masking changed a line that is not a comment. Masked comments do not keep the script from
 * running: a credential in a header is also among the spec's variables. */
static bool changes_a_command(struct arena *arena, struct bytes before, struct bytes after)
{
    struct texts old = text_split(arena, before.data, '\n'),
                 new = text_split(arena, after.data, '\n');

    for (size_t i = 0; i < old.count; i++)
        if (i >= new.count
            || (old.items[i][strspn(old.items[i], " \t")] != '#'
                && !text_equal(old.items[i], new.items[i])))
            return true;
    return false;
}

static void replace_script(struct arena *arena, struct spec *spec, struct bytes masked)
{
    spec->masked |= changes_a_command(arena, spec->script, masked);
    spec->script = masked;
}

static void mask_literals(struct masker *masker, struct spec *spec)
{
    struct arena *arena = masker->arena;

    spec->argv = mask_words(masker, spec->argv);
    spec->variables = mask_words(masker, spec->variables);
    spec->options = mask_words(masker, spec->options);
    spec->needs.lines.list = mask_lines(masker, spec->needs.lines.list);
    spec->tasks.sweeps = mask_sweeps(masker, spec);
    spec->masked |= masker->found.count > 0;
    spec->name = mask(masker, "", text_or(spec->name, ""));

    size_t before = masker->found.count;
    struct bytes script = mask_bytes(masker, spec->script, 0);

    if (masker->found.count > before)
        replace_script(arena, spec, script);
}

/* Masks ASSIGNMENT where the script has it verbatim. A header may give a variable a value that is
 * too short or plain to be recognised as a credential. */
static void mask_in_script(struct arena *arena, struct spec *spec, const char *assignment)
{
    const char *masked =
        text_format(arena, "%s=" CREDENTIAL_MASK, text_until(arena, assignment, "="));
    struct bytes script = spec->script;

    if (strchr(assignment, '=')[1] && bytes_replace(arena, &script, assignment, masked))
        replace_script(arena, spec, script);
}

static void add_known(struct masker *masker, struct texts assignments)
{
    FOR_EACH (assignment, assignments) {
        const char *value = strchr(*assignment, '=');

        if (value && strlen(value + 1) >= SHORTEST_MASKED && masker->known.count < MOST_KNOWN)
            LIST_ADD(masker->arena, masker->known, value + 1);
    }
}

bool spec_make_shared(struct arena *arena, struct spec *spec, struct texts secrets)
{
    bool has_files = spec->credentials.archive;
    struct texts variables = spec_hide_variables(arena, spec);
    struct masker masker = { arena };

    add_known(&masker, secrets);
    add_known(&masker, variables);
    FOR_EACH (variable, variables)
        mask_in_script(arena, spec, *variable);
    mask_literals(&masker, spec);
    spec->credentials = (struct credential_files){ spec->credentials.paths };
    return variables.count > 0 || masker.found.count > 0 || has_files;
}

struct texts spec_literal_credentials(struct arena *arena, const struct spec *spec)
{
    struct masker masker = { arena };
    struct spec copy = *spec;

    mask_literals(&masker, &copy);
    return masker.found;
}
