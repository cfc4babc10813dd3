/* What the database keeps but must not reveal: jobs' secrets and credentials, and webhooks'
 * addresses. They are encrypted with AES-256-GCM, by a key that is in the server's folder and never
 * in the database. */
#ifndef SERVER_STORE_VAULT_H
#define SERVER_STORE_VAULT_H

#include "db/pool.h"

#define VAULT_KEY_FILE "secrets.key"

struct vault_opening {
    const char *dir;
    bool shared; /* other servers may be using the database */
    bool forget; /* accept a new key, and lose what the old key encrypted */
};

/* Reads or makes the key. A key that the database was not encrypted with is ERROR_REFUSED. KEY is
 * allocated in the transaction's arena, for db_set_key(). */
int vault_open(struct tx *tx, struct vault_opening opening, struct bytes *key, struct error *err);

/* A value is encrypted together with its kind and its row's id, so a copy in another row does not
 * decrypt. */
enum vault_kind {
    VAULT_SECRETS,
    VAULT_WEBHOOK,
    VAULT_SPEC,
    VAULT_FETCH,
    VAULT_PIECE,
};

int vault_encrypt(struct tx *tx, enum vault_kind kind, int64_t id, struct bytes plain,
                  const char **stored, struct error *err);

/* NULL if STORED has been tampered with, or its key is lost. */
const char *vault_decrypt(struct tx *tx, enum vault_kind kind, int64_t id, const char *stored);

/* Encrypt and decrypt raw bytes that are kept outside the database. Unsealing works in place, and
 * gives no data if it fails. */
struct bytes vault_seal(struct tx *tx, enum vault_kind kind, int64_t id, struct bytes plain);
struct bytes vault_unseal(struct tx *tx, enum vault_kind kind, int64_t id, struct bytes box);

/* An HMAC of TEXT, which only the lab's servers can compute. */
const char *vault_sign(struct tx *tx, const char *text);

#endif
