#include "http/tls.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"

#define AUTHORITY_DAYS (30 * 365)
#define SERVER_DAYS 825 /* the most that Apple's systems accept */

struct pair {
    EVP_PKEY *key;
    X509 *certificate;
};

struct extension {
    int nid;
    const char *value;
};

static void release_pair(void *object)
{
    struct pair *pair = object;

    EVP_PKEY_free(pair->key);
    X509_free(pair->certificate);
}

static struct pair *pair_new(struct arena *arena)
{
    struct pair *pair = arena_alloc(arena, sizeof *pair);

    arena_defer(arena, release_pair, pair);
    return pair;
}

static void release_bio(void *bio)
{
    BIO_free(bio);
}

static BIO *bio_of(struct arena *arena, BIO *bio)
{
    arena_defer(arena, release_bio, bio);
    return bio;
}

static int openssl_failed(struct error *err)
{
    return fail(err, ERROR_INTERNAL, "cannot make a certificate: %s",
                text_or(ERR_reason_error_string(ERR_get_error()), "unknown error"));
}

static bool extend(X509 *certificate, X509 *issuer, const struct extension *extension)
{
    X509V3_CTX context;

    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *made = X509V3_EXT_nconf_nid(NULL, &context, extension->nid, extension->value);
    bool added = made && X509_add_ext(certificate, made, -1);

    X509_EXTENSION_free(made);
    return added;
}

/* Fills PAIR with a new key and its certificate. The issuer may be the pair itself. */
static int issue(struct arena *arena, struct pair *pair, const struct pair *issuer,
                 const char *name, int days, const struct extension *extensions, struct error *err)
{
    X509 *certificate = pair->certificate = X509_new();
    uint64_t serial = strtoull(random_hex(arena, 15), NULL, 16) + 1;

    pair->key = EVP_EC_gen("P-256");
    bool made = certificate && pair->key && X509_set_version(certificate, X509_VERSION_3)
                && ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial)
                && X509_time_adj_ex(X509_getm_notBefore(certificate), -2, 0, NULL) /* slow clocks */
                && X509_time_adj_ex(X509_getm_notAfter(certificate), days - 2, 0, NULL)
                && X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN",
                                              MBSTRING_ASC, (const unsigned char *)name, -1, -1, 0)
                && X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate))
                && X509_set_pubkey(certificate, pair->key);

    for (; made && extensions->value; extensions++)
        made = extend(certificate, issuer->certificate, extensions);
    return made && X509_sign(certificate, issuer->key, EVP_sha256()) ? 0 : openssl_failed(err);
}

/* KEY and CERTIFICATE in PEM. Either may be NULL. */
static const char *to_pem(struct arena *arena, EVP_PKEY *key, X509 *certificate)
{
    BIO *bio = bio_of(arena, BIO_new(BIO_s_mem()));
    char *data = NULL;

    if (key)
        PEM_write_bio_PrivateKey(bio, key, NULL, NULL, 0, NULL, NULL);
    if (certificate)
        PEM_write_bio_X509(bio, certificate);
    long size = BIO_get_mem_data(bio, &data);

    return arena_copy(arena, data, size);
}

