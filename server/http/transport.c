#include "http/transport.h"

#include <gnutls/gnutls.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "http/request_io.h"

struct transport {
    const struct service *service;
    struct connections *connections;
    struct arena keys; /* every key so far, since open connections may still use an old one */
    _Atomic(gnutls_certificate_credentials_t) key;
};

/* Called before the handshake, and before the socket is closed. */
static void on_connection(void *object, struct MHD_Connection *connection, void **tracked,
                          enum MHD_ConnectionNotificationCode what)
{
    struct transport *transport = object;

    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (*tracked)
            connection_remove(*tracked);
        return;
    }
    void *session =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;

    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, transport->key);
    *tracked = request_io_on_connect(transport->connections, transport->service, connection);
}

static void stop_daemon(void *daemon)
{
    MHD_stop_daemon(daemon);
}

static void end_long_polls(void *pubsub)
{
    pubsub_close(pubsub);
}

static void release_key(void *key)
{
    gnutls_certificate_free_credentials(key);
}

static void release_keys(void *keys)
{
    arena_free(keys);
}

static gnutls_datum_t datum_of(const char *text)
{
    return (gnutls_datum_t){ (unsigned char *)text, (unsigned)strlen(text) };
}

int transport_use(struct transport *transport, const struct tls_identity *identity,
                  struct error *err)
{
    gnutls_datum_t chain = datum_of(identity->chain), secret = datum_of(identity->key);
    gnutls_certificate_credentials_t key;

    if (gnutls_certificate_allocate_credentials(&key) < 0)
        abort(); /* out of memory */
    if (gnutls_certificate_set_x509_key_mem(key, &chain, &secret, GNUTLS_X509_FMT_PEM) < 0) {
        release_key(key);
        return fail(
            err, ERROR_INVALID,
            "--key must be the unencrypted key, in PEM form, of the first certificate in --cert");
    }
    arena_defer(&transport->keys, release_key, key);
    transport->key = key;
    return 0;
}

int transport_start(struct arena *arena, const struct listener *listener,
                    const struct tls_identity *identity, const struct service *service,
                    struct transport **started, struct error *err)
{
    struct transport *transport = *started = arena_alloc(arena, sizeof *transport);

    transport->service = service;
    if (connections_start(arena, listener->most_connections, &transport->connections, err) < 0)
        return -1;
    arena_defer(arena, release_keys, &transport->keys);
    if (transport_use(transport, identity, err) < 0)
        return fail_within(err, "cannot start TLS");

    /* Not a thread pool: with epoll, libmicrohttpd 0.9.75 spins during TLS handshakes. */
    unsigned flags =
        MHD_USE_TLS | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    // clang-format off
    struct MHD_Daemon *daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, request_io_advance, (void *)service,
        MHD_OPTION_LISTEN_SOCKET, listener->socket,
        MHD_OPTION_HTTPS_MEM_CERT, identity->chain,
        MHD_OPTION_HTTPS_MEM_KEY, identity->key,
        MHD_OPTION_HTTPS_PRIORITIES, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1",
        MHD_OPTION_NOTIFY_COMPLETED, request_io_end, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, transport,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)(128 * KIB), /* for headers with secrets */
        /* Twice the limit, since libmicrohttpd also counts the connections that are closing. */
        MHD_OPTION_CONNECTION_LIMIT, 2 * (unsigned)listener->most_connections,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S,
        MHD_OPTION_END);
    // clang-format on

    if (!daemon)
        return fail(err, ERROR_INTERNAL, "cannot start libmicrohttpd with TLS");
    arena_defer(arena, stop_daemon, daemon);
    arena_defer(arena, end_long_polls, service->pubsub);
    return 0;
}
