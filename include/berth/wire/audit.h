/* The audit log, as the server shows it. */
#ifndef BERTH_WIRE_AUDIT_H
#define BERTH_WIRE_AUDIT_H

#include "berth/base/record.h"

struct audit_view {
    int64_t id, at;
    const char *user; /* NULL for a command on the server's machine */
    const char *via;  /* "token", "browser", "agent 3" or "server" */
    const char *address, *action, *target;
    const char *owner; /* the member on whose behalf an admin acted, or NULL */
    const char *details;
};

struct audit_views {
    LIST_OF(struct audit_view);
};

extern const struct schema audit_view_schema;

#endif
