/* A table of what differs between TORQUE and PBS Pro. They have one ancestor and the same commands,
 * so all other code in this folder serves both. */
#ifndef AGENT_SCHEDULER_PBS_VARIANT_H
#define AGENT_SCHEDULER_PBS_VARIANT_H

#include "scheduler/pbs/server.h"

#define KILLED_BY 256 /* a job that a signal killed has this plus the signal as its status */

/* A negative exit status comes from the scheduler, not from the script. TORQUE and PBS Pro number
 * these differently. */
struct pbs_negative_status {
    int status;
    enum scheduler_job_state state;
    const char *meaning;
};

/* What a job's record says that it was given. */
struct pbs_grant {
    struct texts nodes; /* by the names that pbsnodes has */
    struct nodes size;  /* on all of them together */
    enum {
        GRANT_SHARED,
        GRANT_WHOLE_NODES,
        GRANT_WHOLE_HOSTS, /* with all their vnodes */
    } extent;
};

struct pbs_variant {
    const char *version_mark; /* in what `qstat --version` prints, on either stream */

    /* Command lines, with spaces between their words. */
    const char *submit, *select_live, *show_all, *show_nodes;

    bool has_history; /* if false, finished jobs stay in the queue for some minutes */
    const char *exit_status, *start_time, *end_time, *start_count; /* the attributes' names */
    const struct pbs_negative_status *negative_statuses;           /* ends with a status of 0 */
    bool (*was_deleted)(struct arena *arena, const struct stanza *job, int64_t status);

    /* Whether qsub failed because the site's hook or filter refused the job. ERRORS is qsub's
     * standard error, in lower case. */
    bool (*site_refused)(int status, const char *errors);

    void (*read_request)(struct arena *arena, const struct stanza *job,
                         struct pbs_request *request);
    struct pbs_grant (*read_grant)(struct arena *arena, const struct stanza *job);

    /* Fills in NODE except for its name and host, and returns the node's traits (see server.h). */
    struct texts (*read_node)(struct arena *arena, const struct stanza *stanza,
                              const struct pbs_load *load, struct pbs_node *node);
    bool nodes_list_only_jobs; /* pbsnodes names a node's jobs, but only qstat says what they use */
};

extern const struct pbs_variant torque_variant, pbspro_variant;

#endif
