#include "objects/s3_client.h"

#include <curl/curl.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/backoff.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "objects/object_store.h"

/* The time for all tries of a request together. The database ends a transaction that is idle for 20
 * s. */
#define TOTAL_TIMEOUT_MS 15000
#define CONNECT_MS 5000
#define TRIES 4
#define MOST_IDLE 24 /* connections */
#define LONGEST_SETTING 8192
#define PRINTABLE LETTERS DIGITS "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

struct s3_client {
    const char *bucket, *url, *signing, *key_id, *secret, *token, *authorities;
    pthread_mutex_t mutex;
    CURL *idle[MOST_IDLE];
    size_t idle_count;
};

static const struct {
    const char *code, *advice;
} refusals[] = {
    { "NoSuchBucket", "make the bucket, or correct --store" },
    { "InvalidAccessKeyId", "check AWS_ACCESS_KEY_ID" },
    { "SignatureDoesNotMatch", "check AWS_SECRET_ACCESS_KEY" },
    { "ExpiredToken", "restart the server with new credentials" },
    { "AccessDenied", "its key must be allowed to list, get, put and delete there" },
    { "AuthorizationHeaderMalformed", "set AWS_REGION to the bucket's region" },
    { "PermanentRedirect", "set AWS_REGION to the bucket's region" },
    { "RequestTimeTooSkewed", "set the clock of the server's machine" },
};

static const char *env_value(struct arena *arena, const char *name)
{
    const char *value = getenv(name);

    return value && *value ? text_copy(arena, value) : NULL;
}

static bool is_one_word(const char *text)
{
    return text && strlen(text) <= LONGEST_SETTING && text_made_of(text, PRINTABLE);
}

static int read_credentials(struct arena *arena, struct s3_client *client, struct error *err)
{
    client->key_id = env_value(arena, "AWS_ACCESS_KEY_ID");
    client->secret = env_value(arena, "AWS_SECRET_ACCESS_KEY");
    client->token = env_value(arena, "AWS_SESSION_TOKEN");
    unsetenv("AWS_SECRET_ACCESS_KEY");
    unsetenv("AWS_SESSION_TOKEN");
    if (!is_one_word(client->key_id) || !client->secret)
        return fail(err, ERROR_USAGE,
                    "a store in a bucket needs a key: set AWS_ACCESS_KEY_ID and "
                    "AWS_SECRET_ACCESS_KEY in the environment");
    if (client->token && !is_one_word(client->token))
        return fail(err, ERROR_USAGE, "AWS_SESSION_TOKEN must be one word of up to %d bytes",
                    LONGEST_SETTING);
    return 0;
}

static int read_address(struct arena *arena, struct s3_client *client, struct error *err)
{
    const char *region = text_or(env_value(arena, "AWS_REGION"),
                                 text_or(env_value(arena, "AWS_DEFAULT_REGION"), "us-east-1"));
    const char *endpoint =
        text_or(env_value(arena, "AWS_ENDPOINT_URL_S3"), env_value(arena, "AWS_ENDPOINT_URL"));

    if (strlen(region) > LIMIT_NAME || !text_made_of(region, LETTERS DIGITS "-_"))
        return fail(err, ERROR_USAGE, "AWS_REGION must be a name such as eu-west-1");
    client->signing = text_format(arena, "aws:amz:%s:s3", region);
    if (!endpoint) { /* Amazon's certificate covers no bucket with a dot in its name */
        client->url =
            strchr(client->bucket, '.')
                ? text_format(arena, "https://s3.%s.amazonaws.com/%s/", region, client->bucket)
                : text_format(arena, "https://%s.s3.%s.amazonaws.com/", client->bucket, region);
        return 0;
    }
    const char *host = text_or(text_after(endpoint, "https://"), text_after(endpoint, "http://"));

    if (!host || strlen(host) > LIMIT_LINE || !text_made_of(host, LETTERS DIGITS ".-_:[]/"))
        return fail(err, ERROR_USAGE,
                    "AWS_ENDPOINT_URL must be an address such as https://s3.example.org:9000");
    client->url = text_format(arena, "%s%s%s/", endpoint, host[strlen(host) - 1] == '/' ? "" : "/",
                              client->bucket);
    return 0;
}

static void close_client(void *object)
{
    struct s3_client *client = object;

    while (client->idle_count > 0)
        curl_easy_cleanup(client->idle[--client->idle_count]);
    curl_global_cleanup();
}

int s3_client_open(struct arena *arena, const char *bucket, struct s3_client **made,
                   struct error *err)
{
    struct s3_client *client = *made = arena_alloc(arena, sizeof *client);

    client->bucket = bucket;
    client->authorities =
        text_or(env_value(arena, "AWS_CA_BUNDLE"), env_value(arena, "SSL_CERT_FILE"));
    pthread_mutex_init(&client->mutex, NULL);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    arena_defer(arena, close_client, client);
    return read_credentials(arena, client, err) < 0 ? -1 : read_address(arena, client, err);
}

