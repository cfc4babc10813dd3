/* Checks that a job does not need a file that is left out of its snapshot. Such a job might succeed
 * without the file, and give a different result. */
#ifndef CLI_SUBMIT_LEFT_OUT_H
#define CLI_SUBMIT_LEFT_OUT_H

#include "berth/model/spec.h"
#include "files/scan.h"

/* Refuses a job that plainly reads a file which exists here but is not sent, unless an earlier job
 * can supply the file or WITHOUT names it. Otherwise prints a note on what is left out. */
int left_out_check(struct arena *arena, const struct spec *spec, const struct scan *scan,
                   struct texts without, struct error *err);

#endif
