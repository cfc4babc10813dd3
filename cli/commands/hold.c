/* The commands hold, release and update. update holds a queued job while it changes the job. */
#include "berth/base/clock.h"

#include "berth/os/log.h"
#include "client/follow.h"
#include "commands/commands.h"
#include "submit/amend.h"
#include "submit/dry_run.h"
#include "submit/environment.h"
#include "submit/notifications.h"
#include "submit/send.h"
#include "submit/workdir.h"
#include <string.h>

#define LEAVING_MS (60 * SECOND_MS) /* for an agent to take a job out of its queue */
#define ASK_AGAIN_MS 200
#define SLOW_ANSWERS 15

static int post(struct session *session, struct reference id, const char *action,
                struct hold_view *view, struct error *err)
{
    struct call call = { "POST", reference_path(session->arena, id, action),
                         .schema = &hold_view_schema, .record = view };

    return session_call(session, &call, err);
}

/* Holds the job, and returns once no scheduler can start it. *WAS_HELD is set to whether the job
 * was held before. If the first request fails, *WAS_HELD is left as it was. */
static int hold_one(struct session *session, struct reference id, bool *was_held, struct error *err)
{
    int64_t deadline = clock_steady() + LEAVING_MS;
    struct hold_view view;

    if (post(session, id, "/hold", &view, err) < 0)
        return -1;
    *was_held = view.was_held;
    for (int asked = 1; view.is_leaving; asked++) {
        if (asked == SLOW_ANSWERS)
            log_line("It is held until `berth release`. Waiting for its agent to take it out of "
                     "the queue.");
        if (clock_steady() > deadline)
            return fail(err, ERROR_UNAVAILABLE,
                        "its agent has not taken it out of the queue yet, so it may still start; "
                        "see `berth agent ls`");
        clock_sleep(ASK_AGAIN_MS);
        if (post(session, id, "/hold", &view, err) < 0)
            return -1;
    }
    return 0;
}

static int hold_or_release(struct invocation *call, bool holds, struct error *err)
{
    struct session session;
    struct references ids;
    int status = 0;

    if (read_references(call, &ids, err) < 0 || session_open(call->arena, &session, err) < 0)
        return -1;
    FOR_EACH (id, ids) {
        const char *name = text_format(call->arena, "%s%s", id->job ? "job " : "",
                                       reference_text(call->arena, *id));
        struct hold_view view = { .was_held = true };

        if ((holds ? hold_one(&session, *id, &view.was_held, err)
                   : post(&session, *id, "/release", &view, err))
            == 0) {
            log_line("%s %s", name,
                     holds           ? "is held"
                     : view.was_held ? "is released"
                                     : "was not held");
            continue;
        }
        if (holds && !view.was_held && err->kind == ERROR_CONFLICT) /* the job started after all */
            post(&session, *id, "/release", &view, &(struct error){ 0 });
        log_line("berth: %s: %s", name, err->text); /* and continue with the other ids */
        status = 1;
    }
    return status;
}

static int hold(struct invocation *call, struct error *err)
{
    return hold_or_release(call, true, err);
}

static int release(struct invocation *call, struct error *err)
{
    return hold_or_release(call, false, err);
}

/* Updates a job, and holds it meanwhile if it is in a scheduler's queue. The update is tried first
 * without a hold: the server validates the change before it objects that the job is queued, so an
 * invalid change does not cost the job its position in the queue. */
static int replace(struct session *session, struct reference id, struct draft *draft,
                   struct receipt *receipt, struct error *err)
{
    struct job_outline outline;
    bool was_held = true;
    int result = send_update(session, id, draft, receipt, err);

    if (result == 0 || err->kind != ERROR_CONFLICT
        || outline_fetch(session, id, &outline, &(struct error){ 0 }) < 0 || outline.has_started)
        return result;
    result = hold_one(session, id, &was_held, err) < 0
                 ? -1
                 : send_update(session, id, draft, receipt, err);
    if (!was_held && (result < 0 || !draft->spec.policy.hold)
        && post(session, id, "/release", &(struct hold_view){ 0 },
                result < 0 ? &(struct error){ 0 } : err)
               < 0)
        return -1;
    return result;
}

