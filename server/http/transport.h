/* HTTPS, by libmicrohttpd with a thread for each connection. */
#ifndef SERVER_HTTP_TRANSPORT_H
#define SERVER_HTTP_TRANSPORT_H

#include "http/listener.h"
#include "http/request.h"
#include "http/tls.h"

struct transport;

/* Serves until the arena is freed. */
int transport_start(struct arena *arena, const struct listener *listener,
                    const struct tls_identity *identity, const struct service *service,
                    struct transport **started, struct error *err);

/* New connections get this certificate, and open connections keep theirs. Only one thread may call
 * this. */
int transport_use(struct transport *transport, const struct tls_identity *identity,
                  struct error *err);

#endif
