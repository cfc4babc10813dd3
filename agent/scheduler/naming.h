/* Names for the offers that a back end has discovered. Pure. */
#ifndef AGENT_SCHEDULER_NAMING_H
#define AGENT_SCHEDULER_NAMING_H

#include "berth/model/offer.h"

/* TEXT as a valid name: shortened, and with '-' for each character that a name may not have. */
const char *as_name(struct arena *arena, const char *text);

/* Names the offers. An offer whose GPU memory is unknown gets the smallest size of its model. */
void offers_finish(struct arena *arena, struct offers offers);

#endif
