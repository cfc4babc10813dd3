/* The private PostgreSQL in DIR/postgres, for a server without --database. It has no TCP port, and
 * only the owner of that folder can reach its socket. */
#ifndef SERVER_DB_POSTGRES_H
#define SERVER_DB_POSTGRES_H

#include "berth/os/process.h"

struct postgres;

/* A restore makes the database in DIR/POSTGRES_DRAFT, and moves it to DIR/postgres once it is
 * complete. */
#define POSTGRES_DRAFT "restoring"

/* Refuses a DIR that has the draft of an unfinished restore, and no database. */
int postgres_require_whole(struct arena *arena, const char *dir, struct error *err);

/* Makes the database if there is none. The caller must hold the lock file of DIR. Freeing the arena
 * stops PostgreSQL. */
int postgres_open(struct arena *arena, const char *dir, struct postgres **postgres,
                  struct error *err);

/* Starts PostgreSQL and waits until it answers. A PostgreSQL that a killed server left running is
 * used as it is. */
int postgres_ensure(struct postgres *postgres, struct error *err);

/* The connection string for libpq, valid only in this process. No postgres_open() is needed first,
 * so this also works while another process runs the database. */
int postgres_url(struct arena *arena, const char *dir, const char **url, struct error *err);

/* The command line of a client such as pg_dump: for the database at URL, or for the private
 * database in DIR if URL is NULL. */
int postgres_client(struct arena *arena, const char *dir, const char *url, const char *name,
                    struct process *client, struct error *err);

#endif
