/* Takes a request from its headers to its reply: throttling, authentication and the handler. */
#ifndef SERVER_HTTP_DISPATCH_H
#define SERVER_HTTP_DISPATCH_H

#include "http/request.h"

/* Call it when REQ has its route and headers, and the anonymous bucket of its address. Moves the
 * request to its caller's bucket, and reserves room there for the LOAD. A later call reserves more.
 * If the request is refused, it gets a reply, and its body must not be kept. */
void dispatch_reserve(struct request *req, struct load load);

/* Call it when a request that dispatch_reserve() accepted has its body. Authenticates the caller,
 * runs the handler in a transaction, and waits if it is a long poll. REQ then has a reply. */
void dispatch(struct request *req);

#endif
