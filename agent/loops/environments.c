/* The environments loop: runs the builds that staging has asked for, one at a time, removes those
 * that are no longer wanted, and reports the rest to the server. While nothing is being built it
 * touches the disk only once an hour, or when a job or the server asks. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "attempt/secrets.h"
#include "berth/base/crypto.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "environment/build_job.h"
#include "loops/loop.h"

#define UNUSED_LIFE_MS (30 * DAY_MS)
#define FAILED_LIFE_MS (7 * DAY_MS)

/* A build's job counts as cut off once the listings have lacked it for this many intervals. */
#define MISSED_INTERVALS 3

/* A running build is looked at every LOOK_SHARE of its time so far, within these bounds. */
#define LOOK_SHARE 50
#define SHORTEST_LOOK_MS 50
#define LONGEST_LOOK_MS (5 * SECOND_MS)

struct environments_state {
    int64_t due_at; /* by clock_steady() */
    int64_t busy_since;
    int64_t requests, epoch;
    char
        unwanted[DIGEST_LENGTH + 1]; /* the digest of the ids that the server last wanted removed */
    char reported[DIGEST_LENGTH + 1]; /* the digest of the last report that the server took */

    /* The build that the scheduler has, or "", and its state as last seen. */
    char active[ATTEMPT_ID_LENGTH + 1];
    enum build_state active_state;
    int64_t listing_at;
};

static const char *tag_of(struct arena *arena, const struct build *build)
{
    return batch_tag(arena, build->view.id, BUILD_JOB_NAME);
}

/* Does what build.sh would have done at its end: the job's files and secrets must not stay. */
static int discard_job_files(struct arena *arena, const struct build *build, struct error *err)
{
    return folder_remove(build_path(arena, build, SECRETS_FILE), err) < 0
               ? -1
               : folder_remove(build_path(arena, build, "work"), err);
}

static int end_as_failed(struct arena *arena, struct build *build, const char *reason,
                         struct error *err)
{
    build->view.state = BUILD_FAILED;
    if (discard_job_files(arena, build, err) < 0
        || file_append(arena, build_path(arena, build, "log"),
                       bytes_of(text_format(arena, "berth: %s\n", reason)), false, err)
               < 0)
        return -1;
    return build_mark(arena, build, "exit", "1 0 0", err);
}

/* After an unsure answer the job may exist, so it is followed like one that was accepted. */
static int submit(const struct worker *worker, struct arena *arena, struct build *build,
                  struct error *err)
{
    const struct survey *survey = shared_state_read(worker->shared, SHARED_SURVEY, arena);
    struct error refusal;

    build->submitted_at = clock_now();
    if (build_mark(arena, build, "submitted", "", err) < 0)
        return -1;
    log_event(LOG_INFO, NO_FIELDS, "building %s in %s", build->view.file, build->view.folder);
    if (build_submit(arena, worker->agent, survey, build, &refusal) == 0)
        return 0;
    if (refusal.kind == ERROR_REFUSED)
        return end_as_failed(arena, build, refusal.text, err);
    if (refusal.kind == ERROR_BUSY)
        remove(build_path(arena, build, "submitted"));
    *err = refusal;
    return -1;
}

/* Holds an unfinished build against the scheduler's listing. */
static int follow(const struct worker *worker, struct arena *arena, const struct listing *listing,
                  struct build *build, struct error *err)
{
    const struct scheduler_job *listed = listing_find(listing, build->view.id, NULL);
    int64_t patience_ms = (MISSED_INTERVALS * worker->agent->profile.poll_s + 1) * SECOND_MS;
    bool is_hopeless = listed && listed->state == LISTED_HOPELESS;

    if (listed && !is_hopeless && !scheduler_job_has_ended(listed))
        return build_mark(arena, build, "submitted", "", err);
    if (!is_hopeless
        && (listing->is_partial || listing->began_at < build->submitted_at + patience_ms))
        return 0;
    shared_state_add(worker->shared, SET_TO_CANCEL, tag_of(arena, build));
    if (is_hopeless)
        return end_as_failed(arena, build,
                             text_format(arena, "the scheduler would never start the build (%s)",
                                         text_or(listed->detail, "?")),
                             err);
    build->view.state = BUILD_DAMAGED;
    return build_mark(arena, build, "damaged", "", err) < 0 ? -1
                                                            : discard_job_files(arena, build, err);
}

