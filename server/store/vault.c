#include "store/vault.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/private.h"
#include "db/migrate.h"

#define KEY_SIZE 32
#define IV_SIZE 12
#define TAG_SIZE 16

#define SETTING_KEY "secrets_key" /* the key's fingerprint */
#define PREFIX "aes256gcm:"       /* then the IV, the tag and the ciphertext, in base64 */

static const char *const kind_names[] = { "secrets", "webhook", "spec", "fetch", "piece" };

/* Encrypts or decrypts BOX in place. BOX is the IV, the tag and SIZE bytes of text. */
static bool run_cipher(const struct tx *tx, enum vault_kind kind, int64_t id, bool encrypts,
                       unsigned char *box, size_t size)
{
    struct bytes row = bytes_of(text_format(tx->arena, "%s/%" PRId64, kind_names[kind], id));
    unsigned char *tag = box + IV_SIZE, *text = tag + TAG_SIZE;
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    int length;
    bool done = cipher && tx->key.size == KEY_SIZE
                && EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, (const void *)tx->key.data,
                                     box, encrypts)
                && EVP_CipherUpdate(cipher, NULL, &length, (const void *)row.data, (int)row.size)
                && EVP_CipherUpdate(cipher, text, &length, text, (int)size)
                && (encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag))
                && EVP_CipherFinal_ex(cipher, text + size, &length)
                && (!encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, tag));

    EVP_CIPHER_CTX_free(cipher);
    return done;
}

static const char *fingerprint(const struct tx *tx)
{
    return digest_of(tx->arena, tx->key);
}

static int recorded_key(struct tx *tx, const char **recorded, struct error *err)
{
    *recorded = NULL;
    return db_text(tx, QUERY("SELECT value FROM settings WHERE name = '" SETTING_KEY "'"), recorded,
                   err);
}

struct bytes vault_seal(struct tx *tx, enum vault_kind kind, int64_t id, struct bytes plain)
{
    const size_t head = IV_SIZE + TAG_SIZE;
    unsigned char *box = arena_alloc(tx->arena, head + plain.size);

    if (plain.size > 0)
        memcpy(box + head, plain.data, plain.size);
    if (RAND_bytes(box, IV_SIZE) != 1 || !run_cipher(tx, kind, id, true, box, plain.size))
        abort(); /* no randomness, or no memory */
    return (struct bytes){ (const char *)box, head + plain.size };
}

struct bytes vault_unseal(struct tx *tx, enum vault_kind kind, int64_t id, struct bytes box)
{
    const size_t head = IV_SIZE + TAG_SIZE;

    if (box.size < head
        || !run_cipher(tx, kind, id, false, (unsigned char *)box.data, box.size - head))
        return (struct bytes){ 0 };
    return (struct bytes){ box.data + head, box.size - head };
}

int vault_encrypt(struct tx *tx, enum vault_kind kind, int64_t id, struct bytes plain,
                  const char **stored, struct error *err)
{
    const char *recorded;

    if (recorded_key(tx, &recorded, err) < 0)
        return -1;
    if (!text_equal(recorded, fingerprint(tx)))
        return fail(err, ERROR_INTERNAL,
                    "the lab has a new " VAULT_KEY_FILE "; copy it to this server and restart it");
    *stored = text_format(tx->arena, PREFIX "%s",
                          base64_encode(tx->arena, vault_seal(tx, kind, id, plain)));
    return 0;
}

const char *vault_decrypt(struct tx *tx, enum vault_kind kind, int64_t id, const char *stored)
{
    struct bytes box;

    if (!text_after(stored, PREFIX) || !base64_decode(tx->arena, text_after(stored, PREFIX), &box))
        return NULL;

    struct bytes plain = vault_unseal(tx, kind, id, box);

    return plain.data ? arena_copy(tx->arena, plain.data, plain.size) : NULL;
}

const char *vault_sign(struct tx *tx, const char *text)
{
    unsigned char code[EVP_MAX_MD_SIZE];
    unsigned size;

    if (!HMAC(EVP_sha256(), tx->key.data, (int)tx->key.size, (const void *)text, strlen(text), code,
              &size))
        abort(); /* out of memory */
    return base64_encode(tx->arena, (struct bytes){ (const char *)code, size });
}

static int read_key(struct tx *tx, const char *path, struct error *err)
{
    const char *text;

    private_repair(path);
    if (file_read_text(tx->arena, path, KIB, &text, err) < 0)
        return -1;
    if (!base64_decode(tx->arena, text_trim(tx->arena, text), &tx->key) || tx->key.size != KEY_SIZE)
        return fail(err, ERROR_INVALID,
                    "%s is damaged; restore it, or remove it and start with --forget-secrets",
                    path);
    return 0;
}

static int make_key(struct tx *tx, const char *path, struct error *err)
{
    unsigned char *key = arena_alloc(tx->arena, KEY_SIZE);

    if (RAND_priv_bytes(key, KEY_SIZE) != 1)
        abort();
    tx->key = (struct bytes){ (const char *)key, KEY_SIZE };
    return file_replace(tx->arena, path,
                        bytes_of(text_format(tx->arena, "%s\n", base64_encode(tx->arena, tx->key))),
                        0600, err);
}

/* The key file is missing, or is not the key that the database was encrypted with. Without
 * --forget-secrets the server goes on only if that key encrypts nothing, and no other server can be
 * using it. */
static int give_up_key(struct tx *tx, struct vault_opening opening, const char *path,
                       struct error *err)
{
    int64_t count;

    if (db_int(tx,
               QUERY("SELECT (SELECT count(*) FROM secrets) + (SELECT count(*) FROM sealed_specs)"
                     " + (SELECT count(*) FROM fetches WHERE credential_archive IS NOT NULL)"
                     " + (SELECT count(*) FROM receivers WHERE name IS NOT NULL)"),
               &count, err)
        < 0)
        return -1;
    if (!opening.forget && (count > 0 || opening.shared))
        return fail(err, ERROR_REFUSED,
                    "%s is %s that this database's secrets are encrypted with. Copy it from the "
                    "lab's other server, or from a backup. If it is lost, start once with "
                    "--forget-secrets: only webhooks' addresses and jobs' secrets and credentials "
                    "go with it",
                    path, file_exists(path) ? "not the key" : "missing: it is the key");
    if (count > 0)
        log_event(LOG_WARNING, NO_FIELDS,
                  "forgot %s; set each webhook's address again, and rerun the jobs that fail",
                  text_counted(tx->arena, count, "secret"));
    return 0;
}

int vault_open(struct tx *tx, struct vault_opening opening, struct bytes *key, struct error *err)
{
    const char *path = path_join(tx->arena, opening.dir, VAULT_KEY_FILE), *recorded;
    bool exists = file_check(path, err) != 0;

    if (db_lock(tx, err) < 0 || recorded_key(tx, &recorded, err) < 0
        || (exists && read_key(tx, path, err) < 0))
        return -1;
    bool is_other = recorded && !(exists && text_equal(recorded, fingerprint(tx)));

    if ((is_other && give_up_key(tx, opening, path, err) < 0)
        || (!exists && make_key(tx, path, err) < 0)
        || store_setting_put(tx, SETTING_KEY, fingerprint(tx), err) < 0)
        return -1;
    *key = tx->key;
    return 0;
}
