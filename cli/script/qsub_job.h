/* The state of reading a #PBS header. Its lines come in any order, so the job's resources are known
 * only after the last line. */
#ifndef CLI_SCRIPT_QSUB_JOB_H
#define CLI_SCRIPT_QSUB_JOB_H

#include "script/request.h"

/* A PBS chunk is a set of resources that must be on one node. The job asks for `count` such chunks.
 * 0 means "not stated". */
struct chunk {
    int64_t count, tasks, cpus, gpus, mem_mib;
};

struct qsub_job {
    struct request request; /* first, so that a qsub_job can be passed as a struct request */
    bool is_pro;
    const char *join;
    struct chunk sum;      /* the totals of the chunks in select= or nodes= */
    struct chunk job_wide; /* the resources given outside any chunk */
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
