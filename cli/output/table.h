/* Tables that fit the output's width. In a pipe each row stays one line, for grep and awk. Control
 * characters in a cell are replaced before it is printed. */
#ifndef CLI_OUTPUT_TABLE_H
#define CLI_OUTPUT_TABLE_H

#include "output/terminal.h"

struct column {
    const char *title;
    enum {
        LEFT,
        RIGHT,
        ELASTIC, /* is cut when space is short */
        REMARK   /* on a terminal, moves below its row before any column is cut; else ELASTIC */
    } layout;
    bool optional; /* left out if it is empty in every row */
    bool spare;    /* left out when space is short, the last such column first */
};

struct cell {
    const char *text; /* NULL shows as "-" */
    enum colour colour;
    const char *whole_in; /* for a remark: the command that shows it uncut; or NULL */
};

struct table {
    struct arena *arena;
    const struct column *columns;
    size_t column_count;
    struct {
        LIST_OF(struct cell);
    } cells;          /* row by row */
    const char *more; /* how to see what had no room; by default "--json has all" */
};

// clang-format off
#define TABLE(arena, columns) { arena, columns, COUNT(columns) }
// clang-format on

void table_add(struct table *table, const char *text);
void table_add_coloured(struct table *table, const char *text, enum colour colour);

/* Adds the last REMARK cell of a row. If the remark has to be cut, a note below the table says that
 * COMMAND shows all of it. */
void table_add_remark(struct table *table, const char *text, const char *command);

/* With no rows it prints WHEN_EMPTY on standard error instead. Returns 0. */
int table_print(const struct table *table, const char *when_empty);

#endif
