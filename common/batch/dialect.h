/* What differs between schedulers in a batch script. */
#ifndef BERTH_BATCH_DIALECT_H
#define BERTH_BATCH_DIALECT_H

#include "berth/batch/render.h"

struct dialect {
    const char *scheduler;

    /* Shell words that expand, inside the job, to its id and to the times it was requeued. */
    const char *job_id, *restarts;

    /* A shell command that prints the job's nodes, one to a line and each once. */
    const char *hosts;

    /* Writes the directives, and any commands that must come before the wrapper. NULL if there are
     * neither. */
    void (*write_directives)(struct buf *script, const struct batch *batch, const char *log);

    /* What comes before a QoS, and before a Unix group, in an option. NULL if it takes none. */
    const char *qos_option, *group_option;

    /* What comes before the id of a job that must end first, in any way. */
    const char *after_option;

    /* The command for an interactive job, and what follows its options: the words before a script,
     * or the words for a login shell. NULL if the scheduler has no interactive jobs. */
    const char *interactive, *before_script, *login_shell;

    /* The command for a shell beside a running job, with {id}, {node} and {work}. */
    const char *attach;
};

extern const struct dialect slurm_dialect, torque_dialect, pbspro_dialect;

/* Whether the job's warning signal is passed to Slurm unchanged, so that Slurm signals the job's
 * steps itself. */
bool slurm_warns_steps(const struct batch *batch, const struct warning_signal *warning);

/* Reads the signal that warns the job of its time limit. Returns false if the job wants none. */
bool batch_warning(struct arena *arena, const struct batch *batch, struct warning_signal *warning);

/* Whether the script's own lines of that KIND can be passed on, because they still say what the
 * offer is to be asked for. If not, Berth writes directives of its own for that quantity. */
bool lines_still_apply(const struct batch *batch, enum line_kind kind);

/* The script's lines that state no quantity and that apply on this offer, except those inside PBS's
 * chunks. */
struct line_list lines_passed(struct arena *arena, const struct batch *batch);

/* The options that --option has for this cluster. */
struct texts user_options(struct arena *arena, const struct batch *batch);

/* NULL if there is none of that name. */
const struct dialect *dialect_of(const char *scheduler);

#endif
