/* Command lines. A program is a table of commands. Its help, its manual page and what a shell
 * completes are all made from the table. */
#ifndef BERTH_CMDLINE_COMMAND_H
#define BERTH_CMDLINE_COMMAND_H

#include "berth/base/units.h"

#define ANY_NUMBER SIZE_MAX

struct flag {
    const char *name;  /* "--time" */
    const char *value; /* the value's name in the help; NULL for a switch, which sets a bool */
    parse_fn *parse;
    size_t offset; /* of the member that the flag sets, in the command's settings */
    const char *help;
    const char *alias; /* "-f", or NULL */

    /* Another table of flags, whose rows are inserted here. A row that sets this member sets no
     * other but `heading`. */
    const struct flag *included;
    const char *heading; /* the help lists the flag, or the included ones, under it; or NULL */
};

struct flags {
    LIST_OF(struct flag);
};

/* The rows of a TABLE of flags, with those of the tables that it includes. */
struct flags flags_of(struct arena *arena, const struct flag *table);

/* A flag as the command line has it. */
struct given_flag {
    const char *name;  /* never the alias */
    const char *value; /* NULL for a switch */
};

struct given_flags {
    LIST_OF(struct given_flag);
};

struct invocation {
    struct arena *arena;
    void *settings;    /* what the flags filled in */
    struct texts args; /* the other words */
    bool after_dashes; /* all of the args stood after "--" */
    bool json;
    struct given_flags flags;
    const char *called_as; /* the program's argv[0] */
};

struct command {
    const char *name; /* "submit", "credits grant", or "" for what the program does by default */
    const char *arguments;
    const char *summary;
    const char *details; /* or NULL */
    const char *example;
    size_t min_args, max_args;
    const struct flag *flags; /* the last is zeros */
    size_t settings_size;
    const void *defaults; /* settings to start from; zeros if NULL */
    bool has_json;
    bool passes_rest; /* flags end at the first argument: the rest belongs to the user's program */
    bool reads_own_words; /* flags are left in args, unless the first word asks for help */
    bool hidden;
    /* A program that is run without a command lists only its everyday commands, if it has any. */
    bool everyday;

    /* Returns the exit status, or -1. */
    int (*run)(struct invocation *call, struct error *err);
};

/* The value that shell completion is asked to fill in. */
struct completion_slot {
    const char *command;
    const char *flag;        /* NULL for an argument */
    const char *placeholder; /* what the help calls it: "ID" */
};

struct suggestion {
    const char *word, *description;
};

struct suggestions {
    LIST_OF(struct suggestion);
};

/* A command or flag of another program, such as Slurm's, and this program's equivalent. It is
 * suggested in errors, and never run. */
struct foreign_alias {
    const char *typed, *meant;
};

/* A title in the list of commands, for FIRST and the commands up to the next heading. */
struct heading {
    const char *title;
    const struct command *first;
};

struct program {
    const char *name;
    const char *summary;
    const struct command *const *commands; /* the last is NULL */

    /* Suggests values for a completion slot, other than files. May be NULL. */
    struct suggestions (*suggest)(struct arena *arena, const struct completion_slot *slot);
    const struct foreign_alias *foreign_aliases; /* the last is zeros; may be NULL */
    const struct heading *headings;              /* likewise */
};

/* All of main(): runs the command, prints its error, and returns the exit status. */
int program_main(const struct program *program, int argc, char **argv);

/* Parses a positional argument as a flag's value is parsed: a bad argument is ERROR_USAGE. */
int command_arg(struct invocation *call, size_t index, parse_fn *parse, void *out,
                struct error *err);

#endif
