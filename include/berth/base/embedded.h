/* Files that cmake/embed.cmake builds into a program. */
#ifndef BERTH_BASE_EMBEDDED_H
#define BERTH_BASE_EMBEDDED_H

/* A table of these is sorted by name, and its last row has none. */
struct embedded_file {
    const char *name;
    const char *text;
};

#endif
