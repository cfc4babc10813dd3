/* One regular file of a tree or of a stored tar archive, as a walk over those files shows it. */
#ifndef SERVER_STORE_STORED_FILE_H
#define SERVER_STORE_STORED_FILE_H

#include <stdint.h>

#include "berth/base/buf.h"

/* The file and its path last only while it is being visited. */
struct stored_file {
    const char *path; /* need not be valid UTF-8 */
    int64_t size, mode, time_s;

    /* Gives the next PART of the contents, which lasts until the next call. Returns 1, or 0 at the
     * end. */
    int (*read)(void *reader, struct bytes *part, struct error *err);
    void *reader;
};

/* Returns 1 to go on to the next file, and 0 to end the walk. */
typedef int file_visitor(void *context, const struct stored_file *file, struct error *err);

#endif
