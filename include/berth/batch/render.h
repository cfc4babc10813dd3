/* The batch script that a scheduler is given: its directives, a few settings, and a call of the
 * wrapper. Rendering is pure, so `--dry-run` prints the very script that the agent would submit. */
#ifndef BERTH_BATCH_RENDER_H
#define BERTH_BATCH_RENDER_H

#include "berth/model/offer.h"
#include "berth/model/tasks.h"

/* A scheduler knows an attempt by this, followed by its tag. */
#define BATCH_NAME_PREFIX "berth-"

/* The token, and then the job's NAME as far as every scheduler takes it. NAME may be NULL. */
const char *batch_tag(struct arena *arena, const char *attempt_id, const char *name);

/* The token in the name of a scheduler's job, or NULL if that is none of Berth's. A site's plugin
 * may have put words of its own around it. */
const char *batch_attempt_id(struct arena *arena, const char *scheduler_name);

struct batch {
    const char *scheduler, *cluster, *work_dir;
    const char *job_id, *attempt_id;
    const char *name;    /* for the scheduler's queue, which strangers read; or NULL */
    const char *nonce;   /* of this submission */
    int64_t resumptions; /* its earlier tries, if it goes on from them */
    int64_t heartbeat_s;
    const struct spec *spec;
    const struct offer *offer;
    const struct shape *shape;

    const struct series *series; /* for a task, whose own spec is above; else NULL */
    int64_t group;
    int64_t place;
    int64_t pack; /* above 0 for a place in line, whose tasks' settings come with its permit */
};

/* An attempt's folder, and the folder of its gate, which outlives it. */
const char *batch_folder(struct arena *arena, const char *work_dir, const char *job_id,
                         const char *attempt_id);
const char *batch_gate(struct arena *arena, const char *work_dir, const char *attempt_id);

/* The folder of one of the jobs that an attempt runs side by side. The first has the attempt's. */
const char *batch_seat(struct arena *arena, const char *folder, int64_t seat);

/* Where the user's script is written: from the folder that it starts in, or from the root. */
const char *batch_script_path(struct arena *arena, const struct spec *spec, const char *folder);

/* What runs the script: its "#!" line, read as the kernel reads it, unless its header says else. */
struct texts batch_interpreter(struct arena *arena, const struct spec *spec);

/* Shell commands that lead from the folder that a job was sent from to the one that its script
 * starts in; or "". */
const char *batch_enter(struct arena *arena, const struct spec *spec);

/* The commands of a scheduler that the job has stand-ins for, in the attempt's bin/. */
struct texts batch_stand_ins(struct arena *arena, const struct batch *batch);

/* TEXT as one word of bash. */
const char *batch_quote(struct arena *arena, const char *text);

/* Whether that scheduler has such an option. */
bool batch_takes_qos(const char *scheduler);
bool batch_takes_group(const char *scheduler);

int batch_render(struct arena *arena, const struct batch *batch, const char **script,
                 struct error *err);

/* The settings of a task that is to run in the seat FOLDER of a place that has been rendered. */
const char *batch_render_task(struct arena *arena, const struct batch *batch, const char *folder);

/* A script that has the batch's directives and no gate, and runs ARGV with its own job's id as one
 * more argument. It waits for the job AFTER, unless that is NULL. */
int batch_render_service(struct arena *arena, const struct batch *batch, const char *after,
                         const char *log, struct texts argv, const char **script,
                         struct error *err);

bool batch_opens_shells(const char *scheduler);

/* The shell command that asks for an interactive job, in which bash runs the file SCRIPT; or with
 * none, a login shell. The scheduler must be one that opens shells. */
const char *batch_shell_command(struct arena *arena, const struct batch *batch, const char *script);

/* The shell command for a shell beside a running job, or NULL. The arguments are shell words. */
const char *batch_attach_command(struct arena *arena, const char *scheduler, const char *id,
                                 const char *node, const char *work);

#endif
