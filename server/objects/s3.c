/* The object store in a bucket of S3, or of a service that speaks its protocol:
 * s3://BUCKET[/PREFIX]. */
#include <string.h>

#include "berth/os/file.h"
#include "objects/backend.h"
#include "objects/object_store.h"
#include "objects/s3_client.h"

#define SCHEME "s3://"
#define UNESCAPED LETTERS DIGITS "._-"
#define LONGEST_PATH 512 /* of bucket and prefix; a whole key can have 1024 bytes */

struct bucket {
    struct s3_client *client;
    const char *prefix; /* empty, or it ends in a slash */
};

static int s3_open(struct arena *arena, const char *location, void **state, struct error *err)
{
    struct bucket *bucket = *state = arena_alloc(arena, sizeof *bucket);
    const char *path = path_join(arena, location + strlen(SCHEME), "");
    size_t length = strlen(path);

    if (length > LONGEST_PATH || !text_made_of(path, UNESCAPED "/")
        || !path_stays_inside(arena_copy(arena, path, length - 1)))
        return fail(err, ERROR_USAGE,
                    "--store takes s3://BUCKET or s3://BUCKET/PREFIX, in up to %d letters, digits, "
                    "dots, dashes and underscores; the key goes in the environment",
                    LONGEST_PATH);
    bucket->prefix = path + strcspn(path, "/") + 1;
    return s3_client_open(arena, text_until(arena, path, "/"), &bucket->client, err);
}

static int s3_put(void *state, struct arena *arena, const char *name, struct bytes data,
                  struct error *err)
{
    const struct bucket *bucket = state;
    struct s3_request put = { "PUT", path_join(arena, bucket->prefix, name),
                              data.size > 0 ? data : bytes_of("") };

    return s3_send(bucket->client, arena, put, &(struct bytes){ 0 }, err);
}

static int s3_read(void *state, struct arena *arena, const char *name, struct bytes *data,
                   struct error *err)
{
    const struct bucket *bucket = state;
    struct s3_request get = { "GET", path_join(arena, bucket->prefix, name) };

    return s3_send(bucket->client, arena, get, data, err);
}

static int s3_erase(void *state, struct arena *arena, struct texts names, struct error *err)
{
    const struct bucket *bucket = state;
    struct buf xml = { .arena = arena };
    struct bytes answer;

    buf_printf(&xml, "<Delete><Quiet>true</Quiet>");
    FOR_EACH (name, names)
        buf_printf(&xml, "<Object><Key>%s%s</Key></Object>", bucket->prefix, *name);
    buf_printf(&xml, "</Delete>");
    struct s3_request post = { "POST", "?delete=", buf_bytes(&xml), .with_md5 = true };

    if (s3_send(bucket->client, arena, post, &answer, err) < 0)
        return -1;
    struct texts codes = s3_values(arena, answer.data, "<Code>"); /* a code for each failed key */

    FOR_EACH (code, codes)
        if (!text_equal(*code, "NoSuchKey"))
            return fail(err, ERROR_UNAVAILABLE,
                        "the server's store did not delete an object (%s); its key must be "
                        "allowed to delete there",
                        text_or(s3_error_code(arena, answer.data), "for no reason given"));
    return 0;
}

static const char *escaped(struct arena *arena, const char *text)
{
    struct buf out = { .arena = arena };

    for (; *text; text++)
        if (strchr(UNESCAPED "~", *text))
            buf_add(&out, text, 1);
        else
            buf_printf(&out, "%%%02X", (unsigned char)*text);
    return buf_text(&out);
}

static int s3_list(void *state, struct arena *arena, const char *folder, const char *after,
                   struct texts *entries, struct error *err)
{
    const struct bucket *bucket = state;
    const char *prefix = path_join(arena, bucket->prefix, folder);
    struct buf query = { .arena = arena };
    struct bytes answer;

    *entries = (struct texts){ 0 };
    buf_printf(&query, "?delimiter=%%2F&list-type=2&max-keys=%d", OBJECTS_AT_ONCE);
    if (*prefix)
        buf_printf(&query, "&prefix=%s", escaped(arena, prefix));
    if (*after)
        buf_printf(&query, "&start-after=%s", escaped(arena, path_join(arena, prefix, after)));
    if (s3_send(bucket->client, arena, (struct s3_request){ "GET", buf_text(&query) }, &answer, err)
        < 0)
        return -1;
    if (!strstr(answer.data, "<ListBucketResult"))
        return fail(err, ERROR_UNAVAILABLE,
                    "the server's store does not answer as S3 does; check AWS_ENDPOINT_URL");
    struct texts paths = s3_values(arena, answer.data, "<Key>");

    texts_add_all(arena, &paths, s3_values(arena, answer.data, "<Prefix>"));
    FOR_EACH (path, paths) {
        const char *name = text_until(arena, text_or(text_after(*path, prefix), ""), "/");

        if (strcmp(name, after) > 0)
            LIST_ADD(arena, *entries, name);
    }
    texts_sort(entries);
    return 0;
}

const struct store_backend s3_backend = {
    .scheme = SCHEME,
    .open = s3_open,
    .add = s3_put,
    .replace = s3_put,
    .read = s3_read,
    .erase = s3_erase,
    .list = s3_list,
};
