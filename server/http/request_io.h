/* Reads one request from a connection of libmicrohttpd, and sends its reply. */
#ifndef SERVER_HTTP_REQUEST_IO_H
#define SERVER_HTTP_REQUEST_IO_H

#include <microhttpd.h>

#include "berth/base/limits.h"
#include "http/connections.h"
#include "http/request.h"

#define IDLE_TIMEOUT_S (2U * LIMIT_WAIT_S + 10)

/* Counts a new connection as anonymous, until its first request shows whose it is. */
struct http_connection *request_io_on_connect(struct connections *connections,
                                              const struct service *service,
                                              struct MHD_Connection *connection);

/* libmicrohttpd calls this with the headers, then with each part of the body, then once more. */
enum MHD_Result request_io_advance(void *service, struct MHD_Connection *connection,
                                   const char *path, const char *method, const char *version,
                                   const char *upload, size_t *upload_size, void **state);

/* libmicrohttpd calls this once the reply has gone, or the connection has broken. */
void request_io_end(void *unused, struct MHD_Connection *connection, void **state,
                    enum MHD_RequestTerminationCode why);

/* Finds the route, and fills in REQ from the headers and the query. LENGTH gets the most bytes that
 * the body can have, or 0 for a body with uploads. */
int request_io_read_headers(struct MHD_Connection *connection, struct request *req,
                            const char *method, const char *path, int64_t *length,
                            struct error *err);

#endif
