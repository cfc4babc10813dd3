/* Fills in a survey from Slurm's nodes, queue and reservations.
 *
 * A large site has thousands of rows (nodes.h), but they fall into few classes of rows that are
 * alike. So each offer is matched against one sample row of each class, and against the sums of the
 * queue (queue.h), never against each node or job. */
#include "scheduler/slurm/survey.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/hostlist.h"
#include "berth/model/gpu.h"
#include "scheduler/slurm/settings.h"

#define MOST_KINDS 200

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
    return in_partitions(arena, node, offer->partition)
           && (!offer->gpu || (node->size.gpus > 0) != (offer->gpus_per_node > 0))
           && (!offer->gres || text_equal(offer->gres, node->gres))
           && satisfies(arena, node, constraint_of(offer));
}

static bool names_model(struct arena *arena, const char *word, const struct offer *offer)
{
    struct gpu gpu = gpu_identify(arena, word);

    return text_equal(gpu_model_name(arena, word), offer->gpu)
           && (!gpu.memory_gb || gpu.memory_gb >= offer->gpu_mem_gb);
}

/* Finds the gres type or the feature that selects the offer's GPU model, so that someone who writes
 * `gpu: a40` need not know the site's name for it. */
static void find_selector(struct arena *arena, struct offer *offer, struct slurm_nodes samples)
{
    struct texts features = { 0 };
    bool has_others = false;

    FOR_EACH (node, samples) {
        if (offer->gres || !offer->gpu || !reaches(arena, offer, node))
            continue;
        const char *model_feature = NULL;
        bool names_any = node->gres && gpu_identify(arena, node->gres).model;

        FOR_EACH (feature, node->features) {
            names_any |= gpu_identify(arena, *feature).model != NULL;
            model_feature = is_site_word(*feature) && names_model(arena, *feature, offer)
                                ? *feature
                                : model_feature;
        }
        if (node->gres && names_model(arena, node->gres, offer))
            offer->gres = node->gres;
        else if (model_feature)
            texts_add_once(arena, &features, model_feature);
        else
            has_others |= names_any;
    }
    /* Some nodes have another GPU model, so a feature must select the offer's model. If no node has
     * that model, as when a preset is out of date, the feature that is set here matches no node. */
    if (!offer->gres && !*constraint_of(offer) && has_others
        && (features.count > 0 || gpu_speed(offer->gpu)))
        offer->feature = features.count > 0 ? texts_join(arena, features, "|") : offer->gpu;
}

/* What the survey has worked out about one class of rows. */
struct row_class {
    struct texts offers;     /* the offers that reach these rows */
    int64_t gpus;            /* a node's GPUs by those offers, where Slurm counts none */
    struct texts partitions; /* all partitions that have any of these nodes */
    bool *is_wanted;         /* a flag for each demand; NULL until an offer reaches the class */
    size_t kind;             /* its index in the survey's kinds, plus 1; 0 until it has one */
};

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

/* Maps a node's name to the seconds until a reservation takes the node, or to 0 while it is
 * reserved. A reservation of only some cores is ignored. */
static struct name_map read_reservations(struct arena *arena, const struct slurm_state *state)
{
    struct name_map starts = name_map_make(arena);
    const char *rest = text_or(state->reservations, "");
    struct arena scratch = { 0 };

    for (const char *line; (line = text_take_word(&scratch, &rest, "\r\n")); arena_free(&scratch)) {
        const char *from = slurm_field(&scratch, line, "StartTime"),
                   *to = slurm_field(&scratch, line, "EndTime");
        struct texts hosts = { 0 };
        int64_t start, end;

        if (!clock_parse(text_format(&scratch, "%sZ", from), &start) || strstr(line, " CoreIDs=")
            || (clock_parse(text_format(&scratch, "%sZ", to), &end) && end <= state->now))
            continue;
        if (strstr(slurm_field(&scratch, line, "Flags"),
                   "ALL_NODES")) /* its host list may be too long */
            FOR_EACH (node, state->nodes)
                LIST_ADD(&scratch, hosts, node->name);
        else
            hostlist_expand(&scratch, slurm_field(&scratch, line, "Nodes"), &hosts);
        int64_t seconds = MAX(0, start - state->now) / SECOND_MS;

        FOR_EACH (host, hosts)
            if (name_map_get(starts, *host) == NONE || seconds < name_map_get(starts, *host))
                name_map_set(starts, *host, seconds);
    }
    return starts;
}

