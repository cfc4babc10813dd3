/* Makes the folders that an attempt's jobs run in, with their scripts and secrets. */
#ifndef AGENT_ATTEMPT_SEATS_H
#define AGENT_ATTEMPT_SEATS_H

#include "berth/model/spec.h"
#include "files/gather.h"

struct seating {
    struct arena *arena;
    const struct agent *agent;
    struct client *client;
    const struct order *order;
    const char *folder;      /* the attempt's */
    const struct spec *sent; /* as the server has it, */
    const struct spec *spec; /* and with the values of a task */
    const char *script;      /* with the profile's aliases */
    struct texts secrets;    /* NAME=VALUE, of its secrets and its credentials */
    struct plan plan;
    bool is_only_lacking; /* it was refused for something that the script would go on without */
};

/* Makes the first seat's `work`: empty, or a link to the folder that the job is to run in, which is
 * then its LINK. Refuses a job that this cluster lacks something for, and starts its log. */
int seats_prepare(struct seating *seating, const char **link, struct error *err);

/* Fills the seats that the order has, whatever an earlier try left in them. */
int seats_fill(const struct seating *seating, struct error *err);

#endif
