/* Runs pg_dump or pg_restore at the other end of a pipe, with no time limit. */
#ifndef SERVER_BACKUP_PG_TOOL_H
#define SERVER_BACKUP_PG_TOOL_H

#include <sys/types.h>

#include "berth/base/text.h"

struct pg_tool {
    struct arena *arena;
    pid_t pid;
    int pipe;   /* our end */
    int errors; /* an in-memory file with the tool's standard error */
};

/* Starts pg_dump for the database at URL, or if URL is NULL for the private database in DIR. */
int pg_tool_start_dump(struct arena *arena, const char *dir, const char *url, struct pg_tool *tool,
                       struct error *err);

/* Starts pg_restore, with DIR and URL as for a dump. It restores in one transaction. */
int pg_tool_start_restore(struct arena *arena, const char *dir, const char *url,
                          struct pg_tool *tool, struct error *err);

/* Closes the pipe, and waits for the tool. If the tool failed, ERR has its first line of errors. */
int pg_tool_finish(struct pg_tool *tool, struct error *err);

#endif
