#include "http/transport.h"

#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>

#include "berth/limits.h"
#include "berth/signing.h"
#include "http/dispatch.h"
#include "http/routes.h"

#define MOST_CONNECTIONS 4000U
#define IDLE_TIMEOUT_S (2U * LIMIT_WAIT_S + 10)

/* The server ends a session; the browser keeps it for the 400 days that it allows. */
#define COOKIE_AGE_S (400 * 24 * 3600)

static const char *const reply_headers[][2] = {
    { "Cache-Control", "no-store" },
    { "Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
      "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
      "require-trusted-types-for 'script'; trusted-types 'none'" },
    { "Cross-Origin-Opener-Policy", "same-origin" },
    { "Cross-Origin-Resource-Policy", "same-origin" },
    { "Referrer-Policy", "same-origin" },
    { "X-Content-Type-Options", "nosniff" },
};

/* One request, from its headers to the end of its reply. */
struct exchange {
    struct arena lasting, pass;
    struct buf body;
    struct request request;
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result add_to_query(void *context, enum MHD_ValueKind kind, const char *key,
                                    const char *value)
{
    struct request *req = context;

    LIST_ADD(req->lasting, req->query, text_format(req->lasting, "%s=%s", key, text_or(value, "")));
    return MHD_YES;
}

/* A host's ports share their cookies, and each may serve another lab. */
static const char *cookie_name(struct arena *arena, struct MHD_Connection *connection)
{
    const char *colon = strrchr(text_or(header(connection, "Host"), ""), ':');

    return text_format(arena, "__Host-berth-%s",
                       colon && text_made_of(colon + 1, DIGITS) ? colon + 1 : "443");
}

/* No page can set either header. The first is right even behind a proxy that changes Host. */
static bool is_same_origin(struct MHD_Connection *connection)
{
    const char *site = header(connection, "Sec-Fetch-Site");
    const char *origin = text_after(text_or(header(connection, "Origin"), ""), "https://");

    if (site)
        return text_equal(site, "same-origin");
    return origin && text_equal(origin, header(connection, "Host"));
}

static int read_headers(struct MHD_Connection *connection, struct request *req, const char *method,
                        const char *path, struct error *err)
{
    static const char scheme[] = "Bearer ";
    const char *authorization = text_or(header(connection, "Authorization"), "");
    int64_t length;

    if (route_find(req, method, path, err) < 0)
        return -1;
    if (!read_integer(text_or(header(connection, "Content-Length"), "0"), &length)
        || length > req->route->body_limit)
        return fail(err, ERROR_TOO_LARGE,
                    "the request's body is larger than this route's limit of %s",
                    format_bytes(req->arena, req->route->body_limit));
    if (strncasecmp(authorization, scheme, strlen(scheme)) == 0)
        req->token = text_trim(req->lasting, authorization + strlen(scheme));
    else
        req->session = MHD_lookup_connection_value(connection, MHD_COOKIE_KIND,
                                                   cookie_name(req->lasting, connection));
    req->same_origin = is_same_origin(connection);
    req->idempotency_key = header(connection, "Idempotency-Key");
    req->secrets = header(connection, SECRETS_HEADER);
    req->signature = header(connection, SIGNATURE_HEADER);
    req->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_to_query, req);
    return 0;
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, const struct request *req)
{
    struct reply reply = req->reply;
    struct MHD_Response *response = MHD_create_response_from_buffer(
        reply.body.size, (void *)reply.body.data, MHD_RESPMEM_PERSISTENT);

    if (!response)
        return MHD_NO;
    if (reply.content_type)
        MHD_add_response_header(response, "Content-Type", reply.content_type);
    if (reply.status == 401)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (reply.session)
        MHD_add_response_header(
            response, "Set-Cookie",
            text_format(req->arena, "%s=%s; Max-Age=%d; Path=/; Secure; HttpOnly; SameSite=Strict",
                        cookie_name(req->arena, connection), reply.session,
                        *reply.session ? COOKIE_AGE_S : 0));
    for (size_t i = 0; i < COUNT(reply_headers); i++)
        MHD_add_response_header(response, reply_headers[i][0], reply_headers[i][1]);
    enum MHD_Result queued = MHD_queue_response(connection, reply.status, response);

    MHD_destroy_response(response);
    return queued;
}

static struct exchange *exchange_new(const struct service *service)
{
    struct arena lasting = { 0 };
    struct exchange *exchange = arena_alloc(&lasting, sizeof *exchange);

    exchange->lasting = lasting;
    exchange->body.arena = &exchange->lasting;
    exchange->request =
        (struct request){ service, .arena = &exchange->pass, .lasting = &exchange->lasting };
    return exchange;
}

/* Called with the headers, then with each part of the body, then once more. */
static enum MHD_Result on_request(void *service, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **state)
{
    bool is_new = !*state;
    struct exchange *exchange = *state = is_new ? exchange_new(service) : *state;
    struct request *req = &exchange->request;
    struct error err;

    if (is_new) {
        if (read_headers(connection, req, method, path, &err) == 0)
            return MHD_YES;
        reply_error(req, &err);
    } else if (*upload_size > 0) {
        /* A chunked body announces no length, and no reply can be sent in the middle of one. */
        if ((int64_t)(exchange->body.size + *upload_size) > req->route->body_limit)
            return MHD_NO;
        buf_add(&exchange->body, upload, *upload_size);
        *upload_size = 0;
        return MHD_YES;
    } else {
        req->body = buf_bytes(&exchange->body);
        dispatch(req);
    }
    return send_reply(connection, req);
}

static void on_completed(void *unused, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode why)
{
    struct exchange *exchange = *state;

    if (exchange) {
        struct arena lasting = exchange->lasting; /* the exchange itself lives there */

        arena_free(&exchange->pass);
        arena_free(&lasting);
    }
}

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

int transport_listen(struct arena *arena, const char *address, struct listener *listener,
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

static void stop_daemon(void *daemon)
{
    MHD_stop_daemon(daemon);
}

static void end_long_polls(void *news)
{
    news_close(news);
}

int transport_start(struct arena *arena, const struct listener *listener,
                    const struct identity *identity, const struct service *service,
                    struct error *err)
{
    /* Not a thread pool: with epoll, libmicrohttpd 0.9.75 spins during TLS handshakes. */
    unsigned flags =
        MHD_USE_TLS | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    // clang-format off
    struct MHD_Daemon *daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, (void *)service,
        MHD_OPTION_LISTEN_SOCKET, listener->socket,
        MHD_OPTION_HTTPS_MEM_CERT, identity->chain,
        MHD_OPTION_HTTPS_MEM_KEY, identity->key,
        MHD_OPTION_HTTPS_PRIORITIES, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1",
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)(128 * KIB), /* for headers with secrets */
        MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S,
        MHD_OPTION_END);
    // clang-format on

    if (!daemon)
        return fail(
            err, ERROR_INVALID,
            "cannot start TLS; --key must be the unencrypted key, in PEM form, of the first "
            "certificate in --cert");
    arena_defer(arena, stop_daemon, daemon);
    arena_defer(arena, end_long_polls, service->news);
    return 0;
}
