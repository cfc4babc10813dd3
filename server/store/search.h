/* Which jobs are on a page of the history. */
#ifndef SERVER_STORE_SEARCH_H
#define SERVER_STORE_SEARCH_H

#include "db/pool.h"

/* A field that is 0, NULL or empty does not filter. */
struct job_filter {
    int64_t user_id, group_id;
    const char *text; /* in the name, project, a tag, the command or a task's values, in any case */
    int64_t reader_id; /* this user may also search the commands of their own private jobs */
    const char *cluster, *project, *gpu_model, *origin;
    struct texts states;  /* any of these */
    struct texts tags;    /* all of these */
    int64_t since, until; /* of submission */
    int64_t alive_since;  /* unfinished, or ended after this */
    int64_t before;       /* the id of the last job on the previous page */
    int64_t limit;
    const char *scheduler_id; /* matched by its number, since PBS appends a server's name */
    int64_t fold;             /* show a group as its first task, if any of its tasks matches */
};

/* The ids of the matching jobs, the latest submission first. */
int store_search(struct tx *tx, const struct job_filter *filter, struct texts *ids,
                 struct error *err);

#endif
