#include <inttypes.h>

#include "berth/base/utf8.h"
#include "berth/model/task_folder.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "client/follow.h"
#include "client/group.h"
#include "commands/commands.h"
#include "files/deliver.h"
#include "files/results.h"
#include "output/jobs.h"
#include "output/terminal.h"

struct settings {
    struct fetch_request request;
    bool force;
};

/* Waits for the job to end, since without --fetch its files reach the server only then. */
static int await_job(struct session *session, int64_t id, struct error *err)
{
    struct job_view job;

    if (job_fetch(session, id, "", &job, NULL, err) < 0)
        return -1;
    if (job_is_direct(&job)) /* a direct job has no files, as the server will say */
        return 0;
    if (!job_state_is_final(job.state))
        log_line("%s; waiting for it to end (--fetch asks for files now)",
                 job_sentence(session->arena, &job));
    return job_await_end(session, id, &job, NULL, err);
}

static void report(struct invocation *call, const struct fetch_result *fetched,
                   const struct delivery *delivery)
{
    struct arena *arena = call->arena;

    if (call->json)
        print_json(arena,
                   json_keep(arena, json_pack("{sO sO sO sO sO}", "written",
                                              texts_to_json(arena, delivery->written), "same",
                                              texts_to_json(arena, delivery->same), "conflicts",
                                              texts_to_json(arena, delivery->conflicts), "left_out",
                                              texts_to_json(arena, fetched->left_out), "missing",
                                              texts_to_json(arena, fetched->missing))));
    else
        FOR_EACH (path, delivery->written)
            puts(utf8_printable(arena, *path));
    if (delivery->same.count > 0)
        log_line("Already here, and the same: %s.",
                 text_counted(arena, (int64_t)delivery->same.count, "file"));
    if (fetched->left_out.count > 0)
        log_line("%s (--fetch NAME asks for one):\n  %s",
                 fetched->purged ? "Left on the cluster, where they may be gone"
                                 : "Still on the cluster",
                 texts_join(arena, fetched->left_out, "\n  "));
}

/* What has been downloaded so far. Paths are relative to the command's DIR. */
struct totals {
    struct delivery delivery;
    struct fetch_result fetched;
    json_t *in_place; /* the paths already downloaded for tasks that share one folder */
};

static void add_below(struct arena *arena, struct texts *all, const char *below, struct texts paths)
{
    FOR_EACH (path, paths)
        LIST_ADD(arena, *all, path_join(arena, below, *path));
}

/* A project's `fetch` is for all its jobs, so one that wrote no such files has not failed. */
static bool fetches_by_default(struct session *session, int64_t id)
{
    struct spec spec;
    struct call get = { .path = reference_path(session->arena, (struct reference){ id },
                                               "/spec?show=1"),
                        .schema = &spec_schema,
                        .record = &spec };

    return session_call(session, &get, &(struct error){ 0 }) == 0 && spec.fetch_is_default;
}

/* Downloads one job's files into the subfolder BELOW. Tasks that ran in one shared folder cannot be
 * told apart by their files, so those files come once, without a subfolder, as the last task to end
 * left them. */
static int get_job(struct invocation *call, struct session *session, int64_t id, const char *below,
                   struct totals *all, struct error *err)
{
    const struct settings *settings = call->settings;
    struct arena *arena = call->arena;
    const char *top = call->args.count > 1 && *call->args.items[1] ? call->args.items[1] : ".";
    struct delivery delivery;
    struct fetch_view fetch;

    if (fetch_await(session, id, &settings->request, &fetch, err) < 0)
        return -1;

    bool is_repeat = fetch.result.in_place && all->in_place;

    if (fetch.result.in_place) {
        below = "";
        all->in_place = is_repeat ? all->in_place : json_keep(arena, json_object());
    }
    if (deliver(session, &fetch,
                &(struct destination){ *below ? path_join(arena, top, below) : top, settings->force,
                                       all->in_place },
                &delivery, err)
        < 0)
        return -1;
    if (settings->request.patterns.count > 0)
        fetch_drop(session, &fetch);
    else if (fetch.result.missing.count > 0 && fetches_by_default(session, id))
        fetch.result.missing.count = 0;
    if (!is_repeat)
        add_below(arena, &all->fetched.missing, below, fetch.result.missing);
    add_below(arena, &all->delivery.written, below, delivery.written);
    add_below(arena, &all->delivery.same, below, delivery.same);
    add_below(arena, &all->delivery.conflicts, below, delivery.conflicts);
    add_below(arena, &all->fetched.left_out, below, fetch.result.left_out);
    if (!fetch.result.credentials.archive)
        FOR_EACH (path, fetch.result.credentials.paths)
            LIST_ADD(arena, all->fetched.left_out,
                     text_format(arena, "%s (a credential, which only its owner gets)",
                                 path_join(arena, below, *path)));
    all->fetched.purged |= fetch.folder_state != FOLDER_THERE;
    all->fetched.files += fetch.result.files;
    return 0;
}

