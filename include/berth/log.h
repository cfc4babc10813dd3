/* Lines on standard error. Whatever they quote is made inert first. */
#ifndef BERTH_LOG_H
#define BERTH_LOG_H

#include "berth/error.h"

/* From here on lines start with the time, as a daemon's should. Call it before any thread. */
void log_with_times(void);

PRINTF_LIKE(1) void log_line(const char *format, ...);

/* For a loop that may fail the same way for hours: says so once, and once when it is over.
 * LAST is the loop's memory, zeroed at first. ERR is NULL for a pass that went well. */
void log_change(const char *what, struct error *last, const struct error *err);

#endif
