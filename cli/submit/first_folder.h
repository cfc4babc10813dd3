/* Handles a script whose header, or whose first `cd`, names a starting folder on this machine. */
#ifndef CLI_SUBMIT_FIRST_FOLDER_H
#define CLI_SUBMIT_FIRST_FOLDER_H

#include "berth/model/spec.h"
#include "files/scan.h"

/* Call this only for a job that runs in a copy of the scanned folder. If the script's starting
 * folder lies within the SCAN, the spec is changed to start in the same folder of the copy. */
int first_folder_resolve(struct arena *arena, const struct scan *scan, struct spec *spec,
                         struct error *err);

#endif
