/* The private PostgreSQL in DIR/postgres. It has no TCP port, and only the owner of that folder
 * reaches its socket. */
#ifndef SERVER_POSTGRES_H
#define SERVER_POSTGRES_H

#include "berth/text.h"

struct postgres;

/* Makes the database if there is none. The caller must hold the lock on DIR.
 * The arena stops PostgreSQL. */
int postgres_open(struct arena *arena, const char *dir, struct postgres **postgres,
                  struct error *err);

/* Starts it unless it runs, as it may from a server that was killed, and waits until it answers. */
int postgres_ensure(struct postgres *postgres, struct error *err);

/* For libpq, in this process. The database need not be open, or have been started by us. */
int postgres_url(struct arena *arena, const char *dir, const char **url, struct error *err);

#endif
