#include "tables.h"

#include <ctype.h>

struct flags flags_of(struct arena *arena, const struct flag *table)
{
    struct flags flags = { 0 };

    for (const struct flag *row = table; row && (row->name || row->included); row++) {
        struct flags included = flags_of(arena, row->included);

        if (row->name)
            LIST_ADD(arena, flags, *row);
        FOR_EACH (flag, included) {
            flag->heading = text_or(flag->heading, row->heading);
            LIST_ADD(arena, flags, *flag);
        }
    }
    return flags;
}

struct flags flags_shown(struct arena *arena, const struct command *command)
{
    struct flags flags = flags_of(arena, command->flags), shown = { 0 };
    struct texts headings = { 0 };

    if (command->has_json)
        LIST_ADD(arena, flags, { .name = "--json", .help = "print JSON" });
    LIST_ADD(arena, headings, "");
    FOR_EACH (flag, flags)
        texts_add_once(arena, &headings, text_or(flag->heading, ""));
    FOR_EACH (heading, headings)
        FOR_EACH (flag, flags)
            if (text_equal(text_or(flag->heading, ""), *heading))
                LIST_ADD(arena, shown, *flag);
    return shown;
}

const char *flag_heading(struct flags shown, const struct flag *flag)
{
    return flag == shown.items || !text_equal(flag->heading, flag[-1].heading) ? flag->heading
                                                                               : NULL;
}

const char *command_heading(const struct program *program, const struct command *command)
{
    for (const struct heading *heading = program->headings; heading && heading->title; heading++)
        if (heading->first == command)
            return heading->title;
    return NULL;
}

const struct flag *flag_named(struct arena *arena, const struct command *command, const char *name)
{
    struct flags flags = flags_of(arena, command->flags);
    const struct flag *flag = NULL;

    FOR_EACH (each, flags)
        flag = text_equal(each->name, name) || text_equal(each->alias, name) ? each : flag;
    return flag;
}

bool word_is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]); /* -5 is a number */
}

const struct command *command_named(const struct program *program, const char *name)
{
    for (const struct command *const *command = program->commands; *command; command++)
        if (text_equal((*command)->name, name))
            return *command;
    return NULL;
}

bool command_is_below(const struct command *command, const char *group)
{
    const char *rest = text_after(command->name, group);

    return rest && *rest && (!*group || *rest == ' ') && !command->hidden;
}

const struct command *command_first_below(const struct program *program, const char *group)
{
    for (const struct command *const *command = program->commands; *command; command++)
        if (command_is_below(*command, group))
            return *command;
    return NULL;
}

const char *command_take_name(struct arena *arena, const struct program *program,
                              struct texts *words)
{
    const char *name = "";

    while (words->count > 0 && *words->items[0]) {
        const char *longer = text_trim(arena, text_format(arena, "%s %s", name, words->items[0]));

        if (!command_named(program, longer) && !command_first_below(program, longer))
            break;
        name = longer;
        words->items++;
        words->count--;
    }
    return name;
}

const char *command_usage(struct arena *arena, const struct program *program,
                          const struct command *command)
{
    return text_format(arena, "%s%s%s%s%s%s", program->name, *command->name ? " " : "",
                       command->name, flags_shown(arena, command).count > 0 ? " [OPTIONS]" : "",
                       command->arguments ? " " : "", text_or(command->arguments, ""));
}
