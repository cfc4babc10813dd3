#include "core/placement/choice.h"

bool choice_conclude(const struct rank_context *context, struct choice *choice,
                     enum availability availability, const char *format, ...)
{
    struct buf reason = { .arena = context->arena };
    va_list args;

    va_start(args, format);
    buf_vprintf(&reason, format, args);
    va_end(args);
    choice->view.availability = availability;
    choice->view.reason = buf_text(&reason);
    return true;
}

bool choice_has(const struct choice *choice, const struct attempt *attempt)
{
    return choice->agent && attempt->agent_id == choice->agent->agent_id
           && text_equal(attempt->offer.name, choice->view.offer.name);
}

const struct attempt *choice_last_ended(const struct job_set *set, const struct choice *choice,
                                        enum outcome outcome, int *count)
{
    const struct attempt *last = NULL;

    *count = 0;
    FOR_EACH (attempt, set->attempts) {
        if (choice_has(choice, attempt) && attempt->outcome == outcome
            && attempt->created_at >= set->updated_at
            && !text_equal(attempt->cause, DECLINED_AS_LACKING)) {
            *count += !last || !set->group_id || attempt->created_at >= last->ended_at;
            last = attempt;
        }
    }
    return last;
}

struct allocation *choice_payer(const struct rank_context *context, const struct choice_view *view)
{
    return allocation_for(context->lab->allocations, view->cluster,
                          paying_account(&view->offer, &view->shape.site_options));
}

bool choice_set_price(const struct rank_context *context, struct choice *choice)
{
    const struct shape *shape = &choice->view.shape;
    const struct survey *survey = &choice->agent->survey;
    const struct allocation *payer = choice_payer(context, &choice->view);
    bool varies = false;

    if (!payer)
        return false;
    choice->tariff =
        tariff_for(context->arena, context->lab->rates, payer, &choice->view.offer, survey->nodes);
    choice->hourly_price = price_of_hour(&choice->tariff, shape, shape_allotment(shape));
    FOR_EACH (name, shape->site_options.any_of) {
        struct tariff tariff = tariff_for(context->arena, context->lab->rates, payer,
                                          offer_named(survey->offers, *name), survey->nodes);
        int64_t price = price_of_hour(&tariff, shape, shape_allotment(shape));

        varies |= price != choice->hourly_price;
        if (price > choice->hourly_price) {
            choice->tariff = tariff;
            choice->hourly_price = price;
        }
    }
    return varies;
}

bool choice_is_at_gpu_limit(const struct choice_view *view)
{
    return view->offer.max_gpus && view->offer.gpus_used + view->shape.gpus > view->offer.max_gpus;
}

struct texts nodes_that_failed(const struct rank_context *context, const char *cluster)
{
    struct texts nodes = { 0 };

    FOR_EACH (attempt, context->set->attempts)
        if (text_equal(attempt->cause, CAUSE_NODE_FAILURE) && attempt->runs.count > 0
            && text_equal(attempt->cluster, cluster))
            texts_add_once(context->arena, &nodes, text_or(LIST_LAST(attempt->runs)->node, "?"));
    return nodes;
}
