#include "http/certificate.h"

#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/log.h"

static int make_identity(struct arena *arena, const struct own_certificate *certificate,
                         struct tls_identity *identity, struct error *err)
{
    const struct certificate_source *source = &certificate->source;

    if (source->chain_path)
        return tls_from_files(arena, source->chain_path, source->key_path, identity, err);
    return tls_from_authority(arena, source->dir, source->hosts, identity, err);
}

static const char *digest_of_keys(struct arena *arena, const struct certificate_source *source)
{
    struct texts paths = source->chain_path ? TEXTS(source->chain_path, source->key_path)
                                            : TEXTS(path_join(arena, source->dir, TLS_KEY_FILE));
    struct digest *digest = digest_begin(arena);
    struct error ignored; /* make_identity() says what is wrong */
    struct bytes pem;

    FOR_EACH (path, paths)
        if (file_read(arena, *path, MIB, &pem, &ignored) == 0)
            digest_add(digest, pem);
    return digest_end(arena, digest);
}

int certificate_load(struct arena *arena, struct certificate_source source,
                     struct own_certificate *certificate, struct error *err)
{
    *certificate = (struct own_certificate){ source };
    if (make_identity(arena, certificate, &certificate->identity, err) < 0)
        return -1;
    memcpy(certificate->keys_digest, digest_of_keys(arena, &source),
           sizeof certificate->keys_digest);
    certificate->renew_at = certificate->identity.renew_at;
    return 0;
}

static int refresh(struct arena *arena, struct own_certificate *certificate,
                   struct transport *transport, struct error *err)
{
    const char *seen = digest_of_keys(arena, &certificate->source);
    struct tls_identity identity = { .authority = certificate->identity.authority };

    if (text_equal(seen, certificate->keys_digest)
        && (!certificate->renew_at || clock_now() < certificate->renew_at))
        return 0;
    if (make_identity(arena, certificate, &identity, err) < 0)
        return -1;
    if (!text_equal(identity.authority.fingerprint, certificate->identity.authority.fingerprint))
        return fail(err, ERROR_CONFLICT,
                    "the new one has another authority, which no client trusts; if that is meant, "
                    "restart the server and invite the lab again");
    if (transport_use(transport, &identity, err) < 0)
        return -1;
    if (!certificate->source.chain_path) /* make_identity() may have written a key */
        seen = digest_of_keys(arena, &certificate->source);
    memcpy(certificate->keys_digest, seen, sizeof certificate->keys_digest);
    certificate->renew_at = identity.renew_at;
    log_line("now serving with a new key or certificate");
    return 0;
}

void certificate_refresh(struct own_certificate *certificate, struct transport *transport)
{
    struct arena arena = { 0 };
    struct error err;

    log_change("certificate", &certificate->last_error,
               refresh(&arena, certificate, transport, &err) < 0 ? &err : NULL);
    arena_free(&arena);
}
