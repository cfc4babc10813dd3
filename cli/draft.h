/* From the command line of `submit` or `run` to a job's spec. */
#ifndef CLI_DRAFT_H
#define CLI_DRAFT_H

#include "berth/command.h"
#include "berth/spec.h"
#include "files/scan.h"

struct job_settings {
    struct spec spec; /* as far as the flags give it; they win over the script's header */
    bool dry_run;
};

extern const struct flag job_flags[];
extern const struct job_settings job_defaults;

/* Reads the script and scans the folder, and prints any warnings. The spec lacks only its snapshot.
 */
int draft_job(const struct invocation *call, struct spec *spec, struct scan *scan,
              struct error *err);

#endif
