/* Which of a project's options a job takes. The script's header wins over the project, and the
 * command line over both. */
#ifndef CLI_SUBMIT_DEFAULTS_H
#define CLI_SUBMIT_DEFAULTS_H

#include "submit/draft.h"

/* Adds to SETTINGS, which are the command line's, the options of the source's project that neither
 * they nor the header overrule. TAKEN gets the project with only those options. */
int defaults_apply(struct arena *arena, const struct job_source *source,
                   struct job_settings *settings, struct project *taken, struct error *err);

/* Drops the project's patterns of `fetch` that lie outside the draft's files, as they can
 * with --here. The draft must have been scanned. */
void defaults_fit_fetch(struct arena *arena, struct draft *draft);

/* The project's options as they would be typed: "--gpus 2". A variable's value is left out, since
 * it may be a credential. */
struct texts defaults_describe(struct arena *arena, const struct project *project);

#endif
