#include "notify/webhook.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/base/record.h"
#include "berth/base/utf8.h"

#define LONGEST_ANSWER 64 /* bytes that are kept of an answer */

static void release_library(void *unused)
{
    curl_global_cleanup();
}

void webhook_prepare(struct arena *arena)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    arena_defer(arena, release_library, NULL);
}

static const char *part_of(struct arena *arena, CURLU *url, CURLUPart which)
{
    char *part = NULL;

    curl_url_get(url, which, &part, 0);
    arena_defer(arena, curl_free, part);
    return part;
}

int webhook_origin(struct arena *arena, const char *url, const char **origin, struct error *err)
{
    CURLU *parsed = curl_url();
    bool is_sound = url && strlen(url) <= LIMIT_LINE && utf8_is_plain(url) && !strchr(url, ' ')
                    && (text_after(url, "https://") || text_after(url, "http://"))
                    && curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK;
    const char *host = part_of(arena, parsed, CURLUPART_HOST);
    const char *port = part_of(arena, parsed, CURLUPART_PORT);

    curl_url_cleanup(parsed);
    if (!is_sound)
        return fail(err, ERROR_INVALID,
                    "a webhook's address is one word of up to %d bytes that starts with https:// "
                    "or http://, such as https://hooks.slack.com/services/T0/B0/XYZ",
                    LIMIT_LINE);
    *origin = text_format(arena, "%s://%s%s%s", text_until(arena, url, ":"), host, port ? ":" : "",
                          text_or(port, ""));
    return 0;
}

/* Prepares users' text to go between backticks, where neither Slack nor Mattermost reads markup.
 * Both still act on <!channel> there, and Mattermost would show Slack's escape for it as "&lt;". So
 * the special characters are replaced by look-alikes. */
static const char *as_code(struct arena *arena, const char *text)
{
    static const char special[] = "`<>@";
    static const char *const stand_ins[] = { "'", "\u2039", "\u203a", "@\u200b" };
    struct buf code = { .arena = arena };

    for (; *text; text++) {
        const char *found = strchr(special, *text);

        if (found)
            buf_printf(&code, "%s", stand_ins[found - special]);
        else
            buf_add(&code, text, 1);
    }
    return buf_text(&code);
}

const char *webhook_render(struct arena *arena, const struct message *message)
{
    const char *name = text_trim(arena, utf8_printable(arena, text_or(message->name, "")));

    return text_format(arena, "%s%s\n```\n%s\n```", message->headline,
                       *name ? text_format(arena, ": `%s`", as_code(arena, name)) : "",
                       as_code(arena, utf8_printable_lines(arena, message->body)));
}

static size_t receive(char *data, size_t one, size_t size, void *answer)
{
    buf_add(answer, data, size);
    return size;
}

/* Quotes the answer only if it is one word, as Slack's "no_service" is. Any other answer may echo
 * the secret address. */
static int refusal(long status, const char *answer, const char *url, struct error *err)
{
    bool is_word = text_made_of(answer, LOWER_CASE "_") && !strstr(url, answer);

    return fail(
        err, status == 400 || status == 413 || status == 422 ? ERROR_REFUSED : ERROR_UNAVAILABLE,
        "it answered with HTTP status %ld%s%s", status, is_word ? ": " : "", is_word ? answer : "");
}

int webhook_send(struct arena *arena, const struct delivery *delivery, int64_t timeout_ms,
                 int64_t *pause_s, struct error *err)
{
    json_t *post = json_pack("{sssbsb}", "text", webhook_render(arena, &delivery->message),
                             "unfurl_links", false, "unfurl_media", false);
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    struct buf answer = { .arena = arena, .limit = LONGEST_ANSWER };
    const char *bundle = getenv("SSL_CERT_FILE");
    CURL *curl = curl_easy_init();
    curl_off_t retry_after_s = 0;
    long status = 0;

    if (!curl)
        abort(); /* out of memory */
    if (bundle && *bundle)
        curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
    curl_easy_setopt(curl, CURLOPT_URL, delivery->address);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
                     json_write(arena, json_keep(arena, post), JSON_COMPACT));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "berth/" BERTH_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
    CURLcode code = curl_easy_perform(curl);

    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after_s);
    *pause_s = MAX(1, MIN(retry_after_s, DAY_S));
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    if (status >= 200 && status < 300) /* even if the rest of its answer never came */
        return 0;
    if (code != CURLE_OK)
        return fail(err, ERROR_UNAVAILABLE, "no answer: %s", curl_easy_strerror(code));
    return refusal(status, buf_text(&answer), delivery->address, err);
}
