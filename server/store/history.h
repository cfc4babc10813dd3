/* Jobs as members see them. Nothing here takes the lock. */
#ifndef SERVER_STORE_HISTORY_H
#define SERVER_STORE_HISTORY_H

#include "berth/api.h"
#include "store/db.h"

/* What is 0 or NULL does not filter. */
struct job_filter {
    int64_t user_id;
    const char *text; /* in the name, project or a tag, in any case */
    const char *cluster, *project;
    struct texts states;
    int64_t since, until; /* of submission */
    int64_t alive_since;  /* unfinished, or ended after this */
    int64_t before;       /* an id */
    int64_t limit;
    int64_t group_id;
    int64_t fold; /* a group is one row, if any of its tasks matches */
};

/* The newest first. */
int store_history(struct tx *tx, const struct job_filter *filter, struct job_views *jobs,
                  struct error *err);

int store_job_view(struct tx *tx, int64_t id, struct job_view *job, struct error *err);
int store_attempt_views(struct tx *tx, int64_t job_id, struct attempt_views *attempts,
                        struct error *err);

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
