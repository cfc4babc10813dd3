/* The batch script that a scheduler is given: its directives, a few settings, and a call of the
 * wrapper. Rendering is pure, so `--dry-run` prints the very script that the agent would submit. */
#ifndef BERTH_BATCH_H
#define BERTH_BATCH_H

#include "berth/offer.h"
#include "berth/spec.h"

/* A scheduler knows an attempt by this, followed by its token. */
#define BATCH_NAME_PREFIX "berth-"

struct batch {
    const char *scheduler, *cluster, *work_dir;
    const char *job_id, *token;
    const char *nonce; /* of this submission */
    int64_t heartbeat_s;
    const struct spec *spec;
    const struct offer *offer;
    const struct shape *shape;
};

/* An attempt's folder, and the folder of its gate, which outlives it. */
const char *batch_folder(struct arena *arena, const char *work_dir, const char *job_id,
                         const char *token);
const char *batch_gate(struct arena *arena, const char *work_dir, const char *token);

/* Where the user's script is written: from the job's own folder, or from the root. */
const char *batch_script_path(struct arena *arena, const struct spec *spec, const char *folder);

/* What runs the script: its "#!" line, read as the kernel reads it, unless its header says else. */
struct texts batch_interpreter(struct arena *arena, const struct spec *spec);

/* TEXT as one word of bash. */
const char *batch_quote(struct arena *arena, const char *text);

/* Whether that scheduler has such an option. */
bool batch_takes_qos(const char *scheduler);
bool batch_takes_group(const char *scheduler);

int batch_render(struct arena *arena, const struct batch *batch, const char **script,
                 struct error *err);

#endif
