/* The job sets that placement must look at. Single jobs that make the same request form a request
 * class, and only the oldest job of a class is in the queue: while it cannot be placed, nor can the
 * others. */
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

/* An item for each job set with jobs that have not started, the oldest first. */
int store_placement_queue(struct tx *tx, struct placement_queue *queue, struct error *err);

struct newest_of_class {
    int64_t submitted_at;
    struct resources resources; /* with the defaults filled in */
};

/* The newest waiting job of the request class. Returns 0 if none waits. */
int store_newest_of_class(struct tx *tx, const char *request_class, struct newest_of_class *newest,
                          struct error *err);

/* The oldest waiting job of the request class. Returns 0 if none waits. */
int store_oldest_of_class(struct tx *tx, const char *request_class, int64_t *job_id,
                          struct error *err);

#endif
