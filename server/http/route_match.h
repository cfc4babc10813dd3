/* What a route is, and how a request finds its route. The table itself is in api/routes.c. */
#ifndef SERVER_HTTP_ROUTE_MATCH_H
#define SERVER_HTTP_ROUTE_MATCH_H

#include "http/request.h"

/* Who may call a route. */
enum role {
    ROLE_ANYONE,
    ROLE_SCRAPER, /* the metrics scraper, or any member */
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

    /* The action's name in the audit log. With `audit`, every call is recorded. With
     * `audit_for_others`, only an admin's call on another member's behalf is. */
    const char *audit, *audit_for_others;
};

/* Sets the request's route and parameter. */
int route_find(struct request *req, const char *method, const char *path, struct error *err);

/* Refuses a body of SIZE bytes that is too large for the request's route. */
int route_check_size(const struct request *req, int64_t size, struct error *err);

#endif
