#ifndef CLI_DRY_RUN_H
#define CLI_DRY_RUN_H

#include "berth/api.h"
#include "berth/batch.h"
#include "draft.h"

/* With words in capitals for what is chosen at submission. */
struct batch batch_of_choice(const struct spec *spec, const struct choice_view *choice);

/* Prints where a job would go, why, its price and its batch script. Fails, as the submission
 * would, if it could go nowhere. */
int dry_run(struct session *session, const struct draft *draft, bool json, struct error *err);

#endif
