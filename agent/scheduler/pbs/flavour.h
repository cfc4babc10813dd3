/* What differs between TORQUE and PBS Pro, which have one ancestor and the same commands. */
#ifndef AGENT_SCHEDULER_PBS_FLAVOUR_H
#define AGENT_SCHEDULER_PBS_FLAVOUR_H

#include "scheduler/pbs/server.h"

#define KILLED_BY 256 /* plus the signal, as an exit status */

/* An exit status below 0 is the scheduler's own, and the two number them differently. */
struct ending {
    int status;
    enum sighting_state state;
    const char *meaning;
};

struct flavour {
    const char *version_mark; /* in what `qstat --version` prints, on either stream */

    /* Command lines, in words parted by spaces. */
    const char *submit, *select_live, *show_all, *show_nodes;

    bool has_history; /* finished jobs move there; else they stay in the queue for some minutes */
    const char *exit_status, *start_time, *end_time, *start_count; /* the attributes' names */
    const struct ending *endings;                                  /* up to one with status 0 */
    bool (*was_deleted)(struct arena *arena, const struct stanza *job, int64_t status);

    /* Both are pure. The server's jobs have been read before its nodes. */
    void (*read_request)(struct arena *arena, const struct stanza *stanza, struct pbs_job *job);
    void (*read_node)(struct arena *arena, const struct stanza *stanza,
                      const struct pbs_server *server, struct pbs_node *node);
};

extern const struct flavour torque_flavour, pbspro_flavour;

#endif
