#include "berth/log.h"

#include <stdio.h>

#include "berth/clock.h"
#include "berth/text.h"
#include "berth/utf8.h"

static bool with_times;

void log_with_times(void)
{
    with_times = true;
}

void log_line(const char *format, ...)
{
    struct arena arena = { 0 };
    struct buf line = { .arena = &arena };
    va_list args;

    if (with_times)
        buf_printf(&line, "%s ", clock_format(&arena, clock_now()));
    va_start(args, format);
    buf_vprintf(&line, format, args);
    va_end(args);
    fflush(stdout); /* keeps the order when both streams go to one place */
    fprintf(stderr, "%s\n", utf8_inert_lines(&arena, buf_text(&line)));
    arena_free(&arena);
}

void log_change(const char *what, struct error *last, const struct error *err)
{
    const char *text = err ? err->text : "";

    if (!text_equal(text, last->text))
        log_line("%s: %s", what, err ? text : "working again");
    error_set(last, ERROR_INTERNAL, "%s", text);
}
