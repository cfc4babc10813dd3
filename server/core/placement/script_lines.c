/* A survey's node kinds say which features, gres and hosts the site has. Each of the script's lines
 * is checked against the kinds, by its enum line_kind; see apply_line(). If a survey has no kinds,
 * a line for this same scheduler is passed on unchecked, and the scheduler decides. */
#include "core/placement/script_lines.h"

#include <string.h>

#include "berth/base/hostlist.h"
#include "berth/model/gpu.h"
#include "core/placement/fit.h"

static bool is_own_scheduler(const struct line_check *check)
{
    return text_equal(check->needs->lines.scheduler, check->survey->scheduler);
}

static bool is_of_offer(const struct line_check *check, const struct node_kind *kind)
{
    return offer_reaches(check->offer, &(struct nodes){ kind->offers });
}

/* Constraints. */

/* Whether the feature only describes GPUs, and so need not exist on this cluster. Such a feature
 * has already been turned into the job's GPU model and memory, unless the command line replaced
 * those. */
static bool is_met_by_gpus(const struct line_check *check, const char *feature)
{
    return (check->resources->gpus > 0 || check->needs->lines.stated.gpus != 0)
           && feature_is_about_gpus(check->arena, feature);
}

static bool site_has(const struct line_check *check, const char *feature, bool only_offer)
{
    FOR_EACH (kind, check->survey->kinds)
        if (texts_have(kind->features, feature) && (!only_offer || is_of_offer(check, kind)))
            return true;
    return check->survey->kinds.count == 0 && is_own_scheduler(check)
           && !is_met_by_gpus(check, feature);
}

/* The clauses that a node must all satisfy. A constraint with brackets or counts is one clause: the
 * job's nodes can then differ, so a node with any of its features will do. */
static struct texts clauses_of(struct arena *arena, const char *constraint)
{
    return text_words(arena, constraint, strpbrk(constraint, "[(*") ? "" : "&,");
}

static bool satisfies(struct arena *arena, const struct node_kind *kind, const char *constraint)
{
    struct texts clauses = clauses_of(arena, text_or(constraint, ""));

    FOR_EACH (clause, clauses) {
        struct texts features = constraint_features(arena, *clause);
        bool is_met = false;

        FOR_EACH (feature, features)
            is_met |= texts_have(kind->features, *feature);
        if (!is_met)
            return false;
    }
    return true;
}

/* Slurm refuses a feature that it does not know, even as one of several alternatives. Adds the
 * clause to KEPT without such features. Returns false if the offer cannot satisfy the clause. */
static bool narrow_clause(const struct line_check *check, const char *clause, struct texts *kept)
{
    struct texts features = constraint_features(check->arena, clause), known = { 0 };
    bool offer_has_it = false, any_by_gpus = false, all_by_gpus = true;

    FOR_EACH (feature, features) {
        if (site_has(check, *feature, false))
            LIST_ADD(check->arena, known, *feature);
        offer_has_it |= site_has(check, *feature, true);
        any_by_gpus |= is_met_by_gpus(check, *feature);
        all_by_gpus &= is_met_by_gpus(check, *feature);
    }
    if (strpbrk(clause, "[(*") && (!offer_has_it || known.count < features.count))
        return all_by_gpus;
    if (offer_has_it)
        LIST_ADD(check->arena, *kept,
                 known.count < features.count ? texts_join(check->arena, known, "|") : clause);
    return offer_has_it || any_by_gpus;
}

static const char *apply_constraint(const struct line_check *check, const char *constraint,
                                    struct site_options *site_options)
{
    struct arena *arena = check->arena;
    struct texts clauses = clauses_of(arena, constraint), kept = { 0 };

    FOR_EACH (clause, clauses)
        if (!narrow_clause(check, *clause, &kept))
            return text_format(arena, "has no nodes with %s, which the script's --constraint names",
                               *clause);
    site_options->constraint = kept.count == 0              ? NULL
                               : texts_equal(kept, clauses) ? constraint
                                                            : texts_join(arena, kept, "&");
    return NULL;
}

/* Nodes by name. */

static bool has_host(const struct line_check *check, const char *host, bool only_offer)
{
    FOR_EACH (kind, check->survey->kinds)
        if ((!only_offer || is_of_offer(check, kind)) && host_ranges_have(kind->hosts, host))
            return true;
    return check->survey->kinds.count == 0 && is_own_scheduler(check);
}

static const char *check_nodelist(const struct line_check *check, const char *list)
{
    struct texts hosts;

    hostlist_expand(check->arena, list, &hosts);
    FOR_EACH (host, hosts)
        if (!has_host(check, *host, true))
            return text_format(check->arena, "has no node %.80s, which the script names", *host);
    return NULL;
}

static void apply_exclude(const struct line_check *check, const char *list,
                          struct site_options *site_options)
{
    struct arena *arena = check->arena;
    struct texts hosts, here = { 0 }, elsewhere = { 0 };

    hostlist_expand(arena, list, &hosts);
    FOR_EACH (host, hosts)
        host_ranges_add(arena, has_host(check, *host, false) ? &here : &elsewhere, *host);
    if (here.count > 0)
        site_options->exclude =
            elsewhere.count > 0 || strchr(list, ' ') ? texts_join(arena, here, ",") : list;
    if (elsewhere.count > 0)
        LIST_ADD(arena, site_options->dropped,
                 text_format(arena, "--exclude=%.200s", texts_join(arena, elsewhere, ",")));
}

