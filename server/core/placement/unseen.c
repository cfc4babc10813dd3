#include "core/placement/unseen.h"

#include "core/placement/fit.h"

#define RECORD struct sent_attempt
const struct schema sent_schema = SCHEMA(FIELD(agent_id), FIELD(cluster), FIELD(offer),
                                         RECORD_FIELD(shape, shape_schema), TIME_FIELD(started_at));
#undef RECORD

void lab_deduct(struct arena *arena, struct lab *lab, const struct sent_attempt *sent)
{
    FOR_EACH (agent, lab->agents) {
        struct offer *offer = offer_named(agent->survey.offers, sent->offer);
        bool own = agent->agent_id == sent->agent_id;
        bool seen = sent->started_at && sent->started_at < agent->surveyed_at;

        agent->pending += own && !sent->started_at;
        if (seen || !offer || !text_equal(agent->cluster, sent->cluster))
            continue;
        struct offer reach = *offer;

        reach.also = sent->shape.site_options.any_of;
        bool starts = fit_take(arena, &agent->survey.nodes, &reach, &sent->shape);

        offer->queued += !starts && !sent->started_at;
        FOR_EACH (sibling, agent->survey.offers) /* a per-user limit is the partition's */
            if (starts && own
                && (sibling == offer
                    || (offer->partition && text_equal(sibling->partition, offer->partition))))
                sibling->gpus_used += shape_allotment(&sent->shape).gpus;
    }
}
