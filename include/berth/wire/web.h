/* The API's records for browsers. docs/openapi.yaml describes each. */
#ifndef BERTH_WIRE_WEB_H
#define BERTH_WIRE_WEB_H

#include "berth/base/limits.h"
#include "berth/base/record.h"

#define LINK_LIFETIME "10 minutes"
#define LIMIT_BROWSED_ARCHIVE (128 * MIB) /* the server lists the files of no larger archive */

/* Of one file or one zip that the server gives a browser. */
#define LIMIT_DOWNLOAD (2 * GIB) /* before compression */
#define LIMIT_DOWNLOAD_FILES 100000
#define LIMIT_DOWNLOAD_JOBS LIMIT_TASKS

struct new_link {
    bool read_only;
};

struct link {
    const char *code;
};

struct session_view {
    const char *user;
    bool admin, read_only;
    const char *version; /* the server's */
};

struct file_view {
    int64_t number; /* stands for the path, which need not be valid UTF-8 */
    const char *path;
    int64_t size;
    bool too_large; /* to be downloaded through the API's routes for browsers */
};

struct file_views {
    LIST_OF(struct file_view);
};

struct zip_request {
    struct texts jobs; /* their ids */
};

/* What a zip of some jobs' returned files would have now. */
struct zip_plan {
    int64_t awaited;      /* jobs whose files are on their way; if any, no files are counted */
    struct texts to_ask;  /* the ids of the caller's jobs whose files only their cluster has */
    struct texts absent;  /* sentences that say which jobs have no files in the zip, and why */
    int64_t files, bytes; /* before compression */
    const char *refusal;  /* why there can be no zip; or NULL */
};

extern const struct schema new_link_schema, link_schema, session_view_schema, file_view_schema,
    zip_request_schema, zip_plan_schema;

#endif