/* GPUs. */

static bool has_gres(const struct line_check *check, const char *name)
{
    FOR_EACH (kind, check->survey->kinds)
        if (is_of_offer(check, kind) && texts_have(kind->gres, name))
            return true;
    return check->survey->kinds.count == 0;
}

/* Whether the script asks for its GPUs in a way that may work only at the site that it was written
 * for, so that Berth must write the request itself. A part of a GPU, such as a shard, becomes a
 * whole GPU elsewhere. */
static bool gpus_need_translating(const struct line_check *check,
                                  const struct site_options *site_options)
{
    const struct header_lines *lines = &check->needs->lines;
    bool at_home = check->needs->site.queue && !site_options->away;

    if (lines->gpus_unsaid)
        return !at_home && !site_options->constraint;
    if (scheduler_is_pbs(lines->scheduler))
        return !at_home && (lines->stated.gpu_models.count > 0 || lines->stated.gpu_mem_gb);
    FOR_EACH (line, lines->list)
        if (line->kind == LINE_GPUS && text_equal(line->option, "--gres")
            && !has_gres(check, text_until(check->arena, line->value, ":")))
            return true;
    return false;
}

static const char *apply_line(const struct line_check *check, const struct header_line *line,
                              struct site_options *site_options)
{
    struct arena *arena = check->arena;
    const struct header_lines *lines = &check->needs->lines;
    bool is_taken = line_is_for(lines, line, check->survey->scheduler);

    switch (line->kind) {
    case LINE_OWN:
        if (is_taken && text_equal(line->option, "--gres")
            && !has_gres(check, text_until(arena, text_or(line->value, ""), ":")))
            return text_format(arena, "has no nodes with the script's %.200s",
                               line_text(arena, line));
        return is_taken
                   ? NULL
                   : text_format(arena, "its scheduler, %s, has nothing like the script's %.200s",
                                 check->survey->scheduler,
                                 line_text(arena, line) + line_is_in_chunk(line));
    case LINE_HOME:
        if (!is_taken || site_options->away)
            LIST_ADD(arena, site_options->dropped, line_text(arena, line) + line_is_in_chunk(line));
        return NULL;
    case LINE_NODELIST:
        return check_nodelist(check, line->value);
    case LINE_EXCLUDE:
        apply_exclude(check, line->value, site_options);
        return NULL;
    case LINE_CONSTRAINT:
        return apply_constraint(check, line->value, site_options);
    default:
        return NULL;
    }
}

const char *script_lines_apply(const struct line_check *check, struct site_options *site_options)
{
    FOR_EACH (line, check->needs->lines.list) {
        const char *problem = apply_line(check, line, site_options);

        if (problem)
            return problem;
    }
    if (check->resources->gpus > 0 && is_own_scheduler(check)
        && gpus_need_translating(check, site_options))
        site_options->gpu_form = GPUS_BY_GRES;
    return NULL;
}

/* Kinds of node. */

static struct texts options_but_constraint(struct arena *arena, const struct offer *offer)
{
    struct texts options = { 0 };

    FOR_EACH (option, offer->options)
        if (!option_constraint(*option))
            LIST_ADD(arena, options, *option);
    return options;
}

static bool is_equivalent(const struct line_check *check, const struct offer *other)
{
    const struct offer *offer = check->offer;

    return text_equal(other->partition, offer->partition)
           && text_equal(other->account, offer->account) && other->prepare == offer->prepare
           && other->max_time_s == offer->max_time_s && other->preemptible == offer->preemptible
           && other->rules.weights.gpu == offer->rules.weights.gpu
           && other->gpus_per_node == offer->gpus_per_node
           && other->mem_per_cpu_mib == offer->mem_per_cpu_mib
           && other->cpus_per_gpu == offer->cpus_per_gpu
           && other->min_cpus_per_gpu == offer->min_cpus_per_gpu
           && other->max_cpus_per_gpu == offer->max_cpus_per_gpu
           && texts_equal(options_but_constraint(check->arena, other),
                          options_but_constraint(check->arena, offer))
           && !fit_gpus(check->arena, other, check->resources);
}

/* The name of an offer that has this kind of node, and is like the checked offer in all else; or
 * NULL. The checked offer itself is preferred. */
static const char *offer_for_kind(const struct line_check *check, const struct node_kind *kind)
{
    if (texts_have(kind->offers, check->offer->name))
        return check->offer->name;
    FOR_EACH (other, check->survey->offers)
        if (texts_have(kind->offers, other->name) && is_equivalent(check, other))
            return other->name;
    return NULL;
}

struct texts script_lines_equivalent_offers(const struct line_check *check)
{
    const struct header_line *constraint = lines_find(&check->needs->lines, "--constraint");
    struct texts equivalent = { 0 };
    struct site_options site_options = { 0 };

    if (constraint && constraint->value)
        apply_constraint(check, constraint->value, &site_options);
    FOR_EACH (kind, check->survey->kinds) {
        if (!text_equal(kind->partition, check->offer->partition)
            || !satisfies(check->arena, kind, site_options.constraint)
            || (check->resources->gpus > 0 && !check->needs->lines.gpus_unsaid
                && !texts_have(kind->gres, "gpu")))
            continue;
        const char *name = offer_for_kind(check, kind);

        if (!name)
            return (struct texts){ 0 };
        texts_add_once(check->arena, &equivalent, name);
    }
    return texts_have(equivalent, check->offer->name) ? equivalent : (struct texts){ 0 };
}
