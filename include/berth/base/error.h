/* The one way to fail: return -1 and fill a struct error with a kind and a sentence. */
#ifndef BERTH_BASE_ERROR_H
#define BERTH_BASE_ERROR_H

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum error_kind {
    ERROR_INTERNAL,     /* a bug, or a fault of the machine */
    ERROR_USAGE,        /* a wrong command line */
    ERROR_INVALID,      /* malformed input */
    ERROR_UNAUTHORIZED, /* we do not know who is asking */
    ERROR_FORBIDDEN,    /* we know who is asking, and they may not do this */
    ERROR_NOT_FOUND,
    ERROR_CONFLICT,    /* not possible in the present state */
    ERROR_NO_SNAPSHOT, /* upload the job's files, then ask again */
    ERROR_TOO_LARGE,
    ERROR_REFUSED, /* well formed, but it cannot be done */
    ERROR_BUSY,    /* the caller asks too much at once; nothing was done */

    /* No answer: the request may or may not have taken effect, and may be repeated. */
    ERROR_UNAVAILABLE,
    ERROR_UNTRUSTED, /* the server is not the one that the invite named */
};

struct error {
    enum error_kind kind;
    char text[4096]; /* what happened, and what to do next */
};

/* Each of these fills ERR and has the value -1. */
#define fail(err, kind, ...) (error_set(err, kind, __VA_ARGS__), -1)
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), -1)
#define fail_within(err, ...) (error_prefix(err, __VA_ARGS__), -1)

/* The format's arguments may point into ERR's own text. */
PRINTF_LIKE(3) void error_set(struct error *err, enum error_kind kind, const char *format, ...);

/* Adds the text of errno, and leaves errno as it is. ENOENT is ERROR_NOT_FOUND; all else is
 * ERROR_INTERNAL. */
PRINTF_LIKE(2) void error_set_errno(struct error *err, const char *format, ...);

/* Puts context in front of an error's text: "CONTEXT: earlier text". */
PRINTF_LIKE(2) void error_prefix(struct error *err, const char *format, ...);

const char *error_name(enum error_kind kind);
int error_http_status(enum error_kind kind);
int error_exit_status(enum error_kind kind);
enum error_kind error_kind_of_status(long http_status);

#endif
