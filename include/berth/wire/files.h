/* What agent and server say about the files that a job takes from earlier jobs. Those stay on their
 * cluster until another needs them. Its agent then says which pieces it wants, and the server asks
 * the first agent for those, and drops each once it is delivered. */
#ifndef BERTH_WIRE_FILES_H
#define BERTH_WIRE_FILES_H

#include "berth/base/record.h"

#define LIMIT_PIECES_ASKED 64 /* in one request for pieces */
#define LIMIT_PIECES_WANTED                                                                        \
    1000 /* by one agent for one job at a time, which bounds what waits at the server */

/* What one earlier job wrote. */
struct job_input {
    int64_t job;
    int64_t lead;  /* the job itself, or the first task of its group */
    int64_t fetch; /* that listed its files */
    const char *tree;
    const char *folder;   /* where it ran */
    const char *start;    /* the folder that it started in, or NULL */
    int64_t code_time_ns; /* of the newest file in its snapshot */
    bool is_own;          /* the job that takes it goes on from it, and returns its files too */
    const char *mask; /* its secret_mask, since its files may hold its secrets; one for a group */

    bool is_here; /* on the agent that asks, in this seat: */
    const char *attempt_id;
    int64_t attempt_job, seat;
    const char *nonce; /* of its signature, or NULL */
};

/* One job or group takes files from another. Both are named by their lead. */
struct input_link {
    int64_t from, to;
    int64_t task;          /* only from this task; 0 for all */
    struct texts patterns; /* only these files; empty for all */
    bool continues;        /* it goes on from that job, and so names what that one named */
};

struct inputs {
    int64_t lead; /* of the job that takes them */
    struct {
        LIST_OF(struct job_input);
    } jobs; /* by id */
    struct {
        LIST_OF(struct input_link);
    } links; /* the whole chain, ordered by `from` */

    /* For a job that has policy.from and no files of its own: those of that job. */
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

/* The answer to an upload of pieces: the first of those that the server still lacks. */
struct missing_pieces {
    struct texts missing;
};

/* What one member has on one cluster, or at the server. */
struct space_view {
    const char *cluster; /* NULL for the server */
    int64_t jobs, bytes; /* that have ended; what they wrote, or at the server all that counts */
    int64_t unmeasured;  /* folders among those whose size is not known yet */
    int64_t cache_bytes; /* or NONE */
    int64_t quota;       /* at the server */
    bool online;
    int64_t pending; /* requests that its agent has yet to answer */
};

struct space_views {
    LIST_OF(struct space_view);
};

/* Which of a member's ended jobs to clean up after. What is left out does not narrow it. */
struct cleaning {
    struct texts ids, clusters;
    int64_t ended_before;
    bool server; /* their files at the server, in place of their folders */
    bool cache_only, dry_run;
};

extern const struct schema input_schema, input_link_schema, inputs_schema, wanted_pieces_schema,
    missing_pieces_schema, space_view_schema, cleaning_schema;

#endif
