/* The messages about environments that agents build.
 *
 * An agent builds an environment when a job needs it, and reports all its builds whenever one
 * changes. The server only keeps that list, for placement and for `berth env`. It also keeps the
 * versions that the first build on each platform chose, which pin the later builds. */
#ifndef BERTH_WIRE_ENVIRONMENTS_H
#define BERTH_WIRE_ENVIRONMENTS_H

#include "berth/base/record.h"

enum build_state {
    BUILD_WAITING, /* for the agent's other builds, or in the scheduler's queue */
    BUILD_RUNNING,
    BUILD_READY,
    BUILD_FAILED,
    BUILD_DAMAGED,  /* it was cut off, or files are gone; the next job has it made again */
    BUILD_REMOVING, /* it stays only for the jobs that are using it */
};

/* One build of an environment, for one member, by one agent. */
struct build_view {
    const char *id;
    const char *cluster; /* the server fills this in */
    const char *user;
    const char *file, *digest; /* --env as first typed; the digest of struct environment_file */
    const char *platform;      /* such as "x86_64, CUDA 12" */
    int64_t cuda;              /* the major version that was declared, or 0 */
    enum build_state state;
    int64_t started_at, used_at;
    int64_t build_s, bytes; /* of a build that is ready */
    const char *folder;
    const char *log; /* the end of a failed build's log */
};

struct build_views {
    LIST_OF(struct build_view);
};

struct build_report {
    struct build_views builds;
};

/* The packages of an environment. Each is "NAME=VERSION=BUILD" from conda, "NAME==VERSION" from a
 * Python index, or "NAME@COMMIT" from git. */
struct versions {
    const char *platform;
    struct texts packages;
    bool is_pinned; /* the agent will use these packages, whatever the server's pins are */
};

/* What a job's history records of its environment. */
struct environment_view {
    const char *file, *digest;
    const char *platform; /* NULL until the job has been queued with a build */
    struct texts packages;
};

/* `berth env rm`. */
struct environment_removal {
    const char *name; /* a file as `berth env ls` shows it, or the start of a digest */
    struct texts clusters;
};

/* How much of a digest names an environment to its user. */
#define ENVIRONMENT_ID_LENGTH 12

extern const char *const build_state_names[];
extern const struct schema build_view_schema, build_report_schema, versions_schema,
    environment_view_schema, environment_removal_schema;

/* Whether the build waits or runs. */
bool build_is_unfinished(const struct build_view *build);

/* Whether NAME is the build's file, or the start of its digest. */
bool build_is_named(const struct build_view *build, const char *name);

/* Whether TEXT is one package of a struct versions. It then has no meaning to a shell, and names
 * no URL or option. */
bool is_package_version(const char *text);

int build_report_check(const struct build_report *report, struct error *err);
int versions_check(const struct versions *versions, struct error *err);

#endif
