/* Finds the command that the first words name, reads its flags into its settings, and runs it.
 * Prints the help, and any error. */
#include "berth/cmdline/command.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "berth/os/log.h"
#include "berth/os/wrap.h"
#include "completion.h"
#include "guess.h"
#include "manual.h"
#include "tables.h"

#define HELP_WIDTH 80
#define FLAG_INDENT 25
#define COMMAND_INDENT 20
#define EVERYDAY_INDENT 12

/* Prints TERM, and beside it TEXT wrapped at word ends. */
static void print_entry(struct arena *arena, const char *term, int indent, const char *text)
{
    puts(text_hang(arena, text_format(arena, "  %s", text_trim(arena, term)), text, indent,
                   HELP_WIDTH));
}

static void print_commands(struct arena *arena, const struct program *program, const char *group)
{
    bool has_headings = program->headings && !*group;

    if (!has_headings && command_first_below(program, group))
        printf("\nCommands:\n");
    for (const struct command *const *command = program->commands; *command; command++) {
        if (has_headings && command_heading(program, *command))
            printf("\n%s:\n", command_heading(program, *command));
        if (command_is_below(*command, group))
            print_entry(arena, (*command)->name, COMMAND_INDENT, (*command)->summary);
    }
}

static void print_group_help(struct arena *arena, const struct program *program, const char *group)
{
    const char *name = text_trim(arena, text_format(arena, "%s %s", program->name, group));

    printf("Usage: %s COMMAND [OPTIONS]\n", name);
    if (!*group)
        printf("\n%s\n", program->summary);
    print_commands(arena, program, group);
    printf("\nExample:\n  %s\n\n`%s COMMAND --help` says more.\n",
           command_first_below(program, group)->example, name);
}

/* Returns false, having printed nothing, if no command is marked as `everyday`. */
static bool print_everyday_help(struct arena *arena, const struct program *program)
{
    struct texts lines = { 0 };

    for (const struct command *const *command = program->commands; *command; command++)
        if ((*command)->everyday)
            LIST_ADD(arena, lines,
                     text_hang(arena, text_format(arena, "  %s", (*command)->name),
                               (*command)->summary, EVERYDAY_INDENT, HELP_WIDTH));
    if (lines.count == 0)
        return false;
    printf("Usage: %s COMMAND [OPTIONS]\n\n%s\n\nEveryday commands:\n%s\n\n", program->name,
           program->summary, texts_join(arena, lines, "\n"));
    printf("`%s --help` lists all commands, and `%s COMMAND --help` says more.\n", program->name,
           program->name);
    return true;
}

static void print_help(struct arena *arena, const struct program *program,
                       const struct command *command)
{
    struct flags flags = flags_shown(arena, command);

    printf("Usage: %s\n\n%s.\n", command_usage(arena, program, command), command->summary);
    if (command->details)
        printf("%s\n", command->details);
    if (flags.count > 0 && !flags.items->heading)
        printf("\nOptions:\n");
    FOR_EACH (flag, flags) {
        if (flag_heading(flags, flag))
            printf("\n%s:\n", flag->heading);
        print_entry(arena,
                    text_format(arena, "%s%s%s %s", text_or(flag->alias, ""),
                                flag->alias ? ", " : "", flag->name, text_or(flag->value, "")),
                    FLAG_INDENT, flag->help);
    }
    print_commands(arena, program, command->name);
    printf("\nExample:\n  %s\n", command->example);
}

static bool is_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h");
}

/* Reads the flag at words[*at], and leaves AT on the last word that it used. */
static int read_flag(const struct program *program, const struct command *command,
                     struct invocation *call, struct texts words, size_t *at, struct error *err)
{
    const char *word = words.items[*at], *name = text_until(call->arena, word, "=");
    const char *value = text_after(word + strlen(name), "=");
    const struct flag *flag = flag_named(call->arena, command, name);

    if (command->has_json && text_equal(word, "--json")) {
        call->json = true;
        return 0;
    }
    if (!flag)
        return fail(err, ERROR_USAGE, "unknown option %s%s", name,
                    guess_flag(call->arena, program, command, name));

    void *member = (char *)call->settings + flag->offset;

    if (!flag->value) {
        *(bool *)member = true;
        LIST_ADD(call->arena, call->flags, { flag->name });
        return value ? fail(err, ERROR_USAGE, "%s takes no value", name) : 0;
    }
    if (!value && (++*at == words.count || text_after(words.items[*at], "--")))
        return fail(err, ERROR_USAGE, "%s needs a value: %s %s", name, name, flag->value);
    value = text_or(value, words.items[*at]);
    LIST_ADD(call->arena, call->flags, { flag->name, value });
    if (flag->parse(call->arena, value, member, err) < 0)
        return fail(err, ERROR_USAGE, "%s: %s", name, err->text);
    return 0;
}

