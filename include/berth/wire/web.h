/* The API's records for browsers. docs/openapi.yaml describes each. */
#ifndef BERTH_WIRE_WEB_H
#define BERTH_WIRE_WEB_H

#include "berth/base/limits.h"
#include "berth/base/record.h"

#define LINK_LIFETIME "10 minutes"
#define LIMIT_BROWSED_ARCHIVE (128 * MIB) /* the server lists the files of no larger archive */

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
};

struct file_views {
    LIST_OF(struct file_view);
};

extern const struct schema new_link_schema, link_schema, session_view_schema, file_view_schema;

#endif
