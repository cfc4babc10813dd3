#include "http/listener.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "berth/base/units.h"

static void release_addresses(void *addresses)
{
    freeaddrinfo(addresses);
}

static int bind_socket(const struct addrinfo *address, struct listener *listener)
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[NI_MAXSERV];
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0
        || bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0
        || getsockname(fd, (struct sockaddr *)&bound, &size) < 0
        || getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV))
        return -1;
    listener->socket = fd;
    listener->port = (int)strtol(port, NULL, 10);
    return 0;
}

int listener_open(struct arena *arena, const char *address, struct listener *listener,
                  struct error *err)
{
    const char *colon = strrchr(address, ':');
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
    int64_t port;

    if (!colon || !read_integer(colon + 1, &port) || port > UINT16_MAX)
        return fail(err, ERROR_USAGE, "--listen: '%s' is not HOST:PORT, such as 0.0.0.0:8443",
                    address);
    listener->host = colon > address ? arena_copy(arena, address, colon - address) : "0.0.0.0";
    listener->everywhere = texts_have(TEXTS("0.0.0.0", "[::]"), listener->host);

    const char *host = text_until(arena, listener->host + (*listener->host == '['), "]");
    int problem = getaddrinfo(host, colon + 1, &hints, &found);

    if (problem)
        return fail(err, ERROR_INVALID, "cannot listen on %s: %s", address, gai_strerror(problem));
    arena_defer(arena, release_addresses, found);
    while (found->ai_family != AF_INET && found->ai_next) /* "localhost" has both kinds */
        found = found->ai_next;
    if (bind_socket(found, listener) < 0)
        return fail_errno(err, "cannot listen on %s (--listen chooses another address)", address);
    return 0;
}
