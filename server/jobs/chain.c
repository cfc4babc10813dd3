#include "jobs/chain.h"

#include <inttypes.h>

#include "jobs/apply.h"
#include "jobs/links.h"
#include "store/groups.h"
#include "store/job_sets.h"
#include "store/jobs.h"

#define MOST_NAMED 10 /* in the reason why a party waits */

static int hold_back(struct tx *tx, struct job_set *set, const char *reason, struct error *err)
{
    return apply_event(tx, set, (struct event){ EVENT_WAIT, .reason = reason }, err);
}

static int cancel(struct tx *tx, struct job_set *set, struct reference id, struct progress progress,
                  struct error *err)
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

/* Returns 1 if all that it comes after have ended as they must. */
static int await_jobs(struct tx *tx, struct job_set *set, struct error *err)
{
    struct job_links links = { 0 };
    struct references namesakes = { 0 };
    struct texts awaited = { 0 };

    links_add(tx->arena, &links, &set->policy);
    links_add(tx->arena, &links, &set->task_policy);
    if (set->policy.singleton && store_namesakes_of(tx, set, &namesakes, err) < 0)
        return -1;
    FOR_EACH (id, namesakes)
        LIST_ADD(tx->arena, links, { *id, MUST_END });

    FOR_EACH (link, links) {
        struct progress progress;

        if (store_progress(tx, link->id, &progress, err) < 0)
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
    return hold_back(tx, set,
                     text_format(tx->arena, "comes after %s", texts_join(tx->arena, awaited, ", ")),
                     err);
}

/* Returns 1 unless it is a task with links of its own, and enough of its group are under way. */
static int await_room(struct tx *tx, struct job_set *set, struct error *err)
{
    int64_t at_once;
    int must_wait = set->group_id || !set->jobs.items->group_id
                        ? 0
                        : store_task_must_wait(tx, set, &at_once, err);

    if (must_wait <= 0)
        return must_wait < 0 ? -1 : 1;
    return hold_back(tx, set,
                     text_format(tx->arena, "at most %" PRId64 " may run at once", at_once), err);
}

/* A job that ran in a user's folder keeps its successors there, unless they name their own. */
static int find_home(struct tx *tx, const struct job_set *set, struct last_seat *seat,
                     struct error *err)
{
    int64_t host = set->policy.from;

    *seat = (struct last_seat){ 0 };
    if (set->home_cluster
        || (!set->in_place && store_predecessor_in_place(tx, set, &host, err) < 0))
        return set->home_cluster ? 0 : -1;
    return host ? store_last_seat(tx, host, seat, err) : 0;
}

static struct input_source *source_for(struct arena *arena, struct input_sizes *sizes,
                                       const struct listed_input *input)
{
    FOR_EACH (source, sizes->sources)
        if (source->agent_id == input->agent_id)
            return source;
    LIST_ADD(arena, sizes->sources, { input->agent_id, input->cluster });
    return LIST_LAST(sizes->sources);
}

/* What the jobs that it names have written adds up. What they took themselves is mostly the same,
 * and is on each of their clusters, so the largest counts. */
static struct input_sizes add_up(struct arena *arena, struct listed_inputs listed)
{
    struct input_sizes sizes = { 0 };
    int64_t most_inherited = 0;

    FOR_EACH (input, listed) {
        int64_t bytes = input->is_direct ? input->bytes : 0;

        if (input->has_files || input->inherited_bytes > 0)
            source_for(arena, &sizes, input)->bytes += bytes;
        sizes.bytes += bytes;
    }
    FOR_EACH (source, sizes.sources) {
        int64_t inherited = 0;

        FOR_EACH (input, listed)
            if (input->is_direct && input->agent_id == source->agent_id)
                inherited = MAX(inherited, input->inherited_bytes);
        source->bytes += inherited;
        most_inherited = MAX(most_inherited, inherited);
    }
    sizes.bytes += most_inherited;
    return sizes;
}

/* Returns 1 once every list is there, or cannot be had. */
static int await_lists(struct tx *tx, struct job_set *set, bool in_place,
                       struct listed_inputs *listed, struct error *err)
{
    if (store_inputs_ask(tx, set, in_place, err) < 0
        || store_inputs_listed(tx, set, true, listed, err) < 0)
        return -1;
    if (listed->count == 0)
        return store_inputs_listed(tx, set, false, listed, err) < 0 ? -1 : 1;
    return hold_back(tx, set,
                     text_format(tx->arena,
                                 "waits for the agent on %s to list the files of job %" PRId64,
                                 listed->items->cluster, listed->items->job),
                     err);
}

/* Why the party cannot have those files, or NULL. With a JOB, only that one's count. */
static const char *find_problem(struct arena *arena, struct listed_inputs listed, int64_t job)
{
    if (listed.count > LIMIT_INPUTS)
        return text_format(
            arena,
            "it would take the files of more than %d jobs; leave some out with --take ID:none",
            LIMIT_INPUTS);
    FOR_EACH (input, listed) {
        const char *why = input->done ? input->problem : "its agent is revoked";

        if (why && (!job || input->job == job))
            return text_format(
                arena,
                "the files of job %" PRId64
                " on %s cannot be had: %s. Run that job again, or do without them: --take %" PRId64
                ":none",
                input->job, input->cluster, why, input->job);
    }
    return NULL;
}

/* Berth writes nothing into a user's folder, and the job has not asked to run in one. */
static const char *find_stranded(struct arena *arena, struct listed_inputs listed,
                                 const char *folder)
{
    FOR_EACH (input, listed)
        if (input->has_files)
            return text_format(arena,
                               "a job before it ran in place, so it would run in %s, without the "
                               "files of job %" PRId64
                               "; leave one of the two out with --take ID:none, or name that "
                               "folder with --chdir and read $BERTH_INPUTS",
                               folder, input->job);
    return NULL;
}

int chain_advance(struct tx *tx, struct job_set *set, const char **problem, struct error *err)
{
    struct listed_inputs listed;
    struct last_seat home;
    int ready = await_jobs(tx, set, err);

    *problem = NULL;
    if (ready <= 0 || find_home(tx, set, &home, err) < 0)
        return ready <= 0 ? ready : -1;

    bool in_place = set->in_place || home.folder;

    /* Files are listed once, and a task that was cancelled ends before those that it follows. */
    ready = await_room(tx, set, err);
    if (ready > 0)
        ready = await_lists(tx, set, in_place, &listed, err);
    if (ready <= 0)
        return ready;
    set->inputs = add_up(tx->arena, listed);
    *problem = find_problem(tx->arena, listed, 0);
    if (!*problem && home.folder && !set->in_place)
        *problem = find_stranded(tx->arena, listed, home.folder);

    /* A job that resumes has those files in its own folder, and so can still go on there. */
    if (*problem && !set->group_id && set->jobs.items->resumes > 0
        && !find_problem(tx->arena, listed, set->job_id)) {
        *problem = NULL;
        set->inputs = (struct input_sizes){ 0 };
        if (store_last_seat(tx, set->job_id, &home, err) < 0)
            return -1;
    }

    int has_code =
        set->policy.from && !in_place ? store_snapshot_inherit(tx, set, set->policy.from, err) : 1;

    if (has_code == 0)
        *problem = "the server no longer has the files of the job that it runs from";
    return has_code < 0
                   || store_job_set_unblock(tx, set, home.cluster, home.folder, in_place, err) < 0
               ? -1
               : 1;
}
