/* Lines on standard error: sentences for a person, or a daemon's logfmt records. Control characters
 * in them are replaced, and on a terminal a sentence is wrapped. */
#ifndef BERTH_OS_LOG_H
#define BERTH_OS_LOG_H

#include "berth/base/text.h"

enum log_level {
    LOG_INFO,
    LOG_WARNING,
    LOG_ERROR
};

#define NO_FIELDS ((struct texts){ 0 })

/* Makes every later line a logfmt record, as a daemon needs. Call it before any thread starts. */
void log_as_records(void);

/* Wraps later sentences to WIDTH columns if standard error is not a terminal. */
void log_wrap_at(int width);

PRINTF_LIKE(1) void log_line(const char *format, ...);

/* FIELDS are alternating keys and values, such as TEXTS("user", name); a NULL value is left out.
 * The fields and the level are shown only in records. */
PRINTF_LIKE(3) void log_event(enum log_level level, struct texts fields, const char *format, ...);

/* "job 12: MESSAGE", with the id as a field too. */
PRINTF_LIKE(3) void log_job(enum log_level level, int64_t id, const char *format, ...);

/* For a loop that may fail the same way for hours: logs an error only when it differs from the
 * last, and logs once when the loop works again. LAST keeps the previous error, and is zeroed at
 * first. ERR is NULL for a pass that went well. */
void log_change(const char *what, struct error *last, const struct error *err);

/* One line of logfmt: time=... level=info msg="..." key=value. Callers keep secrets out of it, but
 * a library's error may quote one, so tokens and the passwords in addresses are masked. */
const char *log_record(struct arena *arena, int64_t time_ms, enum log_level level,
                       const char *message, struct texts fields);

/* The message in a logfmt record. If LINE is not such a record, or is NULL, returns LINE. */
const char *log_message_of(struct arena *arena, const char *line);

/* If the file at PATH is over LOG_FILE_SIZE, copies its end to PATH.old and empties it. Processes
 * that append to the file can go on. */
#define LOG_FILE_SIZE (INT64_C(10) << 20)
void log_rotate(const char *path);

#endif
