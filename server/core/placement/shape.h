/* Works out what one offer's scheduler would be asked for: the shape, with its site options and its
 * expected allotment. This combines fit.h, site_options.h, script_lines.h and allotment.h. */
#ifndef SERVER_CORE_PLACEMENT_SHAPE_H
#define SERVER_CORE_PLACEMENT_SHAPE_H

#include "core/placement/choice.h"

/* Fills the choice's shape. Returns NULL, or why the job cannot run on that offer. */
const char *shape_choose(const struct rank_context *context, struct choice *choice);

/* Some sites refuse --gres, and some --gpus. If sbatch refused the last attempt on this offer for
 * the way in which it asked for GPUs, returns the form to try next; else GPUS_AS_WRITTEN. */
enum gpu_form shape_next_gpu_form(const struct rank_context *context, const struct choice *choice);

#endif
