/* A server's check of its store at the start; store/object_mark.h explains the mark. */
#ifndef SERVER_COMMANDS_STORE_CHECK_H
#define SERVER_COMMANDS_STORE_CHECK_H

#include "db/pool.h"

/* Proves that the servers that run now use this very store and not a copy, and raises the store's
 * mark. Unless the store IS_NEW, it is no failure that it cannot be written: it may be full. */
int store_check(struct db *db, bool is_new, struct error *err);

#endif
