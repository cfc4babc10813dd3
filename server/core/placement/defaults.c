#include "core/placement/defaults.h"

#include <string.h>

#include "berth/base/limits.h"
#include "core/placement/fit.h"
#include "core/placement/site_options.h"

/* The offers of the queue that the script names. */
static struct choices offers_of_named_queue(struct arena *arena, const struct lab *lab,
                                            const struct job_set *set)
{
    struct choices named_queue = { 0 };

    FOR_EACH (agent, lab->agents)
        FOR_EACH (offer, agent->survey.offers)
            if (lab_agent_serves(agent, set->user)
                && site_options_name_queue(arena, offer, &set->needs.site))
                LIST_ADD(arena, named_queue, { .view.offer = *offer, .agent = agent });
    return named_queue;
}

static int choose_gpus(struct choices named_queue, struct job_set *set, struct error *err)
{
    const struct header_lines *lines = &set->needs.lines;
    struct resources *asked = &set->resources;
    int64_t least = INT64_MAX;

    FOR_EACH (choice, named_queue) {
        struct nodes totals = fit_totals(choice->agent->survey.nodes, &choice->view.offer);

        least = MIN(least, choice->view.offer.gpu ? MAX(1, totals.gpus / MAX(1, totals.count)) : 0);
    }
    if (named_queue.count > 0 && least > 0) {
        asked->gpus = MAX(1, asked->nodes) * least;
        asked->whole_nodes = true;
    } else if (named_queue.count == 0 && asked->gpus == 0 && lines->uses_gpus) {
        return fail(err, ERROR_REFUSED,
                    "the script takes whole nodes and uses GPUs, but nothing says how many; give "
                    "--gpus N, or --gpus 0 if it needs none");
    }
    return 0;
}

/* The longest time that the job could get on the offer; 0 for no limit. A QoS that costs extra
 * counts only if the job names it, or asks for the longest time. */
static int64_t longest_on(struct arena *arena, const struct offer *offer, const struct needs *needs)
{
    struct qos_list usable =
        site_options_qos(arena, offer, needs, text_or(needs->account, needs->site.account));
    int64_t longest = 0;

    FOR_EACH (qos, usable) {
        if (needs->longest || qos->surcharge <= MAX(0, usable.items->surcharge))
            longest = MAX(longest, qos->max_time_s ? qos->max_time_s : LIMIT_TIME_S);
        if (text_equal(qos->name, needs->site.qos)) {
            longest = qos->max_time_s;
            break;
        }
    }
    longest = longest == LIMIT_TIME_S ? 0 : longest;
    return offer->max_time_s && (!longest || offer->max_time_s < longest) ? offer->max_time_s
                                                                          : longest;
}

/* The time limit that the offer would give the job; 0 if the offer has no rule. Without a default
 * time, a batch script gets the offer's maximum, as it would from the scheduler. A bare command was
 * written for no scheduler, and gets at most FALLBACK_TIME_S. */
static int64_t time_on(struct arena *arena, const struct offer *offer, const struct needs *needs)
{
    int64_t longest = longest_on(arena, offer, needs);
    int64_t usual = needs->longest                       ? 0
                    : offer->default_time_s              ? offer->default_time_s
                    : needs->lines.scheduler || !longest ? 0
                                                         : FALLBACK_TIME_S;

    return usual && (!longest || usual < longest) ? usual : longest;
}

/* For each agent, the first of its offers that fits the job; or all of its offers that fit, if the
 * job asks for the longest time. A script that names no queue would go to the cluster's default
 * queue, which discovery lists first. */
static struct choices first_that_fit(struct arena *arena, const struct lab *lab,
                                     const struct job_set *set)
{
    struct job_set brief = *set;
    struct choices firsts = { 0 };

    brief.resources.time_s = 1;
    struct choices choices = placement_rank(arena, lab, &brief);

    FOR_EACH (agent, lab->agents) {
        size_t before = firsts.count;

        FOR_EACH (offer, agent->survey.offers)
            FOR_EACH (choice, choices)
                if (choice->agent == agent && choice->fits
                    && text_equal(choice->view.offer.name, offer->name)
                    && (firsts.count == before || set->needs.longest))
                    LIST_ADD(arena, firsts, *choice);
    }
    return firsts;
}

static int64_t longest_time(struct arena *arena, struct choices choices, const struct needs *needs)
{
    int64_t longest = 0;

    FOR_EACH (choice, choices)
        longest = MAX(longest, time_on(arena, &choice->view.offer, needs));
    return longest;
}

int defaults_fill_in(struct arena *arena, const struct lab *lab, struct job_set *set,
                     struct error *err)
{
    struct choices named_queue = offers_of_named_queue(arena, lab, set);
    int64_t *time_s = &set->resources.time_s;

    if (set->needs.lines.gpus_unsaid && choose_gpus(named_queue, set, err) < 0)
        return -1;
    if (!*time_s)
        *time_s = longest_time(arena, named_queue, &set->needs);
    if (!*time_s)
        *time_s = longest_time(arena, first_that_fit(arena, lab, set), &set->needs);
    if (!*time_s)
        *time_s = set->needs.longest ? LIMIT_TIME_S : FALLBACK_TIME_S;
    return 0;
}

static const char *note_of_surcharge(struct arena *arena, const struct choice_view *view)
{
    const struct qos *cheapest = view->offer.qos.items;
    bool could_be_cheaper =
        cheapest && cheapest->preemptible && cheapest->surcharge < view->shape.expected.surcharge;

    return text_format(arena, "on %s it gets the QoS %s, which costs %s times the plain price%s",
                       view->cluster, view->shape.site_options.qos,
                       format_amount(arena, MILLION + view->shape.expected.surcharge),
                       could_be_cheaper ? "; --preemptible may be cheaper" : "");
}

struct texts defaults_notes(struct arena *arena, const struct job_set *set, struct choices choices)
{
    struct texts notes = { 0 }, seen = { 0 };

    FOR_EACH (choice, choices) {
        const struct choice_view *view = &choice->view;
        const char *named = set->needs.site.account,
                   *payer = paying_account(&view->offer, &view->shape.site_options);
        bool is_first = !texts_have(seen, view->cluster);

        texts_add_once(arena, &seen, view->cluster);
        if (!is_first || view->availability == AVAILABILITY_NEVER)
            continue;
        if (view->shape.expected.surcharge > 0 && view->shape.site_options.qos
            && !set->needs.site.qos && set->needs.billed_options.count == 0)
            LIST_ADD(arena, notes, note_of_surcharge(arena, view));
        if (view->shape.site_options.dropped.count == 0)
            continue;
        LIST_ADD(arena, notes,
                 text_format(arena, "on %s it does without its %s%s", view->cluster,
                             texts_join(arena, view->shape.site_options.dropped, ", "),
                             named
                                     && texts_have(view->shape.site_options.dropped,
                                                   text_format(arena, "account %s", named))
                                 ? text_format(arena, "; your %saccount%s%s pays",
                                               payer ? "" : "default ", payer ? " " : "",
                                               text_or(payer, ""))
                                 : ""));
    }
    texts_sort(&notes);
    return notes;
}
