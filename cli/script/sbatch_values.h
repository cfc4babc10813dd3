/* The values of sbatch's options. */
#ifndef CLI_SCRIPT_SBATCH_VALUES_H
#define CLI_SCRIPT_SBATCH_VALUES_H

#include "script/request.h"

/* Into an int64_t. */

parse_fn parse_sbatch_memory; /* MiB, or NONE for "0" */

/* Into a const char *. */
parse_fn parse_sbatch_path;

/* Into a bool: whether it is "append". */
parse_fn parse_open_mode;

/* Into a struct gpu_ask: "[type:]count". */
parse_fn parse_gpus;

/* Into the whole struct request. */
parse_fn parse_node_range;  /* "2-4" or "2,4,8" */
parse_fn parse_sbatch_time; /* in whole minutes */
parse_fn parse_gres, parse_tres_per_task, parse_exclusive, parse_nodelist;

/* Into nothing. */
parse_fn parse_hosts;
parse_fn refuse_file; /* for an option that sbatch would read a file for */

#endif
