/* The one ssh session of `berth connect`. ssh keeps the user's terminal, for its own questions and
 * for what the cluster's side prints on standard error. */
#ifndef CLI_CONNECT_LINK_H
#define CLI_CONNECT_LINK_H

#include <stdio.h>
#include <sys/types.h>

#include "berth/base/units.h"

struct ssh_link {
    pid_t pid;
    int to_cluster;
    FILE *from_cluster;
};

parse_fn parse_ssh_destination; /* [USER@]HOST, into a const char * */

/* Starts bootstrap.sh at the DESTINATION, for the programs with that DIGEST. */
int ssh_link_open(struct arena *arena, const char *destination, const char *digest,
                  struct ssh_link *link, struct error *err);

/* Ends the input of the cluster's side, which then undoes unfinished work, and waits for that.
 * Returns ssh's exit status. */
int ssh_link_close(struct ssh_link *link);

#endif
