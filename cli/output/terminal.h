/* What differs between a terminal and a pipe. */
#ifndef CLI_OUTPUT_TERMINAL_H
#define CLI_OUTPUT_TERMINAL_H

#include <stdio.h>

#include "berth/base/record.h"
#include "berth/os/wrap.h"

bool is_terminal(FILE *stream);

enum colour {
    PLAIN = 0,
    BOLD = 1,
    DIM = 2,
    RED = 31,
    GREEN = 32,
    YELLOW = 33,
    CYAN = 36
};

/* TEXT as it is, unless standard output is a terminal and NO_COLOR is not set. */
const char *coloured(struct arena *arena, enum colour colour, const char *text);

/* Local time on a terminal, RFC 3339 in a pipe; NULL for "never". */
const char *format_date_time(struct arena *arena, int64_t time_ms);
const char *format_date(struct arena *arena, int64_t time_ms);

/* "12s ago"; NULL for "never". */
const char *format_age(struct arena *arena, int64_t time_ms);

/* Prints LEAD, and TEXT made inert from column INDENT on; on a terminal, over the lines it needs.
 */
void print_hanging(struct arena *arena, const char *lead, int indent, const char *text);

/* Returns 0, to end a command with. */
int print_json(struct arena *arena, const json_t *json);

/* Lets a log keep its colours and progress bars, but not set the terminal's title or clipboard,
 * clear the screen, or make it type. A sequence may span two parts. Start zeroed. */
struct log_filter {
    char pending[32];
    size_t size;
};

struct bytes log_filter_pass(struct arena *arena, struct log_filter *filter, struct bytes part);

#endif
