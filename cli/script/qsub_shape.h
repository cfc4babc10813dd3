/* The resources that say where a job runs: TORQUE's nodes=, and PBS Pro's select= and place=. */
#ifndef CLI_SCRIPT_QSUB_SHAPE_H
#define CLI_SCRIPT_QSUB_SHAPE_H

#include "script/qsub_job.h"

/* Into the whole struct qsub_job. */
parse_fn parse_nodes;  /* "2:ppn=8:gpus=2:k40+1:ppn=2" */
parse_fn parse_select; /* "2:ncpus=8:ngpus=2:mem=32gb+1:ncpus=2" */
parse_fn parse_place;  /* "scatter:excl" */
parse_fn parse_feature, parse_moab_gres, parse_node_access, parse_job_memory;

/* One that only its site defines, as "-l storage" or in a chunk as ":host". It becomes a line,
 * unless it is in a chunk and describes the GPUs. */
int read_site_resource(struct arena *arena, const char *option, const char *value,
                       struct qsub_job *job, struct error *err);

/* States the job's chunks in its request. */
void qsub_shape(struct arena *arena, struct qsub_job *job);

#endif