/* Key and certificate share a file, so that a crash cannot leave one without the other. */
static int make_authority(struct arena *arena, const char *path, struct error *err)
{
    static const struct extension extensions[] = {
        { NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
        { NID_key_usage, "critical,keyCertSign" },
        { NID_subject_key_identifier, "hash" },
        { 0 },
    };
    const char *name = text_format(arena, "Berth lab %s", random_hex(arena, 8));
    struct pair *pair = pair_new(arena);

    if (issue(arena, pair, pair, name, AUTHORITY_DAYS, extensions, err) < 0)
        return -1;
    return file_replace(arena, path, bytes_of(to_pem(arena, pair->key, pair->certificate)), 0600,
                        err);
}

static bool read_pair(struct arena *arena, struct bytes pem, struct pair *pair)
{
    BIO *bio = bio_of(arena, BIO_new_mem_buf(pem.data, (int)pem.size));

    pair->key = PEM_read_bio_PrivateKey(bio, NULL, NULL, NULL);
    pair->certificate = PEM_read_bio_X509(bio, NULL, NULL, NULL);
    return pair->key && pair->certificate;
}

static int load_authority(struct arena *arena, const char *path, struct pair *pair,
                          struct certificate *certificate, struct error *err)
{
    struct bytes pem;

    if ((!certificate->pem && file_check(path, err) == 0 && make_authority(arena, path, err) < 0)
        || file_read(arena, path, MIB, &pem, err) < 0)
        return -1;
    if (!read_pair(arena, pem, pair) || certificate_read(arena, pem, certificate, err) < 0)
        return fail(err, ERROR_INVALID,
                    "%s is damaged; restore it, or remove it and invite the whole lab again", path);
    return 0;
}

static const char *alternative_names(struct arena *arena, struct texts hosts)
{
    struct texts names = { 0 };
    struct in_addr address;

    FOR_EACH (host, hosts) {
        const char *bare = text_until(arena, *host + (**host == '['), "]");
        bool numeric = strchr(bare, ':') || inet_pton(AF_INET, bare, &address) == 1;

        texts_add_once(arena, &names, text_format(arena, "%s:%s", numeric ? "IP" : "DNS", bare));
    }
    return texts_join(arena, names, ",");
}

static const ASN1_STRING *names_in(const X509 *certificate)
{
    int index = X509_get_ext_by_NID(certificate, NID_subject_alt_name, -1);

    return X509_EXTENSION_get_data(X509_get_ext(certificate, index));
}

/* When to renew a certificate: half-way through its life. */
static int64_t renewal_of(const X509 *certificate)
{
    struct tm end = { 0 };

    ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end);
    return timegm(&end) * SECOND_MS - SERVER_DAYS / 2 * DAY_MS;
}

/* A browser that was told to accept one certificate refuses a newly issued one. So the certificate
 * in PATH replaces *FRESH if it has the same authority and names, and is not due for renewal.
 * Otherwise *FRESH is saved in PATH. */
static int keep_certificate(struct arena *arena, const char *path, const struct pair *authority,
                            struct pair **fresh, struct error *err)
{
    struct pair *kept = pair_new(arena);
    struct bytes pem;

    if (file_read(arena, path, MIB, &pem, err) < 0 || !read_pair(arena, pem, kept)
        || X509_verify(kept->certificate, authority->key) != 1
        || renewal_of(kept->certificate) <= clock_now() || !names_in(kept->certificate)
        || ASN1_STRING_cmp(names_in(kept->certificate), names_in((*fresh)->certificate)) != 0)
        return file_replace(
            arena, path, bytes_of(to_pem(arena, (*fresh)->key, (*fresh)->certificate)), 0600, err);
    *fresh = kept;
    return 0;
}

int tls_from_authority(struct arena *arena, const char *dir, struct texts hosts,
                       struct tls_identity *identity, struct error *err)
{
    const struct extension extensions[] = {
        { NID_basic_constraints, "critical,CA:FALSE" },
        { NID_key_usage, "critical,digitalSignature" },
        { NID_ext_key_usage, "serverAuth" },
        { NID_authority_key_identifier, "keyid" },
        { NID_subject_alt_name, alternative_names(arena, hosts) },
        { 0 },
    };
    struct pair *authority = pair_new(arena), *server = pair_new(arena);

    if (load_authority(arena, path_join(arena, dir, "authority.key"), authority,
                       &identity->authority, err)
            < 0
        || issue(arena, server, authority, "berth-server", SERVER_DAYS, extensions, err) < 0
        || keep_certificate(arena, path_join(arena, dir, TLS_KEY_FILE), authority, &server, err)
               < 0)
        return -1;
    identity->chain = to_pem(arena, NULL, server->certificate);
    identity->key = to_pem(arena, server->key, NULL);
    identity->renew_at = renewal_of(server->certificate);
    return file_replace(arena, path_join(arena, dir, "authority.crt"), /* for curl --cacert */
                        bytes_of(identity->authority.pem), 0644, err);
}

int tls_from_files(struct arena *arena, const char *chain_path, const char *key_path,
                   struct tls_identity *identity, struct error *err)
{
    if (file_read_text(arena, chain_path, MIB, &identity->chain, err) < 0
        || file_read_text(arena, key_path, MIB, &identity->key, err) < 0)
        return -1;
    if (certificate_read(arena, bytes_of(identity->chain), &identity->authority, err) < 0)
        return fail_within(err, "%s", chain_path);
    if (!identity->authority.self_signed)
        identity->authority = (struct certificate){ 0 };
    return 0;
}
