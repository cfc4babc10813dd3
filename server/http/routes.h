#ifndef SERVER_HTTP_ROUTES_H
#define SERVER_HTTP_ROUTES_H

#include "http/request.h"

enum role {
    ROLE_ANYONE,
    ROLE_SCRAPER, /* or any member */
    ROLE_MEMBER,
    ROLE_ADMIN,
    ROLE_AGENT
};

struct route {
    const char *method;
    const char *path; /* with at most one {part} */
    enum role role;
    int64_t body_limit;
    handler_fn *handle;
    bool takes_key; /* a repeat with the same Idempotency-Key gets the first answer again */

    /* Its name in the audit log: for every call, or for an admin's on another's behalf. */
    const char *audit, *audit_for_others;
};

/* The last has no method. */
extern const struct route routes[];

/* Sets the request's route and parameter. */
int route_find(struct request *req, const char *method, const char *path, struct error *err);

#endif
