#include "scheduler/torque/moab.h"

#include <inttypes.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "scheduler/pbs/stanza.h"

struct moab_queue moab_queue_make(struct arena *arena, struct name_map wanted)
{
    return (struct moab_queue){ arena, wanted, name_map_make(arena), name_map_make(arena) };
}

static void add_blocked(struct moab_queue *queue, const char *number, const char *state)
{
    size_t index = 0;

    while (index < queue->states.count && !text_equal(queue->states.items[index], state))
        index++;
    if (index == queue->states.count)
        LIST_ADD(queue->arena, queue->states, text_copy(queue->arena, state));
    name_map_set(queue->blocked, number, (int64_t)index);
}

static void read_line(struct moab_queue *queue, struct arena *scratch, const char *line)
{
    enum {
        ID,
        USER,
        STATE,
        PROCS,
        LIMIT,
        QUEUED,
        FIELDS
    };
    struct texts fields = text_words(scratch, line, BLANKS);
    const char **field = fields.items;

    if (fields.count > 0 && strstr(text_lower(scratch, line), " jobs---")) {
        const char *section = text_lower(scratch, field[0]);

        queue->section = texts_have(TEXTS("eligible", "idle"), section) ? MOAB_ELIGIBLE
                         : text_equal(section, "blocked")               ? MOAB_BLOCKED
                                                                        : MOAB_OTHER;
    }
    if (fields.count < FIELDS || !text_made_of(field[PROCS], DIGITS)
        || !text_made_of(field[STATE], LETTERS))
        return;
    const char *number = text_until(scratch, field[ID], ".*"); /* a star marks a reservation */

    if (queue->section == MOAB_BLOCKED)
        add_blocked(queue, number, field[STATE]);
    if (queue->section == MOAB_ELIGIBLE && name_map_get(queue->wanted, number) != NONE)
        name_map_set(queue->eligible, number, queue->eligible_count);
    queue->eligible_count += queue->section == MOAB_ELIGIBLE;
}

void moab_read_showq(void *queue, const char *line)
{
    struct arena scratch = { 0 };

    read_line(queue, &scratch, line);
    arena_free(&scratch);
}

struct scheduler_job *moab_explain(struct arena *arena, const struct moab_queue *queue,
                                   struct listing *listing)
{
    struct scheduler_job *next = NULL;
    int64_t best = INT64_MAX;

    FOR_EACH (listed, listing->jobs) {
        const char *number = text_until(arena, listed->id, ".");
        int64_t position = name_map_get(queue->eligible, number);
        int64_t state = name_map_get(queue->blocked, number);

        if (listed->state != LISTED_PENDING)
            continue;
        if (position != NONE)
            listed->detail = text_format(arena, "number %" PRId64 " in Moab's queue", position + 1);
        else if (state != NONE)
            listed->detail = text_format(arena, "blocked by Moab (%.20s); `checkjob %s` says why",
                                         queue->states.items[state], number);
        if (position != NONE && position < best) {
            best = position;
            next = listed;
        }
    }
    return next;
}

/* From "Estimated Rsv based start in 1:04:55 on Fri Jul 15 12:53:40". The seconds are dropped, or
 * the job's reason would change in every survey interval. */
void moab_read_showstart(struct arena *arena, const char *output, struct scheduler_job *listed)
{
    const char *estimate =
        text_trim(arena, text_until(arena, pbs_past(output, " start in "), "\n"));
    const char *start = pbs_past(estimate, " on "), *seconds = strrchr(start, ':');

    if (seconds && strspn(estimate, DIGITS) > 0) /* not INFINITY, nor in the past */
        listed->detail = text_format(
            arena, "%s; may start %s", listed->detail,
            utf8_cut(arena, utf8_printable(arena, arena_copy(arena, start, seconds - start)),
                     LIMIT_NAME));
}
