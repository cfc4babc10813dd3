/* A request as a header states it: per node, task, CPU or GPU. 0 means "not stated". */
#ifndef CLI_SCRIPT_REQUEST_H
#define CLI_SCRIPT_REQUEST_H

#include "script/directives.h"
#include "script/header.h"

/* GPUs as one option names them. */
struct gpu_request {
    int64_t count;
    const char *type;
    int64_t memory_gb;
};

struct request {
    const char *name;
    struct site_lines site;
    struct script_options script_options;
    struct mail_lines mail;
    int64_t nodes, most_nodes, named_nodes, sockets_per_node;
    int64_t tasks, tasks_per_node, tasks_per_gpu;
    int64_t cpus, cpus_per_task, cpus_per_gpu, cpus_per_node;
    bool overcommits, no_gres;
    struct gpu_request gpus, gres, gpus_per_node, gpus_per_socket, gpus_per_task;
    int64_t mem, mem_per_node, mem_per_cpu, mem_per_gpu; /* MiB; NONE for all that a node has */
    int64_t time_s;
    struct array_line array;
    bool longest, exclusive, ignores_pbs;
    bool is_bare_select; /* a select= without CPUs or memory; whole nodes at some sites */
    struct line_list lines;
    struct control control;
    bool task_per_cpu; /* TORQUE: a job with tasks or several nodes has one task per CPU */
    const char *constraint;

    struct texts variables, warnings, unused;
    const struct directive *directive; /* the directive that is being read */
};

/* In the tables of options, the kind of an option that is not passed to a scheduler as a line.
 * Either Berth carries the option out, or the option's parser adds the lines itself. */
#define BY_BERTH (-1)

/* Adds a header line, which replaces any earlier line of the same option. MORE is for an option
 * that can have several lines: the new line then replaces only a line that also has the same
 * value. */
void request_add_line(struct arena *arena, struct request *request, struct header_line line,
                      bool more);

/* Warns about the directive that is being read. */
void request_warn(struct arena *arena, struct request *request, const char *problem);

/* Adds what --gpu and --gpu-mem say to TOTAL: "v100-32g" is a model and a size. */
void request_name_gpus(struct arena *arena, const struct resources *overrides,
                       struct resources *total);

/* A value for header_lines.stated that equals no real quantity. The header's lines for that
 * resource then count as outdated, and are written anew from the job's totals. */
#define RESTATED (-1)

/* Marks as RESTATED each resource that was GIVEN with one of Berth's own options. */
void request_restate(const struct resources *given, struct header_lines *lines);

/* Fills in HEADER from the request, with the totals of nodes, tasks, GPUs, CPUs and memory. */
void request_total(struct arena *arena, const struct request *request,
                   const struct resources *overrides, struct header *header);

#endif
