#include "scheduler/slurm/nodes.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/hostlist.h"
#include "berth/base/limits.h"
#include "berth/model/gpu.h"
#include "scheduler/slurm/jobs.h"

#define MOST_KINDS 200

/* One item of Gres or GresUsed: "name[:type]:count[(detail)]". */
struct gres {
    const char *name, *type, *detail;
    int64_t count;
};

struct gres_list {
    LIST_OF(struct gres);
};

static int64_t number_at(const char *text, int64_t limit)
{
    int64_t number = strtoll(text, NULL, 10);

    return MIN(MAX(number, 0), limit);
}

static struct gres read_gres_item(struct arena *arena, const char *item)
{
    const char *open = strrchr(item, '(');
    bool has_detail = open && open > item && open[-1] != ':'; /* a type can be "(null)" */
    struct texts parts =
        text_split(arena, has_detail ? arena_copy(arena, item, open - item) : item, ':');
    const char *type = parts.count > 2 ? parts.items[1] : NULL;

    return (struct gres){
        .name = parts.items[0],
        .type = texts_have(TEXTS("(null)", "no_consume"), type) ? NULL : type,
        .detail = has_detail ? open + 1 : "",
        .count = number_at(*LIST_LAST(parts), LIMIT_COUNT),
    };
}

/* Commas part the items, but also occur inside their parentheses. */
static struct gres_list read_gres(struct arena *arena, const char *text)
{
    struct gres_list list = { 0 };
    const char *start = text;
    int depth = 0;

    do {
        depth += (*text == '(') - (*text == ')');
        if (!*text || (*text == ',' && depth == 0)) {
            LIST_ADD(arena, list, read_gres_item(arena, arena_copy(arena, start, text - start)));
            start = text + 1;
        }
    } while (*text++);
    return list;
}

/* A GPU whose shards are in use counts 0 under "gpu", but is not free. Since 23.11 the detail has
 * "used/total" for each GPU; before, all we know is that there is at least one. */
static int64_t gpus_shared(struct arena *arena, const struct gres *shards)
{
    struct texts pairs = text_words(arena, shards->detail, ",)");
    int64_t shared = 0;

    FOR_EACH (pair, pairs)
        shared += number_at(*pair, 1);
    return MAX(shared, shards->count > 0);
}

static int64_t gpus_in_use(struct arena *arena, struct gres_list used, const char *type)
{
    int64_t count = 0;

    FOR_EACH (gres, used) {
        if (type && gres->type && !text_equal(gres->type, type))
            continue;
        if (text_equal(gres->name, "gpu"))
            count += gres->count;
        else if (texts_have(TEXTS("shard", "mps"), gres->name))
            count += gpus_shared(arena, gres);
    }
    return count;
}

/* Down and drained nodes look idle in every other column. Of the marks after a state, these are
 * harmless: powered off or starting to save energy, completing, and planned by backfill. */
static bool takes_jobs(struct arena *arena, const char *state)
{
    return texts_have(TEXTS("idle", "mixed", "allocated", "completing", "planned"),
                      text_until(arena, state, "~#+-"));
}

enum {
    NAME,
    PARTITION,
    AVAILABLE,
    TIME,
    DEFAULT_TIME,
    STATE,
    GRES,
    USED,
    CPUS,
    MEMORY,
    ALLOCATED,
    FEATURES
};

static void add_node(struct arena *arena, const char **field, struct texts cpus,
                     struct slurm_nodes *nodes)
{
    bool usable = text_equal(field[AVAILABLE], "up") && takes_jobs(arena, field[STATE]);
    struct gres_list has = read_gres(arena, field[GRES]), used = read_gres(arena, field[USED]);
    struct slurm_node node = {
        .name = field[NAME],
        .partition = text_until(arena, field[PARTITION], "*"),
        .is_default = strchr(field[PARTITION], '*') != NULL,
        .max_time_s = slurm_seconds(arena, field[TIME]),
        .default_time_s = slurm_seconds(arena, field[DEFAULT_TIME]),
        .features =
            text_words(arena, text_equal(field[FEATURES], "(null)") ? "" : field[FEATURES], ","),
    };
    struct nodes *size = &node.size;
    size_t first = nodes->count;

