/* The lines of a script's header that are meant for a scheduler.
 *
 * On the script's own kind of scheduler they go through as they were written. On another, a line
 * is translated, or is harmless to drop, or rules the offer out: its kind says which. The tables in
 * cli/script/ give each option its kind. */
#ifndef BERTH_MODEL_LINES_H
#define BERTH_MODEL_LINES_H

#include "berth/model/resources.h"

enum line_kind {
    LINE_OWN, /* no other kind of scheduler has its like */
    LINE_HARMLESS,
    LINE_HOME, /* it applies where the script's queue is, and is named where it is dropped */

    /* These name things of one site. */
    LINE_NODELIST,
    LINE_EXCLUDE,
    LINE_CONSTRAINT,

    /* These state figures, which any scheduler can be asked for. */
    LINE_NODES,
    LINE_TASKS,
    LINE_CPUS,
    LINE_GPUS,
    LINE_MEMORY,
};

/* One option. An item inside PBS's select= or nodes= that is no figure is also a line of its own,
 * whose option starts with ':'. */
struct header_line {
    enum line_kind kind;
    const char *option; /* "--gres", "-l select", "-p", ":host" */
    const char *value;  /* NULL for a switch */
};

struct line_list {
    LIST_OF(struct header_line);
};

struct header_lines {
    const char *scheduler; /* that they were written for; NULL without a header */
    struct line_list list;

    /* What they come to. A figure that differs in the job's resources has been changed since, and
     * is translated like another scheduler's. */
    struct resources stated;
    struct bases bases;
    int64_t most_nodes; /* that it may spread over if it does not fit on fewer; or 0 */
    bool all_memory;    /* of each node */

    /* It takes whole nodes and names no GPU, so it has as many as its nodes have. */
    bool gpus_unsaid;
    bool uses_gpus; /* its commands plainly do */

    /* Only its queue's name says which GPU it needs. In that queue, any will do. */
    bool model_by_queue;
};

extern const struct schema lines_schema;

int lines_check(const struct header_lines *lines, struct error *err);

/* "--gres=gpu:2", "-l mem=4gb", "-p 10" or ":host=n1", without quotes. */
const char *line_text(struct arena *arena, const struct header_line *line);

const char *line_quoted(struct arena *arena,
                        const struct header_line *line); /* as a directive has it */

bool line_is_in_chunk(const struct header_line *line);

/* The last of that option, or NULL. */
const struct header_line *lines_find(const struct header_lines *lines, const char *option);

/* Whether the figure that lines of this KIND state is no longer the one that is ASKED. */
bool lines_are_outdated(const struct header_lines *lines, enum line_kind kind,
                        const struct resources *asked);

/* How many times the --mem of `berth rerun` counts: for each node, if the header's memory does. */
int64_t lines_memory_factor(const struct header_lines *lines, const struct resources *asked);

/* What raw OPTIONS for a scheduler say about a job's price, as "--exclusive" and "--qos=NAME". */
struct texts options_billed(struct arena *arena, struct texts options);

/* TORQUE and PBS Pro take each other's job-wide resources and attributes. */
bool scheduler_is_pbs(const char *scheduler);

/* Whether SCHEDULER can be given the line. */
bool line_is_for(const struct header_lines *lines, const struct header_line *line,
                 const char *scheduler);

#endif
