/* The lines of a log that tell why a job failed. */
#ifndef AGENT_DIAGNOSE_FAILURE_PATTERNS_H
#define AGENT_DIAGNOSE_FAILURE_PATTERNS_H

#include "berth/base/text.h"

enum sign {
    SIGN_KILL,       /* the scheduler ended the job */
    SIGN_FATAL,      /* it ends a program, unless that catches it */
    SIGN_LACK,       /* a script goes on after it, and fails later */
    SIGN_SYMPTOM,    /* it is what follows from a lack; its cause holds only if none was seen */
    SIGN_GIVING_UP,  /* a program has run out of the tries that it only warned of */
    SIGN_OWN_ERROR,  /* a mistake in the program, which therefore outlived what came before, */
    SIGN_AFTERSHOCK, /* unless this says that the one led to the other */
    SIGN_HARMLESS,   /* it only looks like another */
};

struct signature {
    enum sign sign;
    const char *cause;   /* or NULL */
    const char *pattern; /* anywhere in a line; * stands for any text */
};

/* The first that LINE has, or NULL. AT is where in LINE it starts. */
const struct signature *signature_find(const char *line, size_t *at);

#endif
