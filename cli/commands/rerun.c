#include "berth/os/log.h"
#include "client/follow.h"
#include "client/group.h"
#include "commands/commands.h"
#include "script/request.h"
#include "submit/notifications.h"
#include "submit/send.h"
#include "submit/workdir.h"

#define ANY "any" /* lifts what --gpu, --cluster or --offer said before */

struct settings {
    struct job_settings job; /* first, for the job's flags */
    bool failed;
};

/* The old assignments that none of the new ones names, and then the new. */
static struct texts overlay(struct arena *arena, struct texts old, struct texts new)
{
    struct texts names = { 0 }, all = { 0 };

    FOR_EACH (assignment, new)
        LIST_ADD(arena, names, text_until(arena, *assignment, "="));
    FOR_EACH (assignment, old)
        if (!texts_have(names, text_until(arena, *assignment, "=")))
            LIST_ADD(arena, all, *assignment);
    texts_add_all(arena, &all, new);
    return all;
}

/* The assignments or names that none of the OTHERS names. */
static struct texts without(struct arena *arena, struct texts all, struct texts others)
{
    struct texts left = overlay(arena, all, others);

    left.count -= others.count;
    return left;
}

/* What a flag outdates, beyond its own member. */
static void make_way(struct spec *old, const struct job_settings *given)
{
    const struct resources *asked = &given->spec.resources;

    old->policy.after = (struct texts){ 0 };
    if (given->spec.policy.retry == 0)
        old->policy.retry = 0;
    if (given->spec.policy.resume == 0)
        old->policy.resume = 0;
    if (asked->gpus == 0 || (asked->gpu_models.count > 0 && !texts_have(asked->gpu_models, ANY)))
        old->resources.gpu_mem_gb = 0;
    if (asked->gpus == 0) {
        old->resources.gpus = 0;
        old->resources.gpu_models = (struct texts){ 0 };
    } else if (asked->gpu_models.count > 0 || asked->gpu_mem_gb) {
        old->resources.gpus = MAX(old->resources.gpus, MAX(1, old->resources.nodes));
    }
    if (runs_in_place(given)) {
        old->snapshot = old->chdir = NULL;
        old->credentials = (struct credential_files){ 0 };
        old->borrowed_folder = false;
        old->git = (struct revision){ 0 };
        old->policy.from = 0;
        old->clusters = (struct texts){ 0 };
    }
    if (tasks_make_group(&given->spec.tasks))
        old->tasks.only = NULL;
}

/* A spec's JSON has only what is set, so that of the flags can be laid over the old one's. */
static int change(struct arena *arena, const struct job_settings *given, struct spec *spec,
                  struct error *err)
{
    struct spec flags = given->spec;

    flags.resources.gpu_models = (struct texts){ 0 };
    request_name_gpus(arena, &given->spec.resources, &flags.resources);
    spec->secrets = without(arena, spec->secrets, flags.variables);
    spec->variables = without(arena, spec->variables, flags.secrets);
    flags.variables = overlay(arena, spec->variables, flags.variables);
    flags.tasks.sweeps = overlay(arena, spec->tasks.sweeps, flags.tasks.sweeps);
    flags.secrets = overlay(arena, spec->secrets, flags.secrets);
    make_way(spec, given);
    json_t *json = record_to_json(arena, &spec_schema, spec);

    json_object_update_recursive(json, record_to_json(arena, &spec_schema, &flags));
    if (record_from_json(arena, &spec_schema, json, spec, err) < 0)
        return -1;
    if (texts_have(flags.resources.gpu_models, ANY))
        spec->resources.gpu_models = (struct texts){ 0 };
    if (texts_have(flags.clusters, ANY))
        spec->clusters = (struct texts){ 0 };
    if (text_equal(flags.needs.offer, ANY))
        spec->needs.offer = NULL;
    return 0;
}

/* Narrows the spec to the tasks that did not succeed. Returns 0 if there are none. */
static int choose_failed(struct session *session, struct reference id, struct spec *spec,
                         struct error *err)
{
    struct indices places = { 0 };
    struct job_views tasks;
    struct job_view job;