/* Follows the build that the scheduler has. If there is none, submits the one that has waited
 * longest. */
static int advance(const struct worker *worker, struct arena *arena, struct builds builds,
                   struct error *err)
{
    const struct listing *listing = shared_state_read(worker->shared, SHARED_LISTING, arena);
    struct environments_state *state = worker->memory;
    struct build *active = NULL, *next = NULL;

    state->listing_at = listing ? listing->began_at : 0;
    FOR_EACH (build, builds) {
        if (build_is_unfinished(&build->view) && build->submitted_at && listing
            && follow(worker, arena, listing, build, err) < 0)
            return -1;
        if (build_is_unfinished(&build->view) && build->submitted_at)
            active = build;
        else if (build_is_unfinished(&build->view))
            next = build;
    }
    if (!active && next) {
        active = next;
        state->busy_since = clock_steady();
        if (submit(worker, arena, active, err) < 0)
            return -1;
    }
    snprintf(state->active, sizeof state->active, "%s", active ? active->view.id : "");
    state->active_state = active ? MIN(active->view.state, BUILD_RUNNING) : BUILD_WAITING;
    return 0;
}

static bool is_in_use(struct arena *arena, const struct agent *agent, const struct orders *orders,
                      const struct build *build)
{
    const char *real = path_real(arena, build->view.folder);

    FOR_EACH (order, orders->orders) {
        const char *folder = batch_folder(arena, agent->profile.work_dir,
                                          format_integer(arena, order->job_id), order->attempt_id);

        if (text_equal(path_real(arena, path_join(arena, folder, BUILD_LINK)), real))
            return true;
    }
    return false;
}

static bool has_expired(const struct build *build)
{
    return clock_now() - build->view.used_at
           > (build->view.state == BUILD_READY ? UNUSED_LIFE_MS : FAILED_LIFE_MS);
}

/* Removes the builds that are unwanted, long unused or too many, unless a job is using them. The
 * cache goes with them, since it would keep their packages on the disk. */
static int remove_unwanted(const struct worker *worker, struct arena *arena,
                           const struct orders *orders, struct builds *builds, struct error *err)
{
    struct builds kept = { 0 };
    bool is_building = false;

    FOR_EACH (build, *builds) {
        bool goes = build->view.state == BUILD_REMOVING || has_expired(build)
                    || kept.count >= LIMIT_BUILDS
                    || texts_have(orders->unwanted_builds, build->view.id);

        if (goes && build_is_unfinished(&build->view) && build->submitted_at)
            shared_state_add(worker->shared, SET_TO_CANCEL, tag_of(arena, build));
        if (goes && build->view.state != BUILD_REMOVING)
            build_mark(arena, build, "unwanted", "",
                       &(struct error){ 0 }); /* the disk may be full */
        build->view.state = goes ? BUILD_REMOVING : build->view.state;
        is_building |= build_is_unfinished(&build->view);
        if (!goes || is_in_use(arena, worker->agent, orders, build))
            LIST_ADD(arena, kept, *build);
        else if (folder_remove(build->view.folder, err) < 0)
            return -1;
    }
    bool drops_cache = kept.count < builds->count && !is_building;

    *builds = kept;
    return drops_cache ? folder_remove(builds_path(arena, worker->agent, BUILD_CACHE), err) : 0;
}

/* The jobs that wait are told of a change after the server, so that the log of a failed build is
 * there by the time that they fail. */
static int report(const struct worker *worker, struct arena *arena, struct builds builds,
                  struct error *err)
{
    struct environments_state *state = worker->memory;
    struct build_report message = { 0 };
    struct texts states = { 0 };

