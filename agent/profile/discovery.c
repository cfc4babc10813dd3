/* The first half of this file asks the scheduler and saves its answer. An answer is partial if one
 * of the scheduler's commands failed, and then does not replace a recent complete answer.
 *
 * The second half, discovery_apply(), builds the offers in layers: the discovered offers, the GPUs
 * that jobs have seen, the profile's `account`, and the profile's `adjust`. Last, every offer gets
 * the site's rules, also an offer that the profile lists itself. */
#include "profile/discovery.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "berth/base/utf8.h"
#include "berth/os/file.h"
#include "config/learned_gpus.h"
#include "profile/read.h"
#include "scheduler/backends/backends.h"

#define DISCOVERY_LIFE_MS HOUR_MS
#define WHOLE_ANSWER_LIFE_MS DAY_MS /* no partial answer replaces a younger complete one */

struct discovery {
    const char *scheduler; /* with scheduler_env, says which scheduler was asked */
    struct texts scheduler_env;
    int64_t asked_at;
    int64_t whole_at; /* when the answer was given, if it is complete; else 0 */
    int64_t partial_since;
    struct offers offers;
    struct qos_list qos;
    bool counts_gpus;
    const char *cluster_id;
};

#define RECORD struct discovery
static const struct schema discovery_schema =
    SCHEMA(FIELD(scheduler), FIELD(scheduler_env), FIELD(asked_at), FIELD(whole_at),
           FIELD(partial_since), FIELD(counts_gpus), LIST_FIELD(offers, offer_schema),
           LIST_FIELD(qos, qos_schema), FIELD(cluster_id));
#undef RECORD

/* The saved discovery. All zeros, which makes a new discovery due, if the file is missing, damaged,
 * or from another scheduler. */
static struct discovery load(struct arena *arena, const struct agent *agent)
{
    struct discovery found;
    struct error ignored;

    if (file_load(arena, agent_path(arena, agent, DISCOVERY_FILE), &discovery_schema, &found,
                  &ignored)
            < 0
        || !text_equal(found.scheduler, agent->profile.scheduler)
        || !texts_equal(found.scheduler_env, agent->profile.scheduler_env))
        return (struct discovery){ 0 };
    FOR_EACH (offer, found.offers)
        if (offer_check(offer, &ignored) < 0)
            return (struct discovery){ 0 };
    return found;
}

int discovery_renew(struct arena *arena, const struct agent *agent, struct error *err)
{
    struct agent copy = *agent;
    struct error ignored;

    copy.profile.offers = (struct offers){ 0 };
    copy.profile.qos = (struct qos_list){ 0 };
    if (scheduler_named(arena, agent->profile.scheduler, &copy.scheduler, err) < 0)
        return -1;
    int is_partial = copy.scheduler->discover(arena, &copy, err);

    if (is_partial < 0 && !agent->profile.lists_offers) /* listed offers need no discovery */
        return -1;
    int64_t now = clock_now();
    struct discovery found = is_partial ? load(arena, agent) : (struct discovery){ 0 };

    if (llabs(now - found.whole_at) > WHOLE_ANSWER_LIFE_MS) {
        found = (struct discovery){
            .scheduler = agent->profile.scheduler,
            .scheduler_env = agent->profile.scheduler_env,
            .whole_at = is_partial ? 0 : now,
            .partial_since = found.partial_since || !is_partial ? found.partial_since : now,
            .qos = copy.profile.qos,
            .counts_gpus = copy.profile.counts_gpus,
            .cluster_id = utf8_repair(arena, copy.profile.cluster_id),
        };
        FOR_EACH (offer, copy.profile.offers) /* skip an invalid offer, and keep the rest */
            if (offer_check(offer, &ignored) == 0 && found.offers.count < LIMIT_OFFERS)
                LIST_ADD(arena, found.offers, *offer);
    }
    found.asked_at = now;
    return file_save(arena, agent_path(arena, agent, DISCOVERY_FILE), &discovery_schema, &found,
                     err)
                   < 0
               ? -1
               : is_partial != 0;
}

const char *discovery_cluster_id(struct arena *arena, const struct agent *agent)
{
    const char *path = agent_path(arena, agent, DISCOVERY_FILE);
    struct discovery found;
    struct error ignored;

    return file_load(arena, path, &discovery_schema, &found, &ignored) < 0 ? NULL
                                                                           : found.cluster_id;
}

/* After a partial discovery the next one waits as long as discovery has been partial so far, and at
 * most an hour. */
bool discovery_is_due(const struct agent *agent)
{
    const struct profile *profile = &agent->profile;
    int64_t life_ms = profile->partial_since
                          ? MIN(profile->discovered_at - profile->partial_since, DISCOVERY_LIFE_MS)
                          : DISCOVERY_LIFE_MS;

    return llabs(clock_now() - profile->discovered_at) >= life_ms;
}

bool discovery_may_complete(const struct profile *profile)
{
    return profile->partial_since
           && llabs(clock_now() - profile->partial_since) < DISCOVERY_LIFE_MS;
}

/* Makes the profile's ACCOUNT pay on each offer that accepts it. On any other offer, a job must
 * name one of the accepted accounts itself. */
