/* The #SBATCH or #PBS lines of a script's header, kept in their own words.
 *
 * On the kind of scheduler that the script was written for, the lines are passed on as written. On
 * another kind, a line is translated, or dropped as harmless, or rules the offer out: enum
 * line_kind says which. The tables in cli/script/ give each option its kind. */
#ifndef BERTH_MODEL_LINES_H
#define BERTH_MODEL_LINES_H

#include "berth/model/resources.h"

enum line_kind {
    LINE_OWN, /* other schedulers have no equivalent, so the line rules them out */
    LINE_HARMLESS,
    LINE_HOME, /* applies only in the script's own queue; elsewhere reported as dropped */

    /* These name things of one site. */
    LINE_NODELIST,
    LINE_EXCLUDE,
    LINE_CONSTRAINT,

    /* These state quantities, which any scheduler can be asked for. */
    LINE_NODES,
    LINE_TASKS,
    LINE_CPUS,
    LINE_GPUS,
    LINE_MEMORY,
};

/* One option. An item inside PBS's select= or nodes= that is not a quantity is also a line of its
 * own, whose option starts with ':'. */
struct header_line {
    enum line_kind kind;
    const char *option; /* "--gres", "-l select", "-p", ":host" */
    const char *value;  /* NULL for a switch */
};

struct line_list {
    LIST_OF(struct header_line);
};

struct header_lines {
    const char *scheduler; /* that the lines were written for; NULL without a header */
    struct line_list list;

    /* The totals that the lines ask for. If the job's resources have another value, the user has
     * overridden the lines for that value, and Berth writes directives of its own for it. */
    struct resources stated;
    struct bases bases;
    int64_t most_nodes; /* that the job may spread over if it does not fit on fewer; or 0 */
    bool all_memory;    /* it asks for all the memory of each node */

    /* The job takes whole nodes and names no GPU, so it gets as many GPUs as its nodes have. */
    bool gpus_unsaid;
    bool uses_gpus; /* and the script's commands plainly use GPUs */

    /* Only the name of the script's queue says which GPU model it needs. Within that queue, any
     * model will do. */
    bool model_by_queue;
};

extern const struct schema lines_schema;

int lines_check(const struct header_lines *lines, struct error *err);

/* "--gres=gpu:2", "-l mem=4gb", "-p 10" or ":host=n1", without quotes. */
const char *line_text(struct arena *arena, const struct header_line *line);

/* As line_text(), but with the value quoted where a directive needs that. */
const char *line_quoted(struct arena *arena, const struct header_line *line);

bool line_is_in_chunk(const struct header_line *line);

/* The last line with that option, or NULL. */
const struct header_line *lines_find(const struct header_lines *lines, const char *option);

/* Whether the lines of this KIND state another value than the job now asks for in ASKED. */
bool lines_are_outdated(const struct header_lines *lines, enum line_kind kind,
                        const struct resources *asked);

/* What to multiply the --mem of `berth rerun` by: the number of nodes if the header states memory
 * for each node, and else 1. */
int64_t lines_memory_factor(const struct header_lines *lines, const struct resources *asked);

/* Those of a scheduler's raw OPTIONS that affect a job's price, spelled as "--exclusive" and
 * "--qos=NAME". */
struct texts options_billed(struct arena *arena, struct texts options);

/* Whether SCHEDULER is TORQUE or PBS Pro, which take each other's job-wide resources and
 * attributes. */
bool scheduler_is_pbs(const char *scheduler);

/* Whether SCHEDULER can be given the line. */
bool line_is_for(const struct header_lines *lines, const struct header_line *line,
                 const char *scheduler);

#endif
