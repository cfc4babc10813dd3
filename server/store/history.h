/* Jobs as members see them. Nothing here takes the lock. */
#ifndef SERVER_STORE_HISTORY_H
#define SERVER_STORE_HISTORY_H

#include "berth/wire/views.h"
#include "store/search.h"

/* The jobs that match the filter, in the order of store_search(). */
int store_history(struct tx *tx, const struct job_filter *filter, struct job_views *jobs,
                  struct error *err);

/* In the order of IDS. */
int store_job_views(struct tx *tx, struct texts ids, struct job_views *jobs, struct error *err);

/* Turns the row of a group's first task into a row for the whole group. A single job stays. */
int store_job_fold(struct tx *tx, struct job_view *job, struct error *err);

int store_job_view(struct tx *tx, int64_t id, struct job_view *job, struct error *err);
int store_attempt_views(struct tx *tx, int64_t job_id, struct attempt_views *attempts,
                        struct error *err);

/* A direct job has no attempts, so its runs are shown as the runs of one made-up attempt. */
int store_direct_views(struct tx *tx, int64_t job_id, struct attempt_views *attempts,
                       struct error *err);

/* Names a job by one of three ids; the other two are 0. A group stands for its first task. */
struct job_key {
    int64_t job, group, fetch;
};

/* What api/visibility.c needs to decide whether a caller may see a job. */
struct job_access {
    const char *user;
    bool private, direct;
    const char *state, *cluster, *scheduler_id;
    bool purged, log_deleted;
    bool on_demand; /* the job_key names a fetch, and not a fetch of the job's results */
};

/* Zeros if there is no such job. */
int store_job_access(struct tx *tx, struct job_key key, struct job_access *job, struct error *err);

/* A job's log is the logs of its seats, one after the other. Only the last segment can still
 * grow. */
struct log_segment {
    const char *key; /* of the segment's blob */
    int64_t size;
};

struct log_segments {
    LIST_OF(struct log_segment);
};

int store_log_segments(struct tx *tx, int64_t job_id, struct log_segments *segments,
                       struct error *err);

#endif
