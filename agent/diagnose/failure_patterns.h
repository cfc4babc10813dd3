/* The lines of a log that tell why a job failed. */
#ifndef AGENT_DIAGNOSE_FAILURE_PATTERNS_H
#define AGENT_DIAGNOSE_FAILURE_PATTERNS_H

#include "berth/base/text.h"

enum pattern_kind {
    PATTERN_KILL,     /* the scheduler ended the job */
    PATTERN_FATAL,    /* it ends a program, unless that catches it */
    PATTERN_MISSING,  /* a script goes on after it, and fails later */
    PATTERN_SYMPTOM,  /* it is what follows from a lack; its cause holds only if none was seen */
    PATTERN_GAVE_UP,  /* a program has run out of the tries that it only warned of */
    PATTERN_BUG,      /* a mistake in the program, which therefore outlived what came before, */
    PATTERN_CHAINED,  /* unless this says that the one led to the other */
    PATTERN_HARMLESS, /* it only looks like another */
};

struct failure_pattern {
    enum pattern_kind kind;
    const char *cause; /* or NULL */
    const char *text;  /* anywhere in a line; * stands for any text */
};

/* The first that LINE has, or NULL. AT is where in LINE it starts. */
const struct failure_pattern *failure_pattern_find(const char *line, size_t *at);

#endif
