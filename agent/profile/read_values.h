/* The kinds of value that both a profile's own keys and the keys of its offers have. */
#ifndef AGENT_PROFILE_READ_VALUES_H
#define AGENT_PROFILE_READ_VALUES_H

#include "berth/base/yaml_document.h"
#include "config/profile.h"

parse_fn parse_span; /* a length of time into an int64_t of seconds, or 0 for "unlimited" */

/* Reads a mapping of names to single values. OUT is a struct setting_list. */
int read_settings(struct reader *reader, const yaml_node_t *node, void *out, struct error *err);

#endif
