/* Reads the key `balance` of a profile. */
#ifndef AGENT_PROFILE_READ_BALANCE_H
#define AGENT_PROFILE_READ_BALANCE_H

#include "berth/base/yaml_document.h"

/* OUT is a struct balance_source. */
int read_balance(struct reader *reader, const yaml_node_t *node, void *out, struct error *err);

#endif
