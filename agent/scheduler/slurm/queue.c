#include "scheduler/slurm/queue.h"

#include <string.h>

#include "berth/base/limits.h"
#include "scheduler/numbers.h"
#include "scheduler/slurm/jobs.h"

struct slurm_queue slurm_queue_make(struct arena *arena)
{
    return (struct slurm_queue){ .arena = arena, .demand_by_request = name_map_make(arena) };
}

/* Jobs that are held, or that wait for a dependency or a limit, do not compete for nodes. In place
 * of "Resources" Slurm may give a sentence about the nodes or their topology. */
static bool waits_for_nodes(const char *reason)
{
    static const char *const sentences[] = { "Nodes required", "Nodes_required", "Required nodes",
                                             "Required_nodes", "topology" };

    return texts_have(TEXTS("Resources", "Priority"), reason)
           || text_has_any(reason, sentences, COUNT(sentences));
}

static int64_t number_after(const char *text, char mark, int64_t fallback)
{
    const char *found = strchr(text, mark);

    return found ? leading_count(found + 1) : fallback;
}

/* How many tasks of an array such as "1-100:3,500%5" may run at once; 1 for a plain job. */
static int64_t count_tasks(struct arena *arena, const char *tasks)
{
    struct texts ranges = text_words(arena, text_until(arena, tasks, "%"), ",");
    int64_t count = 0;

    FOR_EACH (range, ranges) {
        int64_t first = leading_count(*range);
        int64_t last = number_after(*range, '-', first), step = number_after(*range, ':', 1);

        count += MAX(0, last - first) / MAX(1, step) + 1;
    }
    return MAX(1, MIN(count, number_after(tasks, '%', LIMIT_COUNT)));
}

static void add_line(struct slurm_queue *queue, struct arena *scratch, const char *line)
{
    enum {
        PARTITIONS,
        REASON,
        TRES,
        TASKS,
        WANTS,
        FIELDS
    };
    struct texts fields = text_split(scratch, line, '|');
    const char **field = fields.items, *gres;

    if (fields.count < FIELDS || !waits_for_nodes(field[REASON]))
        return;
    bool needs_gpus = slurm_tres_gpus(scratch, field[TRES], &gres) > 0;
    const char *constraint =
        texts_join(scratch, (struct texts){ field + WANTS, fields.count - WANTS }, "|");
    const char *key = text_format(scratch, "%s|%d|%s|%s", field[PARTITIONS], needs_gpus,
                                  text_or(gres, ""), constraint);
    size_t index = name_map_get_or_set(queue->demand_by_request, key, queue->count);

    if (index == queue->count)
        LIST_ADD(queue->arena, *queue,
                 { text_split(queue->arena, field[PARTITIONS], ','), needs_gpus,
                   text_copy(queue->arena, gres), text_copy(queue->arena, constraint) });
    queue->items[index].jobs += count_tasks(scratch, field[TASKS]);
}

void slurm_queue_add(void *queue, const char *line)
{
    struct arena scratch = { 0 };

    add_line(queue, &scratch, text_until(&scratch, line, "\r"));
    arena_free(&scratch);
}
