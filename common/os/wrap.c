#include "berth/os/wrap.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define USUAL_WIDTH 80
#define FURTHER 2

int terminal_width(FILE *stream)
{
    struct winsize size;

    if (!isatty(fileno(stream)))
        return 0;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col
                                                                            : USUAL_WIDTH;
}

static int characters_in(const char *text, size_t size)
{
    int count = 0;

    for (size_t at = 0; at < size; at++)
        count += ((unsigned char)text[at] & 0xc0) != 0x80; /* skip UTF-8's continuation bytes */
    return count;
}

static bool is_command(const char *text)
{
    return text_after(text, "berth ") || text_after(text, "berth-agent ")
           || text_after(text, "berth-server ");
}

/* How many bytes at the start of REST must stay on one line, if a line has ROOM columns. */
static size_t piece_size(const char *rest, bool starts_clause, int room)
{
    const char *quote_end = *rest == '`' ? strchr(rest + 1, '`') : NULL;

    if (starts_clause && is_command(rest))
        return strlen(rest);
    if (quote_end && quote_end - rest + (int)strcspn(quote_end, " ") <= room)
        return quote_end - rest + strcspn(quote_end, " ");
    return strcspn(rest, " ");
}

/* Adds TEXT to LINES, whose last line has reached COLUMN. */
static void add_wrapped(struct buf *lines, int column, const char *text, int indent, int width)
{
    const char *first = text + strspn(text, " ");

    for (const char *rest = text; *rest;) {
        int gap = (int)strspn(rest, " ");
        const char *piece = rest + gap;
        size_t size = piece_size(piece, piece == first || rest[-1] == ':', width - indent);
        int columns = characters_in(piece, size);

        if (width > 0 && piece != first && size > 0 && column + gap + columns > width) {
            buf_printf(lines, "\n");
            column = 0;
            gap = indent;
        }
        buf_printf(lines, "%*s%.*s", gap, "", (int)size, piece);
        column += gap + columns;
        rest = piece + size;
    }
}

const char *text_hang(struct arena *arena, const char *lead, const char *text, int indent,
                      int width)
{
    struct buf lines = { .arena = arena };
    int column = (int)strlen(lead);

    if (!*text)
        return lead;
    if (column > 0 && column >= indent)
        buf_printf(&lines, "%s\n%*s", lead, indent, "");
    else
        buf_printf(&lines, "%-*s", indent, lead);
    add_wrapped(&lines, indent, text, indent, width);
    return buf_text(&lines);
}

const char *text_wrap(struct arena *arena, const char *text, int width)
{
    struct texts given = text_split(arena, text, '\n');
    struct buf lines = { .arena = arena };

    FOR_EACH (line, given) {
        int indent = (int)strspn(*line, " ");

        buf_printf(&lines, "%s", line == given.items ? "" : "\n");
        add_wrapped(&lines, 0, *line, indent > 0 ? indent + FURTHER : 0, width);
    }
    return buf_text(&lines);
}
