/* The HTTPS client of the CLI and the agent. */
#ifndef BERTH_NET_CLIENT_H
#define BERTH_NET_CLIENT_H

#include "berth/base/record.h"

/* The first of these that is set names the proxy, unless $no_proxy lists the server. */
#define PROXY_VARIABLES "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"

struct credentials {
    const char *url; /* of a lab with several servers, all of them, with commas between */
    const char *token;
    const char *authority; /* the only certificate to trust, in PEM; NULL for the system's */
};

struct call {
    const char *method; /* GET if NULL */
    const char *path;   /* with its query */
    const json_t *json; /* a body, */
    struct bytes body;  /* or this one */
    const char *idempotency_key;
    struct texts headers; /* more, as "Name: value"; a NULL is left out */

    /* If there is a schema, the answer is read into one of these. */
    const struct schema *schema;
    void *record, *list;

    /* The answer. */
    long status;
    struct texts answer_headers; /* its lines */
    struct bytes answer;
    json_t *answer_json; /* if it is JSON */
};

/* A client keeps its connection open, and is for one thread. The arena closes it.
 * The first one must be opened before any thread starts. */
struct client *client_open(struct arena *arena, struct credentials credentials);

/* The very bytes that the call sends. */
struct bytes client_body(struct arena *arena, const struct call *call);

/* A refusal by the server comes back as its own error. No answer is ERROR_UNAVAILABLE, and a
 * certificate that does not check out is ERROR_UNTRUSTED. After those two the client turns to the
 * next server, and asks it at once unless the request could then take effect twice. A server that
 * is busy is asked again for ten seconds, and is then ERROR_UNAVAILABLE too. */
int client_call(struct client *client, struct arena *arena, struct call *call, struct error *err);

/* The server that answered last, or that will be asked first. */
const char *client_url(const struct client *client);

/* Fetches the certificate that the server at URL names as its authority, without verifying the
 * connection and without sending anything. The caller must check its fingerprint. */
int client_fetch_authority(struct arena *arena, const char *url, struct bytes *pem,
                           struct error *err);

/* What a server shows to anyone. Both are 0 if it does not say. */
struct server_probe {
    int64_t clock_ahead_ms; /* of ours, to about a second */
    int64_t certificate_ends_at;
};

/* Verifies nothing and sends nothing, so that it can explain why a real call fails. */
int client_probe(struct arena *arena, const char *url, struct server_probe *probe,
                 struct error *err);

/* TEXT for use in a path or query. */
const char *url_escape(struct arena *arena, const char *text);

/* The date in a line of HTTP or of a certificate that starts with LABEL, or 0. */
int64_t date_after(const char *line, const char *label);

#endif