static void apply_account(struct arena *arena, struct offers offers, const char *account)
{
    FOR_EACH (offer, offers) {
        const char *usual = text_or(offer->account, offer->default_account);
        struct texts admitted = { 0 };

        if (usual)
            LIST_ADD(arena, admitted, usual);
        texts_add_all(arena, &admitted, offer->accounts);
        offer->account = admitted.count == 0 ? account : NULL;
        offer->default_account = NULL;
        offer->accounts = (struct texts){ 0 };
        FOR_EACH (name, admitted) {
            if (strcasecmp(*name, account) == 0)
                offer->account = *name;
            else
                LIST_ADD(arena, offer->accounts, *name);
        }
        offer->needs_account = !offer->account;
    }
}

/* The discovered offer of the same partition that is most like a hand-written OFFER, or NULL. An
 * OFFER without a partition means the default one, whose offers discovery lists first. */
static const struct offer *most_similar(struct offers discovered, const struct offer *offer)
{
    const struct offer *best = NULL;
    int best_score = -1;

    FOR_EACH (other, discovered) {
        int score = 4 * text_equal(other->name, offer->name)
                    + 2 * (offer->gres && text_equal(other->gres, offer->gres))
                    + text_equal(other->gpu, offer->gpu) + (!other->gpu == !offer->gpu);

        if (text_equal(other->partition, text_or(offer->partition, discovered.items->partition))
            && score > best_score) {
            best = other;
            best_score = score;
        }
    }
    return best;
}

static bool names_qos(struct arena *arena, const struct offer *offer)
{
    struct texts options = options_billed(arena, offer->options);

    FOR_EACH (option, options)
        if (text_after(*option, "--qos="))
            return true;
    return false;
}

/* An offer that `adjust` adds inherits the accounts, QoS and time limits of its partition, unless
 * it sets its own. */
static void inherit_from_partition(struct arena *arena, struct offers discovered,
                                   const char *account, struct offer *offer)
{
    const struct offer *found = most_similar(discovered, offer);

    found = found ? found : &(struct offer){ .account = account };
    if (!offer->account && !offer->default_account) {
        offer->account = found->account;
        offer->default_account = found->default_account;
        offer->needs_account = found->needs_account;
        offer->accounts = offer->accounts.count > 0 ? offer->accounts : found->accounts;
    }
    if (offer->qos.count == 0 && !names_qos(arena, offer))
        offer->qos = found->qos;
    offer->max_time_s = offer->max_time_s ? offer->max_time_s : found->max_time_s;
    offer->default_time_s = offer->default_time_s ? offer->default_time_s : found->default_time_s;
}

/* Removes the QoS that the partition bars, since no job could start with them. An offer that names
 * no QoS gets the discovered ones if the partition bars the default QoS. */
static void drop_barred_qos(struct arena *arena, const struct offer *found, struct offer *offer)
{
    struct qos_list usable = { 0 };

    FOR_EACH (qos, offer->qos)
        if (!texts_have(found->rules.barred_qos, qos->name))
            LIST_ADD(arena, usable, *qos);
    if (usable.count > 0)
        offer->qos = usable;
    else if (offer->qos.count == 0 && !names_qos(arena, offer)
             && texts_have(found->rules.barred_qos, found->rules.qos))
        offer->qos = found->qos;
}

/* The site's rules apply to hand-written offers too. */
static void apply_site_rules(struct arena *arena, const struct discovery *discovery,
                             struct offer *offer)
{
    const struct offer *found = most_similar(discovery->offers, offer);

    if (!found || offer->prepare == PREPARES_ON_LOGIN)
        return;
    offer->rules = found->rules;
    offer->hides_queue = found->hides_queue;
    FOR_EACH (option, offer->options)
        offer->rules.needs_reservation &= !strstr(*option, "--reservation");
    drop_barred_qos(arena, found, offer);
    FOR_EACH (qos, offer->qos)
        if (qos_named(discovery->qos, qos->name))
            qos->surcharge = qos_named(discovery->qos, qos->name)->surcharge;
}

int discovery_apply(struct arena *arena, struct agent *agent, const char *yaml, struct error *err)
{
    struct profile *profile = &agent->profile;
    struct discovery discovery = load(arena, agent);

    if (!profile->lists_offers) {
        learned_gpus_apply(arena, agent, discovery.offers);
        if (profile->account)
            apply_account(arena, discovery.offers, profile->account);
        const struct discovery *copy = record_copy(arena, &discovery_schema, &discovery);

        if (profile_read_with(arena, yaml, copy->offers, profile, err) < 0)
            return -1;
        FOR_EACH (offer, profile->offers)
            if (!offer_named(discovery.offers, offer->name) && offer->prepare != PREPARES_ON_LOGIN)
                inherit_from_partition(arena, discovery.offers, profile->account, offer);
    }
    FOR_EACH (offer, profile->offers)
        apply_site_rules(arena, &discovery, offer);
    profile->qos = discovery.qos;
    profile->counts_gpus = discovery.counts_gpus;
    profile->cluster_id = discovery.cluster_id;
    profile->discovered_at = discovery.asked_at;
    profile->partial_since = discovery.partial_since;
    return 0;
}
