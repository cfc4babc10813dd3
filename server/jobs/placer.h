/* Gives the parties that have not started their turn at placement. */
#ifndef SERVER_JOBS_PLACER_H
#define SERVER_JOBS_PLACER_H

#include "core/model/lab.h"
#include "db/pubsub.h"

/* LAB must have been loaded under the lock. */
int placer_place(struct tx *tx, struct lab *lab, struct reference what, struct error *err);

/* The same after a change to a job of USER_ID. It loads the lab, and gives the others
 * a turn soon. */
int placer_place_now(struct tx *tx, int64_t user_id, struct reference what, struct error *err);

/* Starts the thread that goes through them, oldest first, whenever something may have changed.
 * It ends when the news is closed, and the arena waits for it. */
void placer_start(struct arena *arena, struct db *db, struct pubsub *pubsub);

#endif
