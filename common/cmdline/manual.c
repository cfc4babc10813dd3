#include "manual.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>

#include "tables.h"

/* TEXT escaped so that roff prints it letter for letter, and a command can be copied from the
 * page. */
static const char *literal(struct arena *arena, const char *text)
{
    static const char *const escapes[UCHAR_MAX + 1] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
    };
    struct buf roff = { .arena = arena };

    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n'))
            buf_printf(&roff, "\\&");
        buf_printf(&roff, "%s", text_or(escapes[(unsigned char)*at], (char[]){ *at, 0 }));
    }
    return buf_text(&roff);
}

static const char *in_capitals(struct arena *arena, const char *text)
{
    struct buf capitals = { .arena = arena };

    for (const char *at = text; *at; at++)
        buf_printf(&capitals, "%c", toupper((unsigned char)*at));
    return literal(arena, buf_text(&capitals));
}

/* The first command that uses the same table of flags as COMMAND, which may be COMMAND itself. */
static const struct command *first_alike(const struct program *program,
                                         const struct command *command)
{
    const struct command *const *other = program->commands;

    while (*other != command
           && (!command->flags || (*other)->flags != command->flags || (*other)->hidden))
        other++;
    return *other;
}

static void print_flags(struct arena *arena, const struct program *program,
                        const struct command *command)
{
    const struct command *alike = first_alike(program, command);
    struct flags flags = flags_shown(arena, command);

    if (alike != command) {
        printf(".PP\nIts options are those of \\fB%s %s\\fR%s.\n", literal(arena, program->name),
               literal(arena, alike->name),
               alike->has_json == command->has_json
                   ? ""
                   : literal(arena, command->has_json ? ", and --json" : ", less --json"));
        return;
    }
    FOR_EACH (flag, flags) {
        if (flag_heading(flags, flag))
            printf(".PP\n%s:\n", literal(arena, flag->heading));
        printf(".TP\n");
        if (flag->alias)
            printf("\\fB%s\\fR, ", literal(arena, flag->alias));
        printf("\\fB%s\\fR", literal(arena, flag->name));
        if (flag->value)
            printf(" \\fI%s\\fR", literal(arena, flag->value));
        printf("\n%s\n", literal(arena, flag->help));
    }
}

static void print_command(struct arena *arena, const struct program *program,
                          const struct command *command)
{
    struct texts example = text_words(arena, command->example, "\n");

    printf(".SS \"%s\"\n%s.\n", literal(arena, command_usage(arena, program, command)),
           literal(arena, command->summary));
    if (command->details)
        printf("%s\n", literal(arena, command->details));
    print_flags(arena, program, command);
    printf(".PP\nExample:\n.RS 2\n.EX\n");
    FOR_EACH (line, example)
        printf("%s\n", literal(arena, text_trim(arena, *line)));
    printf(".EE\n.RE\n");
}

void manual_print(struct arena *arena, const struct program *program)
{
    const struct command *by_default = command_named(program, "");
    const char *name = literal(arena, program->name);
    const char *summary = by_default ? by_default->summary : program->summary;
    const char *phrase = literal(arena, text_until(arena, summary, "."));

    printf(".TH %s 1 \"\" \"Berth %s\"\n.nr HY 0\n.nh\n.ad l\n", in_capitals(arena, program->name),
           BERTH_VERSION);
    printf(".SH NAME\n%s \\- %c%s\n", name, tolower((unsigned char)*phrase), phrase + 1);
    printf(".SH SYNOPSIS\n\\fB%s\\fR %s [\\fIOPTIONS\\fR] [\\fIARGUMENTS\\fR]\n.br\n", name,
           by_default ? "[\\fICOMMAND\\fR]" : "\\fICOMMAND\\fR");
    printf("\\fB%s\\fR [\\fICOMMAND\\fR] \\fB\\-\\-help\\fR\n.br\n\\fB%s \\-\\-version\\fR\n", name,
           name);
    if (!program->headings)
        printf(".SH COMMANDS\n");
    for (const struct command *const *command = program->commands; *command; command++) {
        if (command_heading(program, *command))
            printf(".SH \"%s\"\n", in_capitals(arena, command_heading(program, *command)));
        if (!(*command)->hidden)
            print_command(arena, program, *command);
    }
    printf(".SH \"EXIT STATUS\"\n"
           "0 for done, 1 for refused or failed, and 2 for wrong usage,\n"
           "unless a command says otherwise.\n"
           ".SH \"SEE ALSO\"\n"
           "\\fBberth\\fR(1), \\fBberth\\-agent\\fR(1), \\fBberth\\-server\\fR(1)\n"
           ".PP\n"
           "The full manual is installed with \\fBberth\\fR, in \\fIshare/doc/berth\\fR.\n");
}
