/* What `berth doctor` and `berth-agent check` have found. */
#ifndef BERTH_WIRE_FINDING_H
#define BERTH_WIRE_FINDING_H

#include "berth/base/record.h"

enum gravity {
    FINDING_OK,
    FINDING_WARNING, /* it works, but someone should look */
    FINDING_PROBLEM,
};

struct finding {
    const char *check; /* one word, such as "clock" */
    enum gravity status;
    const char *detail;
    const char *fix; /* NULL only if it is ok */
};

struct checkup {
    bool ok; /* none is a problem */
    struct {
        LIST_OF(struct finding);
    } findings;
};

#define NEW_CHECKUP ((struct checkup){ .ok = true })

extern const char *const gravity_names[];
extern const struct schema checkup_schema;

/* It copies the detail, which may be an error's text. */
void checkup_add(struct arena *arena, struct checkup *checkup, struct finding finding);

#endif
