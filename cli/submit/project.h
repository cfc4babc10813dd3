/* A project is a folder with a berth.yaml, which holds default options for the jobs that are sent
 * from that folder or from below it. Each key is the name of a row of job_flags, and that row's
 * parser reads its values. defaults.h decides which of the options a job takes. */
#ifndef CLI_SUBMIT_PROJECT_H
#define CLI_SUBMIT_PROJECT_H

#include "berth/cmdline/command.h"
#include "files/project_folder.h"

struct project_option {
    const char *key; /* the flag's name, without its dashes */
    const struct flag *flag;
    struct texts values; /* as they would be typed in the current folder; "yes" for a switch */
    size_t line;
};

struct project_options {
    LIST_OF(struct project_option);
};

struct project {
    const char *path; /* of its berth.yaml, from the current folder; NULL outside a project */
    struct project_options options;
    struct texts typed; /* the keys of the flags that the command line has */
};

/* Finds and reads the project of the current folder. It leaves out the keys that NO_DEFAULTS or
 * $BERTH_NO_DEFAULT name; with "all" there is no project. */
int project_load(const struct invocation *call, struct texts no_defaults, struct project *project,
                 struct error *err);

#endif
