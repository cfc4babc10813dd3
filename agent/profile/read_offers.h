/* Reads the keys `offers` and `adjust` of a profile. */
#ifndef AGENT_PROFILE_READ_OFFERS_H
#define AGENT_PROFILE_READ_OFFERS_H

#include "berth/base/yaml_document.h"
#include "config/profile.h"

/* OUT is the whole struct profile. */
int read_offers(struct reader *reader, const yaml_node_t *node, void *out, struct error *err);
int read_adjustments(struct reader *reader, const yaml_node_t *node, void *out, struct error *err);

#endif
