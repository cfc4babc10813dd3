/* The limits on what users and agents send. docs/limits.md lists them for users. */
#ifndef BERTH_BASE_LIMITS_H
#define BERTH_BASE_LIMITS_H

#include <stdint.h>

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define LIMIT_NAME 64           /* bytes in the name of a user, cluster, offer, project or tag */
#define LIMIT_JOB_NAME 200      /* bytes */
#define LIMIT_LINE 1024         /* bytes in a path, a pattern or an option */
#define LIMIT_REASON 2000       /* bytes kept of a scheduler's message */
#define LIMIT_NAMES 64          /* tags, clusters or GPU models of one job */
#define LIMIT_DIRECTIVES 1000   /* options in a script's header */
#define LIMIT_DIRECTIVE 16384   /* bytes in one option's value, such as a list of nodes */
#define LIMIT_WORDS 10000       /* arguments, or variables, of one job */
#define LIMIT_COUNT 1000000     /* nodes, tasks, CPUs or GPUs */
#define LIMIT_TASKS 10000       /* of one group */
#define LIMIT_PACK 64           /* tasks that run side by side in one pack */
#define LIMIT_TRIES 100         /* retries, and resumptions, of one job */
#define LIMIT_INDEX 4000000     /* the highest index of an array, as in Slurm */
#define LIMIT_OFFERS 1000       /* of one agent */
#define LIMIT_WEBHOOKS 100      /* of a lab */
#define LIMIT_DATA_SETS 500     /* of one member */
#define LIMIT_DATA_COPIES 10000 /* that one agent reports */
#define LIMIT_EMAIL 254         /* bytes in an address */
#define LIMIT_PAGE 1000         /* rows in one reply */
#define LIMIT_JSON_DEPTH 32     /* of a request's body */
#define LIMIT_JSON_PARTS 100000 /* objects and arrays in a request's body */
#define LIMIT_SERVERS 4         /* addresses of one lab */
#define LIMIT_WAIT_S 25         /* of one long poll */
#define LIMIT_POLL_S 3600       /* an agent's survey interval */
#define LIMIT_TIME_S (INT64_C(366) * 24 * 3600)
#define LIMIT_MEM_MIB (INT64_C(1) << 32)
#define LIMIT_AMOUNT INT64_C(1000000000000) /* whole credits in one allocation */
#define LIMIT_RATE INT64_C(1000000)         /* whole credits for an hour */

#define LIMIT_PROJECT_FILE (64 * KIB) /* a berth.yaml */
#define LIMIT_PROJECT_VALUES 1000

#define LIMIT_SCRIPT MIB
#define LIMIT_COMMAND (512 * KIB) /* arguments and variables together */
#define LIMIT_WORD (100 * KIB)    /* one argument or variable: Linux refuses 128 KiB */
#define LIMIT_SECRETS (8 * KIB)   /* of one job */
#define LIMIT_BODY (4 * MIB)      /* of a request */
#define LIMIT_CHUNK MIB           /* of a log or snapshot, in one request */
#define LIMIT_LOG (100 * MIB)

/* What a job writes to $BERTH_METRICS. */
#define LIMIT_METRICS 10000   /* names of one job */
#define LIMIT_JOB_CURVES 1000 /* the first of those names, which keep more than a last value */
#define LIMIT_METRIC_NAME 100 /* bytes */
#define LIMIT_METRIC_LINE (512 * KIB)     /* one object */
#define LIMIT_METRICS_BACKLOG (256 * MIB) /* not yet sent; past it the agent skips ahead */
#define LIMIT_CURVE_POINTS 500            /* kept of one metric */
#define LIMIT_CURVES 100                  /* in one reply */

/* A job's folder, and the files that it writes. */
#define LIMIT_TREE_BYTES (1024 * GIB)
#define LIMIT_TREE_FILES 2000000
#define LIMIT_MANIFEST GIB             /* bytes in the list of those files */
#define LIMIT_UNASKED_UPLOAD (2 * GIB) /* of new content; more needs --large */
#define LIMIT_PIECES_BODY (9 * MIB)    /* of a request or reply with pieces */
#define LIMIT_INPUTS 100000            /* earlier jobs whose files one job takes */

/* Environments that are built from a project's file. */
#define LIMIT_ENVIRONMENT_FILE (32 * MIB) /* each text file; an image is limited like any file */
#define LIMIT_ENVIRONMENT_FILES 20000     /* that one environment is made from */
#define LIMIT_PACKAGES 10000              /* in one environment */
#define LIMIT_BUILDS 100                  /* that one agent keeps */
#define LIMIT_BUILD_LOG (16 * KIB)        /* of a failed build, at the server */
#define LIMIT_BUILD_S (INT64_C(4) * 3600)

/* What `berth connect` takes over from the lab's other agents on a cluster. */
#define LIMIT_SITE_PROFILE (64 * KIB) /* the part of one profile that is published */
#define LIMIT_SITE_PROFILES 16        /* agents whose profiles are read */

/* The limits on tar archives, which the API accepts and serves as well as trees. */
#define LIMIT_SNAPSHOT (2 * GIB) /* before compression */
#define LIMIT_SNAPSHOT_FILES 100000
#define LIMIT_ARCHIVE (LIMIT_SNAPSHOT + 128 * MIB) /* the archive, if it does not compress */

/* Without --fetch, an output file comes back if it is within LIMIT_SMALL_FILE, until the files that
 * come back reach LIMIT_SMALL_FILES in all. */
#define LIMIT_SMALL_FILE (10 * MIB)
#define LIMIT_SMALL_FILES (100 * MIB)

#endif
