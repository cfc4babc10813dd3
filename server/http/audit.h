/* Puts requests into the audit log, without their handlers' doing. */
#ifndef SERVER_HTTP_AUDIT_H
#define SERVER_HTTP_AUDIT_H

#include "http/request.h"

/* Call it when the handler has succeeded. It records what the route table asks for; and, whatever
 * that says, every change that needs an admin and all that one does on another's behalf. */
int audit_request(struct request *req, struct error *err);

#endif
