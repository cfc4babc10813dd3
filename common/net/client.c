/* A call passes three layers. exchange() makes one HTTP request with libcurl, call_any_server()
 * tries the lab's servers in turn, and client_call() waits while the server says that it is busy.
 * The caller decides whether to keep trying during an outage; see retry.h. */
#include "berth/net/client.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/net/retry.h"
#include "berth/os/file.h"
#include "berth/wire/protocol.h"

#define YEAR_10000_S INT64_C(253402300800) /* later dates could overflow as milliseconds */
#define CONNECT_TIMEOUT_S 10L
#define SHORT_CONNECT_TIMEOUT_S 4L /* while another server is left to try */
#define SILENCE_TIMEOUT_S (LIMIT_WAIT_S + 20L)
#define BUSY_PATIENCE_MS (10 * SECOND_MS)
#define ANSWER_LIMIT (64 * MIB)

struct client {
    CURL *curl;
    struct credentials credentials;
    struct texts urls;
    size_t current; /* the index in urls of the server to ask */
    char problem[CURL_ERROR_SIZE];
    bool needs_authority_file;
    struct arena files; /* owns the authority's file; the caller's arena may be shared by threads */
};

static size_t receive(char *data, size_t one, size_t size, void *answer)
{
    return buf_add(answer, data, size) ? size : 0;
}

/* The body of a call with uploads, while it is being sent. */
struct part_sender {
    const struct uploads *uploads;
    struct bytes own;        /* the call's own body */
    size_t next;             /* the number of the next part */
    struct arena arena;      /* has the present part */
    struct bytes line, body; /* what is left of that part */
    struct error *err;
    bool has_failed;
};

static size_t take_bytes(struct bytes *from, char *to, size_t room)
{
    size_t size = MIN(from->size, room);

    if (size > 0) {
        memcpy(to, from->data, size);
        *from = (struct bytes){ from->data + size, from->size - size };
    }
    return size;
}

static size_t send_parts(char *buffer, size_t one, size_t room, void *context)
{
    struct part_sender *sender = context;
    const struct uploads *uploads = sender->uploads;

    if (sender->line.size + sender->body.size == 0 && sender->next <= uploads->count) {
        struct body_part part = { NULL, sender->own };

        arena_free(&sender->arena);
        sender->has_failed =
            sender->next < uploads->count
            && uploads->read(uploads->context, &sender->arena, sender->next, &part, sender->err)
                   < 0;
        if (sender->has_failed)
            return CURL_READFUNC_ABORT;
        sender->next++;
        sender->line = bytes_of(body_part_line(&sender->arena, &part));
        sender->body = part.body;
    }

    size_t size = take_bytes(&sender->line, buffer, room);

    return size + take_bytes(&sender->body, buffer + size, room - size);
}

/* libcurl starts again by itself if a connection that it had kept turns out to be closed. */
static int rewind_parts(void *context, curl_off_t offset, int origin)
{
    struct part_sender *sender = context;

    sender->next = sender->line.size = sender->body.size = 0;
    return offset == 0 && origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

/* A libcurl that was built on another system, as for the portable tarball, does not know where this
 * system keeps its CA certificates. */
static void find_system_bundle(CURL *curl)
{
    const char *built_in = curl_version_info(CURLVERSION_NOW)->cainfo;
    struct texts others = TEXTS("/etc/ssl/ca-bundle.pem" /* SUSE */,
                                "/etc/pki/tls/certs/ca-bundle.crt" /* Red Hat */);
    const char *bundle = "/etc/ssl/certs/ca-certificates.crt";

    if (!built_in || file_exists(built_in))
        return;
    FOR_EACH (other, others)
        bundle = file_exists(*other) ? *other : bundle;
    curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
    curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, bundle);
}

/* Before 7.77, and with some TLS libraries, libcurl takes an authority only from a file. */
static bool trust_from_memory(CURL *curl, const char *authority)
{
#if LIBCURL_VERSION_NUM >= 0x074d00
    struct curl_blob pem = { (void *)authority, strlen(authority), CURL_BLOB_COPY };

    return curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &pem) == CURLE_OK;
#else
    return false;
#endif
}

/* libcurl reads the authority's file again for each connection. The file is unlinked, so that
 * nobody can replace it, and no cleaner of /tmp can delete it under an agent that runs for
 * months. */
