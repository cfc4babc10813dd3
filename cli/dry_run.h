#ifndef CLI_DRY_RUN_H
#define CLI_DRY_RUN_H

#include "berth/spec.h"
#include "files/scan.h"
#include "session.h"

/* Prints where a job would go, why, its price and its batch script. Fails, as the submission
 * would, if it could go nowhere. */
int dry_run(struct session *session, const struct spec *spec, const struct scan *scan, bool json,
            struct error *err);

#endif
