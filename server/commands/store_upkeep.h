/* What a server does for its store: at its start, and then in a thread, so that a store that hangs
 * holds up no other chore. */
#ifndef SERVER_COMMANDS_STORE_UPKEEP_H
#define SERVER_COMMANDS_STORE_UPKEEP_H

#include "db/pubsub.h"

/* Proves that the servers that run now use this very store and not a copy, and raises its mark.
 * Unless the store IS_NEW, it is no failure that it cannot be written: it may be full. */
int upkeep_join(struct db *db, bool is_new, struct error *err);

/* The thread raises the mark, erases dropped objects, moves finished blobs, and sweeps. */
void upkeep_start(struct arena *arena, struct db *db, struct pubsub *pubsub);

#endif
