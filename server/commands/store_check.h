/* A server's check of its store at the start; store/object_mark.h explains the mark. */
#ifndef SERVER_COMMANDS_STORE_CHECK_H
#define SERVER_COMMANDS_STORE_CHECK_H

#include "db/pool.h"

/* Proves that the other running servers use this very store and not a copy: one of them is asked to
 * raise the mark, which must then show here. Then raises the mark itself. A store that cannot be
 * written may only be full, so that is just a warning, unless the store IS_NEW. */
int store_check(struct db *db, bool is_new, struct error *err);

#endif