static int trust_from_file(struct client *client, struct error *err)
{
    int fd = file_open_temporary(&client->files, err);

    if (fd < 0 || file_write_all(fd, bytes_of(client->credentials.authority), err) < 0) {
        arena_free(&client->files);
        return fail(err, ERROR_UNAVAILABLE,
                    "this libcurl needs the lab's certificate in a file under $TMPDIR: %s",
                    err->text);
    }
    curl_easy_setopt(client->curl, CURLOPT_CAINFO, text_format(&client->files, "/dev/fd/%d", fd));
    client->needs_authority_file = false;
    return 0;
}

static void trust(struct client *client)
{
    const char *bundle = getenv("SSL_CERT_FILE"), *authority = client->credentials.authority;
    CURL *curl = client->curl;

    if (bundle && *bundle)
        curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, bundle);
    if (authority) { /* skipping the system's CA bundle saves most of a call's time */
        client->needs_authority_file = !trust_from_memory(curl, authority);
        curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    } else if (bundle && *bundle) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
    }
}

static void close_client(void *object)
{
    struct client *client = object;

    curl_easy_cleanup(client->curl);
    arena_free(&client->files);
}

struct client *client_open(struct arena *arena, struct credentials credentials)
{
    struct client *client = arena_alloc(arena, sizeof *client);
    CURL *curl = curl_easy_init();

    if (!curl)
        abort(); /* out of memory */
    arena_defer(arena, close_client, client);
    client->curl = curl;
    client->credentials = credentials;
    client->urls = text_split(arena, text_or(credentials.url, ""), ',');
    FOR_EACH (url, client->urls)
        *url = text_trim(arena, *url);
    find_system_bundle(curl);
    trust(client);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_USERAGENT,
                     text_format(arena, USER_AGENT_PROGRAM BERTH_VERSION USER_AGENT_PROTOCOL "%d",
                                 PROTOCOL_VERSION));
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->problem);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, send_parts);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, rewind_parts);
    return client;
}

const char *client_url(const struct client *client)
{
    return client->urls.items[client->current];
}

static struct curl_slist *make_headers(struct arena *arena, const struct client *client,
                                       const struct call *call)
{
    const char *type = call->uploads.count > 0 ? UPLOADS_TYPE
                       : call->json            ? "application/json"
                                               : "application/octet-stream";
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");

    headers = curl_slist_append(headers, text_format(arena, "Content-Type: %s", type));
    if (client->credentials.token)
        headers = curl_slist_append(
            headers, text_format(arena, "Authorization: Bearer %s", client->credentials.token));
    if (call->idempotency_key)
        headers = curl_slist_append(
            headers, text_format(arena, "Idempotency-Key: %s", call->idempotency_key));
    FOR_EACH (header, call->headers)
        headers = *header ? curl_slist_append(headers, *header) : headers;
    return headers;
}

struct bytes client_body(struct arena *arena, const struct call *call)
{
    return call->json ? bytes_of(json_write(arena, call->json, JSON_COMPACT)) : call->body;
}

/* "the proxy HOST:PORT ($https_proxy)", without its password. NULL if none is set. */
static const char *name_proxy(struct arena *arena)
{
    struct texts variables = TEXTS(PROXY_VARIABLES);

    FOR_EACH (variable, variables) {
        const char *value = text_or(getenv(*variable), ""), *at = strrchr(value, '@');

        if (*value)
            return text_format(arena, "the proxy %s ($%s)", at ? at + 1 : value, *variable);
    }
    return NULL;
}

/* Explains a failed request by the proxy, or returns NULL if the proxy played no part. */
static const char *proxy_problem(const struct client *client, struct arena *arena, CURLcode code)
{
    const char *proxy = name_proxy(arena);
    long answer = 0, unverified = 0;

    curl_easy_getinfo(client->curl, CURLINFO_HTTP_CONNECTCODE, &answer);
    curl_easy_getinfo(client->curl, CURLINFO_PROXY_SSL_VERIFYRESULT, &unverified);
    if (!proxy || answer / 100 == 2)
        return NULL;
    if (answer == 407 || answer == 401)
        return text_format(
            arena,
            "%s wants a password, or another one; give it as "
            "http://USER:PASSWORD@HOST:PORT, with any @ or : in them as %%40 or %%3A",
            proxy);
    if (answer >= 500)
        return text_format(arena, "%s gets no answer from it (HTTP status %ld)", proxy, answer);
    if (answer)
        return text_format(arena,
                           "%s refuses (HTTP status %ld); ask the site to allow that host and "
                           "port, or serve Berth on port 443",
                           proxy, answer);
    if (code == CURLE_PEER_FAILED_VERIFICATION && unverified)
        return text_format(arena,
                           "the certificate of %s is not trusted; name its authority in "
                           "$SSL_CERT_FILE",
                           proxy);
    /* libcurl's message may quote the proxy's password here, so it is not shown. An unsupported
     * scheme has no error code of its own, and can be recognised only by that message. */
    if (code == CURLE_COULDNT_RESOLVE_PROXY || strstr(client->problem, "Unsupported proxy"))
        return text_format(arena, "%s is not a known host, or not http://HOST:PORT", proxy);
    if (code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT)
        return text_format(arena, "%s; check the server, and %s", client->problem, proxy);
    return NULL;
}

