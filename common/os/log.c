#include "berth/os/log.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/base/units.h"
#include "berth/base/utf8.h"
#include "berth/os/file.h"
#include "berth/os/wrap.h"

#define TOKEN_PREFIX "berth_"
#define SHORTEST_TOKEN 32
#define MESSAGE_START " msg=\""

static bool as_records;
static int pipe_width;

void log_as_records(void)
{
    as_records = true;
}

void log_wrap_at(int width)
{
    pipe_width = width;
}

/* The length of the token or URL password that starts at REST, or 0. It is recognised by the text
 * just before REST, of which there are BEFORE bytes. */
static size_t secret_length(const char *rest, size_t before)
{
    size_t length;

    if (before >= strlen(TOKEN_PREFIX) && text_after(rest - strlen(TOKEN_PREFIX), TOKEN_PREFIX)) {
        length = strspn(rest, DIGITS "abcdef");
        return length >= SHORTEST_TOKEN ? length : 0;
    }
    if (before < strlen("://") || !text_after(rest - strlen("://"), "://"))
        return 0;
    for (length = strcspn(rest, "/" BLANKS); length > 0 && rest[length] != '@';)
        length--;
    return length;
}

static void add_escaped(struct buf *line, const char *value)
{
    const char *text = utf8_printable_lines(line->arena, value);

    for (size_t at = 0, secret; text[at]; at += MAX(secret, 1)) {
        secret = secret_length(text + at, at);
        if (secret > 0)
            buf_printf(line, "***");
        else if (strchr("\"\\\n", text[at]))
            buf_printf(line, "\\%c", text[at] == '\n' ? 'n' : text[at]);
        else
            buf_add(line, text + at, 1);
    }
}

static void add_field(struct buf *line, const char *key, const char *value, bool quoted)
{
    const char *quote = quoted || !text_made_of(value, LETTERS DIGITS "._-@+/:{}") ? "\"" : "";

    buf_printf(line, " %s=%s", key, quote);
    add_escaped(line, value);
    buf_printf(line, "%s", quote);
}

const char *log_record(struct arena *arena, int64_t time_ms, enum log_level level,
                       const char *message, struct texts fields)
{
    static const char *const levels[] = { "info", "warning", "error" };
    struct buf line = { .arena = arena };

    buf_printf(&line, "time=%s level=%s", clock_format_exact(arena, time_ms), levels[level]);
    add_field(&line, "msg", message, true);
    for (size_t i = 0; i + 1 < fields.count; i += 2)
        if (fields.items[i + 1])
            add_field(&line, fields.items[i], fields.items[i + 1], false);
    return buf_text(&line);
}

const char *log_message_of(struct arena *arena, const char *line)
{
    const char *at = line && text_after(line, "time=") ? strstr(line, MESSAGE_START) : NULL;
    struct buf message = { .arena = arena };

    if (!at)
        return line;
    for (at += strlen(MESSAGE_START); *at && *at != '"'; at++) {
        bool escaped = *at == '\\' && at[1];

        at += escaped;
        buf_add(&message, escaped && *at == 'n' ? "\n" : at, 1);
    }
    return buf_text(&message);
}

__attribute__((format(printf, 3, 0))) static void
write_line(enum log_level level, struct texts fields, const char *format, va_list args)
{
    struct arena arena = { 0 };
    struct buf message = { .arena = &arena };
    int width = as_records ? 0 : terminal_width(stderr);

    buf_vprintf(&message, format, args);
    fflush(stdout); /* keeps the order when both streams go to one place */
    fprintf(stderr, "%s\n",
            as_records ? log_record(&arena, clock_now(), level, buf_text(&message), fields)
                       : text_wrap(&arena, utf8_printable_lines(&arena, buf_text(&message)),
                                   width ? width : pipe_width));
    arena_free(&arena);
}

void log_line(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    write_line(LOG_INFO, NO_FIELDS, format, args);
    va_end(args);
}

void log_event(enum log_level level, struct texts fields, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    write_line(level, fields, format, args);
    va_end(args);
}

void log_job(enum log_level level, int64_t id, const char *format, ...)
{
    struct arena arena = { 0 };
    struct buf message = { .arena = &arena };
    const char *job = format_integer(&arena, id);
    va_list args;

    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    log_event(level, TEXTS("job", job), "job %s: %s", job, buf_text(&message));
    arena_free(&arena);
}

void log_change(const char *what, struct error *last, const struct error *err)
{
    const char *text = err ? err->text : "";

    if (!text_equal(text, last->text))
        log_event(err ? LOG_ERROR : LOG_INFO, TEXTS("part", what), "%s: %s", what,
                  err ? text : "working again");
    error_set(last, ERROR_INTERNAL, "%s", text);
}

/* Only the log's end is copied, and on a full disk perhaps nothing. The log is emptied anyway,
 * since that is what frees space. */
void log_rotate(const char *path)
{
    struct arena arena = { 0 };
    struct error ignored;
    struct stat status;
    struct bytes part;

    if (stat(path, &status) < 0 || status.st_size <= LOG_FILE_SIZE)
        return;
    const char *old = text_format(&arena, "%s.old", path);
    int fd = file_open(&arena, path, O_RDWR | O_NOFOLLOW, 0, &ignored);

    unlink(old);
    for (int64_t at = status.st_size - LOG_FILE_SIZE; fd >= 0; at += (int64_t)part.size) {
        struct arena scratch = { 0 };
        bool more = file_read_at(&scratch, fd, at, MIB, &part, &ignored) == 0 && part.size > 0
                    && file_append(&scratch, old, part, false, &ignored) == 0;

        arena_free(&scratch);
        if (!more)
            break;
    }
    if (fd >= 0 && ftruncate(fd, 0) < 0)
        log_event(LOG_WARNING, NO_FIELDS, "cannot empty %s", path);
    arena_free(&arena);
}
