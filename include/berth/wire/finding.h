/* What `berth doctor` and `berth-agent check` have found. */
#ifndef BERTH_WIRE_FINDING_H
#define BERTH_WIRE_FINDING_H

#include "berth/base/record.h"

enum severity {
    FINDING_OK,
    FINDING_WARNING, /* it works, but someone should look */
    FINDING_PROBLEM,
};

struct finding {
    const char *check; /* one word, such as "clock" */
    enum severity status;
    const char *detail;
    const char *fix; /* what to do about it; NULL only if the status is FINDING_OK */
};

struct check_results {
    bool ok; /* no finding is a FINDING_PROBLEM */
    struct {
        LIST_OF(struct finding);
    } findings;
};

#define NEW_CHECK_RESULTS ((struct check_results){ .ok = true })

extern const char *const severity_names[];
extern const struct schema check_results_schema;

/* Copies the finding's detail and fix, so the detail may be the text of a struct error. */
void check_results_add(struct arena *arena, struct check_results *results, struct finding finding);

#endif
