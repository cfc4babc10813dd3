/* Files that cmake/embed.cmake builds into a program. */
#ifndef BERTH_BASE_EMBEDDED_H
#define BERTH_BASE_EMBEDDED_H

/* A table of embedded files is sorted by name, and ends with a row whose name is NULL. */
struct embedded_file {
    const char *name;
    const char *text;
};

#endif
