/* The folders loop: removes the folders of ended attempts that may go, and tells the server which
 * are gone. It does so once an hour, and sooner if a folder has vanished. To spare a shared file
 * system, it then rests for one second per folder. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "attempt/tidy.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/wire/folders.h"
#include "loops/loop.h"

#define EVERY_S 3600

/* A listing that is this many survey intervals old cannot say which folders are in use. */
#define STALE_INTERVALS 10

struct folders_state {
    int64_t check_at, due_at; /* by clock_steady() */
    nlink_t links; /* the link count of jobs/, which on most file systems counts its folders */
};

/* The last folder that the server has listed. */
struct page_cursor {
    char attempt_id[ATTEMPT_ID_LENGTH + 1];
    int64_t seat;
};

static enum folder_state find_state(struct arena *arena, const struct job_folder *folder,
                                    struct texts expired)
{
    const char *seat = path_parent(arena, folder->path);
    const char *attempt = folder->seat > 0 ? path_parent(arena, seat) : seat;
    bool is_ours = strstr(path_base(attempt), folder->attempt_id);
    struct error ignored;
    int there = file_check(folder->path, &ignored);

    if (there > 0 && is_ours) /* a purge takes the oldest files first, and may leave the folders */
        there = file_check(path_join(arena, attempt, "wrapper.sh"), &ignored);
    if (there != 0)
        return there > 0 ? FOLDER_THERE : folder->state;
    FOR_EACH (attempt_id, expired)
        if (strstr(folder->path, *attempt_id))
            return FOLDER_EXPIRED;
    return folder->state == FOLDER_THERE ? FOLDER_PURGED : folder->state;
}

/* The size of a folder that the server has no size for, since the job's results never came. A
 * folder that is not the attempt's own counts as empty. */
static int64_t measure(const struct job_folder *folder)
{
    struct arena arena = { 0 };
    struct manifest files = { 0 };
    struct error ignored; /* it stays unmeasured */
    bool failed = strstr(folder->path, folder->attempt_id)
                  && folder_scan(&arena, folder->path, (struct texts){ 0 }, &files, &ignored) < 0;
    int64_t bytes = failed ? NONE : manifest_bytes(files);

    arena_free(&arena);
    return bytes;
}

/* Checks one page of the server's list of folders, and reports what has changed. Moves AFTER on,
 * and returns 1 if there may be another page. */
static int report_page(const struct worker *worker, struct arena *arena, struct texts expired,
                       struct page_cursor *after, struct error *err)
{
    struct job_folders page, changed = { 0 };
    struct call get = { .path = text_format(arena, "/v1/agent/folders?after=%s&seat=%" PRId64,
                                            after->attempt_id, after->seat),
                        .schema = &job_folders_schema,
                        .record = &page };

    if (client_call(worker->client, arena, &get, err) < 0)
        return -1;
    FOR_EACH (folder, page.folders) {
        if (!is_hex(folder->attempt_id, ATTEMPT_ID_LENGTH) || !folder->path
            || strcmp(folder->attempt_id, after->attempt_id) < 0
            || (text_equal(folder->attempt_id, after->attempt_id) && folder->seat <= after->seat))
            return fail(err, ERROR_INVALID, "the server sent a malformed list of folders");
        enum folder_state state = find_state(arena, folder, expired);

        int64_t bytes = state == FOLDER_THERE && folder->bytes == NONE ? measure(folder) : NONE;

        if (state != folder->state || bytes != NONE)
            LIST_ADD(arena, changed.folders,
                     { folder->attempt_id, folder->seat, .state = state, bytes });
        snprintf(after->attempt_id, sizeof after->attempt_id, "%s", folder->attempt_id);
        after->seat = folder->seat;
    }
    struct call post = { "POST", "/v1/agent/folders",
                         record_to_json(arena, &job_folders_schema, &changed) };

    if (changed.folders.count > 0 && client_call(worker->client, arena, &post, err) < 0)
        return -1;
    return page.folders.count == LIMIT_PAGE;
}

/* Returns how many folders there were. */
static int64_t tidy_and_report(const struct worker *worker, struct arena *arena,
                               struct texts queued_from, struct error *err)
{
    struct needed_folders needed = { 0 };
    struct call get = { .path = "/v1/agent/folders/needed",
                        .schema = &needed_folders_schema,
                        .record = &needed };
    struct page_cursor after = { "0" };
    struct texts expired = { 0 };
    int more = 1;

    if (worker->agent->profile.keep_s && client_call(worker->client, arena, &get, err) < 0)
        return -1;
    int64_t count = tidy_work_dir(arena, worker->agent,
                                  (struct folder_use){ needed.attempt_ids, queued_from }, &expired);

    while (more > 0) {
        struct arena scratch = { 0 };

        more = report_page(worker, &scratch, expired, &after, err);
        arena_free(&scratch);
    }
    return more < 0 ? -1 : count;
}

static nlink_t count_links(struct arena *arena, const struct profile *profile)
{
    struct stat status;

    return stat(path_join(arena, profile->work_dir, "jobs"), &status) == 0 ? status.st_nlink : 0;
}

static int64_t tidy_when_due(struct worker *worker, struct arena *arena, struct error *err)
{
    const struct profile *profile = &worker->agent->profile;
    struct folders_state *state = worker->memory;
    int64_t now = clock_steady(), interval_ms = profile->poll_s * SECOND_MS;

    if (now < state->check_at)
        return state->check_at - now;
    const struct listing *listing = shared_state_read(worker->shared, SHARED_LISTING, arena);
    bool is_current = listing && clock_now() - listing->began_at < STALE_INTERVALS * interval_ms;

    if (!shared_state_has(worker->shared, SHARED_ORDERS) || (profile->keep_s && !is_current))
        return UNTIL_WOKEN;
    nlink_t links = count_links(arena, profile);
    int64_t rest_s = 0;

    if (now >= state->due_at || links < state->links) {
        rest_s = tidy_and_report(worker, arena,
                                 listing ? listing->direct.queued_from : (struct texts){ 0 }, err);
        if (rest_s < 0)
            return -1;
        state->due_at =
            now + (profile->keep_s ? MIN(profile->keep_s, EVERY_S) : EVERY_S) * SECOND_MS;
    }
    state->links = links;
    state->check_at = clock_steady() + MAX(interval_ms, rest_s * SECOND_MS);
    return interval_ms;
}

const struct loop folders_loop = { "folders", sizeof(struct folders_state), tidy_when_due };
