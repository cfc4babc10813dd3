#include "scheduler/scheduler.h"

#include <string.h>

#include "berth/base/rule.h"

bool scheduler_job_has_ended(const struct scheduler_job *listed)
{
    return listed->state >= LISTED_EXITED;
}

/* Compares only the jobs' numbers, since PBS may spell the server after the number in several
 * ways. */
static bool is_same_job(const char *id, const char *other)
{
    size_t length = strcspn(id, ".");

    return length == strcspn(other, ".") && strncmp(id, other, length) == 0;
}

const struct scheduler_job *listing_find(const struct listing *listing, const char *attempt_id,
                                         const char *id)
{
    const struct scheduler_job *found = NULL;

    for (int64_t at = NONE;
         (at = ATTEMPT_FIND(listing->by_id, listing->jobs, attempt_id, at)) != NONE;) {
        const struct scheduler_job *listed = &listing->jobs.items[at];

        if (RULE("duplicate-is-not-the-run", id && !is_same_job(listed->id, id)))
            continue;
        if (!found || scheduler_job_has_ended(found))
            found = listed;
    }
    return found;
}
