/* Shared by the pool (db.c) and the queries (query.c). */
#ifndef SERVER_STORE_CONNECTION_H
#define SERVER_STORE_CONNECTION_H

#include <libpq-fe.h>

#include "store/db.h"

struct connection {
    PGconn *pg; /* NULL until it is needed */
    bool busy;
    struct arena arena;    /* as long as pg lives */
    struct texts prepared; /* a statement is named by its place here */
};

/* Gives RESULT to the transaction's arena, and fails with PostgreSQL's message if it is an error.
 */
int connection_check(struct tx *tx, PGresult *result, struct error *err);

#endif
