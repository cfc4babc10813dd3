#include "scheduler/torque/moab.h"

#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "scheduler/pbs/stanza.h"

struct moab_queue moab_read_showq(struct arena *arena, const char *output)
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
    struct texts lines = text_words(arena, output, "\r\n");
    struct moab_queue queue = { 0 };
    const char *section = "";

    FOR_EACH (line, lines) {
        struct texts fields = text_words(arena, *line, BLANKS);
        const char **field = fields.items;

        if (fields.count > 0 && strstr(text_lower(arena, *line), " jobs---"))
            section = text_lower(arena, field[0]);
        if (fields.count < FIELDS || !text_made_of(field[PROCS], DIGITS)
            || !text_made_of(field[STATE], LETTERS))
            continue;
        const char *number = text_until(arena, field[ID], ".*"); /* a star marks a reservation */

        if (texts_have(TEXTS("eligible", "idle"), section)) {
            LIST_ADD(arena, queue.eligible, number);
        } else if (text_equal(section, "blocked")) {
            LIST_ADD(arena, queue.blocked, number);
            LIST_ADD(arena, queue.blocked_states, field[STATE]);
        }
    }
    return queue;
}

/* The count, if it is not there. */
static size_t index_of(struct texts texts, const char *text)
{
    size_t index = 0;

    while (index < texts.count && !text_equal(texts.items[index], text))
        index++;
    return index;
}

struct sighting *moab_explain(struct arena *arena, const struct moab_queue *queue,
                              struct listing *listing)
{
    struct sighting *next = NULL;
    size_t best = queue->eligible.count;

    FOR_EACH (sighting, listing->sightings) {
        const char *number = text_until(arena, sighting->id, ".");
        size_t place = index_of(queue->eligible, number), row = index_of(queue->blocked, number);

        if (sighting->state != SIGHTED_PENDING)
            continue;
        if (place < queue->eligible.count)
            sighting->detail = text_format(arena, "number %zu in Moab's queue", place + 1);
        else if (row < queue->blocked.count)
            sighting->detail = text_format(arena, "blocked by Moab (%.20s); `checkjob %s` says why",
                                           queue->blocked_states.items[row], number);
        if (place < best) {
            best = place;
            next = sighting;
        }
    }
    return next;
}

/* "Estimated Rsv based start in   1:04:55 on Fri Jul 15 12:53:40". The seconds would make it a
 * new reason at every poll. */
void moab_read_showstart(struct arena *arena, const char *output, struct sighting *sighting)
{
    const char *estimate =
        text_trim(arena, text_until(arena, pbs_past(output, " start in "), "\n"));
    const char *moment = pbs_past(estimate, " on "), *seconds = strrchr(moment, ':');

    if (seconds && strspn(estimate, DIGITS) > 0) /* else it is INFINITY, or in the past */
        sighting->detail = text_format(
            arena, "%s; may start %s", sighting->detail,
            utf8_cut(arena, utf8_inert(arena, arena_copy(arena, moment, seconds - moment)),
                     LIMIT_NAME));
}
