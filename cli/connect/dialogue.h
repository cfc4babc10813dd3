/* The user's side of connecting one cluster: answers what the cluster's side asks
 * (include/berth/wire/setup.h), with the user's login and terminal. */
#ifndef CLI_CONNECT_DIALOGUE_H
#define CLI_CONNECT_DIALOGUE_H

#include "berth/wire/setup.h"
#include "berth/wire/sites.h"
#include "client/session.h"
#include "connect/programs.h"

/* Whether to take over the settings that the lab has for the cluster. */
enum inheritance {
    INHERIT_IF_AGREED,
    INHERIT_ALWAYS,
    INHERIT_NEVER,
};

/* CLUSTER may be NULL; see GET /v1/sites. */
int sites_fetch(struct session *session, const char *cluster, struct site_views *sites,
                struct error *err);

/* Returns once the agent is online. An error names the step that failed. */
int dialogue_run(struct session *session, const struct programs *programs,
                 const struct setup_plan *plan, enum inheritance inheritance, struct error *err);

#endif
