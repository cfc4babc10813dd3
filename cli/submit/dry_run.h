/* --dry-run: what would happen to a job, without submitting it. */
#ifndef CLI_SUBMIT_DRY_RUN_H
#define CLI_SUBMIT_DRY_RUN_H

#include "berth/batch/render.h"
#include "berth/wire/views.h"
#include "submit/draft.h"

/* The input for rendering the batch script of a choice. The ids that are chosen at submission are
 * placeholders in capitals. */
struct batch batch_of_choice(const struct spec *spec, const struct choice_view *choice);

/* Prints where a job would go, why, its price and its batch script. Fails, as a real submission
 * would, if no cluster can run the job. */
int dry_run(struct session *session, const struct draft *draft, bool json, struct error *err);

#endif
