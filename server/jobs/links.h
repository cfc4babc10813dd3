/* Links: the jobs that a new job comes after, and whose files it takes. They are checked and stored
 * at submission. chain.h then makes the job wait for them. */
#ifndef SERVER_JOBS_LINKS_H
#define SERVER_JOBS_LINKS_H

#include "store/inputs.h"
#include "store/jobs.h"

struct job_link {
    struct reference id;
    enum {
        MUST_END,
        MUST_SUCCEED,
        MUST_FAIL, /* for a group, one failed task is enough */
    } condition;
    bool is_for_files; /* the link exists only to take the files, as with --from */
};

struct job_links {
    LIST_OF(struct job_link);
};

/* Adds the links of a policy that has been checked. after_each is left out, since it gives each
 * task a link of its own. */
void links_add(struct arena *arena, struct job_links *links, const struct policy *policy);

const char *reference_name(struct arena *arena, struct reference id); /* "job 12", or "g3" */

/* A job or group in after_each: each new task comes after the task there with the same index. */
struct counterpart {
    struct reference id;
    struct predecessors tasks, whole; /* `whole` is for a new task whose index is not there */
    bool gives_files;
};

struct link_plan {
    struct predecessors predecessors; /* whose files the job, or every task of the group, takes */
    struct {
        LIST_OF(struct counterpart);
    } counterparts;
    struct references same_name_jobs; /* the jobs of the same name that `singleton` waits for */
};

/* Plans the links of a job of USER_ID. OWN is the job's id, or 0 for a new job. If the job takes
 * the files of a private job, SPEC becomes private. Refuses an id that no older job or group has,
 * and a request for another member's files. */
int links_plan(struct tx *tx, int64_t user_id, int64_t own, struct spec *spec,
               struct link_plan *plan, struct error *err);

int links_store(struct tx *tx, const struct spec *spec, const struct link_plan *plan,
                const struct created_jobs *made, struct error *err);

#endif
