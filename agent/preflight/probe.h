/* Finds what a shell script is sure to need of a cluster. Pure.
 *
 * It is no shell, and errs on the side of letting a job run: it passes over whatever is computed,
 * conditional, has a fallback, or may be made by the script itself. */
#ifndef AGENT_PREFLIGHT_PROBE_H
#define AGENT_PREFLIGHT_PROBE_H

#include "berth/base/text.h"

#define PROBE_MARK "berth-missing: "
#define PROBE_FATAL '!' /* after the mark; any other character says that the script would go on */

/* A script for a login shell in the job's folder, which prints PROBE_MARK, one character and a
 * phrase for each module, conda environment, folder or file that is missing; "" if there is nothing
 * to check. Of SCRIPT it runs only `module`, and the files that set up `module` and `conda`. */
const char *probe_write(struct arena *arena, const char *script, bool *uses_srun);

#endif
