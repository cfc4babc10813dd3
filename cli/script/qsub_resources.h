/* The resources of qsub that describe nodes: TORQUE's nodes=, and PBS Pro's select= and place=. */
#ifndef CLI_SCRIPT_QSUB_RESOURCES_H
#define CLI_SCRIPT_QSUB_RESOURCES_H

#include "script/qsub_job.h"

/* For these parsers OUT is the struct qsub_job itself, not one of its members. */
parse_fn parse_nodes;  /* "2:ppn=8:gpus=2:k40+1:ppn=2" */
parse_fn parse_select; /* "2:ncpus=8:ngpus=2:mem=32gb+1:ncpus=2" */
parse_fn parse_place;  /* "scatter:excl" */
parse_fn parse_feature, parse_moab_gres, parse_node_access, parse_job_memory;

/* Reads a resource that a site has defined, such as "-l storage", or ":host" in a chunk. The
 * resource is kept as a line of the header, unless it is in a chunk and describes the GPUs. */
int read_site_resource(struct arena *arena, const char *option, const char *value,
                       struct qsub_job *job, struct error *err);

/* Turns the job's chunks into the nodes, tasks, CPUs, GPUs and memory of its request. */
void qsub_total_chunks(struct arena *arena, struct qsub_job *job);

#endif
