/* Files that cmake/embed.cmake builds into a program. */
#ifndef BERTH_BASE_EMBEDDED_H
#define BERTH_BASE_EMBEDDED_H

#include "berth/base/buf.h"

/* A table of embedded files is sorted by name, and ends with a row whose name is NULL. */
struct embedded_file {
    const char *name;
    const char *text;
};

/* The text of the file NAME, which TABLE must have. */
struct bytes embedded_text(const struct embedded_file *table, const char *name);

#endif
