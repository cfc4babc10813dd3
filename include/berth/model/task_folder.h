/* Where a task's files go when those of several tasks are downloaded together. */
#ifndef BERTH_MODEL_TASK_FOLDER_H
#define BERTH_MODEL_TASK_FOLDER_H

#include "berth/base/record.h"

/* The name of the job's subfolder: its LABEL, such as "lr=1e-3,seed=1", or "job-ID" if the label is
 * NULL, is not a safe name, or is a key of the object TAKEN. The name is added to TAKEN. */
const char *task_folder(struct arena *arena, int64_t id, const char *label, json_t *taken);

#endif
