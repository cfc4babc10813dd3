#include "berth/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "berth/base/list.h"

static const struct {
    const char *name;
    int http_status;
    int exit_status;
} kinds[] = {
    [ERROR_INTERNAL] = { "internal", 500, 1 },   [ERROR_USAGE] = { "invalid", 400, 2 },
    [ERROR_INVALID] = { "invalid", 400, 1 },     [ERROR_UNAUTHORIZED] = { "unauthorized", 401, 1 },
    [ERROR_FORBIDDEN] = { "forbidden", 403, 1 }, [ERROR_NOT_FOUND] = { "not_found", 404, 1 },
    [ERROR_CONFLICT] = { "conflict", 409, 1 },   [ERROR_NO_SNAPSHOT] = { "no_snapshot", 412, 1 },
    [ERROR_TOO_LARGE] = { "too_large", 413, 1 }, [ERROR_REFUSED] = { "refused", 422, 1 },
    [ERROR_BUSY] = { "busy", 429, 1 },           [ERROR_UNAVAILABLE] = { "unavailable", 503, 1 },
    [ERROR_UNTRUSTED] = { "internal", 500, 1 },
};

/* Sets the text to the format, followed by ": CAUSE" if there is a cause. */
__attribute__((format(printf, 3, 0))) static void compose(struct error *err, const char *cause,
                                                          const char *format, va_list args)
{
    char text[sizeof err->text];
    int length = vsnprintf(text, sizeof text, format, args);

    if (*cause && length >= 0 && (size_t)length < sizeof text)
        snprintf(text + length, sizeof text - length, ": %s", cause);
    memcpy(err->text, text, sizeof text);
}

void error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    compose(err, "", format, args);
    va_end(args);
    err->kind = kind;
}

void error_set_errno(struct error *err, const char *format, ...)
{
    int cause = errno;
    va_list args;

    va_start(args, format);
    compose(err, strerror(cause), format, args);
    va_end(args);
    err->kind = cause == ENOENT ? ERROR_NOT_FOUND : ERROR_INTERNAL;
    errno = cause;
}

void error_prefix(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    compose(err, err->text, format, args);
    va_end(args);
}

const char *error_name(enum error_kind kind)
{
    return kinds[kind].name;
}

int error_http_status(enum error_kind kind)
{
    return kinds[kind].http_status;
}

int error_exit_status(enum error_kind kind)
{
    return kinds[kind].exit_status;
}

enum error_kind error_kind_of_status(long http_status)
{
    for (size_t kind = 0; kind < COUNT(kinds); kind++)
        if (kinds[kind].http_status == http_status && kind != ERROR_USAGE)
            return (enum error_kind)kind;
    return http_status >= 500 ? ERROR_UNAVAILABLE : ERROR_INTERNAL; /* a proxy's 502 or 504 */
}
