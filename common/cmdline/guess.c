#include "guess.h"

#include <string.h>

#include "tables.h"

#define SHORTEST_GUESSED 3

static const char *meant_by(const struct program *program, const char *word, struct texts names)
{
    for (const struct foreign_alias *alias = program->foreign_aliases; alias && alias->typed;
         alias++)
        if (text_equal(alias->typed, word) && texts_have(names, alias->meant))
            return alias->meant;
    if (strlen(word + strspn(word, "-")) < SHORTEST_GUESSED)
        return NULL;
    FOR_EACH (name, names)
        if (text_after(*name, word))
            return *name;
    FOR_EACH (name, names)
        if (text_is_typo(word, *name))
            return *name;
    return NULL;
}

const char *guess_command(struct arena *arena, const struct program *program, const char *group,
                          const char *word)
{
    const char *before = *group ? text_format(arena, "%s ", group) : "";
    struct texts names = { 0 };

    for (const struct command *const *command = program->commands; *command; command++)
        if (command_is_below(*command, group))
            LIST_ADD(arena, names, text_until(arena, text_after((*command)->name, before), " "));
    const char *meant = meant_by(program, word, names);

    return meant ? text_format(arena, "; did you mean `%s %s%s`?", program->name, before, meant)
                 : "";
}

const char *guess_flag(struct arena *arena, const struct program *program,
                       const struct command *command, const char *word)
{
    struct flags flags = flags_shown(arena, command);
    struct texts names = { 0 };

    FOR_EACH (flag, flags)
        LIST_ADD(arena, names, flag->name);
    const char *meant = meant_by(program, word, names);

    FOR_EACH (flag, flags)
        if (text_equal(flag->name, meant))
            return text_format(arena, "; did you mean `%s%s%s`?", meant, flag->value ? " " : "",
                               text_or(flag->value, ""));
    return "";
}
