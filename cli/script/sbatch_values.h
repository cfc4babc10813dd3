/* The values of sbatch's options. */
#ifndef CLI_SCRIPT_SBATCH_VALUES_H
#define CLI_SCRIPT_SBATCH_VALUES_H

#include "script/request.h"

/* Into an int64_t. */
parse_fn parse_node_range;    /* "2-4": the least */
parse_fn parse_sbatch_memory; /* MiB, or NONE for "0" */
parse_fn parse_sbatch_time;   /* seconds, in whole minutes; 0 for unlimited */
parse_fn parse_array;         /* "0-20:5%2": the number of tasks */

/* Into a struct gpu_ask: "[type:]count". */
parse_fn parse_gpus;

/* Into the whole struct request. */
parse_fn parse_gres, parse_export, parse_exclusive;

#endif
