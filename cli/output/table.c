#include "output/table.h"

#include <locale.h>
#include <wchar.h>

#include "berth/base/utf8.h"
#include "berth/os/log.h"

#define GAP 2
#define NARROWEST 8
#define HIDDEN (-1)
#define BELOW (-2)
#define REMARK_INDENT 4

void table_add_coloured(struct table *table, const char *text, enum colour colour)
{
    LIST_ADD(table->arena, table->cells,
             { text ? utf8_printable(table->arena, text) : NULL, colour });
}

void table_add(struct table *table, const char *text)
{
    table_add_coloured(table, text, PLAIN);
}

void table_add_remark(struct table *table, const char *text, const char *command)
{
    table_add(table, text);
    LIST_LAST(table->cells)->whole_in = command;
}

/* The width of as much of TEXT as fits in ROOM columns. SIZE gets its length in bytes. */
static int measure(const char *text, int room, size_t *size)
{
    struct bytes whole = bytes_of(text);
    int width = 0;

    for (*size = 0; *size < whole.size;) {
        uint32_t character;
        size_t length = utf8_next((struct bytes){ text + *size, whole.size - *size }, &character);
        int columns = wcwidth((wchar_t)character);

        columns = columns < 0 ? 1 : columns; /* the locale does not know the character */
        if (width + columns > room)
            break;
        width += columns;
        *size += length;
    }
    return width;
}

static int width_of(const char *text)
{
    size_t size;

    return measure(text, INT32_MAX / 2, &size);
}

/* Each column's width, or HIDDEN or BELOW. In a terminal that is too narrow, the REMARK columns
 * move below their rows first, and then the widest ELASTIC column shrinks. */
static int *choose_widths(const struct table *table)
{
    size_t count = table->column_count;
    int *widths = arena_alloc(table->arena, count * sizeof *widths);
    int edge = terminal_width(stdout), total = -GAP;

    for (size_t column = 0; column < count; column++) {
        widths[column] = table->columns[column].optional ? HIDDEN : 0;
        for (size_t at = column; at < table->cells.count; at += count)
            if (table->cells.items[at].text)
                widths[column] = MAX(widths[column], width_of(table->cells.items[at].text));
        if (widths[column] != HIDDEN) {
            widths[column] = MAX(widths[column], width_of(table->columns[column].title));
            total += widths[column] + GAP;
        }
    }
    for (size_t column = count; edge > 0 && total > edge && column-- > 0;) {
        if (table->columns[column].layout == REMARK && widths[column] != HIDDEN) {
            total -= widths[column] + GAP;
            widths[column] = BELOW;
        }
    }
    for (; edge > 0 && total > edge; total--) {
        int *widest = NULL;

        for (size_t column = 0; column < count; column++)
            if (table->columns[column].layout == ELASTIC
                && widths[column] > (widest ? *widest : NARROWEST))
                widest = &widths[column];
        if (!widest)
            break;
        --*widest;
    }
    return widths;
}

static const char *cut_to(struct arena *arena, const char *text, int room)
{
    size_t size;

    if (width_of(text) <= room)
        return text;
    measure(text, room - 1, &size);
    return text_format(arena, "%.*s%s", (int)size, text, wcwidth(0x2026) == 1 ? "…" : "~");
}

/* Prints the remarks that go below a row. If they had to be cut, returns the command that shows
 * them whole; else NULL. */
static const char *print_remarks(const struct table *table, const int *widths,
                                 const struct cell *cells)
{
    struct arena *arena = table->arena;
    struct texts remarks = { 0 };
    const char *whole_in = NULL;

    for (size_t column = 0; column < table->column_count; column++) {
        if (widths[column] == BELOW && *text_or(cells[column].text, "")) {
            LIST_ADD(arena, remarks, cells[column].text);
            whole_in = cells[column].whole_in;
        }
    }
    if (remarks.count == 0)
        return NULL;
    const char *whole = texts_join(arena, remarks, ": ");
    const char *shown = cut_to(arena, whole, terminal_width(stdout) - REMARK_INDENT);

    printf("%*s%s\n", REMARK_INDENT, "", coloured(arena, DIM, shown));
    return text_equal(shown, whole) ? NULL : whole_in;
}

static void print_row(const struct table *table, const int *widths, const struct cell *cells)
{
    int owed = 0; /* spaces are printed only before text, so that no line ends in them */

    for (size_t column = 0; column < table->column_count; column++) {
        if (widths[column] == HIDDEN || widths[column] == BELOW)
            continue;
        const char *text = cut_to(table->arena, text_or(cells[column].text, "-"), widths[column]);
        int padding = widths[column] - width_of(text),
            before = table->columns[column].layout == RIGHT ? padding : 0;

        if (*text) {
            printf("%*s%s", owed + before, "", coloured(table->arena, cells[column].colour, text));
            owed = -before;
        }
        owed += padding + GAP;
    }
    putchar('\n');
}

int table_print(const struct table *table, const char *when_empty)
{
    struct cell *titles = arena_alloc(table->arena, table->column_count * sizeof *titles);

    if (table->cells.count == 0) {
        log_line("%s", when_empty);
        return 0;
    }
    setlocale(LC_CTYPE, ""); /* for wcwidth() */
    const int *widths = choose_widths(table);
    const char *whole_in = NULL;

    for (size_t column = 0; column < table->column_count; column++)
        titles[column] = (struct cell){ table->columns[column].title, BOLD };
    print_row(table, widths, titles);
    for (size_t at = 0; at < table->cells.count; at += table->column_count) {
        print_row(table, widths, &table->cells.items[at]);
        whole_in = text_or(whole_in, print_remarks(table, widths, &table->cells.items[at]));
    }
    if (whole_in)
        log_line("A line is cut short; `%s` has the rest.", whole_in);
    return 0;
}
