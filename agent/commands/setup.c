/* `berth-agent setup`: the cluster's side of `berth connect`, which runs it through ssh.
 * include/berth/wire/setup.h has the dialogue.
 *
 * The steps are the same for a new agent, a repair and an upgrade: each does only what is missing.
 * Whatever can fail without an invite is tried before the first invite is asked for. A failure
 * removes all that the steps have made, and the link to the programs is moved last. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/utf8.h"
#include "berth/base/yaml_document.h"
#include "berth/model/signing.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/private.h"
#include "berth/os/process.h"
#include "berth/os/registry.h"
#include "commands/commands.h"
#include "commands/join.h"
#include "loops/loop.h"
#include "profile/presets.h"
#include "profile/read.h"
#include "profile/site_profile.h"
#include "scheduler/backends/backends.h"
#include "scheduler/command.h"
#include "setup/install.h"
#include "setup/login_shell.h"
#include "setup/member_login.h"
#include "setup/start.h"
#include "setup/work_dir.h"

#define MESSAGE_WIDTH 80 /* ssh carries the messages to a terminal that is not known here */

struct setup {
    struct arena *arena;
    const char *step;
    struct setup_plan plan;
    struct setup_cluster cluster;
    const struct scheduler *scheduler; /* that the options name, or else that was detected */
    struct agents agents;              /* that this account had before */

    struct agent agent;
    bool has_profile; /* before this setup */
    struct join_settings settings;
    struct start start;

    struct undo undo;
    struct credentials login; /* of `berth`, if this setup made one */
};

static int tell(const struct setup *setup, struct setup_message message, struct error *err)
{
    message.step = setup->step;
    return setup_send(setup->arena, STDOUT_FILENO, &setup_message_schema, &message, err);
}

static int ask(const struct setup *setup, struct setup_message question,
               const struct schema *schema, void *answer, struct error *err)
{
    if (tell(setup, question, err) < 0)
        return -1;
    return setup_receive(setup->arena, stdin, schema, answer, err);
}

static int ask_invite(const struct setup *setup, enum setup_kind kind, struct invite *invite,
                      struct error *err)
{
    struct invitation answer;

    if (ask(setup, (struct setup_message){ kind }, &invitation_schema, &answer, err) < 0)
        return -1;
    return invite_read(setup->arena, text_or(answer.invite, ""), invite, err);
}

static int read_plan(struct setup *setup, struct error *err)
{
    struct setup_plan *plan = &setup->plan;
    struct arena *arena = setup->arena;

    if (ask(setup, (struct setup_message){ SETUP_ASK_PLAN }, &setup_plan_schema, plan, err) < 0)
        return -1;
    if (plan->protocol != PROTOCOL_VERSION)
        return fail(err, ERROR_CONFLICT,
                    "the portable programs are of another build than your `berth`; make them anew "
                    "with deploy/build-portable");
    if (plan->preset && parse_preset(arena, plan->preset, &setup->settings.preset, err) < 0)
        return fail_within(err, "--site");
    if (plan->scheduler && parse_scheduler(arena, plan->scheduler, &plan->scheduler, err) < 0)
        return fail_within(err, "--scheduler");
    return private_require_parents(arena, process_self(arena), err);
}

static int read_login_shell(struct setup *setup, struct error *err)
{
    if (login_shell_adopt(setup->arena, err) < 0)
        return -1;
    return getenv("HOME") ? 0 : fail(err, ERROR_INVALID, "its profile unsets HOME; leave that set");
}

/* NULL if the scheduler gives no answer, which must not stop a repair. */
static const char *ask_cluster_id(struct setup *setup)
{
    struct arena *arena = setup->arena;
    struct error ignored;
    struct agent probe;

    if (agent_locate(arena, NULL, &probe, &ignored) < 0
        || (setup->scheduler == &local_scheduler && !setup->plan.scheduler))
        return NULL;
    probe.scheduler = setup->scheduler;
    probe.profile.scheduler = setup->scheduler->name;
    probe.profile.scheduler_env = scheduler_variables(arena, setup->scheduler);
    setup->scheduler->discover(arena, &probe, &ignored);
    return utf8_repair(arena, probe.profile.cluster_id);
}

static int identify_cluster(struct setup *setup, struct error *err)
{
    const struct setup_plan *plan = &setup->plan;
    struct setup_message question = { SETUP_ASK_CLUSTER };
    struct arena *arena = setup->arena;

    if (!plan->scheduler)
        setup->scheduler = scheduler_detect(arena);
    else if (scheduler_named(arena, plan->scheduler, &setup->scheduler, err) < 0)
        return -1;
    setup->agents = folders_list(arena);
    question.cluster_id = ask_cluster_id(setup);
    question.cluster = text_or(
        plan->cluster, folders_cluster_here(arena, setup->agents, plan, question.cluster_id));
    if (ask(setup, question, &setup_cluster_schema, &setup->cluster, err) < 0
        || folders_choose(arena, setup->agents, plan, setup->cluster.name, question.cluster_id,
                          &setup->agent, err)
               < 0)
        return -1;
    setup->has_profile = file_check(agent_path(arena, &setup->agent, AGENT_PROFILE), err) != 0;

    /* Jobs must not run on a login node just because its scheduler was not found. */
    if (!setup->has_profile && setup->scheduler == &local_scheduler && !plan->scheduler)
        return fail(
            err, ERROR_NOT_FOUND,
            "a login shell there has no Slurm, TORQUE or PBS Pro on its PATH. Load the "
            "scheduler in your profile; or, if jobs are to run on that machine itself, give "
            "--scheduler local");
    return 0;
}

