/* Finds what a shell script is sure to need of a cluster, and writes a "probe" script that checks
 * for those things. Pure.
 *
 * This is no shell, and it errs on the side of letting a job run: it skips whatever is computed,
 * conditional, has a fallback, or may be made by the script itself. */
#ifndef AGENT_PREFLIGHT_PROBE_H
#define AGENT_PREFLIGHT_PROBE_H

#include "berth/base/text.h"

#define PROBE_MARK "berth-missing: "
#define PROBE_FATAL '!' /* after the mark; any other character says that the script would go on */

/* Returns the probe, to be run by a login shell in the job's folder; "" if there is nothing to
 * check. The probe prints PROBE_MARK, one character and a phrase for each module, conda
 * environment, folder or file that is missing. From SCRIPT it runs only the `module` commands, and
 * the files that set up `module` and `conda`. */
const char *probe_write(struct arena *arena, const char *script, bool *uses_srun);

#endif