static int exchange(struct client *client, struct arena *arena, struct call *call,
                    struct error *err)
{
    struct bytes body = client_body(arena, call);
    struct part_sender parts = { &call->uploads, body, .err = err };
    bool has_uploads = call->uploads.count > 0;
    struct buf answer = { .arena = arena, .limit = ANSWER_LIMIT };
    struct buf answer_headers = { .arena = arena, .limit = 256 * KIB };
    struct curl_slist *headers = make_headers(arena, client, call);
    const char *url = client_url(client);
    CURL *curl = client->curl;

    curl_easy_setopt(curl, CURLOPT_URL, text_format(arena, "%s%s", url, call->path));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, has_uploads ? -1L : (long)body.size);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, has_uploads ? NULL : text_or(body.data, ""));
    curl_easy_setopt(curl, CURLOPT_READDATA, &parts);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, &parts);
    curl_easy_setopt(curl, CURLOPT_HTTPGET, call->method ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &answer_headers);
    CURLcode code = curl_easy_perform(curl);
    const char *problem = *client->problem ? client->problem : curl_easy_strerror(code);

    curl_slist_free_all(headers);
    arena_free(&parts.arena);
    if (parts.has_failed)
        return -1;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &call->status);
    call->answer_headers = text_words(arena, buf_text(&answer_headers), "\r\n");
    call->answer = buf_bytes(&answer);
    const char *by_proxy = code == CURLE_OK ? NULL : proxy_problem(client, arena, code);

    if (by_proxy)
        return fail(err, ERROR_UNAVAILABLE, "cannot reach %s: %s", url, by_proxy);
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return fail(err, ERROR_UNTRUSTED,
                    "the certificate of %s is not the lab's (%s). Nothing was sent. If the server "
                    "was set up anew, ask its admin for a new invite",
                    url, problem);
    if (code != CURLE_OK)
        return fail(err, ERROR_UNAVAILABLE, "cannot reach %s: %s", url, problem);
    return 0;
}

/* Status 429 has two meanings: too many failed logins, where repeating the request is useless, and
 * too many requests at once. The error's name in the body tells which. */
static enum error_kind kind_of_refusal(const struct call *call)
{
    const char *name = json_string_value(json_object_get(call->answer_json, "error"));

    return text_equal(name, error_name(ERROR_UNAUTHORIZED)) ? ERROR_UNAUTHORIZED
                                                            : error_kind_of_status(call->status);
}

static int refusal(const struct client *client, const struct call *call, struct error *err)
{
    const char *message = json_string_value(json_object_get(call->answer_json, "message"));

    int64_t protocol = json_integer_value(json_object_get(call->answer_json, "protocol"));

    if (message && protocol < PROTOCOL_VERSION) /* a newer server explains the mismatch itself */
        return protocol_check("this program", PROTOCOL_VERSION, protocol, err);
    if (message)
        return fail(err, kind_of_refusal(call), "%s", message);
    return fail(err, call->status >= 500 ? ERROR_UNAVAILABLE : ERROR_INTERNAL,
                "cannot reach Berth at %s: something else answered, with HTTP status %ld",
                client_url(client), call->status);
}

static int read_answer(const struct client *client, struct arena *arena, struct call *call,
                       struct error *err)
{
    const char *type = NULL;

    curl_easy_getinfo(client->curl, CURLINFO_CONTENT_TYPE, &type);
    if (type && text_after(type, "application/json")
        && json_read(arena, call->answer, &call->answer_json, err) < 0)
        return -1;
    if (!call->schema || call->status >= 300)
        return 0;
    return call->list ? list_from_json(arena, call->schema, call->answer_json, call->list, err)
                      : record_from_json(arena, call->schema, call->answer_json, call->record, err);
}

static int call_current_server(struct client *client, struct arena *arena, struct call *call,
                               struct error *err)
{
    call->answer_json = NULL;
    if (!text_after(client_url(client), "https://"))
        return fail(err, ERROR_INVALID, "%s is not an https:// address", client_url(client));
    if ((client->needs_authority_file && trust_from_file(client, err) < 0)
        || exchange(client, arena, call, err) < 0)
        return -1;
    if (read_answer(client, arena, call, err) < 0)
        return fail(err, ERROR_INTERNAL, "cannot understand the answer of %s: %s",
                    client_url(client), err->text);
    return call->status >= 300 ? refusal(client, call, err) : 0;
}

