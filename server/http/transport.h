/* HTTPS, by libmicrohttpd with a thread for each connection. */
#ifndef SERVER_HTTP_TRANSPORT_H
#define SERVER_HTTP_TRANSPORT_H

#include "http/request.h"
#include "tls.h"

struct listener {
    int socket;
    const char *host; /* as given */
    int port;         /* the real one, if 0 was asked for */
    bool everywhere;  /* on all of the machine's addresses */
    int64_t most_connections;
};

/* ADDRESS is HOST:PORT, or [HOST]:PORT for IPv6. */
int transport_listen(struct arena *arena, const char *address, struct listener *listener,
                     struct error *err);

struct transport;

/* Serves until the arena is freed. */
int transport_start(struct arena *arena, const struct listener *listener,
                    const struct identity *identity, const struct service *service,
                    struct transport **started, struct error *err);

/* New connections get this certificate, and open ones go on. It is for one thread. */
int transport_use(struct transport *transport, const struct identity *identity, struct error *err);

#endif
