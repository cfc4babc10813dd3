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
    bool forget; /* go on with another key than the database's, and lose what that one guards */
};

/* Reads or makes the key. Another key than the database's is ERROR_REFUSED. The KEY lives in the
 * transaction's arena, for db_set_key(). */
int vault_open(struct tx *tx, struct vault_opening opening, struct bytes *key, struct error *err);

/* A value is tied to its row, and opens in no other. */
enum vault_kind {
    VAULT_SECRETS,
    VAULT_WEBHOOK,
    VAULT_SPEC,
    VAULT_FETCH,
    VAULT_PIECE,
};

int vault_encrypt(struct tx *tx, enum vault_kind kind, int64_t id, struct bytes plain,
                  const char **stored, struct error *err);

/* NULL if it has been changed, or its key is lost. */
const char *vault_decrypt(struct tx *tx, enum vault_kind kind, int64_t id, const char *stored);

/* The same for bytes that are kept outside the database. Opening gives no data if it fails. */
struct bytes vault_seal(struct tx *tx, enum vault_kind kind, int64_t id, struct bytes plain);
struct bytes vault_unseal(struct tx *tx, enum vault_kind kind, int64_t id, struct bytes box);

/* A code of TEXT that only the lab's servers can make. */
const char *vault_sign(struct tx *tx, const char *text);

#endif
