/* The text of a berth.yaml, as options of a job. */
#ifndef CLI_SUBMIT_PROJECT_YAML_H
#define CLI_SUBMIT_PROJECT_YAML_H

#include "submit/draft.h"

/* Reads and checks all keys but those in SKIPPED. BELOW are the folders that lead from the file's
 * folder down to the current one. Each error starts with its line. */
int project_yaml_read(struct arena *arena, const char *yaml, struct texts below,
                      struct texts skipped, struct project_options *options, struct error *err);

/* The flag that KEY stands for. NULL, with an error, if a project cannot have that key. */
const struct flag *project_flag(struct arena *arena, const char *key, struct error *err);

/* The option with that KEY, or NULL. */
struct project_option *project_option(struct project_options options, const char *key);

/* Gives the option's values to its flag, as the command line would. */
int project_option_set(struct arena *arena, const struct project_option *option,
                       struct job_settings *settings, struct error *err);

/* PATH, which counts from so many FOLDERS above the current one, as a path from the current one. */
const char *path_above(struct arena *arena, size_t folders, const char *path);

#endif
