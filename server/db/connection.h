/* One pooled connection. Private to the pool (pool.c) and the queries (query.c). */
#ifndef SERVER_DB_CONNECTION_H
#define SERVER_DB_CONNECTION_H

#include <libpq-fe.h>

#include "db/pool.h"

struct connection {
    PGconn *pg; /* NULL until it is needed */
    bool busy;
    struct arena arena;    /* freed when pg is closed */
    struct texts prepared; /* the statement at index N is named "qN" */
    int unanswered;        /* statements in the pipeline */
    int64_t checked_at, answered_at;
};

/* Runs what has been queued, and fails with PostgreSQL's message at the first error. LAST, unless
 * it is NULL, gets the last statement's result, which belongs to the transaction's arena. */
int connection_flush(struct tx *tx, PGresult **last, struct error *err);

#endif