/* Returns 1 if the words ask for help. */
static int read_words(const struct program *program, const struct command *command,
                      struct invocation *call, struct texts words, struct error *err)
{
    bool flags_ended = false;

    if (command->reads_own_words) { /* -h may be one of the command's own options */
        call->args = words;
        return words.count > 0 && is_help(words.items[0])
               && (words.count == 1 || words.items[0][1] == '-');
    }
    for (size_t at = 0; at < words.count; at++) {
        const char *word = words.items[at];

        if (flags_ended || !word_is_flag(word)) {
            LIST_ADD(call->arena, call->args, word);
            flags_ended |= command->passes_rest;
        } else if (text_equal(word, "--")) {
            call->after_dashes = call->args.count == 0;
            flags_ended = true;
        } else if (is_help(word)) {
            return 1;
        } else if (read_flag(program, command, call, words, &at, err) < 0) {
            return -1;
        }
    }
    if (call->args.count < command->min_args)
        return fail(err, ERROR_USAGE, "it needs %s, as in: %s", command->arguments,
                    text_until(call->arena, command->example, "\n"));
    if (call->args.count > command->max_args)
        return fail(err, ERROR_USAGE, "unexpected argument '%s'%s",
                    call->args.items[command->max_args],
                    guess_command(call->arena, program, command->name, call->args.items[0]));
    return 0;
}

static int run_command(struct arena *arena, const struct program *program, const char *called_as,
                       const struct command *command, struct texts words, struct error *err)
{
    struct invocation call = { .arena = arena, .called_as = called_as };

    call.settings = command->defaults ? arena_copy(arena, command->defaults, command->settings_size)
                                      : arena_alloc(arena, command->settings_size);
    int wants_help = read_words(program, command, &call, words, err);

    if (wants_help == 0)
        return command->run(&call, err);
    if (wants_help > 0)
        print_help(arena, program, command);
    return MIN(wants_help, 0);
}

static int run_group(struct arena *arena, const struct program *program, const char *group,
                     struct texts words, struct error *err)
{
    if (words.count > 0 && !is_help(words.items[0]))
        return fail(err, ERROR_USAGE, "unknown command '%s'%s", words.items[0],
                    guess_command(arena, program, group, words.items[0]));
    if (words.count > 0 || *group || !print_everyday_help(arena, program))
        print_group_help(arena, program, group);
    return words.count > 0 ? 0 : error_exit_status(ERROR_USAGE);
}

/* Handles --version, --manual and --complete. Returns whether WORDS were one of those. */
static bool describe(struct arena *arena, const struct program *program, struct texts words)
{
    const char *first = words.count > 0 ? words.items[0] : NULL;

    if (text_equal(first, "--version") && words.count == 1)
        printf("%s %s\n", program->name, BERTH_VERSION);
    else if (text_equal(first, "--manual") && words.count == 1)
        manual_print(arena, program);
    else if (text_equal(first, "--complete") && words.count > 1)
        completion_print(arena, program, (struct texts){ words.items + 1, words.count - 1 });
    else
        return false;
    return true;
}

/* NFS may report a full quota only when a descriptor is closed. */
static bool finish_output(void)
{
    int copy = fflush(stdout) == EOF || ferror(stdout) ? -1 : dup(STDOUT_FILENO);

    return copy >= 0 ? close(copy) == 0 : !ferror(stdout);
}

int program_main(const struct program *program, int argc, char **argv)
{
    struct texts words = { .items = (const char **)argv + 1, .count = argc - 1 };
    struct arena arena = { 0 };
    struct error err;

    signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, no child could be waited for */
    if (describe(&arena, program, words)) {
        arena_free(&arena);
        return fflush(stdout) == EOF || ferror(stdout);
    }

    bool help_first = argc > 1 && text_equal(argv[1], "help");

    words.items += help_first;
    words.count -= help_first;
    const char *name = command_take_name(&arena, program, &words);
    const struct command *command = command_named(program, name);

    if (help_first)
        LIST_ADD(&arena, words, "--help");
    int status = command ? run_command(&arena, program, argv[0], command, words, &err)
                         : run_group(&arena, program, name, words, &err);

    if (status >= 0 && !finish_output())
        status = fail_errno(&err, "cannot write the output");
    if (status < 0) {
        log_event(LOG_ERROR, NO_FIELDS, "%s: %s", program->name, err.text);
        if (err.kind == ERROR_USAGE)
            log_line("See `%s%s%s --help`.", program->name, *name ? " " : "", name);
        status = error_exit_status(err.kind);
    }
    arena_free(&arena);
    return status;
}

int command_arg(struct invocation *call, size_t index, parse_fn *parse, void *out,
                struct error *err)
{
    if (parse(call->arena, call->args.items[index], out, err) < 0)
        return fail(err, ERROR_USAGE, "%s", err->text);
    return 0;
}