    if (id.job)
        return job_fetch(session, id.job, "", &job, NULL, err) < 0 ? -1 : job.state > JOB_SUCCEEDED;
    if (group_tasks(session, id.group, "failed,timeout,cancelled,lost", &tasks, NULL, err) < 0)
        return -1;
    FOR_EACH (task, tasks)
        LIST_ADD(session->arena, places, task->place);
    spec->tasks.only = indices_write(session->arena, places);
    return places.count > 0;
}

/* Who has a key does not trust the server, so it must not choose which variables it is sent. */
static int fetch_old(struct session *session, struct reference id, const struct spec *given,
                     struct draft *draft, struct error *err)
{
    struct signing *signing = &draft->signing;
    struct call get = { .path = reference_path(session->arena, id, "/spec"),
                        .schema = &spec_schema,
                        .record = &draft->spec };

    if (signer_load(session->arena, false, &signing->signer, err) < 0)
        return -1;
    bool has_key = signing->signer.key;

    if (session_call(session, &get, err) < 0
        || signing_resume(session, id, &draft->spec, signing, err) < 0)
        return -1;
    FOR_EACH (name, draft->spec.secrets)
        if (has_key && !signing->signer.key && !texts_have(given->secrets, *name)
            && without(session->arena, TEXTS(*name), given->variables).count > 0)
            return fail(err, ERROR_REFUSED,
                        "it asks for your variable %.80s; give --secret with that name to agree",
                        *name);
    return 0;
}

static int rerun(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct arena *arena = call->arena;
    struct draft draft = { 0 };
    struct session session;
    struct reference id;

    if (settings->failed && tasks_make_group(&settings->job.spec.tasks))
        return fail(err, ERROR_USAGE,
                    "--failed keeps the tasks as they were; leave out --array and --sweep");
    if (command_arg(call, 0, parse_reference, &id, err) < 0
        || session_open(arena, &session, err) < 0
        || fetch_old(&session, id, &settings->job.spec, &draft, err) < 0)
        return -1;
    if (runs_in_place(&settings->job))
        draft.signing.from = NULL;
    if (draft.spec.policy.interactive)
        return fail(err, ERROR_REFUSED,
                    "that job was interactive; open another with `berth shell`");
    int any = settings->failed ? choose_failed(&session, id, &draft.spec, err) : 1;

    if (any == 0)
        return fail(err, ERROR_REFUSED, "nothing of %s has failed, so there is nothing to rerun",
                    call->args.items[0]);
    if (any < 0 || change(arena, &settings->job, &draft.spec, err) < 0
        || notify_resolve(&session, settings->job.notify, NULL, &draft.spec.policy, err) < 0
        || place_resolve(&session, &settings->job, &draft.spec, err) < 0
        || signing_follow(&session, settings->job.from, &draft.signing, err) < 0
        || spec_check(&draft.spec, err) < 0 || draft_secrets(arena, &draft, err) < 0)
        return -1;
    if (draft.spec.credentials.paths.count > 0 && !draft.spec.credentials.archive)
        log_line("note: it runs without its owner's credential files: %s",
                 texts_join(arena, draft.spec.credentials.paths, ", "));
    return submit_draft(call, &session, &draft, err);
}

static const struct flag flags[] = {
    { "--failed", NULL, NULL, AT(failed), "only the tasks that ended without success" },
    { .included = job_flags },
    { 0 },
};

const struct command rerun_command = {
    .name = "rerun",
    .arguments = "ID",
    .summary = "Submit a job or group again, with any option changed",
    .details = "It gets the same script and files as before, less a colleague's credentials, and\n"
               "its secrets from your environment. It does not wait for what it came after.\n"
               "--gpu, --cluster and --offer also take `any`.",
    .example = "berth rerun 12 --gpu-mem 40G\n  berth rerun g3 --failed",
    .min_args = 1,
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .defaults = &(struct settings){ .job.spec = { .resources.gpus = NONE,
                                                  .policy = { .retry = NONE, .resume = NONE } } },
    .has_json = true,
    .run = rerun,
};
