/* libmicrohttpd calls in here on each connection's own thread: with the headers, with each part of
 * the body, and when the body is complete. These calls fill in a struct request, hand it to
 * dispatch.c and send its reply. Whenever the server waits for the client, the connection has a
 * deadline, which grows with the bytes to transfer, so a slow client cannot keep it for long. */
#include "http/request_io.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <strings.h>

#include "berth/base/clock.h"
#include "berth/model/signing.h"
#include "berth/net/uploads.h"
#include "berth/wire/protocol.h"
#include "http/body.h"
#include "http/dispatch.h"
#include "http/route_match.h"

/* The time for an anonymous caller's request to come, and for any body to begin. */
#define SHORT_TIMEOUT_MS (10 * SECOND_MS)
#define SLOWEST_RATE (8 * KIB) /* bytes a second, of a body or a reply */

/* The server decides when a session ends, so the cookie gets the 400 days that browsers allow. */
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
struct request_io {
    struct arena lasting, pass;
    struct body_reader *body;
    int64_t received, body_due; /* body_due is by clock_steady(); received bytes add time to it */
    struct request request;
};

static const union MHD_ConnectionInfo *connection_info(struct MHD_Connection *connection,
                                                       enum MHD_ConnectionInfoType what)
{
    return MHD_get_connection_info(connection, what);
}

/* The client's address in 4 or 16 bytes. */
static struct bytes address_of(struct MHD_Connection *connection)
{
    const void *any = connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    const struct sockaddr_in *four = any;
    const struct sockaddr_in6 *six = any;

    if (four->sin_family == AF_INET)
        return (struct bytes){ (const char *)&four->sin_addr, 4 };
    size_t skipped = IN6_IS_ADDR_V4MAPPED(&six->sin6_addr) ? 12 : 0;

    return (struct bytes){ (const char *)&six->sin6_addr + skipped, 16 - skipped };
}

static const char *address_text(struct arena *arena, struct bytes address)
{
    return inet_ntop(address.size == 4 ? AF_INET : AF_INET6, address.data,
                     arena_alloc(arena, INET6_ADDRSTRLEN), INET6_ADDRSTRLEN);
}

/* The bucket of an anonymous address. In IPv6 one host has a whole /64, so only the first 64 bits
 * of the address count. */
static struct throttle_bucket *anonymous_bucket(const struct service *service, struct bytes address)
{
    return throttle_bucket_of_address(service->throttle,
                                      (struct bytes){ address.data, MIN(address.size, 8) });
}

struct http_connection *request_io_on_connect(struct connections *connections,
                                              const struct service *service,
                                              struct MHD_Connection *connection)
{
    return connection_add(
        connections, connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        anonymous_bucket(service, address_of(connection)), clock_steady() + SHORT_TIMEOUT_MS);
}

static void set_deadline(struct MHD_Connection *connection, const struct request *req,
                         int64_t deadline)
{
    connection_update(
        connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        req->bucket, deadline);
}

/* The deadline for the client to send its next request, or to begin reading a reply. */
static int64_t idle_deadline(const struct request *req)
{
    return clock_steady()
           + (req->bucket->caller_class == CALLER_ANONYMOUS ? SHORT_TIMEOUT_MS
                                                            : IDLE_TIMEOUT_S * SECOND_MS);
}

static int64_t transfer_allowance_ms(int64_t bytes)
{
    return bytes * SECOND_MS / SLOWEST_RATE;
}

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

/* The cookie's name includes the port, because all ports of a host share their cookies and each
 * port may serve another lab. */
static const char *cookie_name(struct arena *arena, struct MHD_Connection *connection)
{
    const char *colon = strrchr(text_or(header(connection, "Host"), ""), ':');

    return text_format(arena, "__Host-berth-%s",
                       colon && text_made_of(colon + 1, DIGITS) ? colon + 1 : "443");
}

/* A web page can forge neither Sec-Fetch-Site nor Origin. Sec-Fetch-Site is preferred, since it is
 * right even behind a proxy that changes Host. */
