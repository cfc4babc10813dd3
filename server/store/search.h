/* Which jobs are on a page of the history. */
#ifndef SERVER_STORE_SEARCH_H
#define SERVER_STORE_SEARCH_H

#include "db/pool.h"

/* A field that is 0, NULL or empty does not filter. */
struct job_filter {
    int64_t user_id, group_id;
    const char *text;  /* words that must all be found; has_word() of sql/schema.sql says where */
    int64_t named_id;  /* this job comes first if it matches, and is not folded into its group */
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

/* The ids of the matching jobs: named_id, and then the latest submission first. */
int store_search(struct tx *tx, const struct job_filter *filter, struct texts *ids,
                 struct error *err);

#endif
