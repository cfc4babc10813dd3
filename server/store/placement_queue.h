/* Whose turn at placement it is. Of the jobs of one kind, only the oldest has one. */
#ifndef SERVER_STORE_PLACEMENT_QUEUE_H
#define SERVER_STORE_PLACEMENT_QUEUE_H

#include "berth/model/resources.h"
#include "db/pool.h"

struct placement_item {
    int64_t job;   /* the single job, or the group's first task */
    int64_t group; /* or 0 */
    int64_t user_id;
    const char *request_class; /* or NULL */
};

struct placement_queue {
    LIST_OF(struct placement_item);
};

/* For the parties with jobs that have not started, the oldest first. */
int store_placement_queue(struct tx *tx, struct placement_queue *queue, struct error *err);

struct newest_of_class {
    int64_t submitted_at;
    struct resources resources; /* with its defaults settled */
};

/* Of those that wait. Returns 0 if none does. */
int store_newest_of_class(struct tx *tx, const char *request_class, struct newest_of_class *newest,
                          struct error *err);

/* Returns 0 if no job of that kind waits. */
int store_oldest_of_class(struct tx *tx, const char *request_class, int64_t *job_id,
                          struct error *err);

#endif
