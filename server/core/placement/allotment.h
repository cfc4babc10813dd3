/* Predicts what a scheduler gives a job, which is what the site bills. */
#ifndef SERVER_CORE_PLACEMENT_ALLOTMENT_H
#define SERVER_CORE_PLACEMENT_ALLOTMENT_H

#include "core/placement/script_lines.h"

/* The allotment of SHAPE on the largest nodes of the check's offer on CLUSTER. The shape's site
 * options must have been chosen. */
struct allotment allotment_predict(const struct line_check *check, const char *cluster,
                                   const struct shape *shape);

#endif
