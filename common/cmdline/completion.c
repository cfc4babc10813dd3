#include "completion.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/utf8.h"
#include "tables.h"

#define TIMEOUT_S 2

struct completion {
    struct arena *arena;
    const struct program *program;
    const char *typed; /* the word so far */
    const char *kind;
    struct suggestions found;
};

/* The state of the parser after the words that precede the word being completed. */
struct position {
    const struct flag *open_flag; /* a flag that still lacks its value */
    size_t arg_count;
    bool flags_ended;
};

static void add_candidate(struct completion *completion, const char *word, const char *description)
{
    if (!text_after(word, completion->typed) || !text_made_of(word, LETTERS DIGITS "-_.,=@"))
        return;
    FOR_EACH (earlier, completion->found)
        if (text_equal(earlier->word, word))
            return;
    LIST_ADD(completion->arena, completion->found, { word, description });
}

/* A group that is not itself a command is described by its subcommands: "add, ls, revoke". */
static const char *describe(const struct completion *completion, const char *name)
{
    const struct command *named = command_named(completion->program, name);
    struct texts below = { 0 };

    for (const struct command *const *command = completion->program->commands; *command; command++)
        if (command_is_below(*command, name))
            LIST_ADD(completion->arena, below, (*command)->name + strlen(name) + 1);
    return named ? named->summary : texts_join(completion->arena, below, ", ");
}

static void add_commands(struct completion *completion, const char *group)
{
    struct arena *arena = completion->arena;

    for (const struct command *const *command = completion->program->commands; *command;
         command++) {
        if (!command_is_below(*command, group))
            continue;
        const char *word = text_words(arena, (*command)->name + strlen(group), " ").items[0];

        add_candidate(
            completion, word,
            describe(completion, text_trim(arena, text_format(arena, "%s %s", group, word))));
    }
}

static void add_flags(struct completion *completion, const struct command *command)
{
    struct flags flags = command ? flags_shown(completion->arena, command) : (struct flags){ 0 };

    FOR_EACH (flag, flags)
        add_candidate(completion, flag->name, flag->help);
    add_candidate(completion, "--help", "say how it is used");
}

/* A placeholder can spell out its values: "day|month". */
static struct suggestions choices_in(struct arena *arena, const char *placeholder)
{
    struct texts words = text_words(arena, placeholder, "|");
    struct suggestions choices = { 0 };

    FOR_EACH (word, words)
        LIST_ADD(arena, choices, { *word });
    return choices;
}

/* KEPT is the start of the typed word that is not part of the value: "--cluster=" or "yen,". */
static void add_values(struct completion *completion, struct completion_slot slot, const char *kept)
{
    struct suggestions values = { 0 };

    if (text_equal(slot.placeholder, "DIR"))
        completion->kind = "folders";
    else if (texts_have(TEXTS("FILE", "PATH", "PROGRAM", "SCRIPT", "COMMAND"), slot.placeholder))
        completion->kind = "files";
    else if (strchr(slot.placeholder, '|') && text_made_of(slot.placeholder, LOWER_CASE "|"))
        values = choices_in(completion->arena, slot.placeholder);
    else if (completion->program->suggest)
        values = completion->program->suggest(completion->arena, &slot);
    FOR_EACH (value, values)
        add_candidate(completion, text_format(completion->arena, "%s%s", kept, value->word),
                      value->description);
}

/* The value begins at START of the typed word. */
static void add_flag_values(struct completion *completion, const struct command *command,
                            const struct flag *flag, size_t start)
{
    struct arena *arena = completion->arena;
    const char *comma = strchr(flag->value, ',') ? strrchr(completion->typed, ',') : NULL;
    size_t kept = comma ? (size_t)(comma + 1 - completion->typed) : start;

    add_values(
        completion,
        (struct completion_slot){ command->name, flag->name, text_until(arena, flag->value, "[") },
        text_format(arena, "%.*s", (int)kept, completion->typed));
}

/* What the help calls the argument at INDEX. The last name in the help stands for all further
 * arguments. */
static const char *placeholder_of(struct arena *arena, const struct command *command, size_t index)
{
    struct texts names = text_words(arena, text_or(command->arguments, ""), " [].,-");

    if (command->passes_rest || command->reads_own_words)
        return "FILE";
    if (index >= command->max_args || names.count == 0)
        return NULL;
    return names.items[MIN(index, names.count - 1)];
}

static struct position read_earlier(struct arena *arena, const struct command *command,
                                    struct texts words)
{
    struct position at = { 0 };

    FOR_EACH (word, words) {
        const struct flag *flag = flag_named(arena, command, *word);

        if (at.open_flag) {
            at.open_flag = NULL;
        } else if (at.flags_ended || !word_is_flag(*word)) {
            at.arg_count++;
            at.flags_ended |= command->passes_rest || command->reads_own_words;
        } else {
            at.open_flag = flag && flag->value ? flag : NULL;
            at.flags_ended = text_equal(*word, "--");
        }
    }
    return at;
}

static void complete_command(struct completion *completion, const struct command *command,
                             struct texts earlier)
{
    struct arena *arena = completion->arena;
    struct position at = read_earlier(arena, command, earlier);
    const char *name = text_until(arena, completion->typed, "=");
    const char *placeholder = placeholder_of(arena, command, at.arg_count);
    const struct flag *flag = flag_named(arena, command, name);

    if (at.open_flag) {
        add_flag_values(completion, command, at.open_flag, 0);
    } else if (at.flags_ended || *completion->typed != '-') {
        if (placeholder)
            add_values(completion, (struct completion_slot){ command->name, NULL, placeholder },
                       "");
    } else if (flag && flag->value && completion->typed[strlen(name)]) {
        add_flag_values(completion, command, flag, strlen(name) + 1);
    } else {
        add_flags(completion, command);
    }
}

static void give_up(int number)
{
    _exit(0);
}

void completion_print(struct arena *arena, const struct program *program, struct texts words)
{
    struct completion completion = { arena, program, words.items[--words.count], "words" };
    bool help_first = words.count > 0 && text_equal(words.items[0], "help");

    signal(SIGALRM, give_up); /* a silent server must not hold up the shell */
    alarm(TIMEOUT_S);
    words.items += help_first;
    words.count -= help_first;
    const char *name = command_take_name(arena, program, &words);
    const struct command *command = command_named(program, name);

    if (words.count == 0)
        add_commands(&completion, name);
    if (command && !help_first)
        complete_command(&completion, command, words);
    else if (*completion.typed == '-')
        add_flags(&completion, NULL);
    if (*completion.typed == '-' && !*name && words.count == 0)
        add_candidate(&completion, "--version", "print the version");
    puts(completion.kind);
    FOR_EACH (each, completion.found)
        printf("%s\t%s\n", each->word, utf8_printable(arena, text_or(each->description, "")));
}
