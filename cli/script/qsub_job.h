/* A #PBS header while it is read. Its lines come in any order, and only all of them together say
 * what the job asks for. */
#ifndef CLI_SCRIPT_QSUB_JOB_H
#define CLI_SCRIPT_QSUB_JOB_H

#include "script/request.h"

/* COUNT times the same resources, each time on one node. 0 is "not stated". */
struct chunk {
    int64_t count, tasks, cpus, gpus, mem_mib;
};

struct qsub_job {
    struct request request; /* first, so that a parser of a whole request takes a job too */
    bool is_pro;
    const char *join;
    struct chunk sum;   /* of the chunks in select= or nodes=, with totals for figures */
    struct chunk loose; /* what is given outside them */
    bool states_tasks;
    int64_t procs, at_once;
    enum {
        PLACE_FREE,
        PLACE_PACK,
        PLACE_SCATTER
    } place;
    struct texts features;
};

#endif
