/* The open connections, each with a deadline at which it is closed. When the server is full, a new
 * connection displaces a connection of the caller that has the most, so that no caller can lock the
 * others out. */
#ifndef SERVER_HTTP_CONNECTIONS_H
#define SERVER_HTTP_CONNECTIONS_H

#include "http/throttle.h"

#define NO_DEADLINE INT64_MAX

struct connections;

/* Starts the thread that closes connections at their deadlines. The arena stops it. */
int connections_start(struct arena *arena, int64_t most, struct connections **started,
                      struct error *err);

/* A connection is closed with shutdown(), so SOCKET must stay open until connection_remove(). */
struct http_connection *connection_add(struct connections *connections, int socket,
                                       struct throttle_bucket *bucket, int64_t deadline);
void connection_remove(struct http_connection *connection);

/* Counts the connection against BUCKET from now on, and closes it at DEADLINE, by clock_steady().
 * Pass NO_DEADLINE while the client is waiting for the server. */
void connection_update(struct http_connection *connection, struct throttle_bucket *bucket,
                       int64_t deadline);

#endif
