/* A terminal on a login node: through the user's own ssh, or directly if this is that node. */
#ifndef CLI_CLIENT_SSH_H
#define CLI_CLIENT_SSH_H

#include <sys/types.h>

#include "berth/model/offer.h"

struct way {
    const char *destination; /* for ssh; NULL on the login node itself */
    const char *socket;      /* through which ports can be added later; or NULL */
    const char *tunnel;      /* "PORT:NODE:PORT" from the start; or NULL */
};

/* CHOSEN is the user's own destination, or NULL. */
int way_find(struct arena *arena, const struct login *login, const char *chosen, struct way *way,
             struct error *err);

/* Makes a folder for the way's socket, which the arena removes. */
int way_allow_tunnels(struct arena *arena, struct way *way, struct error *err);

/* What to type to run a shell command there. */
const char *way_describe(struct arena *arena, const struct way *way, const char *command);

/* Runs it on this terminal. The caller must wait for the pid. */
pid_t way_start(struct arena *arena, const struct way *way, const char *command, struct error *err);

int way_add_tunnel(struct arena *arena, const struct way *way, const char *tunnel,
                   struct error *err);

#endif
