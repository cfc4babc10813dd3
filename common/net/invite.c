#include "berth/net/invite.h"

#include <string.h>

#include "berth/base/crypto.h"
#include "berth/net/address.h"
#include "berth/os/file.h"

#define RECORD struct credentials
const struct schema credentials_schema = SCHEMA(FIELD(url), FIELD(token), FIELD(authority));
#undef RECORD

static const char *urls_of(struct arena *arena, struct texts addresses)
{
    return text_format(arena, "https://%s", texts_join(arena, addresses, ",https://"));
}

int invite_read(struct arena *arena, const char *text, struct invite *invite, struct error *err)
{
    /* Mail programs fold long lines. */
    const char *joined = texts_join(arena, text_words(arena, text, BLANKS), "");
    const char *rest = text_or(text_after(joined, INVITE_SCHEME), "");
    const char *trust = path_base(rest), *before_trust = path_parent(arena, rest);

    invite->code = path_base(before_trust);
    invite->url = urls_of(arena, text_split(arena, path_parent(arena, before_trust), ','));
    invite->fingerprint = text_equal(trust, INVITE_SYSTEM_TRUST) ? NULL : trust;
    if (!is_hex(invite->code, INVITE_CODE_LENGTH) || invite->code == before_trust
        || (invite->fingerprint && !is_hex(invite->fingerprint, DIGEST_LENGTH)))
        return fail(err, ERROR_INVALID,
                    "that is not a whole invite; one looks like " INVITE_SCHEME
                    "HOST:PORT/CODE/FINGERPRINT, on a single line");
    return 0;
}

static int verify_authority(struct arena *arena, const struct invite *invite, const char **pem,
                            struct error *err)
{
    struct certificate authority;
    struct bytes offered;

    if (client_fetch_authority(arena, invite->url, &offered, err) < 0)
        return -1;
    if (certificate_read(arena, offered, &authority, err) < 0
        || !text_equal(authority.fingerprint, invite->fingerprint))
        return fail(err, ERROR_UNTRUSTED,
                    "the certificate of %s does not match the fingerprint in the invite. Nothing "
                    "was sent. Ask the lab's admin for a new invite",
                    invite->url);
    *pem = authority.pem;
    return 0;
}

int invite_redeem(struct arena *arena, const struct invite *invite, bool as_agent,
                  struct credentials *credentials, struct login_result *result, struct error *err)
{
    struct redemption redemption = { invite->code, as_agent };
    struct call call = {
        .method = "POST",
        .path = "/v1/invites/redeem",
        .json = record_to_json(arena, &redemption_schema, &redemption),
        .schema = &login_result_schema,
        .record = result,
    };

    *credentials = (struct credentials){ .url = invite->url };
    if ((invite->fingerprint && verify_authority(arena, invite, &credentials->authority, err) < 0)
        || client_call(client_open(arena, *credentials), arena, &call, err) < 0)
        return -1;
    credentials->token = result->token;
    return 0;
}

bool is_new_address(const char *text)
{
    return text_after(text + strspn(text, BLANKS), "https://") != NULL;
}

int credentials_move(struct arena *arena, struct credentials *credentials, const char *address,
                     struct error *err)
{
    struct texts addresses = { 0 };

    if (addresses_read(arena, address, &addresses, err) < 0)
        return -1;
    struct credentials moved = { urls_of(arena, addresses), .authority = credentials->authority };

    if (client_call(client_open(arena, moved), arena, &(struct call){ .path = "/healthz" }, err)
        < 0)
        return -1;
    credentials->url = moved.url;
    return 0;
}
