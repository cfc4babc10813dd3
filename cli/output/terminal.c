#include "output/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/utf8.h"

#define PIPE_WIDTH 120
#define NARROWEST_PIPE 40
#define ESCAPE '\x1b'
#define C1_LEAD '\xc2' /* in UTF-8, the first byte of the controls U+0080 to U+009F */

bool is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

int output_width(FILE *stream)
{
    int64_t columns;

    if (is_terminal(stream))
        return terminal_width(stream);
    return read_integer(text_or(getenv("COLUMNS"), ""), &columns) && columns >= NARROWEST_PIPE
               ? (int)MIN(columns, INT16_MAX)
               : PIPE_WIDTH;
}

const char *coloured(struct arena *arena, enum colour colour, const char *text)
{
    if (colour == PLAIN || !is_terminal(stdout) || *text_or(getenv("NO_COLOR"), "")
        || text_equal(getenv("TERM"), "dumb"))
        return text;
    return text_format(arena, "\x1b[%dm%s\x1b[0m", colour, text);
}

static struct tm local_time(int64_t time_ms)
{
    time_t seconds = time_ms / SECOND_MS;
    struct tm local = { 0 };

    localtime_r(&seconds, &local);
    return local;
}

const char *format_date(struct arena *arena, int64_t time_ms)
{
    struct tm local = local_time(time_ms);

    return time_ms ? text_format(arena, "%d-%02d-%02d", local.tm_year + 1900, local.tm_mon + 1,
                                 local.tm_mday)
                   : NULL;
}

const char *format_date_time(struct arena *arena, int64_t time_ms)
{
    struct tm local = local_time(time_ms);
    char text[32];

    if (!time_ms || !is_terminal(stdout))
        return time_ms ? clock_format(arena, time_ms) : NULL;
    if (clock_now() - time_ms > 180 * DAY_MS)
        return format_date(arena, time_ms);
    strftime(text, sizeof text, "%b %d %H:%M", &local);
    return text_copy(arena, text);
}

const char *format_unless_zero(struct arena *arena, int64_t millionths)
{
    return millionths ? format_rounded(arena, millionths) : NULL;
}

const char *format_age(struct arena *arena, int64_t time_ms)
{
    const char *exact = format_duration(arena, MAX(0, clock_now() - time_ms) / SECOND_MS);

    return time_ms ? text_format(arena, "%.*s ago", (int)strspn(exact, DIGITS) + 1, exact) : NULL;
}

void print_hanging(struct arena *arena, const char *lead, int indent, const char *text)
{
    puts(text_hang(arena, lead, utf8_printable(arena, text), indent, output_width(stdout)));
}

void print_sentence(struct arena *arena, const char *format, ...)
{
    struct buf text = { .arena = arena };
    va_list args;

    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    print_hanging(arena, "", 0, buf_text(&text));
}

int print_json(struct arena *arena, const json_t *json)
{
    /* A terminal gets only ASCII, since JSON does not require the control characters above ASCII to
     * be escaped. */
    puts(json_write(arena, json, JSON_INDENT(2) | (is_terminal(stdout) ? JSON_ENSURE_ASCII : 0)));
    return 0;
}

enum sequence_kind {
    UNDECIDED,
    HARMLESS,
    HARMFUL
};

static enum sequence_kind classify(const char *sequence, size_t size)
{
    unsigned char last = sequence[size - 1];

    if (*sequence == C1_LEAD)
        return size == 1 ? UNDECIDED : last >= 0xa0 ? HARMLESS : HARMFUL;
    if (*sequence != ESCAPE)
        return (last >= ' ' && last != 0x7f) || (last && strchr("\n\r\t\b", last)) ? HARMLESS
                                                                                   : HARMFUL;
    if (size <= 2)
        return size == 1 || last == '[' ? UNDECIDED : HARMFUL;
    if (last >= '0' && last <= '?')
        return UNDECIDED;

    /* Only the sequences that set a colour, erase within the line or move the cursor a short way,
     * as progress bars do, are harmless. */
    return last && strchr("mKABCDG", last) && strspn(sequence + 2, DIGITS ";:") == size - 3
               ? HARMLESS
               : HARMFUL;
}

struct bytes log_filter_pass(struct arena *arena, struct log_filter *filter, struct bytes part)
{
    struct buf shown = { .arena = arena };

    for (size_t i = 0; i < part.size; i++) {
        filter->pending[filter->size++] = part.data[i];
        enum sequence_kind kind = classify(filter->pending, filter->size);

        /* Of two C1_LEAD bytes in a row the first is dropped, and the second may start a
         * control. */
        if (kind == HARMLESS && filter->size == 2 && part.data[i] == C1_LEAD) {
            filter->size = 1;
            continue;
        }
        if (kind == HARMLESS)
            buf_add(&shown, filter->pending, filter->size);
        if (kind != UNDECIDED || filter->size == sizeof filter->pending)
            filter->size = 0;
    }
    return buf_bytes(&shown);
}
