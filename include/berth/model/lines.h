/* The #SBATCH or #PBS lines of a script's header, kept in their own words.
 *
 * On the kind of scheduler that the script was written for, the lines are passed on as written. On
 * another kind, a line's enum line_kind decides whether the line is translated, is dropped, or
 * keeps the job off that scheduler's offers. The tables in cli/script/ give each option its
 * kind.
 *
 * server/core/placement/script_lines.c checks the lines against each offer, and notes in the
 * shape which of them apply there. common/batch/ then writes those lines and translates the
 * other resources. That code is shared, so that --dry-run prints the script that the agent would
 * submit. */
#ifndef BERTH_MODEL_LINES_H
#define BERTH_MODEL_LINES_H

#include "berth/model/resources.h"

enum line_kind {
    LINE_OWN,      /* other schedulers have no equivalent, so the job cannot run on them */
    LINE_HARMLESS, /* dropped on other schedulers */
    LINE_HOME, /* applies only in the queue that the script names; dropped elsewhere, with a note */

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

    /* The totals that the lines ask for. If one of them differs from the job's resources, the user
     * has overridden it, and Berth writes its own directives for that quantity in place of the
     * lines. */
    struct resources stated;
    struct bases bases;
    int64_t most_nodes; /* the most nodes to spread over, if the job does not fit on fewer; or 0 */
    bool all_memory;    /* the header asks for all the memory of each node */

    /* The job takes whole nodes and names no GPU, so it gets as many GPUs as its nodes have. */
    bool gpus_unsaid;
    bool uses_gpus; /* gpus_unsaid is set, and the script's commands plainly use GPUs */

    /* The job's GPU model was inferred only from the name of the script's queue. So within that
     * queue, any model will do. */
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

/* Whether the lines of this KIND state a total that differs from the job's resources, ASKED. */
bool lines_are_outdated(const struct header_lines *lines, enum line_kind kind,
                        const struct resources *asked);

/* What to multiply the --mem of `berth rerun` by: the number of nodes if the header states memory
 * for each node, and else 1. */
int64_t lines_memory_factor(const struct header_lines *lines, const struct resources *asked);

/* Picks from a scheduler's raw OPTIONS the options that affect a job's price, and respells them as
 * "--exclusive" and "--qos=NAME". */
struct texts options_billed(struct arena *arena, struct texts options);

/* The features that a --constraint names, without their counts: "a100" and "ib" for "a100&ib*2". */
struct texts constraint_features(struct arena *arena, const char *constraint);

/* Whether SCHEDULER is TORQUE or PBS Pro. A job-wide resource or attribute that was written for
 * either can be passed to the other. */
bool scheduler_is_pbs(const char *scheduler);

/* Whether SCHEDULER can be given the line. */
bool line_is_for(const struct header_lines *lines, const struct header_line *line,
                 const char *scheduler);

#endif