/* Whether the request that has just failed can be sent again without taking effect twice. */
static bool can_repeat(const struct client *client, const struct call *call)
{
    curl_off_t ready_at = 0; /* stays 0 if no connection was made, so that nothing was sent */

    curl_easy_getinfo(client->curl, CURLINFO_PRETRANSFER_TIME_T, &ready_at);
    return ready_at == 0 || call->idempotency_key || !call->method
           || text_equal(call->method, "GET") || text_equal(call->method, "PUT");
}

static int call_any_server(struct client *client, struct arena *arena, struct call *call,
                           struct error *err)
{
    struct error unavailable = { 0 };

    for (size_t left = client->urls.count; left > 0; left--) {
        curl_easy_setopt(client->curl, CURLOPT_CONNECTTIMEOUT,
                         left > 1 ? SHORT_CONNECT_TIMEOUT_S : CONNECT_TIMEOUT_S);
        if (call_current_server(client, arena, call, err) == 0)
            return 0;
        if (err->kind != ERROR_UNAVAILABLE && err->kind != ERROR_UNTRUSTED)
            return -1;
        if (err->kind == ERROR_UNAVAILABLE)
            unavailable = *err;
        client->current = (client->current + 1) % client->urls.count;
        if (!can_repeat(client, call))
            break;
    }
    if (unavailable.kind == ERROR_UNAVAILABLE) /* a server that is only down is worth a retry */
        *err = unavailable;
    return -1;
}

/* The server's Retry-After, plus up to a second so that its clients do not all return at once. */
static int64_t pause_asked(const struct client *client)
{
    curl_off_t seconds = 0;

    curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &seconds);
    return MIN(MAX(seconds, 1), DAY_S) * SECOND_MS + (getpid() * INT64_C(97)) % SECOND_MS;
}

int client_call(struct client *client, struct arena *arena, struct call *call, struct error *err)
{
    int64_t last_try_at = clock_steady() + BUSY_PATIENCE_MS;
    struct retry retry = { ERROR_BUSY };

    while (call_any_server(client, arena, call, err) < 0) {
        retry.pause_ms = pause_asked(client);
        retry.deadline = last_try_at - retry.pause_ms;
        if (!retry_pause(&retry, err))
            return err->kind == ERROR_BUSY ? fail(err, ERROR_UNAVAILABLE, "%s", err->text) : -1;
    }
    return 0;
}

static struct client *open_unverified(struct arena *arena, const char *url)
{
    struct client *client = client_open(arena, (struct credentials){ .url = url });

    curl_easy_setopt(client->curl, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(client->curl, CURLOPT_SSL_VERIFYHOST, 0L);
    return client;
}

int client_fetch_authority(struct arena *arena, const char *url, struct bytes *pem,
                           struct error *err)
{
    struct call call = { .path = "/v1/authority" };

    if (client_call(open_unverified(arena, url), arena, &call, err) < 0)
        return -1;
    *pem = call.answer;
    return 0;
}

int64_t date_after(const char *line, const char *label)
{
    if (strncasecmp(line, label, strlen(label)) != 0)
        return 0;
    time_t date = curl_getdate(line + strlen(label), NULL);

    return date > 0 && date < YEAR_10000_S ? date * SECOND_MS : 0;
}

int client_probe(struct arena *arena, const char *url, struct server_probe *probe,
                 struct error *err)
{
    struct client *client = open_unverified(arena, url);
    struct call call = { .path = "/healthz" };
    struct curl_certinfo *chain = NULL;

    *probe = (struct server_probe){ 0 };
    curl_easy_setopt(client->curl, CURLOPT_CERTINFO, 1L);
    curl_easy_setopt(client->curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (client_call(client, arena, &call, err) < 0)
        return -1;
    FOR_EACH (line, call.answer_headers)
        if (date_after(*line, "Date:"))
            probe->clock_ahead_ms = date_after(*line, "Date:") - clock_now();
    curl_easy_getinfo(client->curl, CURLINFO_CERTINFO, &chain);
    for (const struct curl_slist *fact = chain && chain->num_of_certs ? chain->certinfo[0] : NULL;
         fact; fact = fact->next)
        if (date_after(fact->data, "Expire date:"))
            probe->certificate_ends_at = date_after(fact->data, "Expire date:");
    return 0;
}

const char *url_escape(struct arena *arena, const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);

    if (!escaped)
        abort(); /* out of memory */
    arena_defer(arena, curl_free, escaped);
    return escaped;
}
