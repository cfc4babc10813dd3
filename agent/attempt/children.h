/* An attempt's children: the jobs that were submitted from its folder without Berth, as by an
 * sbatch in its script. A scheduler forgets a job minutes after its end, so what the listings have
 * shown is kept in the file `children` in the attempt's folder. Only the watch loop saves that
 * file, and only once there is a child. */
#ifndef AGENT_ATTEMPT_CHILDREN_H
#define AGENT_ATTEMPT_CHILDREN_H

#include "attempt/gate.h"
#include "scheduler/scheduler.h"

struct known_child {
    struct direct_job job; /* without its folder and server */
    int64_t seat;
    int64_t misses; /* listings in a row that lacked this child while it was unfinished */
};

/* How the attempt's own run ended, which the scheduler may forget before the children end. */
struct own_end {
    enum outcome outcome; /* OUTCOME_NONE until the run has ended */
    const char *reason, *cause;
    int64_t exit_code;
};

struct known_children {
    struct {
        LIST_OF(struct known_child);
    } list;              /* at most LIMIT_PAGE */
    int64_t listed_at;   /* when the last merged listing began */
    int64_t complete_at; /* when the last listing with every unfinished child began */
    struct own_end own_end;
};

struct seat_folder {
    int64_t seat;
    const char *path;
};

/* What tells an attempt's children from the account's other jobs. */
struct child_filter {
    struct {
        LIST_OF(struct seat_folder);
    } folders;          /* none if the job runs in a folder of the user's own */
    const char *own_id; /* the attempt's own job, which its script may have renamed */
    int64_t since;      /* ended jobs that were sent before this time are an earlier try's; or 0 */
};

/* Makes the filter for an attempt that has started. FOLDER is the attempt's folder. */
struct child_filter children_filter(struct arena *arena, const struct order *order,
                                    const char *folder, const struct gate *gate);

/* The seat that JOB is a child of, or NONE. */
int64_t children_seat_of(const struct child_filter *filter, const struct direct_job *job);

/* Adds the children that a listing shows. Merging the same listing again changes nothing. Returns
 * whether there is something to save. Pure. */
bool children_merge(struct arena *arena, struct known_children *children,
                    const struct child_filter *filter, const struct listing *listing);

/* NULL if the job is not known as a child. */
const struct known_child *children_find(const struct known_children *children, const char *id);

/* A job can overwrite the file, so TEXT may be anything. Invalid text gives no children. */
struct known_children children_parse(struct arena *arena, struct bytes text);

/* Fails only if the disk does. */
int children_load(struct arena *arena, const char *folder, struct known_children *children,
                  struct error *err);
int children_save(struct arena *arena, const char *folder, const struct known_children *children,
                  struct error *err);

#endif