static bool is_same_origin(struct MHD_Connection *connection)
{
    const char *site = header(connection, "Sec-Fetch-Site");
    const char *origin = text_after(text_or(header(connection, "Origin"), ""), "https://");

    if (site)
        return text_equal(site, "same-origin");
    return origin && text_equal(origin, header(connection, "Host"));
}

/* Only Berth's own programs must speak the server's protocol version. Other clients go by
 * docs/openapi.yaml. */
static int check_protocol(struct MHD_Connection *connection, const char *path, struct error *err)
{
    const char *release =
        text_after(text_or(header(connection, "User-Agent"), ""), USER_AGENT_PROGRAM);
    int64_t protocol = 0;

    if (!release)
        return 0;
    read_integer(text_or(text_after(release + strcspn(release, " "), USER_AGENT_PROTOCOL), ""),
                 &protocol);
    return protocol_check(text_after(path, "/v1/agent/") ? "berth-agent" : "this program", protocol,
                          PROTOCOL_VERSION, err);
}

/* The parts of a body with uploads give their own lengths, as they arrive. */
static int read_length(struct MHD_Connection *connection, const struct request *req,
                       int64_t *length, struct error *err)
{
    if (!read_integer(text_or(header(connection, "Content-Length"), "0"), length))
        *length = INT64_MAX;
    if (!req->has_uploads && route_check_size(req, *length, err) < 0)
        return -1;
    if (req->has_uploads && req->route->role == ROLE_ANYONE)
        return fail(err, ERROR_INVALID, "only a route that needs a token can bring uploads");
    if (req->has_uploads && *length > LIMIT_UPLOADS)
        return fail(err, ERROR_TOO_LARGE,
                    "a body with uploads has at most %s; use several requests",
                    format_bytes(req->arena, LIMIT_UPLOADS));
    if (req->has_uploads || header(connection, "Transfer-Encoding"))
        *length = req->has_uploads ? 0 : req->route->body_limit;
    return 0;
}

int request_io_read_headers(struct MHD_Connection *connection, struct request *req,
                            const char *method, const char *path, int64_t *length,
                            struct error *err)
{
    static const char scheme[] = "Bearer ";
    const char *authorization = text_or(header(connection, "Authorization"), "");

    if (check_protocol(connection, path, err) < 0 || route_find(req, method, path, err) < 0)
        return -1;
    req->has_uploads = text_equal(header(connection, "Content-Type"), UPLOADS_TYPE);
    if (read_length(connection, req, length, err) < 0)
        return -1;
    if (strncasecmp(authorization, scheme, strlen(scheme)) == 0)
        req->token = text_trim(req->lasting, authorization + strlen(scheme));
    else
        req->session = MHD_lookup_connection_value(connection, MHD_COOKIE_KIND,
                                                   cookie_name(req->lasting, connection));
    req->same_origin = is_same_origin(connection);
    req->idempotency_key = header(connection, "Idempotency-Key");
    req->secrets = header(connection, SECRETS_HEADER);
    req->signature = header(connection, SIGNATURE_HEADER);
    req->socket = connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_to_query, req);
    return 0;
}

/* The reply is copied, so that the handler's arena can be freed while a slow client still reads. A
 * file's descriptor is copied too, since libmicrohttpd closes the one that it is given. */
static struct MHD_Response *response_of(const struct reply *reply)
{
    if (!reply->file)
        return MHD_create_response_from_buffer(reply->body.size, (void *)reply->body.data,
                                               MHD_RESPMEM_MUST_COPY);
    int fd = fcntl(reply->file, F_DUPFD_CLOEXEC, 0);

