/* What differs between schedulers in a batch script. */
#ifndef BERTH_BATCH_DIALECT_H
#define BERTH_BATCH_DIALECT_H

#include "berth/batch/render.h"

struct dialect {
    const char *scheduler;

    /* Shell words that expand, inside the job, to its id and to how often it has been requeued. */
    const char *job_id, *restarts;

    /* A shell command that prints the job's nodes, one to a line and each once. */
    const char *hosts;

    /* Writes the directives, and any commands that must come before the wrapper. NULL if there are
     * neither. */
    void (*write_directives)(struct buf *script, const struct batch *batch, const char *log);

    /* The start of the option that names a QoS, such as "--qos=", and of the option that names a
     * Unix group. NULL if the scheduler has no such option. */
    const char *qos_option, *group_option;

    /* The start of the option that makes a job wait until another job has ended in any way. The
     * other job's id follows it. */
    const char *after_option;

    /* `interactive` is the command that asks for an interactive job, or NULL if the scheduler has
     * none. After the command's options comes either `before_script` and a script, or
     * `login_shell`. */
    const char *interactive, *before_script, *login_shell;

    /* The command for a shell beside a running job, with {id}, {node}, {work} and {shell}. */
    const char *attach;
};

extern const struct dialect slurm_dialect, torque_dialect, pbspro_dialect;

/* Whether the job's warning signal is passed to Slurm unchanged, so that Slurm signals the job's
 * steps itself. */
bool slurm_warns_steps(const struct batch *batch, const struct warning_signal *warning);

/* Reads the signal that warns the job of its time limit. Returns false if the job wants none. */
bool batch_warning(struct arena *arena, const struct batch *batch, struct warning_signal *warning);

/* Whether the user's header lines of that KIND can be passed to the scheduler as written. They must
 * be for this scheduler, and agree with the job's shape on this offer. If not, Berth writes its own
 * directives for that quantity. */
bool lines_still_apply(const struct batch *batch, enum line_kind kind);

/* The header lines to pass on as written: those of the kinds LINE_OWN to LINE_NODELIST that apply
 * on this offer. Items inside PBS's select= or nodes= are left out. */
struct line_list lines_passed(struct arena *arena, const struct batch *batch);

/* The options that the user gave for this cluster with --option. */
struct texts user_options(struct arena *arena, const struct batch *batch);

/* NULL if there is none of that name. */
const struct dialect *dialect_of(const char *scheduler);

#endif
