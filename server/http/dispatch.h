#ifndef SERVER_HTTP_DISPATCH_H
#define SERVER_HTTP_DISPATCH_H

#include "http/request.h"

/* Takes a request that has its route and body to its reply: authenticates it, runs its handler in
 * a transaction, and waits if it is a long poll. */
void dispatch(struct request *req);

#endif
