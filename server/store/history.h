/* Jobs as members see them. Nothing here takes the lock. */
#ifndef SERVER_STORE_HISTORY_H
#define SERVER_STORE_HISTORY_H

#include "berth/wire/views.h"
#include "store/search.h"

/* The newest first. */
int store_history(struct tx *tx, const struct job_filter *filter, struct job_views *jobs,
                  struct error *err);

int store_job_view(struct tx *tx, int64_t id, struct job_view *job, struct error *err);
int store_attempt_views(struct tx *tx, int64_t job_id, struct attempt_views *attempts,
                        struct error *err);

/* A direct job has no attempts. Its runs are shown as those of one. */
int store_direct_views(struct tx *tx, int64_t job_id, struct attempt_views *attempts,
                       struct error *err);

/* One of these leads to a job; the others are 0. A group's first task stands for all. */
struct job_key {
    int64_t job, group, fetch;
};

struct job_access {
    const char *user;
    bool private, direct;
    const char *state, *cluster, *scheduler_id;
    bool purged, log_deleted;
    bool on_demand; /* the key is a fetch that its owner asked for by name */
};

/* Zeros if there is no such job. */
int store_job_access(struct tx *tx, struct job_key key, struct job_access *job, struct error *err);

/* A job's log is those of its tries, one after the other. Only the last can still grow. */
struct log_piece {
    const char *key; /* of its blob */
    int64_t size;
};

struct log_pieces {
    LIST_OF(struct log_piece);
};

int store_log_pieces(struct tx *tx, int64_t job_id, struct log_pieces *pieces, struct error *err);

#endif
