/* Reads TORQUE's nodes, and what its jobs ask of them. Pure. */
#ifndef AGENT_SCHEDULER_TORQUE_NODES_H
#define AGENT_SCHEDULER_TORQUE_NODES_H

#include "scheduler/pbs/server.h"

void torque_read_request(struct arena *arena, const struct stanza *stanza, struct pbs_job *job);
void torque_read_node(struct arena *arena, const struct stanza *stanza,
                      const struct pbs_server *server, struct pbs_node *node);

#endif
