#include "berth/model/signing.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/os/file.h"
#include "berth/os/private.h"

#define KEY_PREFIX "ed25519-"
#define KEY_SIZE 32
#define VALUE_SIZE 64

#define RECORD struct job_signature
const struct schema job_signature_schema = STRICT_SCHEMA(FIELD(key), FIELD(nonce), FIELD(signed_ms),
                                                         FIELD(secrets), FIELD(from), FIELD(value));
#undef RECORD

#define RECORD struct signed_job
const struct schema signed_job_schema =
    SCHEMA(FIELD(spec), RECORD_FIELD(signature, job_signature_schema));
#undef RECORD

static void release_pair(void *pair)
{
    EVP_PKEY_free(pair);
}

static EVP_PKEY *keep(struct arena *arena, EVP_PKEY *pair)
{
    arena_defer(arena, release_pair, pair);
    return pair;
}

const char *signer_generate(struct arena *arena)
{
    EVP_PKEY *pair = keep(arena, EVP_PKEY_Q_keygen(NULL, NULL, "ED25519"));
    BIO *out = BIO_new(BIO_s_mem());
    char *written;

    if (!pair || !out || !PEM_write_bio_PrivateKey(out, pair, NULL, NULL, 0, NULL, NULL))
        abort(); /* no memory, or no randomness */
    long size = BIO_get_mem_data(out, &written);
    const char *pem = arena_copy(arena, written, size);

    BIO_free(out);
    return pem;
}

int signer_read(struct arena *arena, struct bytes pem, struct signer *signer, struct error *err)
{
    BIO *in = BIO_new_mem_buf(pem.data, (int)pem.size);
    char key[KEY_SIZE], no_passphrase[] = "";
    size_t size = sizeof key;

    signer->pair = keep(arena, PEM_read_bio_PrivateKey(in, NULL, NULL, no_passphrase));
    BIO_free(in);
    if (!signer->pair || !EVP_PKEY_is_a(signer->pair, "ED25519")
        || !EVP_PKEY_get_raw_public_key(signer->pair, (unsigned char *)key, &size))
        return fail(err, ERROR_INVALID, "it is not an Ed25519 key in PEM, without a passphrase");
    signer->key =
        text_format(arena, KEY_PREFIX "%s", base64_encode(arena, (struct bytes){ key, size }));
    return 0;
}

int signer_read_file(struct arena *arena, const char *path, struct signer *signer,
                     struct error *err)
{
    struct bytes pem;

    private_repair(path);
    if (file_read(arena, path, 16 * KIB, &pem, err) < 0)
        return -1;
    if (signer_read(arena, pem, signer, err) < 0)
        return fail(err, ERROR_INVALID, "%s: %s; restore it, or remove it and run `berth key`",
                    path, err->text);
    return 0;
}

/* The bytes that are signed. No part can contain a line feed, so different jobs never give the same
 * bytes. */
static const char *message_of(struct arena *arena, const struct signed_job *job)
{
    const struct job_signature *signature = &job->signature;

    return text_format(arena, "berth job 1\n%s\n%s\n%" PRId64 "\n%s\n%s\n",
                       digest_of(arena, job->spec), signature->nonce, signature->signed_ms,
                       text_or(signature->secrets, ""), text_or(signature->from, ""));
}

const char *signer_sign_text(struct arena *arena, const struct signer *signer, const char *text)
{
    struct bytes message = bytes_of(text);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    char value[VALUE_SIZE];
    size_t size = sizeof value;

    if (!context || EVP_DigestSignInit(context, NULL, NULL, NULL, signer->pair) != 1
        || EVP_DigestSign(context, (unsigned char *)value, &size, (const void *)message.data,
                          message.size)
               != 1)
        abort(); /* no memory */
    EVP_MD_CTX_free(context);
    return base64_encode(arena, (struct bytes){ value, size });
}

void signer_sign(struct arena *arena, const struct signer *signer, struct signed_job *job)
{
    job->signature.key = signer->key;
    job->signature.value = signer_sign_text(arena, signer, message_of(arena, job));
}

static bool decode(struct arena *arena, const char *text, size_t size, struct bytes *data)
{
    return text && base64_decode(arena, text, data) && data->size == size;
}

static bool decode_key(struct arena *arena, const char *text, struct bytes *key)
{
    return text && decode(arena, text_after(text, KEY_PREFIX), KEY_SIZE, key);
}

int signature_verify_text(struct arena *arena, const char *signer, const char *signature,
                          const char *text, struct error *err)
{
    struct bytes message = bytes_of(text), key, value;

    if (!decode_key(arena, signer, &key) || !decode(arena, signature, VALUE_SIZE, &value))
        return fail(err, ERROR_INVALID, "its signature is malformed");
    EVP_PKEY *public = keep(arena, EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL,
                                                               (const void *)key.data, key.size));
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool is_valid = public && context
                    && EVP_DigestVerifyInit(context, NULL, NULL, NULL, public) == 1
                    && EVP_DigestVerify(context, (const void *)value.data, value.size,
                                        (const void *)message.data, message.size)
                           == 1;

    EVP_MD_CTX_free(context);
    return is_valid ? 0 : fail(err, ERROR_INVALID, "it was changed after it was signed");
}

int signature_verify(struct arena *arena, const struct signed_job *job, struct error *err)
{
    const struct job_signature *signature = &job->signature;

    if (!is_hex(signature->nonce, NONCE_LENGTH)
        || (signature->secrets && !is_hex(signature->secrets, DIGEST_LENGTH))
        || (signature->from && !is_hex(signature->from, NONCE_LENGTH)))
        return fail(err, ERROR_INVALID, "its signature is malformed");
    return signature_verify_text(arena, signature->key, signature->value, message_of(arena, job),
                                 err);
}

int signature_check_age(struct arena *arena, int64_t signed_ms, int64_t now, struct error *err)
{
    if (signed_ms > now + SIGNATURE_SKEW_MS)
        return fail(err, ERROR_REFUSED,
                    "its signature is dated over a day ahead; check the clock where it was sent");
    if (signed_ms < now - SIGNATURE_LIFETIME_MS)
        return fail(err, ERROR_REFUSED,
                    "its signature is over %s old; `berth rerun` signs it again",
                    text_counted(arena, SIGNATURE_LIFETIME_MS / DAY_MS, "day"));
    return 0;
}

const char *secrets_digest(struct arena *arena, const struct secrets *secrets)
{
    struct digest *digest = digest_begin(arena);
    const char *salt = text_or(secrets->salt, "");

    digest_add(digest, (struct bytes){ salt, strlen(salt) + 1 });
    FOR_EACH (value, secrets->values)
        digest_add(digest, (struct bytes){ *value, strlen(*value) + 1 });
    return secrets->values.count > 0 ? digest_end(arena, digest) : NULL;
}

/* A wrong value may be the private key, so the error does not quote it. */
int parse_signing_key(struct arena *arena, const char *text, void *out, struct error *err)
{
    const char *key = text_trim(arena, text);

    if (!decode_key(arena, key, &(struct bytes){ 0 }))
        return fail(err, ERROR_INVALID,
                    "that is not a whole key; `berth key` prints one, which starts with " KEY_PREFIX
                    " and ends with =");
    *(const char **)out = key;
    return 0;
}

int parse_signing_keys(struct arena *arena, const char *text, void *out, struct error *err)
{
    const char *key;

    if (parse_signing_key(arena, text, &key, err) < 0)
        return -1;
    texts_add_once(arena, out, key);
    return 0;
}
