/* The values of qsub's options. */
#ifndef CLI_SCRIPT_QSUB_VALUES_H
#define CLI_SCRIPT_QSUB_VALUES_H

#include "script/qsub_job.h"

/* Into an int64_t. */
parse_fn parse_qsub_size;    /* MiB, from "4gb"; a bare number is bytes */
parse_fn parse_torque_array; /* "1,5-10%2" */
parse_fn parse_pro_array;    /* "0-20:5%2" */

/* Into a const char *. */
parse_fn parse_qsub_path; /* "host:$PBS_JOBID.log", as a pattern of sbatch */
parse_fn parse_shell;     /* "/bin/sh@host,/bin/bash": the one for any host */
parse_fn parse_join;

/* Into the whole struct qsub_job. */
parse_fn parse_qsub_name, parse_walltime, parse_stays, refuse_interactive;

parse_fn parse_arguments; /* into a struct texts */

#endif