static int inherit(struct setup *setup, struct error *err)
{
    struct setup_message question = { SETUP_ASK_CONSENT };
    struct profile own = { setup->scheduler->name,
                           scheduler_variables(setup->arena, setup->scheduler),
                           .account = setup->plan.account };
    struct setup_consent consent;

    if (setup->has_profile || setup->plan.preset)
        return 0;
    question.text = site_profile_merge(setup->arena, setup->cluster.profiles, &own);
    if (!*question.text)
        return 0;
    if (ask(setup, question, &setup_consent_schema, &consent, err) < 0)
        return -1;
    if (consent.is_given)
        setup->settings.inherited =
            text_format(setup->arena, "scheduler: %s\n%s", own.scheduler, question.text);
    return 0;
}

/* The user signs jobs, so the agent takes no others. `berth` in this account gets a key too. */
static int choose_signers(struct setup *setup, struct error *err)
{
    struct texts *signers = &setup->settings.signers;
    const char *key;

    if (parse_signing_keys(setup->arena, setup->plan.signer, signers, err) < 0
        || member_login_key(&setup->undo, &key, err) < 0)
        return -1;
    texts_add_once(setup->arena, signers, key);
    return 0;
}

static int plan_profile(struct setup *setup, struct error *err)
{
    struct join_settings *settings = &setup->settings;
    const struct setup_plan *plan = &setup->plan;
    struct arena *arena = setup->arena;
    const char *work_dir =
        plan->work_dir ? plan->work_dir
                       : work_dir_choose(arena, &setup->agent, setup->cluster.name, setup->agents);

    if (path_absolute(arena, work_dir, &settings->work_dir, err) < 0)
        return -1;
    settings->scheduler = plan->preset ? plan->scheduler : setup->scheduler->name;
    settings->account = plan->account;
    settings->poll_s = plan->poll_s;
    settings->no_import = plan->no_import;
    undo_note(&setup->undo, agent_path(arena, &setup->agent, AGENT_PROFILE));
    undo_note(&setup->undo, path_join(arena, settings->work_dir, "gates"));
    return plan->signer ? choose_signers(setup, err) : 0;
}

/* The command that made the agent may be run again as it was, so its options are no error. */
static void keep_profile(struct setup *setup)
{
    const struct setup_plan *plan = &setup->plan;

    setup->settings = (struct join_settings){ 0 };
    if (plan->work_dir || plan->preset || plan->account || plan->poll_s || plan->no_import)
        log_line("note: options are for a new profile, and %s stays as it is.",
                 agent_path(setup->arena, &setup->agent, AGENT_PROFILE));
}

static int prepare_agent(struct setup *setup, struct error *err)
{
    struct agent *agent = &setup->agent;
    struct arena *arena = setup->arena;
    const char *entry;

    undo_note(&setup->undo, agent->dir);
    if (folder_make(arena, agent->dir, 0700, err) < 0 || agent_claim_dir(arena, agent, err) < 0
        || registry_entry_path(arena, agent->dir, &entry, err) < 0)
        return -1;
    undo_note(&setup->undo, entry);
    undo_note(&setup->undo, agent_path(arena, agent, AGENT_IDENTITY));
    if (setup->has_profile)
        keep_profile(setup);
    else if (plan_profile(setup, err) < 0)
        return -1;
    return join_prepare(arena, &setup->settings, agent, err);
}

/* The jobs of a shared agent's other members could read a login that is kept in its account. */
static int log_in(struct setup *setup, struct error *err)
{
    struct texts serves = setup->agent.profile.serves;
    struct invite invite;

    if (serves.count > 0 && !texts_equal(serves, TEXTS(setup->plan.user)))
        return 0;
    int is_needed = member_login_is_needed(setup->arena, &setup->plan, err);

    if (is_needed <= 0)
        return is_needed;
    if (ask_invite(setup, SETUP_ASK_LOGIN_INVITE, &invite, err) < 0)
        return -1;
    return member_login_make(&setup->undo, &invite, &setup->login, err);
}

/* 1 if the server takes the agent's token. */
static int has_joined(struct setup *setup, struct error *err)
{
    const struct agent *agent = &setup->agent;
    struct client *client = client_open(setup->arena, agent->identity.server);

    if (site_report_send(setup->arena, agent, client, err) == 0)
        return 1;
    return err->kind == ERROR_UNAUTHORIZED || err->kind == ERROR_UNTRUSTED ? 0 : -1;
}

