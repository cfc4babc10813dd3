/* Before a job that takes the files of earlier jobs is placed, the agents of those jobs list their
 * outputs. These functions say what follows from the lists. */
#ifndef SERVER_CORE_PLACEMENT_INPUT_LISTS_H
#define SERVER_CORE_PLACEMENT_INPUT_LISTS_H

#include "core/model/job.h"

/* The list of one earlier job's outputs. */
struct listed_input {
    int64_t job, agent_id;
    const char *cluster;
    bool done;           /* the agent has answered */
    bool revoked;        /* the agent is revoked, and so will never answer */
    bool is_direct;      /* the later job names this job itself, and not only through a chain */
    bool has_lost_links; /* this job took files too, but a restore lost from which jobs */
    bool has_files;
    const char *problem; /* what the agent reported, or NULL */
    int64_t bytes, inherited_bytes;
};

struct listed_inputs {
    LIST_OF(struct listed_input);
};

extern const struct schema listed_input_schema;

/* How much the later job takes, and from where. */
struct input_sizes input_lists_sizes(struct arena *arena, struct listed_inputs listed);

/* Why the later job cannot have those files, or NULL. Unless JOB is 0, only the list of that
 * earlier job is checked. */
const char *input_lists_problem(struct arena *arena, struct listed_inputs listed, int64_t job);

/* This is for a job that must run in FOLDER, a user's own folder, because an earlier job ran there.
 * Returns why the job cannot run, or NULL. Berth writes nothing into such a folder, so it cannot
 * bring the files of other earlier jobs there. */
const char *input_lists_conflict(struct arena *arena, struct listed_inputs listed,
                                 const char *folder);

#endif
