/* Renders the batch script that a scheduler is given: its directives, some shell variables, and a
 * call of the wrapper (agent/wrapper/wrapper.sh), which reads those variables. Rendering does no
 * I/O, so `--dry-run` prints the very script that the agent would submit. */
#ifndef BERTH_BATCH_RENDER_H
#define BERTH_BATCH_RENDER_H

#include "berth/model/offer.h"
#include "berth/model/tasks.h"

/* An attempt's job name in the scheduler is this prefix, followed by batch_tag(). */
#define BATCH_NAME_PREFIX "berth-"

/* The attempt's id, and then the job's NAME, cut to a length and to characters that every scheduler
 * accepts. NAME may be NULL. */
const char *batch_tag(struct arena *arena, const char *attempt_id, const char *name);

/* The attempt id in the name of a scheduler's job, or NULL if the job is not Berth's. A site's
 * plugin may have added words of its own around the name. */
const char *batch_attempt_id(struct arena *arena, const char *scheduler_name);

/* All that is needed to render one attempt's batch script. */
struct batch {
    const char *scheduler, *cluster, *work_dir;
    const char *job_id, *attempt_id;
    const char *name;    /* shown in the queue, which all the cluster's users can read; or NULL */
    const char *nonce;   /* distinguishes two submissions of the same attempt */
    int64_t resumptions; /* the job's earlier tries, if it resumes from them; else 0 */
    int64_t heartbeat_s;
    const struct spec *spec;
    const struct offer *offer;
    const struct shape *shape;

    const struct series *series; /* for a task of a group, whose own spec is `spec`; else NULL */
    int64_t group;
    int64_t task_index;

    /* If above 0, the attempt serves a group's pool of tasks, and has this many seats. The settings
     * of its tasks are not in the batch script, but come later with its permit. */
    int64_t pack;
};

/* The path of an attempt's folder, and the path of its gate, which outlives that folder. */
const char *batch_folder(struct arena *arena, const char *work_dir, const char *job_id,
                         const char *attempt_id);
const char *batch_gate(struct arena *arena, const char *work_dir, const char *attempt_id);

/* The folder of one seat, that is, of one of the jobs that an attempt runs side by side. Seat 0
 * uses the attempt's FOLDER itself. */
const char *batch_seat(struct arena *arena, const char *folder, int64_t seat);

/* The path by which the user's script is run: relative to the folder that the job starts in, or
 * absolute. */
const char *batch_script_path(struct arena *arena, const struct spec *spec, const char *folder);

/* The command that runs the script: the shell that its header names, or else its "#!" line as the
 * kernel reads it, or else bash. */
struct texts batch_interpreter(struct arena *arena, const struct spec *spec);

/* Shell commands that change from the folder that the job was submitted in to the folder that its
 * script starts in; "" if those are the same. */
const char *batch_enter(struct arena *arena, const struct spec *spec);

/* The scheduler's commands, such as scancel, that Berth replaces for this job with stand-ins in the
 * attempt's bin/. */
struct texts batch_stand_ins(struct arena *arena, const struct batch *batch);

/* TEXT as one word of bash. */
const char *batch_quote(struct arena *arena, const char *text);

/* Whether SCHEDULER has an option for a QoS, and one for a Unix group. */
bool batch_takes_qos(const char *scheduler);
bool batch_takes_group(const char *scheduler);

/* Renders an attempt's batch script. ERROR_REFUSED for a scheduler that Berth does not know. */
int batch_render(struct arena *arena, const struct batch *batch, const char **script,
                 struct error *err);

/* The wrapper's settings for one task of a pooled attempt, which will run in the seat FOLDER. */
const char *batch_render_task(struct arena *arena, const struct batch *batch, const char *folder);

/* Renders the batch script of a job of the agent's own, such as a build. The script has the
 * directives of BATCH, but no gate. It runs ARGV with the scheduler's id of the job as a last
 * argument. */
const char *batch_render_program(struct arena *arena, const struct batch *batch, const char *log,
                                 struct texts argv);

/* The same, for a job that runs the agent itself. Unless AFTER is NULL, the job waits for the
 * scheduler's job with that id to end. */
int batch_render_service(struct arena *arena, const struct batch *batch, const char *after,
                         const char *log, struct texts argv, const char **script,
                         struct error *err);

/* Whether SCHEDULER has interactive jobs. */
bool batch_opens_shells(const char *scheduler);

/* The shell command that asks for an interactive job. In that job bash runs the file SCRIPT, or a
 * login shell if SCRIPT is NULL. batch_opens_shells() must be true of the scheduler. */
const char *batch_shell_command(struct arena *arena, const struct batch *batch, const char *script);

/* The shell command that opens a shell beside a running job, or NULL for an unknown scheduler.
 * SHELL is the one argument of its bash. ID, NODE, WORK and SHELL must already be quoted. */
const char *batch_attach_command(struct arena *arena, const char *scheduler, const char *id,
                                 const char *node, const char *work, const char *shell);

#endif
