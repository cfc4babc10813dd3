/* The values of qsub's options. */
#ifndef CLI_SCRIPT_QSUB_VALUES_H
#define CLI_SCRIPT_QSUB_VALUES_H

#include "script/qsub_job.h"

/* Parsers into an int64_t for the size, and into a struct array_line for the arrays. */
parse_fn parse_qsub_size;    /* MiB, from "4gb"; a bare number is bytes */
parse_fn parse_torque_array; /* "1,5-10%2" */
parse_fn parse_pro_array;    /* "0-20:5%2" */

/* Parsers into a const char *. */
parse_fn parse_qsub_path; /* turns "host:$PBS_JOBID.log" into sbatch's "%j.log" */
parse_fn parse_shell;     /* of "/bin/sh@host,/bin/bash", the shell that names no host */
parse_fn parse_join;

/* Parsers into a whole struct qsub_job. */
parse_fn parse_qsub_name, parse_walltime, parse_stays, refuse_interactive;

parse_fn parse_arguments; /* into a struct texts */

#endif
