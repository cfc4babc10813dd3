/* Relates a PBS server's queues and nodes to offers. Pure. */
#ifndef AGENT_SCHEDULER_PBS_OFFERS_H
#define AGENT_SCHEDULER_PBS_OFFERS_H

#include "scheduler/pbs/server.h"

struct pbs_user {
    const char *name;
    struct texts groups; /* the primary one comes first */
};

/* One offer for each kind of node in each queue that takes the user's jobs; the default queue's
 * come first. */
struct offers pbs_discover_offers(struct arena *arena, const struct pbs_server *server,
                                  const struct pbs_user *user);

/* True if the server listed no job of another user. Only its query_other_jobs setting then tells
 * whether it hides them. */
bool pbs_may_hide_jobs(const struct pbs_server *server);

/* Adds the server's nodes to the survey, and fills in the queue lengths and usage of the offers
 * that submit to this server. */
void pbs_fill_survey(struct arena *arena, const struct pbs_server *server, struct survey *survey);

#endif
