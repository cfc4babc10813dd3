/* Access to PostgreSQL: a small pool of connections, and queries with parameters.
 *
 * All work happens in db_transaction(), which borrows a connection and passes a struct tx to a
 * function. Statements are prepared once for each connection and sent through libpq's pipeline, so
 * a statement whose answer is not needed costs no round trip. Rows are read into structs by a
 * schema (berth/base/record.h). "The lock", anywhere in the server, is the advisory lock of
 * db_lock(). */
#ifndef SERVER_DB_POOL_H
#define SERVER_DB_POOL_H

#include "berth/base/record.h"

#define DB_POOL_SIZE 20 /* http/throttle.c divides these connections among callers */

/* Results of a transaction's queries are allocated in its arena. */
struct tx {
    struct arena *arena;
    struct connection *connection;
    bool locked;
    struct bytes key;                   /* the encryption key, for store/vault.h */
    const struct object_store *objects; /* for store/objects.h */
};

/* The same transaction, with its results in another arena. */
struct tx tx_in_arena(const struct tx *tx, struct arena *arena);

typedef int transaction_fn(struct tx *tx, void *context, struct error *err);

/* Connections are made when they are needed, and made again when they break. */
struct db *db_open(struct arena *arena, const char *url);

/* Sets the encryption key of later transactions. Call it before any thread starts. */
void db_set_key(struct db *db, struct bytes key);

/* Sets the object store of later transactions. Call it before any thread starts. */
void db_set_objects(struct db *db, const struct object_store *objects);

/* Commits if BODY returns 0 or more, and returns BODY's result. A database that is down or that
 * drops the connection is ERROR_UNAVAILABLE: the commit may then have happened or not. */
int db_transaction(struct db *db, struct arena *arena, transaction_fn *body, void *context,
                   struct error *err);

/* A transaction whose results are not needed afterwards: it gets an arena of its own. */
int db_run(struct db *db, transaction_fn *body, void *context, struct error *err);

/* As db_run(), for a body that needs no context. */
typedef int step_fn(struct tx *tx, struct error *err);
int db_run_step(struct db *db, step_fn *step, struct error *err);

/* Takes the one lock that serialises placement, changes of state and the ledger, until the
 * transaction ends. Take it before any row is locked. */
int db_lock(struct tx *tx, struct error *err);

enum ping_result {
    DB_SILENT, /* nothing listens there */
    DB_BUSY,   /* PostgreSQL is starting, stopping or recovering */
    DB_READY,
};

enum ping_result db_ping(const char *url);

/* A new connection outside the pool, as for LISTEN. NULL on failure. */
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
    const char *sql; /* a literal: its address is the key of its prepared statement */
    const struct parameter *parameters;
};

// clang-format off
#define QUERY(...)          QUERY_OF(__VA_ARGS__, { PARAMETER_END })
#define QUERY_OF(sql, ...)  ((struct query){ "" sql, (const struct parameter[]){ __VA_ARGS__ } })

#define TEXT(value)   { PARAMETER_TEXT, .text = (value) }     /* NULL gives SQL's NULL */
#define INT(value)    { PARAMETER_INT, .number = (value) }    /* NULL for NONE */
#define ID(value)     INT((value) ? (value) : NONE)           /* NULL for 0 */
#define BOOL(value)   TEXT((value) ? "true" : "false")
#define TIME(value)   { PARAMETER_TIME, .number = (value) }   /* NULL for 0 */
#define BYTES(value)  { PARAMETER_BYTES, .bytes = (value) }
// clang-format on

/* ITEMS in the form of an SQL array, "{3,7}". They are ids or plain words, which need no quotes. */
const char *db_array(struct arena *arena, struct texts items);

/* Returns how many rows the statement changed or selected. */
int db_exec(struct tx *tx, struct query query, struct error *err);

/* For a statement whose answer is not needed. It is sent with the next statement or with the
 * commit, which saves a round trip; if it fails, that later call reports the error. */
int db_queue(struct tx *tx, struct query query, struct error *err);

/* The database ends a transaction that is idle for 20 s. Call this before each slow step that does
 * not use the database. It sends nothing if the last statement was under 2 s ago. */
int db_keep_alive(struct tx *tx, struct error *err);

/* Several statements without parameters. */
int db_script(struct tx *tx, const char *sql, struct error *err);

/* Each column fills the field of the same name, and JSON columns fill records and lists. A field
 * that has no column is an error, so select NULL for a field that the caller fills in. */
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
