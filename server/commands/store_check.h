/* A server's check of its object store when it starts; store/object_mark.h explains the mark. */
#ifndef SERVER_COMMANDS_STORE_CHECK_H
#define SERVER_COMMANDS_STORE_CHECK_H

#include "db/pool.h"

/* Proves that the other running servers use this very store and not a copy: one of them is asked to
 * raise the mark, and the new mark must then be in this server's store. This server then raises the
 * mark too. A store that cannot be written may merely be full, so that failure is only a warning,
 * unless IS_NEW says that the lab has never written to the store. */
int store_check(struct db *db, bool is_new, struct error *err);

#endif
