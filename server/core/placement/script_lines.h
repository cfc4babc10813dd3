/* A header's lines against one offer: each is honoured there, or the offer is not used. */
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

/* Adds to TERMS, which site_options_choose() has filled. Returns NULL, or the line that rules it
 * out. */
const char *script_lines_apply(const struct line_check *check, struct site_options *site_options);

/* The offers whose nodes the job could get if it were not kept to this one's kind of node. There
 * are none if it could then get a node that no offer would give it on the same terms. */
struct texts script_lines_kindred(const struct line_check *check);

#endif
