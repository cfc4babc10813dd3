/* rerun and continue. Both fetch an earlier job's spec, change it, and submit it as a new job. */
#include <inttypes.h>

#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/wire/web.h"
#include "client/follow.h"
#include "client/group.h"
#include "commands/commands.h"
#include "submit/amend.h"
#include "submit/environment.h"
#include "submit/first_folder.h"
#include "submit/left_out.h"
#include "submit/notifications.h"
#include "submit/send.h"
#include "submit/workdir.h"

struct settings {
    struct job_settings job; /* first, so that the offsets in job_flags apply */
    bool failed, current;
};

/* For a group, narrows the spec to the tasks that ended without success. Returns 1 if the job ID,
 * or any task of the group ID, ended without success, and 0 if not. */
static int choose_failed(struct session *session, struct reference id, struct spec *spec,
                         struct error *err)
{
    struct indices indices = { 0 };
    struct job_views tasks;
    struct job_view job;
    int64_t redone = 0;

    if (id.job)
        return job_fetch(session, id.job, "", &job, NULL, err) < 0 ? -1 : job.state > JOB_SUCCEEDED;
    if (group_tasks(session, id.group, BAD_STATES, &tasks, NULL, err) < 0)
        return -1;
    FOR_EACH (task, tasks) {
        LIST_ADD(session->arena, indices, task->task_index);
        redone += !task->needs_rerun;
    }
    if (redone > 0)
        log_line("note: an earlier rerun has %s of these already; `berth compare %s` shows it",
                 text_counted(session->arena, redone, "task"), reference_text(session->arena, id));
    spec->tasks.only = indices_write(session->arena, indices);
    return indices.count > 0;
}

/* Drops from the policy's `after` list each job whose files the old job ID did not take. The rerun
 * then has the same inputs, and waits for nothing else. If the old job is another member's, the
 * jobs that remain move to `files_of`. The server then refuses the rerun, and does not silently run
 * it without their files. */
static int keep_inputs(struct session *session, struct reference id, struct policy *policy,
                       struct error *err)
{
    struct texts after = policy_takes_files(policy) ? policy->after : (struct texts){ 0 };
    struct job_outline own, earlier;
    struct session_view me;
    struct call who = { .path = "/v1/session", .schema = &session_view_schema, .record = &me };

    policy->after = (struct texts){ 0 };
    if (after.count > 0
        && (outline_fetch(session, id, &own, err) < 0 || session_call(session, &who, err) < 0))
        return -1;
    FOR_EACH (text, after) {
        if (parse_reference(session->arena, *text, &id, err) < 0
            || outline_fetch(session, id, &earlier, err) < 0)
            return -1;
        if (text_equal(earlier.user, own.user)
            && !texts_have(policy->takes, text_format(session->arena, "%s:none", *text)))
            texts_add_once(session->arena,
                           text_equal(own.user, me.user) ? &policy->after : &policy->files_of,
                           *text);
    }
    return 0;
}

/* A job with --dependency=singleton takes the files of earlier jobs of the same name. Its spec does
 * not name those jobs, so their ids are copied from the job's view. */
static int keep_singleton_inputs(struct session *session, struct reference id,
                                 struct policy *policy, struct error *err)
{
    struct job_views jobs;

    if (!policy->singleton)
        return 0;
    if (jobs_fetch(session, id, &jobs, err) < 0)
        return -1;
    FOR_EACH (earlier, jobs.items->files_of)
        texts_add_once(session->arena, &policy->files_of, *earlier);
    return 0;
}

static void forget_predecessors(struct policy *policy)
{
    policy->after = policy->after_any = policy->after_fail = policy->after_each = policy->files_of =
        policy->takes = (struct texts){ 0 };
    policy->continues = 0;
}

/* Replaces the spec's script with the version in this folder. The old script stays if it lay
 * outside the job's folder, or if the job ran in a folder on the cluster and the script is not
 * here. */
static int read_current_script(struct arena *arena, struct spec *spec, struct error *err)
{
    const char *path = spec->script.data ? spec_script_from_start(arena, spec) : NULL, *script;

    if (!path || text_after(path, ".berth/") || (spec->chdir && !file_exists(path)))
        return 0;
    if (!file_exists(path))
        return fail(
            err, ERROR_NOT_FOUND,
            "its script, %s, is not here; change into the folder that the job was sent from", path);
    return draft_read_script(arena, path, &script, err) < 0
                   || amend_script(arena, spec, script, err) < 0
               ? fail_within(err, "%s", path)
               : 0;
}

