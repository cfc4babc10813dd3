#include "core/placement/unseen.h"

#include "core/placement/fit.h"

#define RECORD struct sent
const struct schema sent_schema = SCHEMA(FIELD(agent_id), FIELD(cluster), FIELD(offer),
                                         RECORD_FIELD(shape, shape_schema), TIME_FIELD(started_at));
#undef RECORD

void lab_deduct(struct arena *arena, struct lab *lab, const struct sent *sent)
{
    FOR_EACH (site, lab->sites) {
        struct offer *offer = offer_named(site->survey.offers, sent->offer);
        bool own = site->agent_id == sent->agent_id;
        bool seen = sent->started_at && sent->started_at < site->surveyed_at;

        site->pending += own && !sent->started_at;
        if (seen || !offer || !text_equal(site->cluster, sent->cluster))
            continue;
        struct offer reach = *offer;

        reach.also = sent->shape.site_options.any_of;
        bool starts = fit_take(arena, &site->survey.nodes, &reach, &sent->shape);

        offer->queued += !starts && !sent->started_at;
        FOR_EACH (sibling, site->survey.offers) /* a per-user limit is the partition's */
            if (starts && own
                && (sibling == offer
                    || (offer->partition && text_equal(sibling->partition, offer->partition))))
                sibling->gpus_used += shape_allotment(&sent->shape).gpus;
    }
}
