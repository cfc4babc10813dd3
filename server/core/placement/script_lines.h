/* Checks the #SBATCH or #PBS lines of a script against one offer. Each line is honoured there, or
 * is dropped as meant for another site, or rules the offer out. */
#ifndef SERVER_CORE_PLACEMENT_SCRIPT_LINES_H
#define SERVER_CORE_PLACEMENT_SCRIPT_LINES_H

#include "berth/model/offer.h"
#include "berth/model/spec.h"

struct line_check {
    struct arena *arena;
    const struct survey *survey;
    const struct offer *offer;
    const struct resources *resources;
    const struct needs *needs;
};

/* Adds the script's constraint, excluded nodes and dropped lines to SITE_OPTIONS, which
 * site_options_choose() has filled. Returns NULL, or why a line rules the offer out. */
const char *script_lines_apply(const struct line_check *check, struct site_options *site_options);

/* Returns the offers whose nodes the job could get if it named only the partition, and not this
 * offer's kind of node. Each such node must belong to an offer with the same account, limits and
 * options as this offer. If some node does not, the result is empty. */
struct texts script_lines_equivalent_offers(const struct line_check *check);

#endif