/* Adds the row's node to its struct node_kind. Returns false once there are over MOST_KINDS, as
 * where all nodes differ in their features. The survey then has no kinds, and Slurm alone judges a
 * script's node constraints. */
static bool add_to_kind(struct arena *arena, const struct slurm_node *row,
                        struct row_class *row_class, struct node_kinds *kinds)
{
    for (size_t i = 0; i < kinds->count && !row_class->kind; i++) {
        const struct node_kind *kind = &kinds->items[i];

        if (text_equal(kind->partition, row->partition)
            && texts_equal(kind->offers, row_class->offers)
            && texts_equal(kind->features, row->features)
            && texts_equal(kind->gres, row->gres_names))
            row_class->kind = i + 1;
    }
    if (!row_class->kind) {
        LIST_ADD(arena, *kinds,
                 { row->partition, row_class->offers, row->features, row->gres_names });
        row_class->kind = kinds->count;
    }
    host_ranges_add(arena, &kinds->items[row_class->kind - 1].hosts, row->name);
    return kinds->count <= MOST_KINDS;
}

/* Merges one of a node's rows into NODE. The row with the most free CPUs gives the node's size. */
static void add_row(struct arena *arena, const struct slurm_node *row,
                    const struct row_class *row_class, struct nodes *node)
{
    struct texts offers = node->offers;
    int64_t gpus = MAX(node->gpus, row_class->gpus);

    if (row_class->offers.count == 0)
        return;
    if (offers.count == 0 || row->size.cpus_free > node->cpus_free)
        *node = row->size;
    if (row->size.gpus == 0) {
        node->gpus = gpus;
        node->gpus_free = node->cpus_free == node->cpus ? gpus : 0;
    }
    FOR_EACH (offer, row_class->offers)
        texts_add_once(arena, &offers, *offer);
    node->offers = offers;
}

/* A node that is in two partitions is listed twice, and must count once. */
static void count_nodes(struct arena *arena, const struct slurm_state *state,
                        struct slurm_nodes rows, struct row_class *classes, struct survey *survey)
{
    struct name_map reserved = read_reservations(arena, state);
    struct nodes node = { 0 };
    bool has_kinds = true;

    FOR_EACH (row, rows) {
        add_row(arena, row, &classes[row->first_alike], &node);
        has_kinds =
            has_kinds && add_to_kind(arena, row, &classes[row->first_alike], &survey->kinds);
        if (row != LIST_LAST(rows) && same_hardware(row, row + 1))
            continue;
        node.free_for_s = MAX(0, name_map_get(reserved, row->name));
        if (name_map_get(reserved, row->name) == 0)
            node.gpus_free = node.cpus_free = node.mem_free_mib = 0;
        if (node.offers.count > 0)
            nodes_add(arena, &survey->nodes, node);
        node = (struct nodes){ 0 };
    }
    survey->kinds.count = has_kinds ? survey->kinds.count : 0;
}

/* Notes in each class all partitions through which its nodes can be asked for. ROWS must be sorted
 * by name. */
static void note_partitions(struct arena *arena, struct slurm_nodes rows, struct row_class *classes)
{
    const struct slurm_node *first = rows.items; /* of this node's rows */

    FOR_EACH (row, rows) {
        first = same_hardware(first, row) ? first : row;
        for (const struct slurm_node *other = first; other <= row; other++) {
            texts_add_once(arena, &classes[row->first_alike].partitions, other->partition);
            texts_add_once(arena, &classes[other->first_alike].partitions, row->partition);
        }
    }
}

