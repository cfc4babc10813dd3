/* Reads YAML that a person wrote into a struct, by a table of its keys. Errors start with the line.
 */
#ifndef AGENT_PROFILE_YAML_DOCUMENT_H
#define AGENT_PROFILE_YAML_DOCUMENT_H

#include <yaml.h>

#include "berth/base/record.h"
#include "berth/base/units.h"

struct reader {
    struct arena *arena;
    yaml_document_t document;
};

/* A table of them ends with one that has no name. */
struct key {
    const char *name;
    parse_fn *parse; /* NULL for a key that has a reader of its own */
    size_t offset;
    bool is_list;
    int (*read)(struct reader *reader, const yaml_node_t *value, void *out, struct error *err);
};

int document_read(struct arena *arena, const char *yaml, const struct key *keys, void *record,
                  struct error *err);

/* The rest is for a key that has a reader of its own. */

struct pair {
    const char *name;
    const yaml_node_t *key, *value;
};

struct pairs {
    LIST_OF(struct pair);
};

struct items {
    LIST_OF(const yaml_node_t *);
};

/* Puts the node's line before the error, and returns -1. */
int at_line(const yaml_node_t *node, struct error *err);

/* NULL unless it is a single value. */
const char *read_scalar(struct reader *reader, const yaml_node_t *node);

/* What is not a list is a list of one. */
struct items read_items(struct reader *reader, const yaml_node_t *node);

/* A key with nothing after it is an empty mapping. */
int read_pairs(struct reader *reader, const yaml_node_t *node, struct pairs *pairs,
               struct error *err);

/* One value for KEY's parser; whatever KEY takes; and a mapping of KEYS. */
int read_value(struct reader *reader, const struct key *key, const yaml_node_t *node, void *record,
               struct error *err);
int read_key(struct reader *reader, const struct key *key, const yaml_node_t *node, void *record,
             struct error *err);
int read_mapping(struct reader *reader, const struct key *keys, const yaml_node_t *node,
                 void *record, struct error *err);

#endif
