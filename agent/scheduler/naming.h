/* Names for the offers that a back end has discovered. Pure. */
#ifndef AGENT_SCHEDULER_NAMING_H
#define AGENT_SCHEDULER_NAMING_H

#include "berth/model/offer.h"

/* TEXT with only what a name may hold. */
const char *as_name(struct arena *arena, const char *text);

/* Names them, and gives those with no GPU memory the least of their model. */
void offers_finish(struct arena *arena, struct offers offers);

#endif
