/* The open connections. One that is late is closed; and when all are taken, a new one displaces one
 * of whoever has the most, so that the server is never full for the others. */
#ifndef SERVER_HTTP_CONNECTIONS_H
#define SERVER_HTTP_CONNECTIONS_H

#include "http/throttle.h"

#define NO_DEADLINE INT64_MAX

struct connections;

/* Starts the thread that keeps the deadlines. The arena stops it. */
int connections_start(struct arena *arena, int64_t most, struct connections **started,
                      struct error *err);

/* Closing is shutdown(), so SOCKET must stay open until connection_remove(). */
struct http_connection *connection_add(struct connections *connections, int socket,
                                       struct throttle_bucket *bucket, int64_t deadline);
void connection_remove(struct http_connection *connection);

/* It now counts against SHARE, and is closed at DEADLINE, by clock_steady(). It has none while it
 * is the server's move. */
void connection_update(struct http_connection *connection, struct throttle_bucket *bucket,
                       int64_t deadline);

#endif
