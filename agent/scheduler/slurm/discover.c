#include "scheduler/slurm/discover.h"

#include <string.h>

#include "berth/model/gpu.h"
#include "scheduler/naming.h"
#include "scheduler/slurm/jobs.h"

/* The last line that is a single word: a wrapper's banner is not. */
const char *slurm_read_account(struct arena *arena, const char *output)
{
    struct texts lines = text_words(arena, output, "\r\n");
    const char *word = "";

    FOR_EACH (line, lines)
        word = text_made_of(*line, LETTERS DIGITS "._-@+") ? *line : word;
    return word;
}

void slurm_read_associations(struct arena *arena, const char *output, struct slurm_rules *rules)
{
    enum {
        ACCOUNT,
        DEFAULT_QOS,
        ALL_QOS,
        FIELDS
    };
    struct texts lines = text_words(arena, output, "\r\n");

    FOR_EACH (line, lines) {
        struct texts fields = text_split(arena, *line, '|');

        if (fields.count != FIELDS || !is_site_word(fields.items[ACCOUNT]))
            continue;
        texts_add_once(arena, &rules->accounts, fields.items[ACCOUNT]);
        if (text_equal(fields.items[ACCOUNT], rules->account)) {
            rules->qos = fields.items[DEFAULT_QOS];
            rules->all_qos = text_words(arena, fields.items[ALL_QOS], ",");
        }
    }
}

static void learn(struct offer *offer, struct gpu gpu)
{
    offer->gpu = text_or(offer->gpu, gpu.model);
    offer->gpu_mem_gb = offer->gpu_mem_gb ? offer->gpu_mem_gb : gpu.memory_gb;
}

/* The model can be a gres type, a feature, or only the partition's name. Features that tell
 * GPUs apart become the offer's constraint. */
static void describe_gpus(struct arena *arena, const struct slurm_node *node, struct offer *offer)
{
    struct texts telling = { 0 };

    offer->gres = node->gres;
    learn(offer, gpu_identify(arena, text_or(node->gres, "")));
    FOR_EACH (feature, node->features) {
        struct gpu gpu = gpu_of_feature(arena, *feature);

        if ((gpu.model && !offer->gpu) || (gpu.memory_gb && !offer->gpu_mem_gb)) {
            learn(offer, gpu);
            LIST_ADD(arena, telling, *feature);
        }
    }
    struct gpu named = gpu_of_feature(arena, node->partition);

    if (!offer->gpu || !named.model || text_equal(named.model, offer->gpu))
        learn(offer, named);
    offer->gpu =
        text_or(offer->gpu, as_name(arena, text_lower(arena, text_or(node->gres, "unknown"))));
    if (telling.count > 0)
        LIST_ADD(arena, offer->options,
                 text_format(arena, "--constraint=%s", texts_join(arena, telling, "&")));
}

/* The value of KEY in the partition's line, or "". */
static const char *partition_setting(struct arena *arena, const char *partitions, const char *name,
                                     const char *key)
{
    const char *line = strstr(partitions, text_format(arena, "PartitionName=%s ", name));
    const char *label = text_format(arena, " %s=", key);
    const char *found = line ? strstr(text_until(arena, line, "\n"), label) : NULL;

    return found ? text_until(arena, found + strlen(label), " ") : "";
}

static bool admits(struct arena *arena, const struct slurm_rules *rules, const char *partition)
{
    struct texts allowed = text_words(
        arena, partition_setting(arena, rules->partitions, partition, "AllowAccounts"), ",");
    struct texts denied = text_words(
        arena, partition_setting(arena, rules->partitions, partition, "DenyAccounts"), ",");

    return !*rules->account
           || (!texts_have(denied, rules->account)
               && (allowed.count == 0 || texts_have(allowed, "ALL")
                   || texts_have(allowed, rules->account)));
}

static void tighten(int64_t *limit, int64_t other)
{
    if (other && (!*limit || other < *limit))
        *limit = other;
}

static void apply_qos(struct arena *arena, const struct slurm_rules *rules, const char *qos,
                      struct offer *offer)
{
    enum {
        NAME,
        MAX_WALL,
        PER_USER,
        FIELDS
    };
    struct texts lines = text_words(arena, rules->qos_table, "\r\n");

    FOR_EACH (line, lines) {
        struct texts fields = text_split(arena, *line, '|');

        if (fields.count < FIELDS || !text_equal(fields.items[NAME], qos))
            continue;
        const char *type;
        int64_t gpus = slurm_tres_gpus(arena, fields.items[PER_USER], &type);

        tighten(&offer->max_time_s, slurm_seconds(arena, fields.items[MAX_WALL]));
        tighten(&offer->max_gpus, offer->gpu && !type ? gpus : 0);
    }
}

/* With a choice of QoS, the time limit is not the default's alone. */
static void offer_qos(struct arena *arena, const struct slurm_rules *rules, struct offer *offer)
{
    struct texts names = { 0 };
    int64_t partitions_limit = offer->max_time_s;

    apply_qos(arena, rules, rules->qos, offer);
    const char *usual = *rules->qos ? rules->qos : "normal"; /* as Slurm chooses it */

    if (!texts_have(rules->all_qos, usual))
        return;
    offer->max_time_s = partitions_limit;
    LIST_ADD(arena, names, usual);
    FOR_EACH (name, rules->all_qos)
        texts_add_once(arena, &names, *name);
    FOR_EACH (name, names) {
        struct offer limits = { 0 };

        apply_qos(arena, rules, *name, &limits);
        LIST_ADD(arena, offer->qos, { *name, limits.max_time_s });
    }
}

static bool same_kind(struct arena *arena, const struct offer *a, const struct offer *b)
{
    return text_equal(a->partition, b->partition) && text_equal(a->gpu, b->gpu)
           && text_equal(a->gres, b->gres)
           && text_equal(texts_join(arena, a->options, " "), texts_join(arena, b->options, " "));
}

static void add_offer(struct arena *arena, const struct slurm_node *node,
                      const struct slurm_rules *rules, struct offers *offers)
{
    struct offer offer = {
        .partition = node->partition,
        .max_time_s = node->max_time_s,
        .default_time_s = node->default_time_s,
        .account = *rules->account ? rules->account : NULL,
    };

    if (node->size.gpus > 0)
        describe_gpus(arena, node, &offer);
    FOR_EACH (known, *offers)
        if (same_kind(arena, known, &offer))
            return;
    if (!admits(arena, rules, node->partition))
        return;
    FOR_EACH (account, rules->accounts)
        if (!text_equal(*account, rules->account))
            LIST_ADD(arena, offer.accounts, *account);
    if (offer.accounts.count > 0) { /* then only the profile's owner can say which one pays */
        offer.default_account = offer.account;
        offer.account = NULL;
    }
    offer_qos(arena, rules, &offer);
    apply_qos(arena, rules, partition_setting(arena, rules->partitions, node->partition, "QoS"),
              &offer);
    LIST_ADD(arena, *offers, offer);
}

struct offers slurm_discover_offers(struct arena *arena, struct slurm_nodes nodes,
                                    const struct slurm_rules *rules)
{
    struct offers offers = { 0 };

    FOR_EACH (node, nodes)
        if (node->is_default)
            add_offer(arena, node, rules, &offers);
    FOR_EACH (node, nodes)
        if (!node->is_default)
            add_offer(arena, node, rules, &offers);
    offers_finish(arena, offers);
    return offers;
}
