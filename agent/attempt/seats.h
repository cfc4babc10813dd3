/* Makes the folders that an attempt's jobs run in, with their scripts and secrets. */
#ifndef AGENT_ATTEMPT_SEATS_H
#define AGENT_ATTEMPT_SEATS_H

#include "berth/model/spec.h"
#include "files/gather.h"

struct seat_setup {
    struct arena *arena;
    const struct agent *agent;
    struct client *client;
    const struct order *order;
    const char *folder;      /* the attempt's */
    const struct spec *sent; /* the spec as the server has it */
    const struct spec *spec; /* that spec, with one task's values filled in */
    const char *script;      /* the job's script, with the profile's aliases applied */
    struct texts secrets;    /* NAME=VALUE, of its secrets and its credentials */
    struct plan plan;

    /* Set by seats_prepare() if it refused the job only for lack of something that the script can
     * do without. */
    bool is_only_lacking;
};

/* Makes the first seat's `work`: an empty folder, or a link to the existing folder that the job is
 * to run in. *LINK is then that folder's real path, and else NULL. Refuses a job that needs
 * something which this cluster lacks, and starts the job's log. */
int seats_prepare(struct seat_setup *seat_setup, const char **link, struct error *err);

/* Fills each seat with its files, script and secrets, replacing what an interrupted call left. */
int seats_fill(const struct seat_setup *seat_setup, struct error *err);

#endif
