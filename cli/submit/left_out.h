/* A job may well succeed without a file that was left out, and give another result. */
#ifndef CLI_SUBMIT_LEFT_OUT_H
#define CLI_SUBMIT_LEFT_OUT_H

#include "berth/model/spec.h"
#include "files/scan.h"

/* Refuses a job that plainly reads a file which is here but does not travel, unless an earlier job
 * can supply it or it is among those to run WITHOUT. Else it names what is left out. */
int left_out_check(struct arena *arena, const struct spec *spec, const struct scan *scan,
                   struct texts without, struct error *err);

#endif
