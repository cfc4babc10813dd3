/* Data sets; docs/data.md has the rules.
 *
 * A member's set has numbered versions, and a version never changes. A version that was *pushed* is
 * a tree at the server. A version that was *added* is a path on each of some clusters, its
 * *places*; if its owner allows copies, one of those places has been listed as a tree too.
 *
 * A spec names a version as "ada/digits:3". A plain name in a spec is a path in agents' profiles.
 *
 * The CLI turns each --data name into a version before it signs the spec. The agent's data loop
 * makes a whole copy of each version that an order names, and only then is the attempt staged.
 * The agent reports its copies, for placement, and the server names those that may go. */
#ifndef BERTH_MODEL_DATA_SET_H
#define BERTH_MODEL_DATA_SET_H

#include "berth/base/record.h"

/* [OWNER/]NAME[:VERSION] */
struct data_reference {
    const char *owner; /* or NULL */
    const char *name;
    int64_t version; /* or 0 */
};

parse_fn parse_data_reference;  /* into a struct data_reference */
parse_fn parse_data_references; /* "a,ada/b:2"; appends each, as text, to a struct texts */

const char *data_reference_text(struct arena *arena, struct data_reference reference);

/* The name in the text of a reference, and the variable that a job finds that set in. */
const char *data_name(struct arena *arena, const char *reference);
const char *data_variable(struct arena *arena, const char *reference);

/* Whether the text of a reference names a version. data_versions_among() keeps the REFERENCES that
 * do. */
bool data_is_version(const char *reference);
struct texts data_versions_among(struct arena *arena, struct texts references);

/* Checks the data sets of one job. */
int data_references_check(struct texts references, struct error *err);

/* Where an added set lies on one cluster. */
struct data_place {
    const char *cluster, *path;
    bool may_copy;                  /* from here to other clusters */
    bool as_is;                     /* also the files that look like credentials may be copied */
    const char *signer, *signature; /* of data_place_statement(), or NULL */

    /* `path` as the agent that looked at it found it, without "~", which means another folder to
     * each account. NULL until that agent has answered. */
    const char *full_path;
};

struct data_places {
    LIST_OF(struct data_place);
};

int data_place_check(const struct data_place *place, struct error *err);

/* NULL if there is no place on that cluster. */
const struct data_place *data_place_on(struct data_places places, const char *cluster);

/* Whether copies of a version can be made. */
enum data_supply {
    SUPPLY_READY,
    SUPPLY_FORBIDDEN, /* it was added without --copy */
    SUPPLY_UNLISTED,  /* its source's agent has yet to list it */
    SUPPLY_KEPT,      /* that agent has `export: no` */
    SUPPLY_REVOKED,   /* that agent is revoked, or no longer serves the set's owner */
    SUPPLY_FAILED,    /* that agent could not send it */
};

struct data_version {
    const char *reference;
    struct texts only; /* the clusters that it may be copied to; empty for any */
    struct data_places places;

    const char *tree; /* or NULL */
    const char *file; /* if the set is a single file, its name in the tree */
    int64_t bytes;
    const char *signer, *signature; /* of data_push_statement(), or NULL */

    enum data_supply supply;
    const char *problem; /* for SUPPLY_FAILED */
    const char *source;  /* the cluster that an added set is copied from, */
    int64_t fetch;       /* and the fetch that listed it there */
};

extern const struct schema data_place_schema, data_version_schema;

/* Why the version cannot be copied to CLUSTER, or NULL. */
const char *data_why_no_copy(struct arena *arena, const struct data_version *version,
                             const char *cluster);

/* What an owner's key signs, when they push a version and when they add a place. */
const char *data_push_statement(struct arena *arena, const char *reference, const char *tree,
                                const char *file);
const char *data_place_statement(struct arena *arena, const char *reference,
                                 const struct data_place *place);

#endif
