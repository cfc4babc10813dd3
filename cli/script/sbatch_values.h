/* The values of sbatch's options. */
#ifndef CLI_SCRIPT_SBATCH_VALUES_H
#define CLI_SCRIPT_SBATCH_VALUES_H

#include "script/request.h"

/* A parser into an int64_t. */

parse_fn parse_sbatch_memory; /* MiB, or NONE for "0" */

/* A parser into a const char *. */
parse_fn parse_sbatch_path;

/* A parser into a bool: whether the mode is "append". */
parse_fn parse_open_mode;

/* A parser of "[type:]count" into a struct gpu_request. */
parse_fn parse_gpus;

/* Parsers into a whole struct request. */
parse_fn parse_node_range;  /* "2-4" or "2,4,8" */
parse_fn parse_sbatch_time; /* rounds up to whole minutes, as Slurm does */
parse_fn parse_gres, parse_tres_per_task, parse_exclusive, parse_nodelist;

/* Parsers that only check, and store nothing. */
parse_fn parse_hosts;
parse_fn refuse_file; /* for an option whose value is a file that sbatch would read */

#endif