static bool *demands_on(struct arena *arena, const struct slurm_queue *queue,
                        struct texts partitions, const struct slurm_node *sample)
{
    bool *is_wanted = arena_alloc(arena, (queue->count + 1) * sizeof *is_wanted);
    struct arena scratch = { 0 };

    FOR_EACH (demand, *queue) {
        bool is_near = false;

        if ((demand->needs_gpus && sample->size.gpus == 0)
            || (demand->gres && !text_equal(demand->gres, sample->gres)))
            continue;
        FOR_EACH (partition, demand->partitions)
            is_near |= texts_have(partitions, *partition);
        is_wanted[demand - queue->items] =
            is_near && satisfies(&scratch, sample, demand->constraint);
    }
    arena_free(&scratch);
    return is_wanted;
}

/* The rows of a struct slurm_state, arranged for a survey. */
struct grouped_rows {
    struct slurm_nodes rows;    /* sorted by name */
    struct slurm_nodes samples; /* the first row of each class */
    struct row_class *classes;  /* indexed by a row's first_alike */
    const struct slurm_queue *queue;
};

/* Notes the offer in the classes that it reaches, and counts the jobs that wait for any of their
 * nodes. Returns the sample of the first such class, or NULL. */
static const struct slurm_node *find_reach(struct arena *arena, struct offer *offer,
                                           const struct grouped_rows *grouped)
{
    const struct slurm_queue *queue = grouped->queue;
    const struct slurm_node *first = NULL;
    struct arena scratch = { 0 };
    bool *is_counted = arena_alloc(&scratch, (queue->count + 1) * sizeof *is_counted);
    bool is_up = false;

    FOR_EACH (sample, grouped->samples) {
        struct row_class *row_class = &grouped->classes[sample->first_alike];

        if (!reaches(&scratch, offer, sample))
            continue;
        LIST_ADD(arena, row_class->offers, offer->name);
        row_class->gpus = MAX(row_class->gpus, offer->gpu ? offer->gpus_per_node : 0);
        if (!row_class->is_wanted)
            row_class->is_wanted = demands_on(arena, queue, row_class->partitions, sample);
        for (size_t i = 0; i < queue->count; i++) {
            if (row_class->is_wanted[i] && !is_counted[i])
                offer->queued = MIN(offer->queued + queue->items[i].jobs, INT32_MAX);
            is_counted[i] |= row_class->is_wanted[i];
        }
        first = first ? first : sample;
        is_up |= sample->is_up;
    }
    arena_free(&scratch);
    offer->is_stopped = !is_up || offer->rules.needs_reservation || offer->rules.is_root_only;
    return first;
}

void slurm_fill_survey(struct arena *arena, const struct slurm_state *state,
                       const struct listing *listing, struct survey *survey)
{
    struct slurm_nodes nodes = state->nodes;
    struct grouped_rows grouped = {
        nodes, .classes = arena_alloc(arena, (nodes.count + 1) * sizeof(struct row_class)),
        &state->queue
    };

    for (size_t i = 0; i < nodes.count; i++)
        if (nodes.items[i].first_alike == i)
            LIST_ADD(arena, grouped.samples, nodes.items[i]);
    if (nodes.count > 1) {
        grouped.rows.items = arena_copy(arena, nodes.items, nodes.count * sizeof *nodes.items);
        qsort(grouped.rows.items, nodes.count, sizeof *nodes.items, compare_nodes);
    }
    note_partitions(arena, grouped.rows, grouped.classes);
    FOR_EACH (offer, survey->offers) {
        find_selector(arena, offer, grouped.samples);
        const struct slurm_node *sample = find_reach(arena, offer, &grouped);

        if (!sample)
            continue;
        offer->ignores_memory = sample->size.mem_mib <= 1; /* Slurm's default for RealMemory */
        FOR_EACH (in_use, listing->gpus_in_use)
            offer->gpus_used += in_partitions(arena, sample, in_use->partition) ? in_use->gpus : 0;
    }
    count_nodes(arena, state, grouped.rows, grouped.classes, survey);
}