static int take_current_files(struct session *session, const struct job_settings *settings,
                              struct draft *draft, struct error *err)
{
    struct spec *spec = &draft->spec;
    const char *start = spec->start,
               *script = spec->script.data ? spec_script_from_start(session->arena, spec) : NULL;
    bool had_tree = spec->files;

    if (spec->policy.from) {
        texts_add_once(session->arena, &spec->policy.files_of,
                       format_integer(session->arena, spec->policy.from));
        spec->policy.from = 0;
    }
    if (draft_scan(session, settings, draft, err) < 0)
        return -1;
    if (had_tree && (spec->git.commit || start) && !text_equal(start, spec->start))
        return fail(
            err, ERROR_REFUSED,
            "that job was sent from %s of its work tree or project; change into that folder",
            text_or(start, "the top"));
    if (!text_equal(start, spec->start) && script)
        spec->script_path = path_join(session->arena, text_or(spec->start, ""), script);
    spec->files = spec->snapshot = NULL;
    spec->credentials = (struct credential_files){ 0 };
    spec->git = (struct revision){ 0 };
    if (spec->script.data && first_folder_resolve(session->arena, &draft->scan, spec, err) < 0)
        return -1;
    return left_out_check(session->arena, spec, &draft->scan, settings->without, err);
}

/* Submits the job ID again. With IS_CONTINUATION, the new job starts from the files that the old
 * one wrote. Returns 1, and submits nothing, if --failed was given and nothing has failed. */
static int submit_again(struct invocation *call, struct session *session, struct reference id,
                        bool is_continuation, struct error *err)
{
    const struct settings *settings = call->settings;
    const struct job_settings *given = &settings->job;
    struct arena *arena = call->arena;
    struct draft draft = { 0 };
    struct spec *spec = &draft.spec;
    bool is_current = settings->current || is_continuation;

    if (amend_fetch(session, id, &given->spec, &draft, err) < 0
        || keep_inputs(session, id, &spec->policy, err) < 0
        || keep_singleton_inputs(session, id, &spec->policy, err) < 0)
        return -1;
    draft.rerun_of = reference_text(arena, id);
    if (runs_in_place(given))
        draft.signing.from = NULL;
    if (spec->policy.interactive)
        return fail(err, ERROR_REFUSED,
                    "that job was interactive; open another with `berth shell`");
    spec->policy.begin_at = 0;
    if (is_continuation || names_predecessors(given) || given->from.count > 0
        || texts_have(given->spec.policy.takes, "none"))
        forget_predecessors(&spec->policy);
    if (!is_continuation && spec->tasks.chain && (settings->failed || id.job))
        return fail(err, ERROR_REFUSED,
                    "its tasks go on from each other's files, so one alone would start from "
                    "nothing; use `berth continue`, or rerun the whole group");

    int any = settings->failed ? choose_failed(session, id, spec, err) : 1;

    if (any <= 0)
        return any < 0 ? -1 : 1;
    if ((is_current && read_current_script(arena, spec, err) < 0)
        || amend_spec(arena, given, spec, err) < 0)
        return -1;
    spec->policy.continues = is_continuation ? id.job : spec->policy.continues;
    if (notify_resolve(session, given->notify, NULL, &spec->policy, err) < 0
        || workdir_resolve(session, given, spec, err) < 0
        || (is_current && !spec->chdir && take_current_files(session, given, &draft, err) < 0)
        || (is_current || runs_in_place(given) ? environment_add(arena, &draft, err)
                                               : environment_check_kept(spec, err))
               < 0
        || signing_follow(session, spec, &draft.signing, err) < 0 || spec_check(spec, err) < 0
        || draft_secrets(arena, &draft, err) < 0)
        return -1;
    if (spec->credentials.paths.count > 0 && !spec->credentials.archive)
        log_line("note: it runs without its owner's credential files: %s",
                 texts_join(arena, spec->credentials.paths, ", "));
    return submit_draft(call, session, &draft, err);
}

static int rerun(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct session session;
    struct reference id;

    if (settings->failed && tasks_make_group(&settings->job.spec.tasks))
        return fail(err, ERROR_USAGE,
                    "--failed keeps the tasks as they were; leave out --array and --sweep");
    if (command_arg(call, 0, parse_reference, &id, err) < 0
        || session_open(call->arena, &session, err) < 0)
        return -1;

    int result = submit_again(call, &session, id, false, err);

    return result > 0
               ? fail(err, ERROR_REFUSED, "nothing of %s has failed, so there is nothing to rerun",
                      call->args.items[0])
               : result;
}

/* A job that ran in a folder of the user's own must continue on the cluster that has that
 * folder. */
