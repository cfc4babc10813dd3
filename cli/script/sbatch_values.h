/* The values of sbatch's options. */
#ifndef CLI_SCRIPT_SBATCH_VALUES_H
#define CLI_SCRIPT_SBATCH_VALUES_H

#include "script/request.h"

/* OUT points to an int64_t. */
parse_fn parse_sbatch_memory; /* MiB, or NONE for "0" */

/* OUT points to a const char *. */
parse_fn parse_sbatch_path;

/* OUT points to a bool, which says whether the mode is "append". */
parse_fn parse_open_mode;

/* Parses "[type:]count". OUT points to a struct gpu_request. */
parse_fn parse_gpus;

/* For these parsers OUT is the struct request itself, not one of its members. */
parse_fn parse_node_range;  /* "2-4" or "2,4,8" */
parse_fn parse_sbatch_time; /* rounds up to whole minutes, as Slurm does */
parse_fn parse_gres, parse_tres_per_task, parse_exclusive, parse_nodelist;

/* Parsers that only check, and store nothing. */
parse_fn parse_hosts;
parse_fn refuse_file; /* for an option whose value is a file that sbatch would read */

#endif
