/* The options of sbatch and qsub that control when a job runs and what the submit command does,
 * such as --dependency, --hold and --wait. Berth carries these out itself, so no scheduler sees
 * them. */
#ifndef CLI_SCRIPT_CONTROL_H
#define CLI_SCRIPT_CONTROL_H

#include "berth/base/units.h"

struct dependency {
    enum {
        AFTER_OK,
        AFTER_ANY,
        AFTER_FAIL,
        AFTER_EACH,
    } condition;
    const char *id; /* the id as the user wrote it */
};

struct control {
    struct {
        LIST_OF(struct dependency);
    } dependencies;
    bool singleton;
    bool has_berth_ids; /* the dependencies are from the command line, so the ids are Berth's */
    const char *begin;
    bool hold, waits, tests_only, parsable, quiet;
    struct texts clusters;
    bool names_clusters;    /* also by --clusters=all, which lists none */
    struct texts arguments; /* for the script */
    const char *wrap;

    struct texts inherited; /* the names of variables to take from the caller */
    bool inherits_all;
};

/* For these parsers OUT is the struct request itself, not one of its members. */
parse_fn parse_dependency; /* "afterok:12:13,singleton" */
parse_fn parse_variables;  /* "ALL,A=b,C" */
parse_fn parse_clusters, parse_folder, parse_wrap;

#endif