    for (size_t i = 0; i < MIN(builds.count, LIMIT_BUILDS); i++) {
        struct build_view view = builds.items[i].view;

        if (view.state == BUILD_FAILED || view.state == BUILD_DAMAGED)
            view.log = build_log(arena, &builds.items[i], LIMIT_BUILD_LOG);
        LIST_ADD(arena, message.builds, view);
        LIST_ADD(arena, states,
                 text_format(arena, "%s %d %" PRId64, view.id, view.state, view.used_at / DAY_MS));
    }
    texts_sort(&states);
    const char *digest = digest_of(arena, bytes_of(texts_join(arena, states, " ")));
    struct call call = { "PUT", "/v1/agent/environments",
                         record_to_json(arena, &build_report_schema, &message) };

    if (text_equal(digest, state->reported))
        return 0;
    if (client_call(worker->client, arena, &call, err) < 0)
        return -1;
    snprintf(state->reported, sizeof state->reported, "%s", digest);
    shared_state_count(worker->shared, COUNT_BUILD_CHANGES, 1);
    shared_state_wake(worker->shared);
    return 0;
}

/* Returns when the next round is due by itself: sooner while a build waits for its last job to
 * end. */
static int64_t tend_builds(const struct worker *worker, struct arena *arena,
                           const struct orders *orders, struct error *err)
{
    const struct environments_state *state = worker->memory;
    int64_t rest_ms = HOUR_MS;
    struct builds builds;

    if (builds_list(arena, worker->agent, &builds, err) < 0
        || remove_unwanted(worker, arena, orders, &builds, err) < 0
        || advance(worker, arena, builds, err) < 0)
        return -1;
    FOR_EACH (build, builds) {
        if (!*state->active)
            build_verify(arena, build, DAY_S);
        if (build->view.state == BUILD_REMOVING)
            rest_ms = worker->agent->profile.poll_s * SECOND_MS;
    }
    return report(worker, arena, builds, err) < 0 ? -1 : clock_steady() + rest_ms;
}

/* Whether the active build has started or ended, or a new listing may say something of it. */
static bool active_has_news(const struct worker *worker, struct arena *arena)
{
    const struct environments_state *state = worker->memory;
    const struct listing *listing = shared_state_read(worker->shared, SHARED_LISTING, arena);
    struct texts files = { 0 };
    struct error ignored; /* the round then finds the build gone */

    if (!*state->active)
        return false;
    return folder_list(arena, builds_path(arena, worker->agent, state->active), &files, &ignored)
               < 0
           || texts_have(files, "exit") || texts_have(files, "damaged")
           || (state->active_state == BUILD_WAITING && texts_have(files, "started"))
           || (listing && listing->began_at != state->listing_at);
}

static int64_t tend_when_due(struct worker *worker, struct arena *arena, struct error *err)
{
    const struct orders *orders = shared_state_read(worker->shared, SHARED_ORDERS, arena);
    struct environments_state *state = worker->memory;
    int64_t requests = shared_state_count(worker->shared, COUNT_BUILD_REQUESTS, 0);

    if (!orders)
        return UNTIL_WOKEN;
    const char *unwanted =
        digest_of(arena, bytes_of(texts_join(arena, orders->unwanted_builds, " ")));

    if (orders->epoch_info.epoch != state->epoch) /* a restored server has an older list */
        *state = (struct environments_state){ .epoch = orders->epoch_info.epoch };
    if (clock_steady() >= state->due_at || requests != state->requests
        || !text_equal(unwanted, state->unwanted) || active_has_news(worker, arena)) {
        state->due_at = tend_builds(worker, arena, orders, err);
        if (state->due_at < 0)
            return -1;
        state->requests = requests;
        snprintf(state->unwanted, sizeof state->unwanted, "%s", unwanted);
    }
    if (!*state->active)
        return MAX(1, state->due_at - clock_steady());
    return MAX(SHORTEST_LOOK_MS,
               MIN((clock_steady() - state->busy_since) / LOOK_SHARE, LONGEST_LOOK_MS));
}

const struct loop environments_loop = { "environments", sizeof(struct environments_state),
                                        tend_when_due };