/* Any of --after, --after-any and --after-fail replaces all three lists, and --from replaces the
 * earlier --from. No option replaces the job that this job continues. */
static void replace_predecessors(struct arena *arena, const struct job_settings *given,
                                 struct policy *policy)
{
    struct texts before = policy_ids(arena, policy), takes = { 0 };

    if (names_predecessors(given))
        policy->after = policy->after_any = policy->after_fail = (struct texts){ 0 };
    if (given->from.count > 0)
        policy->files_of = (struct texts){ 0 };

    struct texts after = policy_ids(arena, policy);

    texts_add_all(arena, &after, policy_ids(arena, &given->spec.policy));
    texts_add_all(arena, &after, given->from);
    FOR_EACH (id, before)
        if (!texts_have(after, *id))
            log_line("note: it no longer comes after %s", *id);
    FOR_EACH (take, policy->takes)
        if (!strchr(*take, ':') || texts_have(after, text_until(arena, *take, ":")))
            LIST_ADD(arena, takes, *take);
    policy->takes = takes;
}

static int update(struct invocation *call, struct error *err)
{
    const struct job_settings *given = call->settings;
    struct draft draft = { 0 };
    struct session session;
    struct receipt receipt;
    struct reference id;

    if (runs_in_place(given))
        return fail(err, ERROR_USAGE, "a job keeps its folder; use `berth rerun`");
    if (command_arg(call, 0, parse_reference, &id, err) < 0
        || session_open(call->arena, &session, err) < 0
        || amend_fetch(&session, id, &given->spec, &draft, err) < 0)
        return -1;
    const char *only = draft.spec.tasks.only;

    replace_predecessors(call->arena, given, &draft.spec.policy);
    if (amend_spec(call->arena, given, &draft.spec, err) < 0
        || environment_check_kept(&draft.spec, err) < 0
        || (given->notify && notify_resolve(&session, true, NULL, &draft.spec.policy, err) < 0)
        || workdir_resolve(&session, given, &draft.spec, err) < 0)
        return -1;
    draft.spec.tasks.only = only;
    draft.signing.nonce = draft.signing.old_nonce; /* so an agent runs only one of the two specs */
    if (spec_check(&draft.spec, err) < 0 || draft_secrets(call->arena, &draft, err) < 0)
        return -1;
    if (given->dry_run)
        return dry_run(&session, &draft, false, err);
    if (replace(&session, id, &draft, &receipt, err) < 0)
        return -1;
    receipt_print_notes(call->arena, &receipt);
    log_line("%s%s now asks for %s", id.job ? "job " : "", reference_text(call->arena, id),
             resources_describe(call->arena, &draft.spec.resources));
    return 0;
}

const struct command hold_command = {
    .name = "hold",
    .arguments = "ID...",
    .summary = "Keep jobs or groups from starting",
    .details = "They leave the schedulers' queues. A group's running tasks go on.",
    .example = "berth hold 12 g4",
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .run = hold,
};

const struct command release_command = {
    .name = "release",
    .arguments = "ID...",
    .summary = "Let held jobs or groups start",
    .example = "berth release 12",
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .run = release,
};

static const struct job_settings defaults = AMEND_DEFAULTS;

const struct command update_command = {
    .name = "update",
    .arguments = "ID",
    .summary = "Change a job or group that has not started",
    .details = "It keeps its id, its files and the jobs that come after it, and queues anew.\n"
               "--gpu, --cluster and --offer also take `any`.",
    .example = "berth update 12 --time 8h --mem 64G",
    .min_args = 1,
    .max_args = 1,
    .flags = job_flags,
    .settings_size = sizeof(struct job_settings),
    .defaults = &defaults,
    .run = update,
};
