/* `berth-agent join`: discovers the cluster, redeems an invite for the agent's token, and writes
 * identity.json and a first profile. */
#include "commands/join.h"
#include "berth/model/signing.h"
#include "berth/net/invite.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "commands/commands.h"
#include "daemon/saved_env.h"
#include "profile/discovery.h"
#include "profile/load.h"
#include "profile/presets.h"
#include "profile/read.h"
#include "profile/write.h"
#include "scheduler/backends/backends.h"
#include "scheduler/command.h"

static int refuse_second_join(struct arena *arena, struct agent *agent, struct error *err)
{
    if (agent_load_identity(arena, agent, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    return fail(
        err, ERROR_CONFLICT,
        "%s already holds the agent for %s. For another cluster, give another --dir. To join "
        "anew and keep the profile, stop the agent and remove identity.json there",
        agent->dir, agent->identity.cluster);
}

/* The text that a new profile starts from, or NULL. */
static const char *preset_of(struct arena *arena, const struct join_settings *settings)
{
    if (!settings->preset)
        return settings->inherited;
    return preset_fill(arena, settings->preset, preset_account(settings->account));
}

static int start_profile(struct arena *arena, const struct join_settings *settings,
                         struct profile *profile, struct error *err)
{
    if (!settings->preset && !settings->inherited) {
        *profile = (struct profile){ .poll_s = DEFAULT_POLL_S, .max_queued = DEFAULT_MAX_QUEUED };
        profile->scheduler = text_or(settings->scheduler, scheduler_detect(arena)->name);
        return 0;
    }
    if (profile_read(arena, text_format(arena, "work_dir: /\n%s", preset_of(arena, settings)),
                     profile, err)
        < 0)
        return fail_within(err, "the preset");
    if (settings->scheduler && !text_equal(settings->scheduler, profile->scheduler))
        return fail(err, ERROR_USAGE, "that site has %s, not %s", profile->scheduler,
                    settings->scheduler);
    if (preset_wants_account(text_or(settings->preset, "")) && !profile->offers.items[0].account)
        log_line("warning: this site charges an account. Give it as --account, or fill in the "
                 "`account` lines of the profile.");
    return 0;
}

static int discover_profile(struct arena *arena, const struct join_settings *settings,
                            struct agent *agent, struct error *err)
{
    struct profile *profile = &agent->profile;
    const char *work_dir;

    if (start_profile(arena, settings, profile, err) < 0)
        return -1;
    profile->serves = settings->serves;
    profile->signers = settings->signers;
    profile->no_import = settings->no_import;
    profile->poll_s = settings->poll_s ? settings->poll_s : profile->poll_s;
    if (path_absolute(arena, text_or(settings->work_dir, agent_path(arena, agent, "work")),
                      &work_dir, err)
            < 0
        || parse_work_dir(arena, work_dir, &profile->work_dir, err) < 0)
        return fail(err, ERROR_USAGE, "--work-dir: %s", err->text);

    if (scheduler_named(arena, profile->scheduler, &agent->scheduler, err) < 0)
        return -1;
    if (profile->scheduler_env.count == 0)
        profile->scheduler_env = scheduler_variables(arena, agent->scheduler);
    profile->account = profile->lists_offers ? NULL : settings->account;
    int result = discovery_renew(arena, agent, err);

    if (profile->lists_offers) /* then discovery may fail for now */
        return 0;
    if (result < 0)
        return fail_within(err, "cannot ask %s what it offers (--scheduler chooses another)",
                           profile->scheduler);
    if (result > 0)
        log_line("warning: its offers may be incomplete: %s", err->text);
    struct agent trial = *agent;

    if (discovery_apply(arena, &trial, profile_write(arena, profile, settings->inherited), err) < 0)
        return -1;
    return check_offers(arena, &trial.profile, err);
}

static int keep_profile(struct arena *arena, const struct join_settings *settings,
                        struct agent *agent, struct error *err)
{
    if (settings->scheduler || settings->preset || settings->account || settings->work_dir
        || settings->serves.count > 0 || settings->signers.count > 0 || settings->poll_s
        || settings->no_import)
        return fail(
            err, ERROR_CONFLICT,
            "%s has a profile already, which these options would not change; edit agent.yaml "
            "and leave them out, or remove it",
            agent->dir);
    if (agent_load_profile(arena, agent, err) < 0)
        return -1;
    if (discovery_renew(arena, agent, err) != 0)
        log_line("warning: %s", err->text);
    return 0;
}

static void advise(const struct invocation *call, const struct agent *agent,
                   const struct login_result *login)
{
    struct texts serves = agent->profile.serves;
    bool lists_others = serves.count > 1 || !texts_have(serves, login->user);

    if (lists_others && !login->shared)
        log_line("warning: it will serve only %s. To serve others it needs an admin's "
                 "`berth agent add %s --shared`.",
                 login->user, login->cluster);
    if (!lists_others && login->shared)
        log_line("It serves only %s, until you list others, or all, under `serves`.", login->user);
    log_line("Joined. Its profile is %s. Now run: %s",
             agent_path(call->arena, agent, AGENT_PROFILE), command_hint(call, "start"));
}

static int follow_server(struct invocation *call, const char *dir, struct error *err)
{
    struct arena *arena = call->arena;
    struct agent agent;

    if (agent_locate(arena, dir, &agent, err) < 0 || agent_load_identity(arena, &agent, err) < 0
        || credentials_move(arena, &agent.identity.server, call->args.items[0], err) < 0
        || agent_save_identity(arena, &agent, err) < 0)
        return -1;
    log_line("Its server is now at %s. If the agent is running, stop it and start it again.",
             agent.identity.server.url);
    return 0;
}

int join_prepare(struct arena *arena, const struct join_settings *settings, struct agent *agent,
                 struct error *err)
{
    bool has_profile = file_check(agent_path(arena, agent, AGENT_PROFILE), err) != 0;

    saved_env_restore_proxy(arena, agent);
    if ((has_profile ? keep_profile : discover_profile)(arena, settings, agent, err) < 0
        || check_work_dir(arena, agent, err) < 0)
        return -1;
    return MIN(agent_open_lock(arena, agent, err), 0);
}

int join_redeem(struct arena *arena, const struct invite *invite, struct agent *agent,
                struct login_result *login, struct error *err)
{
    if (invite_redeem(arena, invite, true, &agent->identity.server, login, err) < 0)
        return -1;
    agent->identity.cluster = login->cluster;
    agent->identity.owner = login->user;
    return agent_save_identity(arena, agent, err);
}

int join_finish(struct arena *arena, const struct join_settings *settings, struct agent *agent,
                struct error *err)
{
    const char *path = agent_path(arena, agent, AGENT_PROFILE);

    if (agent->profile.serves.count == 0)
        LIST_ADD(arena, agent->profile.serves, agent->identity.owner);
    const char *yaml = profile_write(arena, &agent->profile, preset_of(arena, settings));

    if (file_check(path, err) == 0 && file_replace(arena, path, bytes_of(yaml), 0600, err) < 0)
        return -1;
    saved_env_save(arena, agent);
    if (agent_load_profile(arena, agent, err) < 0 /* with its defaults, as `run` will see it */
        || check_cluster(arena, agent, err) < 0)
        log_line("warning: %s", err->text);
    return 0;
}

static int join(struct invocation *call, struct error *err)
{
    const struct join_settings *settings = call->settings;
    struct arena *arena = call->arena;
    struct login_result login;
    struct invite invite;
    struct agent agent;

    if (is_new_address(call->args.items[0]))
        return follow_server(call, settings->dir, err);
    if (invite_read(arena, call->args.items[0], &invite, err) < 0
        || agent_locate(arena, settings->dir, &agent, err) < 0
        || folder_make(arena, agent.dir, 0700, err) < 0 || agent_claim_dir(arena, &agent, err) < 0
        || refuse_second_join(arena, &agent, err) < 0
        || join_prepare(arena, settings, &agent, err) < 0
        || join_redeem(arena, &invite, &agent, &login, err) < 0
        || join_finish(arena, settings, &agent, err) < 0)
        return -1;
    advise(call, &agent, &login);
    return 0;
}

#define AT(member) offsetof(struct join_settings, member)

static const struct flag flags[] = {
    DIR_FLAG,
    { "--site", "PRESET", parse_preset, AT(preset),
      "jean-zay, rtu, yen, griffith or marcc, in place of discovery" },
    { "--account", "NAME", parse_name, AT(account),
      "that the site charges, or at Jean Zay the project" },
    { "--scheduler", "NAME", parse_scheduler, AT(scheduler),
      "slurm, torque, pbspro, or local for this machine itself (detected)" },
    { "--work-dir", "PATH", parse_text, AT(work_dir),
      "where jobs run; compute nodes must see it (DIR/work)" },
    { "--serves", "NAME[,NAME]", parse_names, AT(serves),
      "whose jobs it runs, or all (its owner's)" },
    { "--signer", "KEY", parse_signing_keys, AT(signers),
      "run only the jobs that this key has signed; `berth key` prints it" },
    { "--poll", "TIME", parse_poll, AT(poll_s), "how often it asks the scheduler (30s)" },
    { "--no-import", NULL, NULL, AT(no_import),
      "do not report the jobs that you send without Berth" },
    { 0 },
};

const struct command join_command = {
    .name = "join",
    .arguments = "INVITE",
    .summary = "Join a lab, and write a profile of this cluster",
    .details = "`berth agent add CLUSTER` prints the invite.\n"
               "If the server has moved, give its https:// address in place of an invite.",
    .example = "berth-agent join berth://berth.example.org:8443/... --work-dir $SCRATCH/berth",
    .min_args = 1,
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct join_settings),
    .run = join,
};