static int join_lab(struct setup *setup, struct error *err)
{
    struct agent *agent = &setup->agent;
    int joined = agent->identity.cluster ? has_joined(setup, err) : 0;
    struct login_result login;
    struct invite invite;

    if (joined < 0)
        return -1;
    if (joined && setup->has_profile)
        return 0;
    if (!joined
        && (ask_invite(setup, SETUP_ASK_AGENT_INVITE, &invite, err) < 0
            || join_redeem(setup->arena, &invite, agent, &login, err) < 0))
        return -1;
    return join_finish(setup->arena, &setup->settings, agent, err);
}

/* A login node's own name often cannot be reached from outside. So `berth shell` and `berth connect
 * --all` are told the destination that has just worked, unless the profile names one. */
static int remember_destination(struct setup *setup, struct error *err)
{
    struct arena *arena = setup->arena;
    const struct agent *agent = &setup->agent;
    const char *destination = setup->plan.destination, *account = process_account(arena);
    const char *path = path_real(arena, agent_path(arena, agent, AGENT_PROFILE));
    struct profile profile;

    if (agent->profile.ssh || !agent->profile_text || !path)
        return 0;
    if (account && !strchr(destination, '@'))
        destination = text_format(arena, "%s@%s", account, destination);
    const char *yaml =
        text_format(arena, "%s\nssh: %s\n", agent->profile_text, write_scalar(arena, destination));

    if (profile_read(arena, yaml, &profile, err) < 0) /* it is not laid out in lines of keys */
        return 0;
    return file_replace(arena, path, bytes_of(yaml), 0600, err);
}

static int run_agent(struct setup *setup, struct error *err)
{
    setup->start = (struct start){ &setup->agent, setup->cluster.online_hosts };
    return remember_destination(setup, err) < 0 ? -1
                                                : start_agent(setup->arena, &setup->start, err);
}

static const struct step {
    const char *name;
    int (*run)(struct setup *setup, struct error *err);
} steps[] = {
    { "starting the programs", read_plan },
    { "reading your login shell", read_login_shell },
    { "finding the cluster", identify_cluster },
    { "taking over the lab's settings", inherit },
    { "preparing the agent", prepare_agent },
    { "logging in from there", log_in },
    { "joining the lab", join_lab },
    { "starting the agent", run_agent },
};

static void describe(const struct setup *setup)
{
    const struct profile *profile = &setup->agent.profile;
    const char *path = agent_path(setup->arena, &setup->agent, AGENT_PROFILE);
    const char *signer = setup->plan.signer;

    if (!setup->has_profile)
        log_line("Jobs run in %s. That and more can be changed in %s.", profile->work_dir, path);
    if (setup->settings.inherited && profile->lists_offers && !profile->offers.items[0].account)
        log_line("note: your default account pays. If the site wants one named, give each offer "
                 "its `account` there.");
    if (signer && profile->signers.count > 0 && !texts_have(profile->signers, signer))
        log_line("warning: the agent does not take the jobs that your `berth` signs; add %s to "
                 "`signers` in %s.",
                 signer, path);
}

/* The agent runs on the new programs by now, so nothing here may make them look unused. */
static void finish(struct setup *setup)
{
    struct arena *arena = setup->arena;
    struct error err;

    if (install_link(arena, &setup->agent, &err) < 0)
        log_line("warning: %s; run `berth connect` again", err.text);
    if (setup->start.wants_cron)
        start_from_cron(arena, &setup->agent);
    install_commands(arena, &setup->agent);
    install_tidy(arena);
    describe(setup);
    tell(setup,
         (struct setup_message){ SETUP_DONE, .online_within_s = setup->start.online_within_s },
         &err);
}

static void abandon(struct setup *setup, const struct error *cause)
{
    struct error ignored; /* the user may have gone */

    member_login_end(setup->arena, &setup->login);
    undo_all(&setup->undo);
    tell(setup,
         (struct setup_message){ SETUP_FAILED, .text = utf8_repair(setup->arena, cause->text) },
         &ignored);
}

/* The exit status tells bootstrap.sh whether these programs are in use. */
static int run_setup(struct invocation *call, struct error *err)
{
    struct setup setup = { call->arena, .undo.arena = call->arena };

    log_wrap_at(MESSAGE_WIDTH);
    signal(SIGPIPE, SIG_IGN); /* a broken connection must not keep it from finishing or undoing */
    signal(SIGHUP, SIG_IGN);
    for (const struct step *step = steps; step < steps + COUNT(steps); step++) {
        setup.step = step->name;
        if (step->run(&setup, err) < 0) {
            abandon(&setup, err);
            return EXIT_FAILURE;
        }
    }
    finish(&setup);
    return EXIT_SUCCESS;
}

const struct command setup_command = {
    .name = "setup",
    .summary = "Do the cluster's part of `berth connect`",
    .hidden = true,
    .run = run_setup,
};
