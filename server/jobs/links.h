/* What a new job comes after, and whose files it takes. chain.h has it wait for those. */
#ifndef SERVER_JOBS_LINKS_H
#define SERVER_JOBS_LINKS_H

#include "store/inputs.h"
#include "store/jobs.h"

struct job_link {
    struct reference id;
    enum {
        MUST_END,
        MUST_SUCCEED,
        MUST_FAIL, /* of a group, any task */
    } condition;
    bool is_for_files; /* it is pointless without them */
};

struct job_links {
    LIST_OF(struct job_link);
};

/* Those of a policy that has been checked; not its after_each, which each task has for itself. */
void links_add(struct arena *arena, struct job_links *links, const struct policy *policy);

const char *reference_name(struct arena *arena, struct reference id); /* "job 12", or "g3" */

/* A job or group that each task comes after by its own index. */
struct counterpart {
    struct reference id;
    struct predecessors tasks, whole; /* the second is for a task that has no counterpart */
    bool gives_files;
};

struct link_plan {
    struct predecessors predecessors; /* whose files all of it takes */
    struct {
        LIST_OF(struct counterpart);
    } counterparts;
    struct references namesakes; /* that its `singleton` waits for */
};

/* For a job of USER_ID that has the id OWN, or is new if that is 0. If it takes the files of a
 * private job, the SPEC becomes private. It refuses an id that no older job or group has, and a
 * request for a colleague's files. */
int links_plan(struct tx *tx, int64_t user_id, int64_t own, struct spec *spec,
               struct link_plan *plan, struct error *err);

int links_store(struct tx *tx, const struct spec *spec, const struct link_plan *plan,
                const struct creation *made, struct error *err);

#endif