    size->cpus = number_at(cpus.items[3], LIMIT_COUNT); /* allocated/idle/other/total */
    size->cpus_free = usable ? number_at(cpus.items[1], size->cpus) : 0;
    size->mem_mib = number_at(field[MEMORY], LIMIT_MEM_MIB);
    size->mem_free_mib = usable ? size->mem_mib - number_at(field[ALLOCATED], size->mem_mib) : 0;
    FOR_EACH (gres, has)
        if (gres->count > 0)
            texts_add_once(arena, &node.gres_names, gres->name);
    FOR_EACH (gres, has) {
        if (!text_equal(gres->name, "gpu") || gres->count == 0)
            continue;
        if (nodes->count == first || !text_equal(LIST_LAST(*nodes)->gres, gres->type))
            LIST_ADD(arena, *nodes, node); /* else it is the same type, on another socket */
        size = &LIST_LAST(*nodes)->size;
        LIST_LAST(*nodes)->gres = gres->type;
        size->gpus = MIN(size->gpus + gres->count, LIMIT_COUNT);
        size->gpus_free = usable ? MAX(0, size->gpus - gpus_in_use(arena, used, gres->type)) : 0;
    }
    if (nodes->count == first)
        LIST_ADD(arena, *nodes, node);
}

struct slurm_nodes slurm_read_sinfo(struct arena *arena, const char *output)
{
    struct texts lines = text_words(arena, output, "\r\n");
    struct slurm_nodes nodes = { 0 };

    FOR_EACH (line, lines) {
        struct texts fields = text_split(arena, text_trim(arena, *line), '|');
        struct texts cpus =
            text_split(arena, fields.count > FEATURES ? fields.items[CPUS] : "", '/');

        if (cpus.count == 4 && text_made_of(cpus.items[3], DIGITS))
            add_node(arena, fields.items, cpus, &nodes);
    }
    return nodes;
}

/* Understands "a&b" and "a|b"; brackets and counts are read as if they were not there. */
static bool satisfies(struct arena *arena, const struct slurm_node *node, const char *constraint)
{
    struct texts clauses =
        text_words(arena, text_equal(constraint, "(null)") ? "" : constraint, "&,");

    FOR_EACH (clause, clauses) {
        struct texts choices = text_words(arena, *clause, "|[]()\"' ");
        bool met = false;

        FOR_EACH (choice, choices)
            met |= texts_have(node->features, text_until(arena, *choice, "*"));
        if (!met)
            return false;
    }
    return true;
}

static const char *constraint_of(const struct offer *offer)
{
    const char *constraint = text_or(offer->feature, "");

    FOR_EACH (option, offer->options)
        constraint = text_or(option_constraint(*option), constraint);
    return constraint;
}

static bool in_partitions(struct arena *arena, const struct slurm_node *node,
                          const char *partitions)
{
    if (!partitions)
        return node->is_default;
    return strstr(partitions, node->partition)
           && texts_have(text_split(arena, partitions, ','), node->partition);
}

/* Whether the scheduler could give this node to a job that is submitted as the offer says. */
static bool reaches(struct arena *arena, const struct offer *offer, const struct slurm_node *node)
{
    return in_partitions(arena, node, offer->partition) && (!offer->gpu || node->size.gpus > 0)
           && (!offer->gres || text_equal(offer->gres, node->gres))
           && satisfies(arena, node, constraint_of(offer));
}

static bool names_model(struct arena *arena, const char *word, const struct offer *offer)
{
    struct gpu gpu = gpu_identify(arena, word);

    return text_equal(gpu_model_name(arena, word), offer->gpu)
           && (!gpu.memory_gb || gpu.memory_gb >= offer->gpu_mem_gb);
}

/* Someone who writes `gpu: a40` should not have to know what the site calls it. */
static void find_selector(struct arena *arena, struct offer *offer, struct slurm_nodes nodes)
{
    struct texts features = { 0 };
    bool has_others = false;

    FOR_EACH (node, nodes) {
        if (offer->gres || !offer->gpu || !reaches(arena, offer, node))
            continue;
        const char *telling = NULL;
        bool names_any = node->gres && gpu_identify(arena, node->gres).model;

        FOR_EACH (feature, node->features) {
            names_any |= gpu_identify(arena, *feature).model != NULL;
            telling =
                is_site_word(*feature) && names_model(arena, *feature, offer) ? *feature : telling;
        }
        if (node->gres && names_model(arena, node->gres, offer))
            offer->gres = node->gres;
        else if (telling)
            texts_add_once(arena, &features, telling);
        else
            has_others |= names_any;
    }
    /* If only other models are there, as when a preset is out of date, this matches no node. */
    if (!offer->gres && !*constraint_of(offer) && has_others
        && (features.count > 0 || gpu_speed(offer->gpu)))
        offer->feature = features.count > 0 ? texts_join(arena, features, "|") : offer->gpu;
}

static bool same_hardware(const struct slurm_node *a, const struct slurm_node *b)
{
    return text_equal(a->name, b->name) && text_equal(a->gres, b->gres);
}

