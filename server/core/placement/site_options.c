#include "core/placement/site_options.h"

#include <string.h>
#include <strings.h>

#include "berth/batch/render.h"

static struct texts accounts_of(struct arena *arena, const struct offer *offer)
{
    struct texts accounts = { 0 };

    if (offer->account || offer->default_account)
        LIST_ADD(arena, accounts, text_or(offer->account, offer->default_account));
    if (offer->default_account)
        texts_add_once(arena, &accounts, offer->default_account);
    FOR_EACH (account, offer->accounts)
        texts_add_once(arena, &accounts, *account);
    return accounts;
}

/* The offer's spelling of that account, or NULL. Slurm takes any case. */
static const char *known_account(struct arena *arena, const struct offer *offer,
                                 const char *account)
{
    return texts_find_any_case(accounts_of(arena, offer), account);
}

/* Whether the job accepts pre-emption: by --preemptible, or by naming a QoS, partition or offer
 * that is preemptible. */
static bool accepts_preemption(struct arena *arena, const struct offer *offer,
                               const struct needs *needs)
{
    const struct qos *named = qos_named(offer->qos, needs->site.qos);

    return needs->preemptible || (named && named->preemptible)
           || (offer->preemptible
               && (needs->offer || site_options_name_queue(arena, offer, &needs->site)));
}

const char *site_options_why_not(struct arena *arena, const struct survey *survey,
                                 const struct offer *offer, const struct needs *needs)
{
    if (needs->offer && !text_equal(needs->offer, offer->name))
        return text_format(arena, "does not match --offer %s", needs->offer);
    if (needs->prepare && offer->prepare == PREPARES_NOT)
        return "is not marked with `prepare` in the agent's profile, as having network; the line "
               "`prepare: login` there allows the login node";
    if (!needs->prepare && offer->prepare == PREPARES_ONLY && !needs->offer
        && !site_options_name_queue(arena, offer, &needs->site))
        return "is only for `berth prepare`";
    if (offer->preemptible && !accepts_preemption(arena, offer, needs))
        return "the site may end its jobs to make room for others; --preemptible accepts that";
    if (offer->rules.is_root_only)
        return "only root may submit to it";
    if (offer->rules.needs_reservation && !needs->offer
        && !site_options_name_queue(arena, offer, &needs->site))
        return "is only for reservations";
    if (needs->account && !known_account(arena, offer, needs->account))
        return text_format(arena, "does not take the account %s", needs->account);
    if (needs->env && !needs->environment.path && !texts_have(survey->envs, needs->env))
        return text_format(arena, "has no environment %s under `envs` in the agent's profile",
                           needs->env);
    return NULL;
}

/* PBS queues: "gpu" matches "gpu@server", but "gpu@a" does not match "gpu@b". */
static bool same_queue(struct arena *arena, const char *a, const char *b)
{
    if (strchr(a, '@') && strchr(b, '@'))
        return text_equal(a, b);
    return text_equal(text_until(arena, a, "@"), text_until(arena, b, "@"));
}

bool site_options_name_queue(struct arena *arena, const struct offer *offer,
                             const struct site_lines *lines)
{
    struct texts named = text_words(arena, text_or(lines->queue, ""), ",");

    FOR_EACH (queue, named)
        if (offer->partition && same_queue(arena, *queue, offer->partition))
            return true;
    return false;
}

/* What follows LABEL in one of the offer's options, or NULL. */
static const char *option_value(const struct offer *offer, const char *label)
{
    FOR_EACH (option, offer->options)
        if (strstr(*option, label))
            return strstr(*option, label) + strlen(label);
    return NULL;
}

struct qos_list site_options_qos(struct arena *arena, const struct offer *offer,
                                 const struct needs *needs, const char *account)
{
    struct qos_list usable = { 0 };

    account = known_account(arena, offer, text_or(account, ""));
    account = text_or(account, text_or(offer->account, offer->default_account));
    FOR_EACH (qos, offer->qos)
        if (qos_is_allowed(qos, account, text_equal(qos->name, needs->site.qos),
                           accepts_preemption(arena, offer, needs)))
            LIST_ADD(arena, usable, *qos);
    return usable;
}

static const struct qos *choose_qos(struct qos_list usable, const char *named,
                                    const struct shape *shape)
{
    const struct qos *first = NULL;

    FOR_EACH (qos, usable) {
        if (!qos_fits(qos, shape))
            continue;
        if (text_equal(qos->name, named))
            return qos;
        first = first ? first : qos;
    }
    return first;
}

