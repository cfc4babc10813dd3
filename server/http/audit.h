/* Writes requests to the audit log, so that handlers need not. */
#ifndef SERVER_HTTP_AUDIT_H
#define SERVER_HTTP_AUDIT_H

#include "http/request.h"

/* Call it when the handler has succeeded. It records the request if its route has an `audit` name,
 * if it is a change that needs an admin, or if an admin acted on another member's behalf. */
int audit_request(struct request *req, struct error *err);

#endif