    return fd < 0 ? NULL : MHD_create_response_from_fd64(reply->file_size, fd);
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, const struct request *req)
{
    struct reply reply = req->reply;
    struct MHD_Response *response = response_of(&reply);

    if (!response)
        return MHD_NO;
    if (reply.content_type)
        MHD_add_response_header(response, "Content-Type", reply.content_type);
    if (reply.status == 401)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (reply.retry_after_s)
        MHD_add_response_header(response, "Retry-After",
                                format_integer(req->arena, reply.retry_after_s));
    if (reply.is_repeat)
        MHD_add_response_header(response, "Idempotent-Replayed", "true");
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
    arena_free(req->arena);
    set_deadline(connection, req,
                 idle_deadline(req)
                     + transfer_allowance_ms((int64_t)reply.body.size + reply.file_size));
    return queued;
}

static struct request_io *request_io_new(const struct service *service, struct bytes address)
{
    struct arena lasting = { 0 };
    struct request_io *io = arena_alloc(&lasting, sizeof *io);

    io->lasting = lasting;
    io->request = (struct request){
        service,
        .address = address_text(&io->lasting, address),
        .bucket = anonymous_bucket(service, address),
        .arena = &io->pass,
        .lasting = &io->lasting,
    };
    return io;
}

/* The body of a refused request is read and dropped, or its sender would miss the reply. */
static enum MHD_Result on_headers(struct MHD_Connection *connection, struct request_io *io,
                                  const char *method, const char *path)
{
    struct request *req = &io->request;
    struct error err;
    int64_t length;

    if (request_io_read_headers(connection, req, method, path, &length, &err) < 0) {
        reply_error(req, &err);
        return send_reply(connection, req);
    }
    set_deadline(connection, req, NO_DEADLINE);
    dispatch_reserve(req, (struct load){ 1, length });
    if (req->reply.status && header(connection, "Expect"))
        return send_reply(connection, req);
    io->body = body_begin(req, length);
    io->body_due = clock_steady() + SHORT_TIMEOUT_MS;
    set_deadline(connection, req, io->body_due);
    return MHD_YES;
}

/* A stranger's body is only dropped, and uploads give it no more room. */
static int64_t most_received(const struct request *req)
{
    return req->has_uploads && req->bucket->caller_class != CALLER_ANONYMOUS
               ? LIMIT_UPLOADS
               : req->route->body_limit;
}

static enum MHD_Result on_body_part(struct MHD_Connection *connection, struct request_io *io,
                                    struct bytes part)
{
    const struct request *req = &io->request;

    /* A chunked body announces no length, and no reply can be sent in the middle of one. */
    io->received += (int64_t)part.size;
    if (io->received > most_received(req))
        return MHD_NO;

    /* The time that the server spends on an upload does not count against the client. */
    int64_t started = clock_steady();

    if (req->has_uploads)
        set_deadline(connection, req, NO_DEADLINE);
    body_add(io->body, part);
    io->body_due += clock_steady() - started;
    set_deadline(connection, req, io->body_due + transfer_allowance_ms(io->received));
    return MHD_YES;
}

enum MHD_Result request_io_advance(void *service, struct MHD_Connection *connection,
                                   const char *path, const char *method, const char *version,
                                   const char *upload, size_t *upload_size, void **state)
{
    struct bytes part = { upload, *upload_size };
    struct request_io *io = *state;

    *upload_size = 0;
    if (!io) {
        *state = request_io_new(service, address_of(connection));
        return on_headers(connection, *state, method, path);
    }
    if (part.size > 0)
        return on_body_part(connection, io, part);
    struct request *req = &io->request;

    body_end(io->body);
    if (!req->reply.status) {
        set_deadline(connection, req, NO_DEADLINE);
        dispatch(req);
    }
    return send_reply(connection, req);
}

void request_io_end(void *unused, struct MHD_Connection *connection, void **state,
                    enum MHD_RequestTerminationCode why)
{
    struct request_io *io = *state;

    if (io) {
        struct arena lasting = io->lasting; /* copied out, since it owns IO itself */

        set_deadline(connection, &io->request, idle_deadline(&io->request));
        arena_free(&io->pass);
        arena_free(&lasting);
    }
}
