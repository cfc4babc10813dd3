#include "scheduler/slurm/nodes.h"

#include <string.h>

#include "berth/base/limits.h"
#include "scheduler/name_map.h"
#include "scheduler/numbers.h"
#include "scheduler/slurm/jobs.h"

/* One item of Gres or GresUsed: "name[:type]:count[(detail)]". */
struct gres {
    const char *name, *type, *detail;
    int64_t count;
};

struct gres_list {
    LIST_OF(struct gres);
};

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
        .count = leading_count(*LIST_LAST(parts)),
    };
}

/* Commas separate the items, but also occur inside their parentheses. */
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

/* A GPU whose shards are in use counts 0 under "gpu", but is not free. Since Slurm 23.11 the detail
 * has "used/total" for each GPU. With older versions, any shard in use counts as one GPU. */
static int64_t gpus_shared(struct arena *arena, const struct gres *shards)
{
    struct texts pairs = text_words(arena, shards->detail, ",)");
    int64_t shared = 0;

    FOR_EACH (pair, pairs)
        shared += leading_number(*pair, 1);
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

/* A node's row for each type of its GPUs, or its one row. */
static struct slurm_nodes read_rows(struct arena *arena, const char **field, struct texts cpus)
{
    struct gres_list has = read_gres(arena, field[GRES]), used = read_gres(arena, field[USED]);
    struct texts layout = text_split(arena, *LIST_LAST(cpus), ':'); /* sockets:cores:threads */
    struct slurm_node node = {
        .name = field[NAME],
        .partition = text_until(arena, field[PARTITION], "*"),
        .is_default = strchr(field[PARTITION], '*') != NULL,
        .is_up = text_equal(field[AVAILABLE], "up"),
        .max_time_s = slurm_seconds(arena, field[TIME]),
        .default_time_s = slurm_seconds(arena, field[DEFAULT_TIME]),
        .features =
            text_words(arena, text_equal(field[FEATURES], "(null)") ? "" : field[FEATURES], ","),
        .sockets = layout.count > 1 ? leading_number(layout.items[0], KIB) : 0,
    };
    bool usable = node.is_up && takes_jobs(arena, field[STATE]);
    struct nodes *size = &node.size;
    struct slurm_nodes rows = { 0 };

    node.cores = layout.count > 1 ? node.sockets * leading_number(layout.items[1], KIB) : 0;
    size->cpus = leading_count(cpus.items[3]); /* allocated/idle/other/total */
    size->cpus_free = usable ? leading_number(cpus.items[1], size->cpus) : 0;
    size->mem_mib = leading_number(field[MEMORY], LIMIT_MEM_MIB);
    size->mem_free_mib =
        usable ? size->mem_mib - leading_number(field[ALLOCATED], size->mem_mib) : 0;
    FOR_EACH (gres, has)
        if (gres->count > 0)
            texts_add_once(arena, &node.gres_names, gres->name);
    FOR_EACH (gres, has) {
        if (!text_equal(gres->name, "gpu") || gres->count == 0)
            continue;
        /* A type that is listed again for another socket is added to the row that it has. */
        if (rows.count == 0 || !text_equal(LIST_LAST(rows)->gres, gres->type))
            LIST_ADD(arena, rows, node);
        size = &LIST_LAST(rows)->size;
        LIST_LAST(rows)->gres = gres->type;
        size->gpus = MIN(size->gpus + gres->count, LIMIT_COUNT);
        size->gpus_free = usable ? MAX(0, size->gpus - gpus_in_use(arena, used, gres->type)) : 0;
    }
    if (rows.count == 0)
        LIST_ADD(arena, rows, node);
    return rows;
}

static struct texts copy_of(struct arena *arena, struct texts texts)
{
    struct texts copy = { 0 };

    FOR_EACH (text, texts)
        LIST_ADD(arena, copy, text_copy(arena, *text));
    return copy;
}

/* Adds ROW to NODES. Rows with the same KEY are alike, and share the strings of the first of
 * them. */
static void keep_row(struct arena *arena, struct slurm_node row, const char *key,
                     struct name_map firsts, struct slurm_nodes *nodes)
{
    size_t index = name_map_get_or_set(firsts, key, nodes->count);
    const struct slurm_node *first = index < nodes->count ? &nodes->items[index] : NULL;

    row.name = text_copy(arena, row.name);
    row.partition = first ? first->partition : text_copy(arena, row.partition);
    row.gres = first ? first->gres : text_copy(arena, row.gres);
    row.features = first ? first->features : copy_of(arena, row.features);
    row.gres_names = first ? first->gres_names : copy_of(arena, row.gres_names);
    row.first_alike = index;
    LIST_ADD(arena, *nodes, row);
}

struct slurm_nodes slurm_read_sinfo(struct arena *arena, const char *output)
{
    struct name_map firsts = name_map_make(arena);
    struct slurm_nodes nodes = { 0 };
    struct arena scratch = { 0 };

    for (const char *line; (line = text_take_word(&scratch, &output, "\r\n"));
         arena_free(&scratch)) {
        struct texts fields = text_split(&scratch, text_trim(&scratch, line), '|');
        const char **field = fields.items;
        struct texts cpus = text_split(&scratch, fields.count > FEATURES ? field[CPUS] : "", '/');

        if (cpus.count < 4 || !text_made_of(cpus.items[3], DIGITS))
            continue;
        struct slurm_nodes rows = read_rows(&scratch, field, cpus);

        FOR_EACH (row, rows)
            keep_row(arena, *row,
                     text_format(&scratch, "%s|%s|%s|%s", field[PARTITION], field[GRES],
                                 text_or(row->gres, ""), field[FEATURES]),
                     firsts, &nodes);
    }
    return nodes;
}
