/* The HTTPS client of the CLI and the agent. */
#ifndef BERTH_NET_CLIENT_H
#define BERTH_NET_CLIENT_H

#include "berth/base/record.h"
#include "berth/net/uploads.h"

/* The first of these variables that is set names the proxy, unless $no_proxy lists the server. */
#define PROXY_VARIABLES "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"

struct credentials {
    const char *url; /* for a lab with several servers: all their URLs, with commas between */
    const char *token;
    const char *authority; /* the only certificate to trust, in PEM; NULL for the system's */
};

/* The uploads that a call brings; see uploads.h. Each is read only when it is its turn to be sent,
 * and again if the call is repeated. */
struct uploads {
    size_t count;
    int (*read)(void *context, struct arena *arena, size_t number, struct body_part *upload,
                struct error *err);
    void *context;
};

struct call {
    const char *method; /* GET if NULL */
    const char *path;   /* with its query */
    const json_t *json; /* the body as JSON, */
    struct bytes body;  /* or else as bytes */
    struct uploads uploads;
    const char *idempotency_key;
    struct texts headers; /* extra headers, as "Name: value"; a NULL item is skipped */

    /* If `schema` is set, the answer is parsed with it: into `list` if that is set, and otherwise
     * into `record`. */
    const struct schema *schema;
    void *record, *list;

    /* client_call() fills in the rest. */
    long status;
    struct texts answer_headers; /* one line each */
    struct bytes answer;
    json_t *answer_json; /* NULL unless the answer is JSON */
};

/* A client keeps its connection open, and is for one thread. Freeing the arena closes the client. A
 * program must open its first client before it starts any thread, since that initialises
 * libcurl. */
struct client *client_open(struct arena *arena, struct credentials credentials);

/* The exact bytes that the call sends as its body, which is what a signature covers. */
struct bytes client_body(struct arena *arena, const struct call *call);

/* Sends the request and reads the answer. If the server refuses, ERR has the server's own kind and
 * message.
 *
 * No answer is ERROR_UNAVAILABLE, and a certificate that fails verification is ERROR_UNTRUSTED.
 * After either error, the client switches to the lab's next server, and repeats the request there
 * at once unless the request could then take effect twice.
 *
 * A server that says it is busy is asked again for ten seconds. After that the error is
 * ERROR_UNAVAILABLE too. */
int client_call(struct client *client, struct arena *arena, struct call *call, struct error *err);

/* The URL of the server that answered last, or else of the one that will be asked first. */
const char *client_url(const struct client *client);

/* Fetches the certificate that the server at URL names as its authority. The connection is not
 * verified and no token is sent, so the caller must check the certificate's fingerprint. */
int client_fetch_authority(struct arena *arena, const char *url, struct bytes *pem,
                           struct error *err);

/* What can be learnt about a server without a login. A field is 0 if the server does not give
 * it. */
struct server_probe {
    int64_t clock_ahead_ms; /* ahead of this machine's clock, to about a second */
    int64_t certificate_ends_at;
};

/* Verifies no certificate and sends no token, so that it can explain why a real call fails. */
int client_probe(struct arena *arena, const char *url, struct server_probe *probe,
                 struct error *err);

/* TEXT with percent escapes, for use in a path or query. */
const char *url_escape(struct arena *arena, const char *text);

/* The time that follows LABEL in an HTTP header or a line of a certificate, in milliseconds.
 * Returns 0 if the line does not start with LABEL or has no valid date. */
int64_t date_after(const char *line, const char *label);

#endif
