/* Takes in a request's body as it arrives, and carries out the uploads that it brings; see
 * berth/net/uploads.h. Whatever fails here becomes the request's reply, and the rest of the body is
 * then dropped. */
#ifndef SERVER_HTTP_BODY_H
#define SERVER_HTTP_BODY_H

#include "http/request.h"

/* Call it after dispatch_reserve(). A body without uploads has at most SIZE bytes.
 * The reader lasts as long as the request. */
struct body_reader *body_begin(struct request *req, int64_t size);

void body_add(struct body_reader *reader, struct bytes data);

/* Sets the request's body, unless the request has a reply. */
void body_end(struct body_reader *reader);

#endif
