/* Predicts what a scheduler gives a job, which is what the site bills. */
#ifndef SERVER_CORE_PLACEMENT_ALLOTMENT_H
#define SERVER_CORE_PLACEMENT_ALLOTMENT_H

#include "core/placement/script_lines.h"

/* For a SHAPE that has its terms, on the largest nodes of the check's offer on CLUSTER. */
struct allotment allotment_predict(const struct line_check *check, const char *cluster,
                                   const struct shape *shape);

#endif
