/* PostgreSQL: a small pool, one function that runs transactions, and queries with parameters. */
#ifndef SERVER_DB_POOL_H
#define SERVER_DB_POOL_H

#include "berth/base/record.h"

#define DB_POOL_SIZE 20 /* http/throttle.c divides it */

/* Results of a transaction's queries are allocated in its arena. */
struct tx {
    struct arena *arena;
    struct connection *connection;
    bool locked;
    struct bytes key;                   /* for vault.h */
    const struct object_store *objects; /* for objects.h */
};

/* The same transaction, with its results in another arena. */
struct tx tx_in_arena(const struct tx *tx, struct arena *arena);

typedef int transaction_fn(struct tx *tx, void *context, struct error *err);

/* Connections are made when they are needed, and made again when they break. */
struct db *db_open(struct arena *arena, const char *url);

/* Gives later transactions their key. Call it before any thread starts. */
void db_set_key(struct db *db, struct bytes key);

/* The same for their store. */
void db_set_objects(struct db *db, const struct object_store *objects);

/* Commits if BODY returns 0 or more, and returns that. A database that is down or that drops
 * the connection is ERROR_UNAVAILABLE: the commit may then have happened or not. */
int db_transaction(struct db *db, struct arena *arena, transaction_fn *body, void *context,
                   struct error *err);

/* Takes the one lock that serialises placement, changes of state and the ledger, until the
 * transaction ends. Take it before any row is locked. */
int db_lock(struct tx *tx, struct error *err);

enum ping_result {
    DB_SILENT, /* nothing listens there */
    DB_BUSY,   /* it is starting, stopping or recovering */
    DB_READY,
};

enum ping_result db_ping(const char *url);

/* A connection of its own to the same database, for LISTEN. NULL on failure. */
struct pg_conn *db_connect(const struct db *db, struct error *err);

struct parameter {
    enum {
        PARAMETER_END,
        PARAMETER_TEXT,
        PARAMETER_INT,
        PARAMETER_TIME,
        PARAMETER_BYTES
    } type;
    const char *text;
    int64_t number;
    struct bytes bytes;
};

struct query {
    const char *sql; /* a literal: it is prepared once for each connection, by its address */
    const struct parameter *parameters;
};

// clang-format off
#define QUERY(...)          QUERY_OF(__VA_ARGS__, { PARAMETER_END })
#define QUERY_OF(sql, ...)  ((struct query){ "" sql, (const struct parameter[]){ __VA_ARGS__ } })

#define TEXT(value)   { PARAMETER_TEXT, .text = (value) }     /* NULL for NULL */
#define INT(value)    { PARAMETER_INT, .number = (value) }    /* NULL for NONE */
#define ID(value)     INT((value) ? (value) : NONE)           /* NULL for 0 */
#define BOOL(value)   TEXT((value) ? "true" : "false")
#define TIME(value)   { PARAMETER_TIME, .number = (value) }   /* NULL for 0 */
#define BYTES(value)  { PARAMETER_BYTES, .bytes = (value) }
// clang-format on

/* Returns how many rows it touched. */
int db_exec(struct tx *tx, struct query query, struct error *err);

/* For a statement whose answer is not needed: it goes along with the next one, or with the commit,
 * which then fails in its place. That saves a round trip. */
int db_queue(struct tx *tx, struct query query, struct error *err);

/* The database ends a transaction that is idle for 20 s. Call this before each slow step that does
 * not use the database. It costs nothing if the last statement was a moment ago. */
int db_keep_alive(struct tx *tx, struct error *err);

/* Several statements without parameters. */
int db_script(struct tx *tx, const char *sql, struct error *err);

/* A column fills the field of the same name, and JSON columns fill records and lists. A field that
 * has no column is an error: for one that the caller fills in, select NULL. */
int db_rows(struct tx *tx, struct query query, const struct schema *schema, void *list,
            struct error *err);

/* These read the first row. They return 1, or 0 if there is none. */
int db_row(struct tx *tx, struct query query, const struct schema *schema, void *record,
           struct error *err);
int db_int(struct tx *tx, struct query query, int64_t *value, struct error *err);
int db_text(struct tx *tx, struct query query, const char **value, struct error *err);
int db_bytes(struct tx *tx, struct query query, struct bytes *value, struct error *err);

/* The first column of every row. */
int db_texts(struct tx *tx, struct query query, struct texts *values, struct error *err);

#endif
