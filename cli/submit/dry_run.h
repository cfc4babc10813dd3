#ifndef CLI_SUBMIT_DRY_RUN_H
#define CLI_SUBMIT_DRY_RUN_H

#include "berth/batch/render.h"
#include "berth/wire/views.h"
#include "submit/draft.h"

/* With words in capitals for what is chosen at submission. */
struct batch batch_of_choice(const struct spec *spec, const struct choice_view *choice);

/* Prints where a job would go, why, its price and its batch script. Fails, as the submission
 * would, if it could go nowhere. */
int dry_run(struct session *session, const struct draft *draft, bool json, struct error *err);

#endif
