/* The messages about files that a job takes from earlier jobs, and about disk space.
 *
 * A job's outputs stay on its cluster until a job on another cluster needs them. The later job's
 * agent then says which pieces it wants. The server asks the earlier job's agent for those pieces,
 * and drops each piece once it is delivered.
 *
 * Before a job is placed, the agents of its whole chain list their outputs. The agent that gets
 * the job merges those lists (agent/files/merge.h), and wants only the pieces that its cache
 * lacks. The file `unfinished` keeps the permit from being written until the job's folder is
 * whole. */
#ifndef BERTH_WIRE_FILES_H
#define BERTH_WIRE_FILES_H

#include "berth/base/record.h"

#define LIMIT_PIECES_ASKED 64 /* in one request for pieces */

/* The most pieces that one agent may want for one job at a time. This bounds how many pieces wait
 * at the server. */
#define LIMIT_PIECES_WANTED 1000

/* What one earlier job wrote. */
struct job_input {
    int64_t job;
    int64_t lead;  /* the id of the first task of the job's group; else the job's own id */
    int64_t fetch; /* the id of the fetch order that listed the job's outputs */
    const char *tree;
    const char *folder;   /* where the job ran */
    const char *start;    /* the folder that it started in, or NULL */
    int64_t code_time_ns; /* of the newest file in its snapshot */
    bool is_own;          /* the later job continues this job, and returns these files as its own */

    /* The job's secret_mask, since its files may contain its secrets. All the tasks of a group
     * share one mask. */
    const char *mask;

    bool is_here; /* the job ran on the agent that asks, in the attempt and seat below */
    const char *attempt_id;
    int64_t attempt_job, seat;
    const char *nonce; /* of the job's signature, or NULL */
};

/* The job or group `from` takes files of the earlier job or group `to`. Both are named by their
 * `lead`, as in struct job_input. */
struct input_link {
    int64_t from, to;
    int64_t task;          /* if not 0, only the files of the task with this job id */
    struct texts patterns; /* only these files; empty for all */
    bool continues;        /* `from` continues `to`, and so also takes what `to` took */
};

struct inputs {
    int64_t lead; /* as in struct job_input, for the job that takes these inputs */
    struct {
        LIST_OF(struct job_input);
    } jobs; /* by id */
    struct {
        LIST_OF(struct input_link);
    } links; /* the whole chain, ordered by `from` */

    /* For a job that has policy.from, and so no files of its own: the files of the job that
     * policy.from names. */
    const char *files, *snapshot;
};

struct wanted_piece {
    int64_t fetch;
    const char *digest;
};

struct wanted_pieces {
    struct {
        LIST_OF(struct wanted_piece);
    } pieces;
};

/* The answer to an upload of pieces: the digests that the server still lacks. A long list is cut
 * short. */
struct missing_pieces {
    struct texts missing;
};

/* The disk space that one member uses on one cluster, or at the server. */
struct space_view {
    const char *cluster; /* NULL for the server */

    /* The number of ended jobs, and the bytes that they wrote. For the server, `bytes` is all that
     * counts against the member's quota. */
    int64_t jobs, bytes;
    int64_t unmeasured;  /* how many of those jobs' folders have no known size yet */
    int64_t cache_bytes; /* or NONE */
    int64_t data_bytes;  /* in a cluster's copies of data sets */
    int64_t quota;       /* at the server */
    bool online;
    int64_t pending; /* requests that the cluster's agent has yet to answer */
};

struct space_views {
    LIST_OF(struct space_view);
};

/* Which of a member's ended jobs `berth clean` applies to. A filter that is left out matches
 * all. */
struct cleaning {
    struct texts ids, clusters;
    int64_t ended_before;
    bool server; /* remove the jobs' files at the server, not their folders on clusters */
    bool cache_only, dry_run;
};

extern const struct schema input_schema, input_link_schema, inputs_schema, wanted_pieces_schema,
    missing_pieces_schema, space_view_schema, cleaning_schema;

#endif
