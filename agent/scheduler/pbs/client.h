/* Runs the commands of TORQUE or PBS Pro against one server. A site can have several servers, and
 * each that an offer names is asked in turn. */
#ifndef AGENT_SCHEDULER_PBS_CLIENT_H
#define AGENT_SCHEDULER_PBS_CLIENT_H

#include "scheduler/pbs/variant.h"

struct pbs_client {
    struct arena *arena;
    const struct profile *profile;
    const struct pbs_variant *variant;
    const char *user;
    const char *address; /* "" for the default server */
};

struct pbs_clients {
    LIST_OF(struct pbs_client);
};

struct pbs_client pbs_client_for(struct arena *arena, const struct agent *agent,
                                 const char *address);

/* A client for each server that the profile's offers name. */
struct pbs_clients pbs_clients_of(struct arena *arena, const struct agent *agent);

/* Runs COMMAND, whose words are separated by spaces. Each PBS command names a server in its own
 * way, so the server's address is appended after PREFIX, such as "@" or "-s ". Any exit status but
 * 0 is ERROR_UNAVAILABLE. */
int pbs_ask(const struct pbs_client *client, const char *command, const char *prefix,
            const char **output, struct error *err);

/* Like pbs_ask(), for a command that prints stanzas, which READER gets one by one. */
int pbs_ask_stanzas(const struct pbs_client *client, const char *command, const char *prefix,
                    struct stanza_reader reader, struct error *err);

/* The ids of this account's jobs that SELECT, a qselect command, prints. */
int pbs_ask_ids(const struct pbs_client *client, const char *select, struct texts *ids,
                struct error *err);

/* Adds the nodes to SERVER. */
int pbs_ask_nodes(const struct pbs_client *client, struct pbs_server *server, struct error *err);

/* Runs COMMAND on the IDS, if there are any. Jobs that have just ended do not make it fail. READER
 * may be zeroed. Give only a few IDS, except to `qstat -E`: the other commands connect anew for
 * each id, and each connection takes one of the host's 512 reserved ports for a minute. */
int pbs_act_on(const struct pbs_client *client, const char *command, struct texts ids,
               struct stanza_reader reader, struct error *err);

#endif
