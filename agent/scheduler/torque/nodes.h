/* Reads TORQUE's nodes, and what its jobs ask of them. Pure. */
#ifndef AGENT_SCHEDULER_TORQUE_NODES_H
#define AGENT_SCHEDULER_TORQUE_NODES_H

#include "scheduler/pbs/variant.h"

void torque_read_request(struct arena *arena, const struct stanza *job,
                         struct pbs_request *request);
struct pbs_grant torque_read_grant(struct arena *arena, const struct stanza *job);
struct texts torque_read_node(struct arena *arena, const struct stanza *stanza,
                              const struct pbs_load *load, struct pbs_node *node);

#endif
