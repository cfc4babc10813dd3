#include "berth/base/crypto.h"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/text.h"

static const char hex_digits[] = "0123456789abcdef";

struct digest {
    EVP_MD_CTX *context;
};

/* For calls that fail only without memory or randomness. */
static void must(bool succeeded)
{
    if (!succeeded)
        abort();
}

static const char *to_hex(struct arena *arena, const unsigned char *data, size_t length)
{
    char *hex = arena_alloc(arena, length + 1);

    for (size_t i = 0; i < length; i++)
        hex[i] = hex_digits[i % 2 ? data[i / 2] & 15 : data[i / 2] >> 4];
    return hex;
}

const char *random_hex(struct arena *arena, size_t length)
{
    unsigned char *random = arena_alloc(arena, length);

    must(RAND_bytes(random, (int)length) == 1);
    return to_hex(arena, random, length);
}

bool is_hex(const char *text, size_t length)
{
    return text_made_of(text, hex_digits) && strlen(text) == length;
}

static void release_context(void *context)
{
    EVP_MD_CTX_free(context);
}

struct digest *digest_begin(struct arena *arena)
{
    struct digest *digest = arena_alloc(arena, sizeof *digest);

    digest->context = EVP_MD_CTX_new();
    must(digest->context && EVP_DigestInit_ex(digest->context, EVP_sha256(), NULL));
    arena_defer(arena, release_context, digest->context);
    return digest;
}

void digest_add(struct digest *digest, struct bytes data)
{
    must(EVP_DigestUpdate(digest->context, data.data, data.size));
}

const char *digest_end(struct arena *arena, struct digest *digest)
{
    unsigned char sum[EVP_MAX_MD_SIZE];

    must(EVP_DigestFinal_ex(digest->context, sum, NULL));
    return to_hex(arena, sum, DIGEST_LENGTH);
}

const char *digest_of(struct arena *arena, struct bytes data)
{
    struct digest *digest = digest_begin(arena);

    digest_add(digest, data);
    return digest_end(arena, digest);
}

const char *base64_encode(struct arena *arena, struct bytes data)
{
    unsigned char *text = arena_alloc(arena, DIVIDE_UP(data.size, 3) * 4 + 1);

    EVP_EncodeBlock(text, (const unsigned char *)data.data, (int)data.size);
    return (const char *)text;
}

bool base64_decode(struct arena *arena, const char *text, struct bytes *data)
{
    size_t length = strlen(text), digits = strspn(text, LETTERS DIGITS "+/");
    size_t padding = strspn(text + digits, "=");
    unsigned char *decoded = arena_alloc(arena, length + 1);

    if (digits + padding != length || padding > 2 || length % 4 != 0
        || EVP_DecodeBlock(decoded, (const unsigned char *)text, (int)length) < 0)
        return false;
    *data = (struct bytes){ (const char *)decoded, length / 4 * 3 - padding };
    return true;
}

int certificate_read(struct arena *arena, struct bytes pem, struct certificate *certificate,
                     struct error *err)
{
    BIO *in = BIO_new_mem_buf(pem.data, (int)pem.size), *out = BIO_new(BIO_s_mem());
    unsigned char sum[EVP_MAX_MD_SIZE];
    X509 *last = NULL;
    char *written;

    must(in && out);
    for (X509 *next; (next = PEM_read_bio_X509(in, NULL, NULL, NULL)); last = next)
        X509_free(last);
    if (last) {
        must(X509_digest(last, EVP_sha256(), sum, NULL) && PEM_write_bio_X509(out, last));
        long size = BIO_get_mem_data(out, &written);

        certificate->pem = arena_copy(arena, written, size);
        certificate->fingerprint = to_hex(arena, sum, DIGEST_LENGTH);
        certificate->self_signed = X509_get_extension_flags(last) & EXFLAG_SS;
    }
    int result = last ? 0 : fail(err, ERROR_INVALID, "it holds no certificate in PEM form");

    X509_free(last);
    BIO_free(in);
    BIO_free(out);
    return result;
}
