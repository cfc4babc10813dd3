#include "script/qsub_settings.h"

#include <string.h>

#include "script/values.h"

#define SWITCHES "EfGhInVxXz"
#define MOST_SETTINGS 1000

/* Adds a setting for each item in the list of -l or -W, such as "a=1,b=2". An item of -W can itself
 * contain commas, as in "depend=afterok:1,afterany:2". */
static int add_list(struct arena *arena, struct setting list, struct settings *settings,
                    struct error *err)
{
    struct texts items = split_list(arena, list.value);

    FOR_EACH (item, items) {
        const char *name = text_trim(arena, text_lower(arena, text_until(arena, *item, "=")));
        const char *value = text_after(*item + strcspn(*item, "="), "=");

        if (!**item)
            return fail(err, ERROR_INVALID,
                        "%s: nothing follows a comma; a list cannot have spaces", list.name);
        if (!value && text_equal(name, "wd")) /* NCI's "-l wd" has no value */
            value = "true";
        if (value && *name && *value)
            LIST_ADD(arena, *settings,
                     { text_format(arena, "%s %s", list.name, name), text_trim(arena, value),
                       list.directive });
        else if (item > items.items && text_equal(list.name, "-W") && items.count < MOST_SETTINGS)
            LIST_LAST(*settings)->value =
                text_format(arena, "%s,%s", LIST_LAST(*settings)->value, *item);
        else
            return fail(err, ERROR_INVALID,
                        "%s: '%s' is not of the form name=value, with no spaces around '='",
                        list.name, *item);
    }
    return 0;
}

/* Adds the options in the word at *AT, such as "-Vjoe". *AT advances if the next word is a
 * value. */
static int add_options(struct arena *arena, const struct directive *directive, size_t *at,
                       struct settings *settings, struct error *err)
{
    const char *word = directive->words.items[*at], *letter = word + 1;

    for (; *letter && strchr(SWITCHES, *letter); letter++)
        LIST_ADD(arena, *settings, { text_format(arena, "-%c", *letter), "", directive });
    if (!*letter)
        return 0;
    if (!strchr(LETTERS, *letter))
        return fail(err, ERROR_INVALID, "qsub has no option %s; each is a dash and a letter", word);
    struct setting setting = { text_format(arena, "-%c", *letter), letter + 1, directive };

    if (!*setting.value) {
        if (++*at == directive->words.count)
            return fail(err, ERROR_INVALID, "%s needs a value", setting.name);
        setting.value = directive->words.items[*at];
    }
    if (strchr("lW", *letter))
        return add_list(arena, setting, settings, err);
    LIST_ADD(arena, *settings, setting);
    return 0;
}

static int add_directive(struct arena *arena, const struct directive *directive,
                         struct settings *settings, struct error *err)
{
    for (size_t at = 0; at < directive->words.count; at++) {
        const char *word = directive->words.items[at];

        if (*word != '-' || !word[1])
            LIST_ADD(arena, *settings, { NULL, word, directive });
        else if (add_options(arena, directive, &at, settings, err) < 0)
            return -1;
    }
    if (settings->count > MOST_SETTINGS)
        return fail(err, ERROR_INVALID, "a header can have at most %d options", MOST_SETTINGS);
    return 0;
}

bool qsub_takes_next(const char *word)
{
    return strlen(word + 1 + strspn(word + 1, SWITCHES)) == 1;
}

int settings_find(struct arena *arena, struct directives directives, struct settings *settings,
                  struct error *err)
{
    *settings = (struct settings){ 0 };
    FOR_EACH (directive, directives)
        if (add_directive(arena, directive, settings, err) < 0)
            return directive_failed(directive, err);
    return 0;
}