static int continue_job(struct invocation *call, struct session *session,
                        const struct job_view *job, struct error *err)
{
    struct settings settings = *(const struct settings *)call->settings;
    struct invocation own = *call;
    struct spec spec;
    struct call get = { .path = reference_path(call->arena, (struct reference){ job->id },
                                               "/spec?show=1"),
                        .schema = &spec_schema,
                        .record = &spec };

    if (job_state_is_final(job->state) && !job->started_at)
        return fail(err, ERROR_CONFLICT,
                    "job %" PRId64
                    " never ran, so it has nothing to go on from; `berth rerun` starts it anew",
                    job->id);
    if (session_call(session, &get, err) < 0)
        return -1;
    if (spec.chdir && job->cluster && settings.job.spec.clusters.count == 0)
        LIST_ADD(call->arena, settings.job.spec.clusters, job->cluster);
    own.settings = &settings;
    return submit_again(&own, session, (struct reference){ job->id }, true, err);
}

/* Chooses the tasks that ended without success. If the tasks form one chain, only the last task
 * that ran is chosen, since it has the files of all tasks before it. */
static int choose_to_continue(struct session *session, struct reference id, struct job_views *jobs,
                              struct error *err)
{
    struct spec spec;
    struct call get = { .path = reference_path(session->arena, id, "/spec?show=1"),
                        .schema = &spec_schema,
                        .record = &spec };

    if (session_call(session, &get, err) < 0)
        return -1;
    bool is_one_chain = spec.tasks.chain && spec.tasks.sweeps.count == 0;

    if (group_tasks(session, id.group, is_one_chain ? NULL : BAD_STATES, jobs, NULL, err) < 0)
        return -1;
    while (is_one_chain && jobs->count > 1 && !LIST_LAST(*jobs)->started_at)
        jobs->count--;
    if (is_one_chain)
        *jobs = (struct job_views){ LIST_LAST(*jobs), 1 };
    return 0;
}

static int continue_jobs(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct job_views jobs = { &(struct job_view){ 0 }, 1 };
    struct session session;
    struct reference id;
    int count = 0;

    if (call->args.count > 1)
        return fail(err, ERROR_USAGE,
                    "it takes one id, and keeps that job's command. To run another on its files: "
                    "berth submit --from %s -- COMMAND",
                    call->args.items[0]);
    if (runs_in_place(&settings->job) || tasks_make_group(&settings->job.spec.tasks))
        return fail(err, ERROR_USAGE,
                    "a job goes on as the task that it was, and with its own files; for anything "
                    "else, use `berth submit --from`");
    if (command_arg(call, 0, parse_reference, &id, err) < 0
        || session_open(call->arena, &session, err) < 0
        || (id.group ? choose_to_continue(&session, id, &jobs, err)
                     : job_fetch(&session, id.job, "", jobs.items, NULL, err))
               < 0)
        return -1;
    FOR_EACH (job, jobs) {
        if (id.group && !job->started_at)
            continue;
        if (continue_job(call, &session, job, err) < 0)
            return -1;
        count++;
    }
    return count > 0 ? 0
                     : fail(err, ERROR_REFUSED,
                            "no task of %s was cut short, so there is nothing to continue; "
                            "to go on from one that succeeded, give that task's id",
                            call->args.items[0]);
}

static const struct settings defaults = { AMEND_DEFAULTS };

static const struct flag flags[] = {
    { "--failed", NULL, NULL, AT(failed), "only the tasks that ended without success" },
    { "--current", NULL, NULL, AT(current), "with the script and files that this folder has now" },
    { .included = job_flags },
    { 0 },
};

const struct command rerun_command = {
    .name = "rerun",
    .arguments = "ID",
    .summary = "Submit a job or group again, with any option changed",
    .details = "It gets the same script and files as before, less a colleague's credentials, and\n"
               "its secrets from your environment. It takes the files of the jobs that it came\n"
               "after.\n"
               "--gpu, --cluster and --offer also take `any`.",
    .example = "berth rerun 12 --gpu-mem 40G\n  berth rerun g3 --failed",
    .min_args = 1,
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .defaults = &defaults,
    .has_json = true,
    .run = rerun,
};

const struct command continue_command = {
    .name = "continue",
    .arguments = "ID",
    .summary = "Go on from the files that a job wrote, on any cluster",
    .details = "It is a new job with the same request, the code that this folder has now, and\n"
               "all that the old one wrote. Of a group, each task that was cut short goes on.\n"
               "To run another command on those files, use `berth submit --from ID`.",
    .example = "berth continue 12 --time 8h\n  berth continue 12 --cluster yen",
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .flags = job_flags,
    .settings_size = sizeof(struct settings),
    .defaults = &defaults,
    .has_json = true,
    .run = continue_jobs,
};
