/* pg_dump and pg_restore, each at the other end of a pipe. They take as long as they take. */
#ifndef SERVER_BACKUP_PG_TOOL_H
#define SERVER_BACKUP_PG_TOOL_H

#include <sys/types.h>

#include "berth/base/text.h"

struct tool {
    struct arena *arena;
    pid_t pid;
    int pipe;   /* our end */
    int errors; /* a file with what it says */
};

/* For the database at URL, or if that is NULL the private one in DIR. */
int tool_start_dump(struct arena *arena, const char *dir, const char *url, struct tool *tool,
                    struct error *err);

/* It restores in one transaction. */
int tool_start_restore(struct arena *arena, const char *dir, const char *url, struct tool *tool,
                       struct error *err);

/* Closes the pipe, and waits. If the tool failed, the error is its own. */
int tool_finish(struct tool *tool, struct error *err);

#endif