static int compare_nodes(const void *a, const void *b)
{
    const struct slurm_node *x = a, *y = b;
    int order = strverscmp(x->name, y->name);

    return order ? order : strcmp(text_or(x->gres, ""), text_or(y->gres, ""));
}

/* A site whose nodes all differ in their features gets no kinds, and Slurm then judges a script's
 * lines by itself. Returns false once there are too many. */
static bool add_to_kind(struct arena *arena, const struct slurm_node *row, struct texts offers,
                        struct node_kinds *kinds)
{
    FOR_EACH (kind, *kinds) {
        if (text_equal(kind->partition, row->partition) && texts_equal(kind->offers, offers)
            && texts_equal(kind->features, row->features)
            && texts_equal(kind->gres, row->gres_names)) {
            host_ranges_add(arena, &kind->hosts, row->name);
            return true;
        }
    }
    LIST_ADD(arena, *kinds, { row->partition, offers, row->features, row->gres_names });
    host_ranges_add(arena, &LIST_LAST(*kinds)->hosts, row->name);
    return kinds->count <= MOST_KINDS;
}

/* A node that is in two partitions is listed twice, and must count once. */
static void count_nodes(struct arena *arena, struct slurm_nodes nodes, struct survey *survey)
{
    struct nodes node = { 0 };
    bool has_kinds = true;

    if (nodes.count > 1)
        qsort(nodes.items, nodes.count, sizeof *nodes.items, compare_nodes);
    FOR_EACH (row, nodes) {
        struct texts reaching = { 0 };

        FOR_EACH (offer, survey->offers) {
            struct texts offers = node.offers;

            if (!reaches(arena, offer, row))
                continue;
            node = offers.count == 0 || row->size.cpus_free > node.cpus_free ? row->size : node;
            texts_add_once(arena, &offers, offer->name);
            node.offers = offers;
            LIST_ADD(arena, reaching, offer->name);
        }
        has_kinds = has_kinds && add_to_kind(arena, row, reaching, &survey->kinds);
        if (row == LIST_LAST(nodes) || !same_hardware(row, row + 1)) {
            if (node.offers.count > 0)
                nodes_add(arena, &survey->nodes, node);
            node = (struct nodes){ 0 };
        }
    }
    survey->kinds.count = has_kinds ? survey->kinds.count : 0;
}

/* Jobs that are held, or that wait for a dependency or a limit, are in nobody's way. */
static void count_queue(struct offer *offer, const struct slurm_node *sample,
                        struct texts partitions, struct texts pending)
{
    enum {
        PARTITIONS,
        REASON,
        TRES,
        WANTS,
        FIELDS
    };

    FOR_EACH (line, pending) {
        struct arena scratch = { 0 };
        struct texts fields = text_split(&scratch, *line, '|');
        const char *type = NULL;

        if (fields.count >= FIELDS
            && texts_have(TEXTS("Resources", "Priority"), fields.items[REASON])) {
            struct texts wants = { .items = fields.items + WANTS, .count = fields.count - WANTS };
            struct texts named = text_split(&scratch, fields.items[PARTITIONS], ',');
            bool needs_gpus = slurm_tres_gpus(&scratch, fields.items[TRES], &type) > 0,
                 is_near = false;

            FOR_EACH (partition, named)
                is_near |= texts_have(partitions, *partition);
            offer->queued += is_near && (!needs_gpus || sample->size.gpus > 0)
                             && (!type || text_equal(type, sample->gres))
                             && satisfies(&scratch, sample, texts_join(&scratch, wants, "|"));
        }
        arena_free(&scratch);
    }
}

void slurm_fill_survey(struct arena *arena, struct slurm_nodes nodes, const char *pending,
                       const struct listing *listing, struct survey *survey)
{
    struct texts waiting = text_words(arena, pending, "\r\n");

    FOR_EACH (offer, survey->offers) {
        const struct slurm_node *sample = NULL;
        struct texts partitions = { 0 };

        find_selector(arena, offer, nodes);
        FOR_EACH (node, nodes)
            sample = !sample && reaches(arena, offer, node) ? node : sample;
        if (!sample)
            continue;
        FOR_EACH (node, nodes) /* its nodes can be asked for through other partitions too */
            if (same_hardware(node, sample))
                LIST_ADD(arena, partitions, node->partition);
        offer->ignores_memory = sample->size.mem_mib <= 1; /* Slurm's default for RealMemory */
        count_queue(offer, sample, partitions, waiting);
        FOR_EACH (holding, listing->holdings)
            offer->gpus_used +=
                in_partitions(arena, sample, holding->partition) ? holding->gpus : 0;
    }
    count_nodes(arena, nodes, survey);
}
