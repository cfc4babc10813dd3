/* The portable programs on the user's machine, which `berth connect` copies to clusters. */
#ifndef CLI_CONNECT_PROGRAMS_H
#define CLI_CONNECT_PROGRAMS_H

#include "berth/base/text.h"

struct programs {
    const char *path; /* of the tarball, or of the folder that it was unpacked in */
    bool is_unpacked;
    const char *digest; /* a short name for this very content */
};

/* Looks in and beside the folder that this `berth` is installed in, and in the user's own folder.
 * CALLED_AS is the program's argv[0]. The error says how to get them. */
int programs_find(struct arena *arena, const char *called_as, struct programs *programs,
                  struct error *err);

/* Writes the answer to SETUP_ASK_PROGRAMS. ERROR_UNAVAILABLE if the other side stops reading. */
int programs_send(struct arena *arena, const struct programs *programs, int fd, struct error *err);

#endif
