#include "core/placement/rank.h"

#include <inttypes.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/batch/render.h"
#include "berth/model/gpu.h"
#include "core/placement/allotment.h"
#include "core/placement/budget.h"
#include "core/placement/fit.h"
#include "core/placement/inputs.h"
#include "core/placement/script_lines.h"
#include "core/placement/site_options.h"

#define LONG_REASON 80
#define FIRST_RETRY_MS (2 * SECOND_MS)
#define MOST_DOUBLINGS 8 /* between tries of one offer: about 8 minutes */
#define GROUP_STRIKES 3

struct question {
    struct arena *arena;
    const struct lab *lab;
    const struct job_set *set;
    int64_t outgrown_gb; /* GPUs up to this size are ruled out */
    bool stays;          /* with its inputs */
    bool runs_anyway;    /* on a cluster that lacks what its script would go on without */
};

/* Records the answer. Returns true, so that a step can end the chain with it. */
PRINTF_LIKE(4)
static bool answer(const struct question *q, struct choice *choice, enum availability availability,
                   const char *format, ...)
{
    struct buf reason = { .arena = q->arena };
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
    return choice->site && attempt->agent_id == choice->site->agent_id
           && text_equal(attempt->offer.name, choice->view.offer.name);
}

/* The last attempt on this offer that ended so, and how often one did. A group's places that failed
 * together count once. */
