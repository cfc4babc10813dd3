/* A request as a header states it: by node, by task, by CPU or by GPU. 0 is "not stated". */
#ifndef CLI_SCRIPT_REQUEST_H
#define CLI_SCRIPT_REQUEST_H

#include "script/directives.h"
#include "script/header.h"

/* GPUs as one option names them. */
struct gpu_ask {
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
    bool overcommits;
    struct gpu_ask gpus, gres, gpus_per_node, gpus_per_socket, gpus_per_task;
    int64_t mem, mem_per_node, mem_per_cpu, mem_per_gpu; /* MiB; NONE for all that a node has */
    int64_t time_s;
    struct array_line array;
    bool longest, exclusive, ignores_pbs;
    bool is_bare_select; /* which gives whole nodes at some sites */
    struct line_list lines;
    struct course course;
    bool task_per_cpu; /* if it has tasks, or several nodes */
    const char *constraint;

    struct texts variables, warnings, unused;
    const struct directive *directive; /* that is being read */
};

/* In the tables of options, the kind of one that is no line for a scheduler: Berth carries it out,
 * or its parser adds the lines. */
#define BY_BERTH (-1)

/* Adds a line, in place of any earlier of that option unless MORE. */
void request_add_line(struct arena *arena, struct request *request, struct header_line line,
                      bool more);

/* Warns about the directive that is being read. */
void request_warn(struct arena *arena, struct request *request, const char *problem);

/* Adds what --gpu and --gpu-mem say to TOTAL: "v100-32g" is a model and a size. */
void request_name_gpus(struct arena *arena, const struct resources *overrides,
                       struct resources *total);

/* What no figure equals, so that its lines are translated. */
#define RESTATED (-1)

/* Marks the figures that an option of Berth's has GIVEN in place of the header's. */
void request_restate(const struct resources *given, struct header_lines *lines);

/* Works out the totals. */
void request_total(struct arena *arena, const struct request *request,
                   const struct resources *overrides, struct header *header);

#endif
