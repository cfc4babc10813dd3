/* The values of qsub's options. */
#ifndef CLI_SCRIPT_QSUB_VALUES_H
#define CLI_SCRIPT_QSUB_VALUES_H

#include "script/qsub_job.h"

/* OUT is an int64_t for parse_qsub_size(), and a struct array_line for the two array parsers. */
parse_fn parse_qsub_size;    /* MiB, from "4gb"; a bare number is bytes */
parse_fn parse_torque_array; /* "1,5-10%2" */
parse_fn parse_pro_array;    /* "0-20:5%2" */

/* For these parsers OUT points to a const char *. */
parse_fn parse_qsub_path; /* turns "host:$PBS_JOBID.log" into sbatch's "%j.log" */

/* Picks the shell that has no "@host", or else the first: "/bin/sh@host,/bin/bash" gives
 * "/bin/bash". */
parse_fn parse_shell;

parse_fn parse_join;

/* For these parsers OUT is the struct qsub_job itself, not one of its members. */
parse_fn parse_qsub_name, parse_walltime, refuse_interactive;
parse_fn parse_wd; /* NCI's "-l wd": start in the folder that the job was submitted from */

parse_fn parse_arguments; /* into a struct texts */

#endif
