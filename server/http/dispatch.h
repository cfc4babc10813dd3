#ifndef SERVER_HTTP_DISPATCH_H
#define SERVER_HTTP_DISPATCH_H

#include "http/request.h"

/* Takes a request that has its route and headers, and a stranger's share. Gives it its caller's,
 * with room there for a body of SIZE; or else gives it a reply, and that body is not to be kept. */
void dispatch_headers(struct request *req, int64_t size);

/* Takes a request that was admitted and has its body to its reply: authenticates it, runs its
 * handler in a transaction, and waits if it is a long poll. */
void dispatch(struct request *req);

#endif
