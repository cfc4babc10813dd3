#include "jobs/chain.h"

#include <inttypes.h>

#include "jobs/apply.h"
#include "jobs/links.h"
#include "store/groups.h"
#include "store/job_sets.h"
#include "store/jobs.h"

#define MOST_NAMED 10 /* jobs that are named in the reason why a set waits */

static int wait_for(struct tx *tx, struct job_set *set, const char *reason, struct error *err)
{
    return apply_event(tx, set, (struct event){ EVENT_WAIT, .reason = reason }, err);
}

static int cancel(struct tx *tx, struct job_set *set, struct reference id,
                  struct dependency_state progress, struct error *err)
{
    static const char *const endings[] = {
        [JOB_SUCCEEDED] = "succeeded",     [JOB_FAILED] = "failed", [JOB_TIMEOUT] = "timed out",
        [JOB_CANCELLED] = "was cancelled", [JOB_LOST] = "was lost",
    };
    const char *group = id.group ? text_format(tx->arena, " of g%" PRId64, id.group) : "";
    const char *reason =
        progress.state == JOB_SUCCEEDED
            ? text_format(tx->arena, "it was to run only if %s failed, and that succeeded",
                          reference_name(tx->arena, id))
            : text_format(tx->arena, "its dependency, job %" PRId64 "%s, %s", progress.id, group,
                          endings[progress.state]);

    return apply_event(tx, set, (struct event){ EVENT_CANCEL, .reason = reason }, err);
}

/* Returns 1 if all the set's dependencies have ended as their conditions require. Otherwise it
 * makes the set wait, or cancels it. */
static int await_jobs(struct tx *tx, struct job_set *set, struct error *err)
{
    struct job_links links = { 0 };
    struct references same_name = { 0 };
    struct texts awaited = { 0 };

    links_add(tx->arena, &links, &set->policy);
    links_add(tx->arena, &links, &set->task_policy);
    if (set->policy.singleton && store_same_name_jobs_of(tx, set, &same_name, err) < 0)
        return -1;
    FOR_EACH (id, same_name)
        LIST_ADD(tx->arena, links, { *id, MUST_END });

    FOR_EACH (link, links) {
        struct dependency_state progress;

        if (store_dependency_state(tx, link->id, &progress, err) < 0)
            return -1;
        if ((progress.state > JOB_SUCCEEDED && link->condition == MUST_SUCCEED)
            || (progress.state == JOB_SUCCEEDED && link->condition == MUST_FAIL))
            return cancel(tx, set, link->id, progress, err);

        int unfinished = progress.state > JOB_SUCCEEDED && link->id.group
                             ? store_group_is_unfinished(tx, link->id.group, err)
                             : progress.state < JOB_SUCCEEDED;

        if (unfinished < 0)
            return -1;
        if (unfinished && awaited.count < MOST_NAMED)
            texts_add_once(tx->arena, &awaited, reference_name(tx->arena, link->id));
    }
    if (awaited.count == 0)
        return 1;
    return wait_for(tx, set,
                    text_format(tx->arena, "comes after %s", texts_join(tx->arena, awaited, ", ")),
                    err);
}

/* Applies a group's at_once to a task outside its pool. Returns 1, or 0 if the task must wait
 * because enough of the group's tasks are under way. */
static int await_room(struct tx *tx, struct job_set *set, struct error *err)
{
    int64_t at_once;
    int must_wait = set->group_id || !set->jobs.items->group_id
                        ? 0
                        : store_task_must_wait(tx, set, &at_once, err);

    if (must_wait <= 0)
        return must_wait < 0 ? -1 : 1;
    return wait_for(tx, set, text_format(tx->arena, "at most %" PRId64 " may run at once", at_once),
                    err);
}

/* Fills SEAT with the folder that the set must run in, if there is one. After a job that ran in a
 * user's own folder, later jobs run there too, unless they name a folder themselves. */
static int find_pinned_seat(struct tx *tx, const struct job_set *set, struct last_seat *seat,
                            struct error *err)
{
    int64_t in_place_job = set->policy.from;

    *seat = (struct last_seat){ 0 };
    if (set->pinned_cluster
        || (!set->in_place && store_predecessor_in_place(tx, set, &in_place_job, err) < 0))
        return set->pinned_cluster ? 0 : -1;
    return in_place_job ? store_last_seat(tx, in_place_job, seat, err) : 0;
}

/* Asks the agents to list the files that the set takes. Returns 1 once each has answered or has
 * been revoked. */
static int await_lists(struct tx *tx, struct job_set *set, bool in_place,
                       struct listed_inputs *listed, struct error *err)
{
    if (apply_input_listing(tx, set, in_place, err) < 0
        || store_inputs_listed(tx, set, true, listed, err) < 0)
        return -1;
    if (listed->count == 0)
        return store_inputs_listed(tx, set, false, listed, err) < 0 ? -1 : 1;
    return wait_for(tx, set,
                    text_format(tx->arena,
                                "waits for the agent on %s to list the files of job %" PRId64,
                                listed->items->cluster, listed->items->job),
                    err);
}

int chain_advance(struct tx *tx, struct job_set *set, const char **problem, struct error *err)
{
    struct listed_inputs listed;
    struct last_seat pinned;
    int ready = await_jobs(tx, set, err);

    *problem = NULL;
    if (ready <= 0 || find_pinned_seat(tx, set, &pinned, err) < 0)
        return ready <= 0 ? ready : -1;

    bool in_place = set->in_place || pinned.folder;

    /* Wait for the group's at_once before asking for the lists, which are made only once. If a task
     * in the middle of a chain is cancelled, the next task's dependency has ended while earlier
     * tasks still run. Their files are not complete until they end too. */
    ready = await_room(tx, set, err);
    if (ready > 0)
        ready = await_lists(tx, set, in_place, &listed, err);
    if (ready <= 0)
        return ready;
    set->inputs = input_lists_sizes(tx->arena, listed);
    *problem = input_lists_problem(tx->arena, listed, 0);
    if (!*problem && pinned.folder && !set->in_place)
        *problem = input_lists_conflict(tx->arena, listed, pinned.folder);

    /* A resumed job already has its inputs in the folder of its last try. So if an earlier job's
     * files cannot be had any more, it can still go on in that folder. */
    if (*problem && !set->group_id && set->jobs.items->resumes > 0
        && !input_lists_problem(tx->arena, listed, set->job_id)) {
        *problem = NULL;
        set->inputs = (struct input_sizes){ 0 };
        if (store_last_seat(tx, set->job_id, &pinned, err) < 0)
            return -1;
    }
    int has_code = apply_unblock(tx, set, pinned.cluster, pinned.folder, in_place, err);

    if (has_code == 0)
        *problem = "the server no longer has the files of the job that it runs from";
    return has_code < 0 ? -1 : 1;
}
