/* The private PostgreSQL in DIR/postgres. It has no TCP port, and only the owner of that folder
 * reaches its socket. */
#ifndef SERVER_DB_POSTGRES_H
#define SERVER_DB_POSTGRES_H

#include "berth/os/process.h"

struct postgres;

/* A restore makes the database in DIR/POSTGRES_DRAFT, and moves it up once it is whole. */
#define POSTGRES_DRAFT "restoring"

/* Refuses a DIR that has only such a draft. */
int postgres_require_whole(struct arena *arena, const char *dir, struct error *err);

/* Makes the database if there is none. The caller must hold the lock on DIR.
 * The arena stops PostgreSQL. */
int postgres_open(struct arena *arena, const char *dir, struct postgres **postgres,
                  struct error *err);

/* Starts it unless it runs, as it may from a server that was killed, and waits until it answers. */
int postgres_ensure(struct postgres *postgres, struct error *err);

/* For libpq, in this process. The database need not be open, or have been started by us. */
int postgres_url(struct arena *arena, const char *dir, const char **url, struct error *err);

/* The command line of a client such as pg_dump: for the database at URL, or if that is NULL for the
 * private one. */
int postgres_client(struct arena *arena, const char *dir, const char *url, const char *name,
                    struct process *client, struct error *err);

#endif
