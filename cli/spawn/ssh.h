/* Runs a command with the user's terminal on a cluster's login node: through the user's own ssh, or
 * directly if this machine is that node. */
#ifndef CLI_SPAWN_SSH_H
#define CLI_SPAWN_SSH_H

#include <sys/types.h>

#include "berth/model/offer.h"

struct ssh_target {
    const char *destination; /* for ssh; NULL on the login node itself */
    const char *socket;      /* ssh's control socket, for adding tunnels later; or NULL */
    const char *tunnel;      /* "PORT:NODE:PORT", to open as ssh starts; or NULL */
};

/* Works out how to reach the LOGIN node. CHOSEN is the destination given with --ssh, or NULL. */
int ssh_target_find(struct arena *arena, const struct login_node *login, const char *chosen,
                    struct ssh_target *target, struct error *err);

/* Gives the target a control socket, in a new folder that is removed when the arena is freed. */
int ssh_allow_tunnels(struct arena *arena, struct ssh_target *target, struct error *err);

/* The command line that a user would type to run the shell COMMAND on the target. */
const char *ssh_describe(struct arena *arena, const struct ssh_target *target, const char *command);

/* Starts COMMAND on the target, with this terminal. The caller must wait for the pid. */
pid_t ssh_start(struct arena *arena, const struct ssh_target *target, const char *command,
                struct error *err);

int ssh_add_tunnel(struct arena *arena, const struct ssh_target *target, const char *tunnel,
                   struct error *err);

#endif