static CURL *take_handle(struct s3_client *client)
{
    pthread_mutex_lock(&client->mutex);
    CURL *curl = client->idle_count > 0 ? client->idle[--client->idle_count] : NULL;

    pthread_mutex_unlock(&client->mutex);
    curl = curl ? curl : curl_easy_init();
    if (!curl)
        abort(); /* out of memory */
    return curl;
}

static void return_handle(struct s3_client *client, CURL *curl)
{
    curl_easy_reset(curl); /* the handle keeps its connection */
    pthread_mutex_lock(&client->mutex);
    bool is_kept = client->idle_count < MOST_IDLE;

    if (is_kept)
        client->idle[client->idle_count++] = curl;
    pthread_mutex_unlock(&client->mutex);
    if (!is_kept)
        curl_easy_cleanup(curl);
}

static void release_headers(void *headers)
{
    curl_slist_free_all(headers);
}

/* S3 wants the body's digest in a header, which curl 7 does not add. */
static struct curl_slist *headers_of(const struct s3_client *client, struct arena *arena,
                                     struct s3_request request)
{
    struct curl_slist *headers = curl_slist_append(
        NULL, text_format(arena, "x-amz-content-sha256: %s", digest_of(arena, request.body)));
    unsigned char md5[16];

    if (request.body.data)
        headers = curl_slist_append(headers, "Content-Type: application/octet-stream");
    if (request.with_md5
        && EVP_Digest(request.body.data, request.body.size, md5, NULL, EVP_md5(), NULL))
        headers = curl_slist_append(
            headers, text_format(arena, "Content-MD5: %s",
                                 base64_encode(arena, (struct bytes){ (char *)md5, sizeof md5 })));
    if (client->token)
        headers = curl_slist_append(headers,
                                    text_format(arena, "x-amz-security-token: %s", client->token));
    arena_defer(arena, release_headers, headers);
    return headers;
}

static size_t receive(char *data, size_t one, size_t size, void *answer)
{
    return buf_add(answer, data, size) ? size : 0;
}

static void prepare(CURL *curl, const struct s3_client *client, struct arena *arena,
                    struct s3_request request)
{
    curl_easy_setopt(curl, CURLOPT_URL, text_format(arena, "%s%s", client->url, request.target));
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method);
    if (request.body.data) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)request.body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data);
    }
    if (client->authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->authorities);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_of(client, arena, request));
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, client->signing);
    curl_easy_setopt(curl, CURLOPT_USERNAME, client->key_id);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, client->secret);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "berth/" BERTH_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
}

struct texts s3_values(struct arena *arena, const char *xml, const char *opening)
{
    struct texts values = { 0 };

    while (values.count < OBJECTS_AT_ONCE && (xml = strstr(xml, opening))) {
        xml += strlen(opening);
        LIST_ADD(arena, values, text_until(arena, xml, "<"));
    }
    return values;
}

const char *s3_error_code(struct arena *arena, const char *xml)
{
    struct texts codes = s3_values(arena, xml, "<Code>");

    return codes.count > 0 && strlen(codes.items[0]) <= LIMIT_NAME
                   && text_made_of(codes.items[0], LETTERS DIGITS ".")
               ? codes.items[0]
               : NULL;
}

/* Only the error's code is quoted, since the rest of the answer may repeat the session token. */
static int refusal(const struct s3_client *client, long status, const char *code, struct error *err)
{
    const char *advice = "see that service's own log";

    if (status == 404 && text_equal(code, "NoSuchKey"))
        return fail(err, ERROR_NOT_FOUND, "%s has no such object", client->url);
    for (size_t i = 0; i < COUNT(refusals); i++)
        advice = text_equal(code, refusals[i].code) ? refusals[i].advice : advice;
    return fail(err, ERROR_UNAVAILABLE, "the server's store failed: %s answered %ld (%s); %s",
                client->url, status, text_or(code, "with no S3 error"), advice);
}

int s3_send(struct s3_client *client, struct arena *arena, struct s3_request request,
            struct bytes *answer, struct error *err)
{
    int64_t deadline = clock_steady() + TOTAL_TIMEOUT_MS;
    struct backoff backoff = { 100, 1000 };
    CURL *curl = take_handle(client);
    CURLcode code;
    long status = 0;

    prepare(curl, client, arena, request);
    for (int tries = 1;; tries++) {
        struct buf received = { .arena = arena, .limit = OBJECT_MOST_BYTES };

        curl_easy_setopt(curl, CURLOPT_WRITEDATA, &received);
        curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)MAX(1, deadline - clock_steady()));
        code = curl_easy_perform(curl);
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
        *answer = buf_bytes(&received);
        if ((code == CURLE_OK && status < 500 && status != 429) || tries == TRIES
            || deadline - clock_steady() < 2 * SECOND_MS)
            break;
        clock_sleep(backoff_next(&backoff));
    }
    return_handle(client, curl);
    if (code != CURLE_OK)
        return fail(err, ERROR_UNAVAILABLE,
                    "the server cannot reach its store at %s: %s; see that the service runs, and "
                    "check AWS_ENDPOINT_URL and AWS_CA_BUNDLE",
                    client->url, curl_easy_strerror(code));
    return status == 200 ? 0 : refusal(client, status, s3_error_code(arena, answer->data), err);
}
