/* The pool of connections, and the beginning and end of transactions. */
#include <pthread.h>

#include "berth/base/clock.h"
#include "db/connection.h"

/* A connection is checked before a transaction unless it was checked this recently. */
#define RECHECK_AFTER_MS 100
#define LOCK_KEY "422608794728" /* "berth" in ASCII */

/* The settings of every connection. Rows are read as text, so the date format is fixed. The lock
 * relies on each statement seeing the latest commits. The timeouts are for a server that freezes or
 * loses its power: it closes no connection, and must not keep its locks from the other servers. */
#define SESSION                                                                                    \
    "SET timezone = 'UTC'; SET datestyle = 'ISO'; SET client_min_messages = error;"                \
    "SET default_transaction_isolation = 'read committed';"                                        \
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = '20s';" \
    "SET idle_in_transaction_session_timeout = '20s'"

struct db {
    const char *url;
    struct bytes key;
    const struct object_store *objects;
    pthread_mutex_t mutex;
    pthread_cond_t returned;
    struct connection pool[DB_POOL_SIZE];
};

static void disconnect(struct connection *connection)
{
    PQfinish(connection->pg);
    arena_free(&connection->arena);
    connection->pg = NULL;
    connection->unanswered = 0;
    connection->prepared = (struct texts){ 0 };
}

static void close_pool(void *object)
{
    struct db *db = object;

    for (size_t i = 0; i < DB_POOL_SIZE; i++)
        disconnect(&db->pool[i]);
}

struct db *db_open(struct arena *arena, const char *url)
{
    struct db *db = arena_alloc(arena, sizeof *db);

    db->url = url;
    pthread_mutex_init(&db->mutex, NULL);
    pthread_cond_init(&db->returned, NULL);
    arena_defer(arena, close_pool, db);
    return db;
}

void db_set_key(struct db *db, struct bytes key)
{
    db->key = key;
}

void db_set_objects(struct db *db, const struct object_store *objects)
{
    db->objects = objects;
}

struct tx tx_in_arena(const struct tx *tx, struct arena *arena)
{
    struct tx copy = *tx;

    copy.arena = arena;
    return copy;
}

PGconn *db_connect(const struct db *db, struct error *err)
{
    /* Without TCP keepalives, the LISTEN connection would never notice that the database's machine
     * is gone. */
    static const char *const keys[] = { "connect_timeout",     "keepalives_idle",
                                        "keepalives_interval", "tcp_user_timeout",
                                        "application_name",    "dbname",
                                        "client_encoding",     NULL };
    const char *values[] = { "10", "10", "5", "20000", "berth-server", db->url, "UTF8", NULL };
    PGconn *pg = PQconnectdbParams(keys, values, true);
    PGresult *result = PQstatus(pg) == CONNECTION_OK ? PQexec(pg, SESSION) : NULL;
    bool ready = PQresultStatus(result) == PGRES_COMMAND_OK;

    PQclear(result);
    if (ready)
        return pg;

    struct arena arena = { 0 };

    error_set(err, ERROR_UNAVAILABLE, "the server cannot reach its database: %s",
              text_until(&arena, PQerrorMessage(pg), "\n"));
    arena_free(&arena);
    PQfinish(pg);
    return NULL;
}

enum ping_result db_ping(const char *url)
{
    PGPing ping = PQping(url);

    return ping == PQPING_OK ? DB_READY : ping == PQPING_NO_RESPONSE ? DB_SILENT : DB_BUSY;
}

static struct connection *borrow(struct db *db)
{
    struct connection *found = NULL;

    pthread_mutex_lock(&db->mutex);
    while (!found) {
        for (size_t i = 0; i < DB_POOL_SIZE && !found; i++)
            found = db->pool[i].busy ? NULL : &db->pool[i];
        if (!found)
            pthread_cond_wait(&db->returned, &db->mutex);
    }
    found->busy = true;
    pthread_mutex_unlock(&db->mutex);
    return found;
}

static void give_back(struct db *db, struct connection *connection)
{
    if (PQtransactionStatus(connection->pg) != PQTRANS_IDLE)
        disconnect(connection);
    pthread_mutex_lock(&db->mutex);
    connection->busy = false;
    pthread_cond_signal(&db->returned);
    pthread_mutex_unlock(&db->mutex);
}

/* Sends BEGIN, and sets this process's clock by the database's. All of a lab's servers go by that
 * clock, since they compare each other's times. */
static int begin_and_sync_clock(struct tx *tx, struct error *err)
{
    struct query clock = QUERY("SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint");
    int64_t asked_at = clock_now(), db_time;

    if (db_queue(tx, QUERY("BEGIN"), err) < 0 || db_int(tx, clock, &db_time, err) < 0)
        return -1;
    clock_follow(db_time, asked_at);
    tx->connection->checked_at = clock_steady();
    return 0;
}

static int begin(const struct db *db, struct tx *tx, struct error *err)
{
    if (tx->connection->pg && clock_steady() - tx->connection->checked_at < RECHECK_AFTER_MS)
        return db_queue(tx, QUERY("BEGIN"), err);

    /* A connection that sat in the pool may have died there. */
    if (tx->connection->pg && begin_and_sync_clock(tx, err) == 0)
        return 0;
    disconnect(tx->connection);
    tx->connection->pg = db_connect(db, err);
    return tx->connection->pg ? begin_and_sync_clock(tx, err) : -1;
}

static int commit(struct tx *tx, struct error *err)
{
    PGresult *result = NULL;

    if (db_queue(tx, QUERY("COMMIT"), err) < 0 || connection_flush(tx, &result, err) < 0)
        return -1;
    /* COMMIT of a failed transaction succeeds, by rolling back. */
    if (!text_equal(PQcmdStatus(result), "COMMIT"))
        return fail(err, ERROR_INTERNAL, "a transaction went on after an error");
    return 0;
}

static void roll_back(struct tx *tx)
{
    struct error ignored; /* a connection that stays in its transaction is closed */

    if (tx->connection->pg) {
        connection_flush(tx, NULL, &ignored);
        db_script(tx, "ROLLBACK", &ignored);
    }
}

int db_transaction(struct db *db, struct arena *arena, transaction_fn *body, void *context,
                   struct error *err)
{
    struct tx tx = { arena, borrow(db), .key = db->key, .objects = db->objects };
    int result = begin(db, &tx, err) < 0 ? -1 : body(&tx, context, err);

    if (result >= 0 && commit(&tx, err) < 0)
        result = -1;
    if (result < 0)
        roll_back(&tx);
    give_back(db, tx.connection);
    return result;
}

int db_run(struct db *db, transaction_fn *body, void *context, struct error *err)
{
    struct arena arena = { 0 };
    int result = db_transaction(db, &arena, body, context, err);

    arena_free(&arena);
    return result;
}

static int call_step(struct tx *tx, void *step, struct error *err)
{
    return (*(step_fn **)step)(tx, err);
}

int db_run_step(struct db *db, step_fn *step, struct error *err)
{
    return db_run(db, call_step, &step, err);
}

int db_lock(struct tx *tx, struct error *err)
{
    /* The lock is a statement of its own, so that the next statement sees what the lock's last
     * owner committed. */
    if (!tx->locked && db_exec(tx, QUERY("SELECT pg_advisory_xact_lock(" LOCK_KEY ")"), err) < 0)
        return -1;
    tx->locked = true;
    return 0;
}
