/* The lines of a log that tell why a job failed. */
#ifndef AGENT_DIAGNOSE_FAILURE_PATTERNS_H
#define AGENT_DIAGNOSE_FAILURE_PATTERNS_H

#include "berth/base/text.h"

enum line_kind {
    LINE_KILL,        /* the scheduler ended the job */
    LINE_FATAL,       /* an error that ends a program, unless the program catches it */
    LINE_MISSING,     /* something is missing; a script goes on, and fails later */
    LINE_SYMPTOM,     /* a result of something missing; the cause if no LINE_MISSING was seen */
    LINE_GAVE_UP,     /* a program ran out of retries, so its last warning counts */
    LINE_BUG,         /* a bug; the program survived the errors before it */
    LINE_CHAINED,     /* the next error follows from the one before, and does not replace it */
    LINE_FALSE_ALARM, /* it only looks like one of the other patterns */
};

struct failure_pattern {
    enum line_kind kind;
    const char *cause; /* or NULL */
    const char *text;  /* anywhere in a line; * stands for any text */
};

/* The first pattern in the table that LINE matches, or NULL. AT gets the offset of the match. */
const struct failure_pattern *failure_pattern_find(const char *line, size_t *at);

#endif