static const struct attempt *earlier(const struct job_set *set, const struct choice *choice,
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

/* The nodes of this cluster that have failed under the job. */
static struct texts failed_nodes(const struct question *q, const char *cluster)
{
    struct texts nodes = { 0 };

    FOR_EACH (attempt, q->set->attempts)
        if (text_equal(attempt->cause, CAUSE_NODE_FAILURE) && attempt->runs.count > 0
            && text_equal(attempt->cluster, cluster))
            texts_add_once(q->arena, &nodes, text_or(LIST_LAST(attempt->runs)->node, "?"));
    return nodes;
}

/* Step 1: can it run there? */

/* The form to ask for GPUs in, if Slurm has refused the last one as such; else GPUS_AS_WRITTEN. */
static enum gpu_form next_gpu_form(const struct question *q, const struct choice *choice)
{
    static const char *const forms[] = { "gres", "gpus", "gpu type" }, *const limits[] = {
        "qosm", "assoc"
    };
    int count;
    const struct attempt *last = earlier(q->set, choice, OUTCOME_DECLINED, &count);

    if (!last || last->scheduler_id || last->shape.gpus == 0
        || last->shape.site_options.gpu_form == GPUS_BY_COUNT)
        return GPUS_AS_WRITTEN;
    const char *said = text_lower(q->arena, text_or(last->reason, ""));

    if (!strstr(said, "sbatch") || !text_has_any(said, forms, COUNT(forms))
        || text_has_any(said, limits, COUNT(limits)))
        return GPUS_AS_WRITTEN;
    return last->shape.site_options.gpu_form == GPUS_AS_WRITTEN
                   && text_equal(q->set->needs.lines.scheduler, "slurm")
               ? GPUS_BY_GRES
               : GPUS_BY_COUNT;
}

static bool names_gres(struct arena *arena, const struct header_lines *lines, const char *gres)
{
    FOR_EACH (line, lines->list)
        if (line->kind == LINE_GPUS && line->value
            && texts_have(text_words(arena, line->value, ":,"), gres))
            return true;
    return false;
}

/* A script that names the offer's gres type means those GPUs, whatever jobs have since found them
 * to be. A size that another line asks for still holds. */
static void take_gres_at_its_word(struct arena *arena, const struct header_lines *lines,
                                  const struct offer *offer, struct resources *asked)
{
    if (!offer->gpu || !offer->gres || !texts_equal(lines->stated.gpu_models, asked->gpu_models)
        || lines->stated.gpu_mem_gb != asked->gpu_mem_gb || !names_gres(arena, lines, offer->gres)
        || !fit_gpus(arena, offer, asked))
        return;
    asked->gpu_models = (struct texts){ 0 };
    LIST_ADD(arena, asked->gpu_models, offer->gpu);
    if (asked->gpu_mem_gb == gpu_identify(arena, offer->gres).memory_gb)
        asked->gpu_mem_gb = MIN(asked->gpu_mem_gb, offer->gpu_mem_gb);
}

/* A job may have waited since before the catalogue had its model. */
static struct texts models_respelled(struct arena *arena, struct texts models)
{
    struct texts names = { 0 };

    FOR_EACH (model, models)
        LIST_ADD(arena, names, gpu_speed(*model) ? *model : gpu_model_name(arena, *model));
    return names;
}

static struct line_check check_for(const struct question *q, struct choice *choice)
{
    const struct needs *needs = &q->set->needs;
    const struct resources *stated = &needs->lines.stated;
    struct resources *asked = arena_copy(q->arena, &q->set->resources, sizeof *asked);

    if (needs->lines.model_by_queue
        && site_options_name_queue(q->arena, &choice->view.offer, &needs->site)
        && texts_equal(stated->gpu_models, asked->gpu_models)
        && stated->gpu_mem_gb == asked->gpu_mem_gb) {
        asked->gpu_models.count = 0;
        asked->gpu_mem_gb = 0;
    }
    take_gres_at_its_word(q->arena, &needs->lines, &choice->view.offer, asked);
    asked->gpu_models = models_respelled(q->arena, asked->gpu_models);
    return (struct line_check){ q->arena, &choice->site->survey, &choice->view.offer, asked,
                                needs };
}

/* For the nodes of the offers ANY_OF; or if there are none, of the choice's own. */
static const char *take_shape(const struct question *q, struct choice *choice, struct texts any_of)
{
    const struct job_set *set = q->set;
    const struct survey *survey = &choice->site->survey;
    struct offer *offer = &choice->view.offer;
    struct shape *shape = &choice->view.shape;
    struct line_check check = check_for(q, choice);
    int declines;

    earlier(set, choice, OUTCOME_DECLINED, &declines);
    offer->also = any_of;
    const char *problem =
        fit_shape(q->arena, survey, offer, check.resources, &set->needs.lines, shape);

    problem = problem
                  ? problem
                  : site_options_choose(q->arena, survey, offer, &set->needs, declines > 0, shape);
    problem = problem ? problem : script_lines_apply(&check, &shape->site_options);
    shape->site_options.any_of = any_of;
    shape->site_options.gpu_form = MAX(shape->site_options.gpu_form, next_gpu_form(q, choice));
    if (!problem)
        shape->expected = allotment_predict(&check, choice->view.cluster, shape);
    return problem;
}

static struct allocation *payer_of(const struct question *q, const struct choice_view *view)
{
    return allocation_for(q->lab->allocations, view->cluster,
                          paying_account(&view->offer, &view->shape.site_options));
}

/* On the dearest of the offers whose nodes it may get. Returns whether their prices differ. */
static bool set_price(const struct question *q, struct choice *choice)
{
    const struct shape *shape = &choice->view.shape;
    const struct survey *survey = &choice->site->survey;
    const struct allocation *payer = payer_of(q, &choice->view);
    bool varies = false;

    if (!payer)
        return false;
    choice->tariff = tariff_for(q->arena, q->lab->rates, payer, &choice->view.offer, survey->nodes);
    choice->hourly_price = price_of_hour(&choice->tariff, shape, shape_allotment(shape));
    FOR_EACH (name, shape->site_options.any_of) {
        struct tariff tariff = tariff_for(q->arena, q->lab->rates, payer,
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

/* A script for Slurm leaves the kind of node to Slurm, as with sbatch, unless the price depends on
 * it. Any other job does so only if no one kind can hold it. */
static const char *choose_shape(const struct question *q, struct choice *choice)
{
    const struct job_set *set = q->set;
    struct line_check check = check_for(q, choice);
    struct texts kindred =
        set->needs.offer || q->outgrown_gb ? (struct texts){ 0 } : script_lines_kindred(&check);
    bool varies = true;

    if (kindred.count > 0 && text_equal(set->needs.lines.scheduler, "slurm")
        && !take_shape(q, choice, kindred)
        && choice->view.shape.site_options.gpu_form == GPUS_AS_WRITTEN)
        varies = set_price(q, choice);
    const char *problem = varies ? take_shape(q, choice, (struct texts){ 0 }) : NULL;

    return problem && (kindred.count < 2 || take_shape(q, choice, kindred)) ? problem : NULL;
}

static bool does_not_fit(const struct question *q, struct choice *choice)
{
    const struct survey *survey = &choice->site->survey;
    const struct offer *offer = &choice->view.offer;
    const char *problem = site_options_why_not(q->arena, survey, offer, &q->set->needs);

    if (survey->signers.count > 0 && !texts_have(survey->signers, q->set->signer))
        problem = q->set->signer
                      ? "its agent runs only signed jobs, and this key is not among its `signers`; "
                        "add the one that `berth key` prints"
                      : "its agent runs only signed jobs; use `berth submit` or `berth rerun`, on "
                        "a machine that has your key";
    if (q->set->policy.interactive && !batch_opens_shells(survey->scheduler))
        problem = "has no scheduler to open a shell; use ssh itself";
    if (q->set->home_cluster && !text_equal(q->set->home_cluster, choice->view.cluster))
        problem = text_format(q->arena, "its folder is on %s", q->set->home_cluster);

    if (!problem)
        problem = inputs_why_not(q->arena, q->lab, q->set, choice->site);
    if (!problem && q->stays && inputs_missing(q->set, choice->site) > inputs_least_missing(q->set))
        problem =
            text_format(q->arena, "it stays with its %s of inputs on %s, unless you give --move",
                        format_bytes(q->arena, q->set->inputs.bytes), inputs_cluster(q->set));
    if (!problem && q->outgrown_gb && offer->gpu && offer->gpu_mem_gb <= q->outgrown_gb)
        problem =
            text_format(q->arena, "it ran out of memory on a GPU of %" PRId64 "G", q->outgrown_gb);
    if (!problem)
        problem = choose_shape(q, choice);
    choice->fits = !problem;
    return problem && answer(q, choice, AVAILABILITY_NEVER, "%s", problem);
}

/* They are only kept off where the job could still run without them. */
static void avoid_failed_nodes(const struct question *q, struct choice *choice)
{
    struct choice_view *view = &choice->view;
    struct texts nodes = failed_nodes(q, view->cluster);
    const char *names = texts_join(q->arena, nodes, ",");

    if (is_site_word(names)
        && fit_count(choice->site->survey.nodes, &view->offer, &view->shape)
               >= view->shape.nodes + (int64_t)nodes.count)
        view->shape.site_options.avoid = names;
}

/* What one offer's cluster lacks, the others there lack too. */
static bool is_lacking(const struct question *q, struct choice *choice)
{
    FOR_EACH (attempt, q->set->attempts) {
        if (attempt->agent_id != choice->site->agent_id
            || !text_equal(attempt->cause, DECLINED_AS_LACKING))
            continue;
        choice->view.shape.site_options.runs_anyway = q->runs_anyway;
        return !q->runs_anyway
               && answer(q, choice, AVAILABILITY_NEVER, "declined it: %s",
                         text_or(attempt->reason, "?"));
    }
    return false;
}

static bool has_declined(const struct question *q, struct choice *choice)
{
    int count;
    const struct attempt *returned = earlier(q->set, choice, OUTCOME_RETURNED, &count);

    FOR_EACH (attempt, q->set->attempts) /* a scheduler may be closed for any length of time */
        count -= choice_has(choice, attempt) && text_equal(attempt->cause, RETURNED_FOR_NOW);
    const struct attempt *declined =
        count >= MOST_RETURNS ? returned : earlier(q->set, choice, OUTCOME_DECLINED, &count);

    /* One bad node, or one place that someone removed, must not fail a whole group. */
    if (declined && declined->scheduler_id && q->set->group_id && count < GROUP_STRIKES)
        return false;
    /* A cheap QoS can have a rule that discovery does not know, so the default gets a try too. */
    if (declined && declined->outcome == OUTCOME_DECLINED && declined->shape.site_options.qos
        && text_equal(choice->view.shape.site_options.qos, choice->view.offer.rules.qos)
        && !text_equal(declined->shape.site_options.qos, choice->view.shape.site_options.qos))
        return false;
    return declined && (count >= MOST_RETURNS || next_gpu_form(q, choice) == GPUS_AS_WRITTEN)
           && answer(q, choice, AVAILABILITY_NEVER, "declined it: %s",
                     text_or(declined->reason, "?"));
}

static bool cannot_pay(const struct question *q, struct choice *choice)
{
    struct choice_view *view = &choice->view;
    const char *account = paying_account(&view->offer, &view->shape.site_options);
    struct allocation *payer = payer_of(q, view);
    struct obstacle worst = budget_obstacle(q->arena, q->lab->budgets, q->set, &view->shape);

    if (!payer && cluster_is_metered(q->lab->allocations, view->cluster))
        return answer(q, choice, AVAILABILITY_NEVER, "no allocation there covers %s%s",
                      account ? "the account " : "an offer that names no account",
                      text_or(account, ""));
    if (payer) {
        choice->allocation = payer;
        set_price(q, choice);
        view->price = price_of_time(choice->hourly_price, view->shape.time_s * SECOND_MS);
        view->price_unit = payer->unit;
        struct obstacle credit =
            allocation_obstacle(q->arena, payer, view->price, view->shape.time_s, q->lab->now);

        worst = credit.availability > worst.availability ? credit : worst;
    }
    return worst.reason && answer(q, choice, worst.availability, "%s", worst.reason);
}

/* Groups leave a fifth of an agent's queue to those who have no place in it yet. */
static int64_t room_for(const struct job_set *set, const struct site *site)
{
    int64_t most = site->survey.max_queued;

    FOR_EACH (attempt, set->attempts)
        if (set->group_id && attempt->agent_id == site->agent_id && attempt_is_pending(attempt))
            return most - most / 5;
    return most;
}

static bool must_wait(const struct question *q, struct choice *choice)
{
    const struct site *site = choice->site;
    int count;
    const struct attempt *returned = earlier(q->set, choice, OUTCOME_RETURNED, &count);

    if (!site->online)
        return answer(q, choice, AVAILABILITY_WAIT, "its agent is offline");
    if (returned
        && q->lab->now < returned->ended_at + (FIRST_RETRY_MS << MIN(count - 1, MOST_DOUBLINGS)))
        return answer(q, choice, AVAILABILITY_WAIT, "will be tried again: %s",
                      text_or(returned->reason, "?"));
    return site->pending >= room_for(q->set, site)
           && answer(q, choice, AVAILABILITY_WAIT, "its agent already has %s queued (max_queued)",
                     text_counted(q->arena, site->pending, "job"));
}

/* Step 2: can it start now? */

static bool is_at_users_limit(const struct choice_view *view)
{
    return view->offer.max_gpus && view->offer.gpus_used + view->shape.gpus > view->offer.max_gpus;
}

static bool must_queue(const struct question *q, struct choice *choice, const char *free)
{
    const struct offer *offer = &choice->view.offer;
    const struct shape *shape = &choice->view.shape;

    if (!site_is_fresh(choice->site, q->lab->now))
        return answer(q, choice, AVAILABILITY_QUEUE, "its scheduler has not answered lately");
    if (offer->is_stopped)
        return answer(q, choice, AVAILABILITY_QUEUE, "the site starts no jobs there now");
    if (is_at_users_limit(&choice->view))
        return answer(q, choice, AVAILABILITY_QUEUE,
                      "%" PRId64 " of the %s allowed per user are in use", offer->gpus_used,
                      text_counted(q->arena, offer->max_gpus, "GPU"));
    if (offer->queued > 0)
        return answer(q, choice, AVAILABILITY_QUEUE, "%s, %s%s queued", free,
                      offer->hides_queue ? "at least " : "",
                      text_counted(q->arena, offer->queued, "job"));
    struct shape brief = *shape;

    brief.time_s = 1;
    choice->has_room = fit_now(choice->site->survey.nodes, offer, shape);
    if (!choice->has_room && fit_now(choice->site->survey.nodes, offer, &brief))
        return answer(q, choice, AVAILABILITY_QUEUE, "%s, but a reservation begins in less than %s",
                      free, format_duration(q->arena, shape->time_s));
    if (!choice->has_room)
        return answer(q, choice, AVAILABILITY_QUEUE, "%s, no room for it now", free);
    return offer->hides_queue
           && answer(q, choice, AVAILABILITY_QUEUE, "%s, but the site does not show its queue",
                     free);
}

/* Step 3: which is best? */

/* How many times the plain price of its request the job would pay. */
static double markup_of(const struct shape *shape)
{
    struct allotment gets = shape_allotment(shape);
    double size = !gets.whole_nodes || shape->whole_nodes ? 1
                  : shape->gpus                           ? (double)gets.gpus / (double)shape->gpus
                                : (double)gets.cpus / (double)MAX(1, shape_cpus(shape));

    return size * (1 + (double)MAX(0, gets.surcharge) / MILLION);
}

/* A guess, as if each job ahead held a GPU for an hour. A hidden queue counts as a job for each. */
static double wait_of(const struct choice *choice, int64_t size)
{
    const struct offer *offer = &choice->view.offer;
    int64_t ahead = offer->queued + (offer->hides_queue ? size : 0);

    return choice->has_room ? 0 : 3600 * (double)(ahead + 1) / (double)MAX(1, size);
}

/* A transfer of under a minute only breaks a tie. */
static void set_keys(const struct question *q, struct choice *choice)
{
    int64_t missing = inputs_missing(q->set, choice->site),
            transfer_minutes = transfer_seconds(missing) / 60;
    const struct choice_view *view = &choice->view;
    bool wastes_gpus = view->offer.gpu && view->shape.gpus == 0;
    bool queues = view->availability == AVAILABILITY_QUEUE,
         is_stale = !site_is_fresh(choice->site, q->lab->now);
    bool by_credits = text_equal(q->set->policy.prefer, "credits");
    double speed = view->shape.gpus ? -gpu_speed(view->offer.gpu) : 0;
    double credits = choice->allocation ? -allocation_lag(choice->allocation, q->lab->now) : 0;
    double *key = choice->keys;

    /* A job without GPUs would rather queue for CPUs than keep others from their GPUs. */
    *key++ = view->availability <= AVAILABILITY_QUEUE ? wastes_gpus : view->availability;
    *key++ = view->availability + is_stale
             + (queues && (is_at_users_limit(view) || view->offer.is_stopped));
    *key++ = (double)failed_nodes(q, view->cluster).count;
    *key++ = choice->wait_s + 60 * (double)transfer_minutes;
    *key++ = MAX(markup_of(&view->shape), choice->dearness);
    *key++ = by_credits ? credits : speed;
    *key++ = by_credits && view->price != NONE ? (double)view->price : 0;
    *key++ = by_credits ? speed : credits;
    *key++ = (double)view->offer.gpu_mem_gb; /* leaves the larger cards to those who need them */
    *key = (double)missing;
}

static struct choice consider(const struct question *q, const struct site *site,
                              const struct offer *offer)
{
    struct choice choice = {
        .view = { site->cluster, site->survey.scheduler, site->survey.work_dir, *offer,
                  .price = NONE, .poll_s = site->survey.poll_s, .login = site->survey.login },
        .site = site,
    };
    bool is_ruled_out = does_not_fit(q, &choice);
    struct nodes totals = fit_totals(site->survey.nodes, &choice.view.offer);
    bool gpus = q->set->resources.gpus > 0;
    int64_t size = gpus ? totals.gpus : totals.cpus;
    const char *free =
        text_format(q->arena, "%" PRId64 " of %s free", gpus ? totals.gpus_free : totals.cpus_free,
                    text_counted(q->arena, size, gpus ? "GPU" : "CPU"));

    if (!is_ruled_out && !is_lacking(q, &choice) && !has_declined(q, &choice)
        && !cannot_pay(q, &choice) && !must_wait(q, &choice) && !must_queue(q, &choice, free))
        answer(q, &choice, AVAILABILITY_NOW, "%s", free);
    if (choice.view.availability != AVAILABILITY_NEVER)
        avoid_failed_nodes(q, &choice);
    if (choice.view.availability == AVAILABILITY_QUEUE)
        choice.wait_s = wait_of(&choice, size);
    return choice;
}

static double billing_of(const struct choice *choice)
{
    const struct allotment *gets = &choice->view.shape.expected;

    return (double)gets->billing * (double)(MILLION + gets->surcharge) / MILLION;
}

/* Prices can be compared only within one allocation, and Slurm's billing only at one site. A price
 * of nothing counts as a hundredth. */
static double dearness_of(const struct choice *choice, struct choices own)
{
    double most = 1;

    FOR_EACH (other, own) {
        if (other->view.availability > AVAILABILITY_QUEUE
            || !text_equal(other->view.offer.gpu, choice->view.offer.gpu))
            continue;
        if (choice->allocation && choice->allocation == other->allocation)
            most = MAX(most, (double)choice->hourly_price
                                 / (double)MAX(other->hourly_price, MILLION / 100));
        else if (other->view.shape.expected.has_billing)
            most = MAX(most, billing_of(choice) / MAX(billing_of(other), 0.01));
    }
    return most;
}

/* If the script names a queue here that can take it, it gets no other here. */
static void consider_site(const struct question *q, const struct site *site,
                          struct choices *choices)
{
    const struct site_lines *lines = &q->set->needs.site;
    struct choices own = { 0 };
    bool has_named = false;

    FOR_EACH (offer, site->survey.offers) {
        LIST_ADD(q->arena, own, consider(q, site, offer));
        has_named |= LIST_LAST(own)->view.availability != AVAILABILITY_NEVER
                     && site_options_name_queue(q->arena, offer, lines);
    }
    FOR_EACH (choice, own) {
        if (has_named && choice->view.availability != AVAILABILITY_NEVER
            && !site_options_name_queue(q->arena, &choice->view.offer, lines)) {
            answer(q, choice, AVAILABILITY_NEVER, "the script asks for %s there", lines->queue);
            choice->has_room = false;
        }
        choice->dearness = dearness_of(choice, own);
        set_keys(q, choice);
        LIST_ADD(q->arena, *choices, *choice);
    }
}

static void consider_cluster(const struct question *q, const char *cluster, struct choices *choices)
{
    struct choice none = { .view = { cluster, .price = NONE }, .keys = { AVAILABILITY_NEVER } };
    size_t before = choices->count;
    bool serves = false;

    FOR_EACH (site, q->lab->sites) {
        if (!text_equal(site->cluster, cluster) || !site_serves(site, q->set->user))
            continue;
        serves = true;
        consider_site(q, site, choices);
    }
    if (choices->count > before)
        return;
    if (!texts_have(q->lab->clusters, cluster))
        answer(q, &none, AVAILABILITY_NEVER, "the lab has no such cluster; see `berth clusters`");
    else if (texts_have(q->lab->unjoined, cluster))
        answer(q, &none, AVAILABILITY_NEVER, "no agent has joined from there yet");
    else if (!serves)
        answer(q, &none, AVAILABILITY_NEVER,
               "no agent there serves %s; add one with `berth agent add %s`", q->set->user,
               cluster);
    else
        answer(q, &none, AVAILABILITY_NEVER, "the profile of its agent has no offers");
    LIST_ADD(q->arena, *choices, none);
}

static bool is_better(const struct choice *a, const struct choice *b)
{
    for (size_t i = 0; i < COUNT(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return a->keys[i] < b->keys[i];
    return false;
}

/* Stable, so that ties go to the offer that a profile lists first. */
static void sort(struct choices choices)
{
    for (size_t i = 1; i < choices.count; i++) {
        struct choice moved = choices.items[i];
        size_t to = i;

        for (; to > 0 && is_better(&moved, &choices.items[to - 1]); to--)
            choices.items[to] = choices.items[to - 1];
        choices.items[to] = moved;
    }
}

/* Room is no use where the files would take longer to come than a turn where they are. */
static void weigh_transfers(const struct question *q, struct choices choices)
{
    FOR_EACH (far, choices) {
        int64_t missing = far->has_room ? inputs_missing(q->set, far->site) : 0;

        FOR_EACH (near, choices) {
            if (!far->has_room || near->has_room || near->view.availability != AVAILABILITY_QUEUE
                || missing <= RACING_BYTES
                || (double)transfer_seconds(missing - inputs_missing(q->set, near->site))
                       <= near->wait_s)
                continue;
            answer(q, far, AVAILABILITY_QUEUE,
                   "%s, but %s of its inputs would take longer to come than a turn on %s",
                   far->view.reason, format_bytes(q->arena, missing), near->view.cluster);
            far->has_room = false;
            set_keys(q, far);
        }
    }
}

static struct choices rank(const struct question *q)
{
    struct texts clusters = q->set->clusters.count > 0 ? q->set->clusters : q->lab->clusters;
    struct choices choices = { 0 };

    FOR_EACH (cluster, clusters)
        consider_cluster(q, *cluster, &choices);
    if (q->set->inputs.bytes > RACING_BYTES)
        weigh_transfers(q, choices);
    sort(choices);
    return choices;
}

static bool is_hopeless(struct choices choices)
{
    return choices.count > 0 && choices.items[0].view.availability == AVAILABILITY_NEVER;
}

static bool can_reach_an_agent(struct choices choices)
{
    FOR_EACH (choice, choices)
        if (choice->view.availability != AVAILABILITY_NEVER && choice->site->online)
            return true;
    return false;
}

static bool has_met_a_lack(const struct job_set *set)
{
    FOR_EACH (attempt, set->attempts)
        if (text_equal(attempt->cause, DECLINED_AS_LACKING))
            return true;
    return false;
}

/* A job with large inputs stays with them, one that ran out of GPU memory is kept to larger GPUs,
 * and one that would miss a module is kept from that cluster; but none of these if it then could
 * not run at all. */
struct choices placement_rank(struct arena *arena, const struct lab *lab, const struct job_set *set)
{
    struct question q = { arena, lab, set, set->outgrown_gb,
                          set->inputs.bytes > STAYING_BYTES && !set->policy.move };
    struct choices choices = rank(&q);

    if (q.stays && is_hopeless(choices)) {
        q.stays = false;
        choices = rank(&q);
    }
    if (q.outgrown_gb && is_hopeless(choices)) {
        q.outgrown_gb = 0;
        choices = rank(&q);
    }
    if (has_met_a_lack(set) && !can_reach_an_agent(choices)) {
        q.runs_anyway = true;
        choices = rank(&q);
    }
    return choices;
}

/* Of lines such as "yen: WHY", a long WHY is given once for all in a row that share it. */
static void shorten_repeats(struct arena *arena, struct texts lines)
{
    const char *last = NULL;

    FOR_EACH (line, lines) {
        const char *why = text_or(strchr(*line, ':'), "");

        if (text_equal(why, last) && strlen(why) > LONG_REASON)
            *line = text_format(arena, "%s: the same", text_until(arena, *line, ":"));
        last = why;
    }
}

struct texts placement_reasons(struct arena *arena, struct choices choices)
{
    struct texts reasons = { 0 };

    FOR_EACH (choice, choices) {
        const struct choice_view *view = &choice->view;
        bool for_cluster = true; /* if all its offers agree, they need not be named */

        FOR_EACH (other, choices)
            if (text_equal(other->view.cluster, view->cluster)
                && other->view.availability == view->availability)
                for_cluster &= text_equal(other->view.reason, view->reason);
        if (view->availability == choices.items[0].view.availability)
            texts_add_once(arena, &reasons,
                           text_format(arena, "%s%s%s: %s", view->cluster, for_cluster ? "" : "/",
                                       for_cluster ? "" : view->offer.name, view->reason));
    }
    texts_sort(&reasons);
    shorten_repeats(arena, reasons);
    return reasons;
}

int placement_check(struct arena *arena, struct choices choices, struct error *err)
{
    if (choices.count == 0)
        return fail(err, ERROR_REFUSED,
                    "the lab has no cluster yet; add one with `berth agent add CLUSTER`");
    if (choices.items[0].view.availability == AVAILABILITY_NEVER)
        return fail(err, ERROR_REFUSED, "no cluster can run this job:\n  %s",
                    texts_join(arena, placement_reasons(arena, choices), "\n  "));
    return 0;
}