static int get_group(struct invocation *call, struct session *session, int64_t id, bool on_demand,
                     struct totals *all, struct error *err)
{
    json_t *folders = json_keep(call->arena, json_object());
    struct group_view group;
    struct job_views tasks;

    if (group_fetch(session, id, "", &group, NULL, err) < 0)
        return -1;
    if (!on_demand && !job_state_is_final(group.state))
        log_line("%s; waiting (--fetch asks for files now)", group_sentence(call->arena, &group));
    if ((!on_demand && group_await_end(session, id, &group, NULL, err) < 0)
        || group_tasks(session, id, NULL, &tasks, NULL, err) < 0)
        return -1;
    FOR_EACH (task, tasks)
        task->task = task_folder(call->arena, task->id, task->task, folders);
    sort_by_end(tasks);
    FOR_EACH (task, tasks) {
        if (!task->started_at || get_job(call, session, task->id, task->task, all, err) == 0)
            continue;
        if (err->kind != ERROR_REFUSED && err->kind != ERROR_CONFLICT
            && (err->kind != ERROR_FORBIDDEN || group.private || on_demand))
            return -1;
        /* Report this task, and continue with the others. */
        log_line("berth: job %" PRId64 ": %s", task->id, err->text);
        all->fetched.problem = "the files of some tasks did not come";
    }
    return 0;
}

static int get(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    bool on_demand = settings->request.patterns.count > 0;
    struct totals all = { 0 };
    struct session session;
    struct reference id;

    if (command_arg(call, 0, parse_reference, &id, err) < 0
        || session_open(call->arena, &session, err) < 0
        || (id.job && !on_demand && await_job(&session, id.job, err) < 0)
        || (id.job ? get_job(call, &session, id.job, "", &all, err)
                   : get_group(call, &session, id.group, on_demand, &all, err))
               < 0)
        return -1;
    texts_sort(&all.delivery.written);
    texts_sort(&all.delivery.same);
    report(call, &all.fetched, &all.delivery);
    if (all.delivery.conflicts.count > 0)
        return fail(err, ERROR_CONFLICT,
                    "these exist with other contents, and were left alone; give another DIR, or "
                    "--force:\n  %s",
                    texts_join(call->arena, all.delivery.conflicts, "\n  "));
    if (all.fetched.problem)
        return fail(err, ERROR_REFUSED, "%s", all.fetched.problem);
    if (all.fetched.missing.count > 0)
        return fail(err, ERROR_NOT_FOUND,
                    "%s came back for %s. An ended job's folder has only what that job wrote",
                    all.fetched.files > 0 ? "not all" : "nothing",
                    texts_join(call->arena, all.fetched.missing, ", "));
    if (all.fetched.files == 0)
        log_line("No small new files came back with %s%s; --fetch asks for others.",
                 id.job ? "job " : "", call->args.items[0]);
    return 0;
}

static const struct flag flags[] = {
    { "--fetch", "PATTERN", parse_texts, AT(request.patterns),
      "ask the cluster for these, as in .gitignore; also while the job runs" },
    { "--force", NULL, NULL, AT(force), "overwrite files that differ" },
    { 0 },
};

const struct command get_command = {
    .name = "get",
    .arguments = "ID [DIR]",
    .summary = "Download a job's files, into this folder or DIR",
    .details = "Without --fetch it waits for the job to end, and gets what came back with it.\n"
               "Each task of a group gets a folder there, named for its index or values.\n"
               "It exits with 1 if a file that --fetch named, now or at submission, is missing.",
    .example = "berth get 12\n  berth get 12 results --fetch 'checkpoints/*.pt'",
    .min_args = 1,
    .max_args = 2,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .everyday = true,
    .run = get,
};
