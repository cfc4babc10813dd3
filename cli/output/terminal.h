/* What differs between a terminal and a pipe. */
#ifndef CLI_OUTPUT_TERMINAL_H
#define CLI_OUTPUT_TERMINAL_H

#include <stdio.h>

#include "berth/base/record.h"
#include "berth/os/wrap.h"

bool is_terminal(FILE *stream);

/* The columns that text for people should fit: a terminal's, or else $COLUMNS, or else 120. */
int output_width(FILE *stream);

enum colour {
    PLAIN = 0,
    BOLD = 1,
    DIM = 2,
    RED = 31,
    GREEN = 32,
    YELLOW = 33,
    CYAN = 36
};

/* TEXT in that colour, if standard output is a terminal and NO_COLOR is not set; else TEXT
 * itself. */
const char *coloured(struct arena *arena, enum colour colour, const char *text);

/* format_date_time() gives local time on a terminal, and RFC 3339 in a pipe. format_date() always
 * gives the local date. Both return NULL for the time 0. */
const char *format_date_time(struct arena *arena, int64_t time_ms);
const char *format_date(struct arena *arena, int64_t time_ms);

/* format_rounded(), or NULL for 0. */
const char *format_unless_zero(struct arena *arena, int64_t millionths);

/* "12s ago", or NULL for the time 0. */
const char *format_age(struct arena *arena, int64_t time_ms);

/* Prints LEAD, and then TEXT from column INDENT on, with its control characters replaced. TEXT is
 * wrapped. print_sentence() has no lead. */
void print_hanging(struct arena *arena, const char *lead, int indent, const char *text);
PRINTF_LIKE(2) void print_sentence(struct arena *arena, const char *format, ...);

/* Always returns 0, so that a command can return its result. */
int print_json(struct arena *arena, const json_t *json);

/* Filters a job's log for a terminal. Colours and progress bars pass, but not the escape sequences
 * that set the title or the clipboard, clear the screen, or make the terminal send input. A
 * sequence may be split between two parts of the log. Start with a zeroed filter. */
struct log_filter {
    char pending[32];
    size_t size;
};

struct bytes log_filter_pass(struct arena *arena, struct log_filter *filter, struct bytes part);

#endif