static const char *why_no_qos(struct arena *arena, const struct offer *offer,
                              const struct needs *needs, const struct shape *shape)
{
    struct needs willing = *needs;
    struct qos_list usable = site_options_qos(arena, offer, needs, shape->site_options.account);
    bool has_time = false;

    willing.preemptible = true;
    FOR_EACH (qos, usable)
        has_time |= !qos->max_time_s || shape->time_s <= qos->max_time_s;
    return text_format(
        arena, "none of its QoS allows %s%s",
        has_time ? resources_describe(
            arena, &(struct resources){ shape->nodes, 0, shape_cpus(shape), shape->gpus,
                                        shape->nodes * shape->mem_per_node_mib, shape->time_s })
                 : format_duration(arena, shape->time_s),
        choose_qos(site_options_qos(arena, offer, &willing, shape->site_options.account), NULL,
                   shape)
            ? ", unless you give --preemptible"
            : "");
}

static void note_dropped(struct arena *arena, struct site_options *site_options, const char *what,
                         const char *named, const char *used)
{
    if (named && !text_equal(named, used))
        LIST_ADD(arena, site_options->dropped, text_format(arena, "%s %s", what, named));
}

/* Sets the account that the scheduler is given. Returns NULL, or why no account can be chosen. */
static const char *choose_account(struct arena *arena, const struct survey *survey,
                                  const struct offer *offer, const struct needs *needs,
                                  struct site_options *site_options)
{
    const char *named = needs->site.account;
    struct texts own = accounts_of(arena, offer);

    site_options->account = text_or(needs->account, offer->account);
    if (!site_options->account && !named && offer->needs_account) {
        site_options->account = offer->default_account;
        return site_options->account
                   ? NULL
                   : text_format(arena, "takes only the account %s; give --account",
                                 texts_join(arena, own, " or "));
    }
    if (needs->account || !named)
        return NULL;
    if (known_account(arena, offer, named)) {
        site_options->account = known_account(arena, offer, named);
        return NULL;
    }
    FOR_EACH (other, survey->offers)
        if (known_account(arena, other, named))
            return text_format(
                arena, "does not take the script's account %s; --account chooses another", named);
    if (!offer->account && (own.count > 1 || offer->needs_account))
        return text_format(arena,
                           "has no account %s, and several others (%s); choose with --account, or "
                           "with `account` in the agent's profile",
                           named, texts_join(arena, own, ", "));
    if (own.count > 0)
        site_options->account = own.items[0];
    else if (site_options_name_queue(arena, offer, &needs->site) && is_site_word(named))
        site_options->account = named;
    return NULL;
}

const char *site_options_choose(struct arena *arena, const struct survey *survey,
                                const struct offer *offer, const struct needs *needs,
                                bool plain_qos, struct shape *shape)
{
    const struct site_lines *lines = &needs->site;
    const char *own_group = option_value(offer, "group_list=");
    bool at_home = site_options_name_queue(arena, offer, lines);
    struct site_options *site_options = &shape->site_options;
    const char *problem = choose_account(arena, survey, offer, needs, site_options);
    const struct qos *qos =
        choose_qos(site_options_qos(arena, offer, needs, site_options->account),
                   text_or(lines->qos, plain_qos ? offer->rules.qos : NULL), shape);
    bool keeps_qos = at_home && offer->qos.count == 0 && !option_value(offer, "qos=")
                     && batch_takes_qos(survey->scheduler) && is_site_word(lines->qos);

    site_options->qos = qos ? qos->name : keeps_qos ? lines->qos : NULL;
    site_options->away = lines->queue && !at_home;
    site_options->group_list = at_home && !own_group && batch_takes_group(survey->scheduler)
                                       && is_site_word(lines->group_list)
                                   ? lines->group_list
                                   : NULL;

    note_dropped(arena, site_options, "queue", at_home ? NULL : lines->queue, NULL);
    note_dropped(arena, site_options, "QoS", lines->qos,
                 text_or(site_options->qos, option_value(offer, "qos=")));
    if (lines->account && !needs->account
        && strcasecmp(lines->account, text_or(site_options->account, "")) != 0)
        note_dropped(arena, site_options, "account", lines->account, NULL);
    note_dropped(arena, site_options, "group_list", lines->group_list,
                 text_or(site_options->group_list, own_group));
    return problem || qos || offer->qos.count == 0 ? problem
                                                   : why_no_qos(arena, offer, needs, shape);
}
