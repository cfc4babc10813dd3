#include "output/table.h"

#include <limits.h>
#include <locale.h>
#include <wchar.h>

#include "berth/base/utf8.h"
#include "berth/os/log.h"

#define GAP 2
#define NARROWEST 8
#define AMPLE 24 /* a spare column goes before another is cut to less than this */
#define HIDDEN (-1)
#define BELOW (-2)
#define NO_ROOM (-3)
#define MOST_NAMED 3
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

static bool can_be_cut(const struct column *column)
{
    return column->layout == ELASTIC || column->layout == REMARK;
}

/* The width of a row if the columns that can be cut had at most MOST each. */
static int row_width(const struct table *table, const int *widths, int most)
{
    int total = -GAP;

    for (size_t column = 0; column < table->column_count; column++)
        if (widths[column] >= 0)
            total += GAP
                     + (can_be_cut(&table->columns[column]) ? MIN(widths[column], most)
                                                            : widths[column]);
    return total;
}

/* Each column's whole width, or HIDDEN. */
static int *measure_columns(const struct table *table)
{
    size_t count = table->column_count;
    int *widths = arena_alloc(table->arena, count * sizeof *widths);

    for (size_t column = 0; column < count; column++) {
        widths[column] = table->columns[column].optional ? HIDDEN : 0;
        for (size_t at = column; at < table->cells.count; at += count)
            if (table->cells.items[at].text)
                widths[column] = MAX(widths[column], width_of(table->cells.items[at].text));
        if (widths[column] != HIDDEN)
            widths[column] = MAX(widths[column], width_of(table->columns[column].title));
    }
    return widths;
}

/* Each column's width, or HIDDEN, BELOW or NO_ROOM. Where the rows are too wide, the REMARK columns
 * move below them first, then the spare columns go, and then the widest columns are cut. */
static int *choose_widths(const struct table *table)
{
    int *widths = measure_columns(table), edge = output_width(stdout), most = edge;
    size_t count = table->column_count;

    for (size_t column = count; column-- > 0 && row_width(table, widths, INT_MAX) > edge;)
        if (table->columns[column].layout == REMARK && widths[column] >= 0 && is_terminal(stdout))
            widths[column] = BELOW;
    for (size_t column = count; column-- > 0 && row_width(table, widths, AMPLE) > edge;)
        if (table->columns[column].spare && widths[column] >= 0)
            widths[column] = NO_ROOM;
    while (most > NARROWEST && row_width(table, widths, most) > edge)
        most--;
    for (size_t column = 0; column < count; column++)
        if (can_be_cut(&table->columns[column]))
            widths[column] = MIN(widths[column], most);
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
    const char *shown = cut_to(arena, whole, output_width(stdout) - REMARK_INDENT);

    printf("%*s%s\n", REMARK_INDENT, "", coloured(arena, DIM, shown));
    return text_equal(shown, whole) ? NULL : whole_in;
}

static void print_row(const struct table *table, const int *widths, const struct cell *cells)
{
    int owed = 0; /* spaces are printed only before text, so that no line ends in them */

    for (size_t column = 0; column < table->column_count; column++) {
        if (widths[column] < 0)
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

/* Says on standard error which columns had no room. A script could take a cell that was cut for the
 * whole, so in a pipe that is said too. */
static void note_losses(const struct table *table, const int *widths)
{
    const int *whole = measure_columns(table);
    const char *more = text_or(table->more, "--json has all");
    struct texts gone = { 0 };
    bool is_cut = false;

    for (size_t column = 0; column < table->column_count; column++) {
        if (widths[column] == NO_ROOM)
            LIST_ADD(table->arena, gone, table->columns[column].title);
        is_cut |= widths[column] >= 0 && widths[column] < whole[column];
    }
    if (gone.count > MOST_NAMED)
        log_line("No room for %zu more columns; %s.", gone.count, more);
    else if (gone.count > 0)
        log_line("No room for %s; %s.", texts_join(table->arena, gone, ", "), more);
    else if (is_cut && !is_terminal(stdout))
        log_line("Some text is cut short; %s.", more);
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
    note_losses(table, widths);
    return 0;
}
