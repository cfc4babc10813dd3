/* The messages about data sets (berth/model/data_set.h). */
#ifndef BERTH_WIRE_DATA_H
#define BERTH_WIRE_DATA_H

#include "berth/model/data_set.h"

#define ANY_CLUSTER "any" /* as a set's only cluster, lifts that limit */

/* Between members and the server. */

/* A change of who may use a set, and where. What is left out stays as it is. */
struct data_rules {
    bool share, unshare;
    struct texts only;
};

/* A new version: a tree for a push, or else a place. */
struct data_change {
    const char *reference; /* if set, the version must get this reference, which was signed */
    const char *tree, *file;
    int64_t files, bytes;
    const char *signer, *signature;
    struct data_place place;
    struct data_rules rules;
};

/* What `berth data rm` removes: the whole set, unless one of the last three members is set. */
struct data_removal {
    const char *owner;     /* NULL for the caller */
    struct texts clusters; /* only the copies there */
    int64_t version;
    bool old; /* all versions but the newest */
};

struct data_references {
    struct texts references;
};

struct data_copy_view {
    const char *cluster;
    int64_t missing_bytes;
};

/* A version of a set; or a name in agents' profiles, which has no owner and no version. */
struct data_view {
    const char *name, *owner, *reference;
    int64_t version, files, bytes; /* each may be NONE */
    bool shared;
    struct texts only;
    int64_t created_at;
    int64_t kept_until; /* 0 for the newest version */
    struct data_places places;
    struct {
        LIST_OF(struct data_copy_view);
    } copies;
    bool may_copy;
    bool is_unchecked;   /* the agent has yet to look at the place that was added */
    bool is_removed;     /* the version was removed, because that place has a problem */
    const char *problem; /* why it was not added, or cannot be copied */
};

struct data_views {
    LIST_OF(struct data_view);
};

/* Between agents and the server. */

/* A fetch that asks about a place: whether its path is there, and if it may be copied, for its
 * tree. */
struct data_listing {
    int64_t id;
    const char *reference;
    struct data_place place;
    const char *tree; /* once it has been listed */
};

/* The answer to a listing. */
struct data_contents {
    const char *full_path;
    const char *tree, *file;
    int64_t files, bytes;
    const char *problem; /* or NULL */
};

/* The part of an agent's orders that is about data sets. */
struct data_orders {
    struct {
        LIST_OF(struct data_version);
    } versions; /* those that its attempts need, until the attempts are submitted */
    struct {
        LIST_OF(struct data_listing);
    } listings, supplies;  /* `supplies` are earlier listings, whose pieces are now wanted */
    struct texts unwanted; /* the trees whose copies are to be removed */
};

struct data_copy_report {
    const char *tree;
    int64_t missing_bytes; /* 0 for a copy that is whole, and NONE if the agent cannot say */
};

/* All the copies that an agent has. */
struct data_inventory {
    struct {
        LIST_OF(struct data_copy_report);
    } copies;
};

extern const struct schema data_rules_schema, data_change_schema, data_removal_schema,
    data_references_schema, data_view_schema, data_contents_schema, data_orders_schema,
    data_inventory_schema;

/* Checks the tree's digest and the file's name, as a push or a listing gives them. Either may be
 * NULL. */
int data_tree_check(const char *tree, const char *file, struct error *err);

int data_orders_check(const struct data_orders *orders, struct error *err);

#endif
