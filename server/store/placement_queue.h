/* Whose turn at placement it is. Of the jobs of one kind, only the oldest has one. */
#ifndef SERVER_STORE_PLACEMENT_QUEUE_H
#define SERVER_STORE_PLACEMENT_QUEUE_H

#include "berth/model/resources.h"
#include "db/pool.h"

struct turn {
    int64_t job;   /* the single job, or the group's first task */
    int64_t group; /* or 0 */
    int64_t user_id;
    const char *kind; /* or NULL */
};

struct turns {
    LIST_OF(struct turn);
};

/* For the parties with jobs that have not started, the oldest first. */
int store_turns(struct tx *tx, struct turns *turns, struct error *err);

struct newest_of_kind {
    int64_t submitted_at;
    struct resources resources; /* with its defaults settled */
};

/* Of those that wait. Returns 0 if none does. */
int store_newest_of_kind(struct tx *tx, const char *kind, struct newest_of_kind *newest,
                         struct error *err);

/* Returns 0 if no job of that kind waits. */
int store_oldest_of_kind(struct tx *tx, const char *kind, int64_t *job_id, struct error *err);

#endif
