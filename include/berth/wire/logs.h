/* What the server has of a job's log. Of a run that prints more than LOG_HEAD_SIZE, the agent sends
 * that much, then LOG_NOTE, and once the run has ended at most LOG_TAIL_SIZE from its end. The
 * server recognises a cut log by these sizes, so they must not change. */
#ifndef BERTH_WIRE_LOGS_H
#define BERTH_WIRE_LOGS_H

#include "berth/base/limits.h"
#include "berth/base/record.h"

#define LOG_TAIL_SIZE MIB
#define LOG_HEAD_SIZE (LIMIT_LOG - LOG_TAIL_SIZE - KIB)
#define LOG_NOTE                                                                                   \
    "\n[berth: the server keeps no more of this log, but for its last part, which follows "        \
    "when the job ends. All of it is on the cluster, beside the job's folder.]\n"
#define LOG_NOTE_SIZE ((int64_t)sizeof LOG_NOTE - 1)

struct log_extent {
    int64_t size;
    const char *cut; /* a sentence, if the job printed more than the server has; else NULL */
};

extern const struct schema log_extent_schema;

#endif
