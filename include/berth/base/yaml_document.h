/* Reads hand-written YAML into a struct, guided by a table of its keys. Each error starts with the
 * number of its line. */
#ifndef BERTH_BASE_YAML_DOCUMENT_H
#define BERTH_BASE_YAML_DOCUMENT_H

#include <yaml.h>

#include "berth/base/record.h"
#include "berth/base/units.h"

struct reader {
    struct arena *arena;
    yaml_document_t *document;
    bool keeps_case; /* keys that differ only in case are different keys */
    bool is_whole;   /* the text must have nothing after its first document */
};

/* One key of a mapping. A table of keys ends with a row that has no name. */
struct key {
    const char *name;
    parse_fn *parse; /* NULL for a key that has a reader of its own */
    size_t offset;
    bool is_list;
    int (*read)(struct reader *reader, const yaml_node_t *value, void *out, struct error *err);
};

/* Reads the mapping at the top of YAML into RECORD, by the table KEYS. An unknown key is an
 * error. */
int document_read(struct arena *arena, const char *yaml, const struct key *keys, void *record,
                  struct error *err);

parse_fn parse_yes_or_no; /* into a bool */

/* TEXT, which is one line, as a scalar: quoted, unless it is safe unquoted both alone and inside a
 * list. NULL stays NULL. */
const char *write_scalar(struct arena *arena, const char *text);

/* The rest of this file is for keys that have a `read` function of their own, and for documents
 * that have no table of keys. */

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

/* Parses YAML, and lists the keys at its top. Its nodes last as long as the reader's arena. */
int document_load(struct reader *reader, const char *yaml, struct pairs *pairs, struct error *err);

/* The pair's name as a table of keys has it: in lower case, and with '_' for '-'. */
const char *key_name(struct arena *arena, const struct pair *pair);

/* Puts the node's line before the error, and returns -1. */
int at_line(const yaml_node_t *node, struct error *err);

/* The node's text, or NULL if the node is a list or a mapping. */
const char *read_scalar(struct reader *reader, const yaml_node_t *node);

/* The items of a list. Any other node counts as a list of one item. */
struct items read_items(struct reader *reader, const yaml_node_t *node);

/* A key with nothing after it is an empty mapping. */
int read_pairs(struct reader *reader, const yaml_node_t *node, struct pairs *pairs,
               struct error *err);

/* read_value() gives one scalar to KEY's parser. read_key() reads whatever KEY takes: a scalar, a
 * list, or a node for its own reader. read_mapping() reads a mapping by the table KEYS. */
int read_value(struct reader *reader, const struct key *key, const yaml_node_t *node, void *record,
               struct error *err);
int read_key(struct reader *reader, const struct key *key, const yaml_node_t *node, void *record,
             struct error *err);
int read_mapping(struct reader *reader, const struct key *keys, const yaml_node_t *node,
                 void *record, struct error *err);

#endif
