/* The socket on which the server takes connections. */
#ifndef SERVER_HTTP_LISTENER_H
#define SERVER_HTTP_LISTENER_H

#include "berth/base/text.h"

struct listener {
    int socket;
    const char *host; /* as given */
    int port;         /* as bound, which matters if port 0 was asked for */
    bool everywhere;  /* on all of the machine's addresses */
    int64_t most_connections;
};

/* ADDRESS is HOST:PORT, or [HOST]:PORT for IPv6. */
int listener_open(struct arena *arena, const char *address, struct listener *listener,
                  struct error *err);

#endif
