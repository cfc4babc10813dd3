/* `berth connect`: sets up, repairs or upgrades the user's agent on a cluster, through ssh. */
#include <string.h>

#include "berth/os/log.h"
#include "berth/wire/protocol.h"
#include "berth/wire/web.h"
#include "commands/commands.h"
#include "connect/dialogue.h"
#include "connect/link.h"
#include "spawn/ssh.h"
#include "submit/sign.h"

struct settings {
    struct setup_plan plan;
    bool all, yes, no_inherit;
};

static int check_usage(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    const struct setup_plan *plan = &settings->plan;

    if (settings->all == (call->args.count > 0))
        return fail(err, ERROR_USAGE, "give either [USER@]HOST or --all");
    if (settings->all
        && (plan->cluster || plan->work_dir || plan->preset || plan->account || plan->scheduler
            || plan->poll_s || plan->no_import))
        return fail(err, ERROR_USAGE, "--all makes no new agent, so it takes no options for one");
    if (settings->yes && settings->no_inherit)
        return fail(err, ERROR_USAGE, "give only one of --yes and --no-inherit");
    if (plan->poll_s > LIMIT_POLL_S)
        return fail(err, ERROR_USAGE, "--poll can be at most an hour");
    if (strlen(text_or(plan->work_dir, "")) > LIMIT_LINE)
        return fail(err, ERROR_USAGE, "--work-dir can have at most %d bytes", LIMIT_LINE);
    return 0;
}

/* This also shows that the login works, before ssh asks the user for anything. */
static int complete_plan(struct session *session, struct setup_plan *plan, struct error *err)
{
    struct session_view me;
    struct call get = { .path = "/v1/session", .schema = &session_view_schema, .record = &me };
    struct signer signer;

    if (session_call(session, &get, err) < 0 || check_name("your name", me.user, err) < 0
        || signer_load(session->arena, false, &signer, err) < 0)
        return -1;
    plan->protocol = PROTOCOL_VERSION;
    plan->user = me.user;
    plan->url = session->credentials.url;
    plan->authority = session->credentials.authority;
    plan->signer = signer.key;
    return 0;
}

static enum inheritance inheritance_of(const struct settings *settings)
{
    return settings->yes          ? INHERIT_ALWAYS
           : settings->no_inherit ? INHERIT_NEVER
                                  : INHERIT_IF_AGREED;
}

/* The destination is the one that `berth shell` would take. */
static int reconnect(struct session *session, const struct programs *programs,
                     const struct settings *settings, const struct site_view *site,
                     struct error *err)
{
    struct setup_plan plan = settings->plan;
    struct ssh_target target;

    plan.cluster = site->cluster;
    plan.must_exist = true;
    if (ssh_target_find(session->arena, &site->login, NULL, &target, err) < 0
        || (target.destination
            && parse_ssh_destination(session->arena, target.destination, &plan.destination, err)
                   < 0))
        return fail(err, ERROR_INVALID,
                    "the agent for %s names no login node; run `berth connect HOST` for it",
                    site->cluster);
    if (target.destination)
        return dialogue_run(session, programs, &plan, inheritance_of(settings), err);
    log_line("The agent for %s is on this machine, and is left as it is.", site->cluster);
    return 0;
}

/* One cluster's failure does not keep the others from their turn. */
static int connect_all(struct session *session, const struct programs *programs,
                       const struct settings *settings, struct error *err)
{
    struct texts failed = { 0 };
    struct site_views sites;
    int tried = 0;

    if (sites_fetch(session, NULL, &sites, err) < 0)
        return -1;
    FOR_EACH (site, sites) {
        if (!text_equal(site->owner, settings->plan.user))
            continue;
        tried++;
        if (reconnect(session, programs, settings, site, err) < 0) {
            log_line("berth: %s", err->text);
            texts_add_once(session->arena, &failed, site->cluster);
        }
    }
    if (tried == 0)
        return fail(err, ERROR_NOT_FOUND, "you have no agent yet; run `berth connect USER@HOST`");
    if (failed.count > 0)
        return fail(err, ERROR_REFUSED, "not connected: %s",
                    texts_join(session->arena, failed, ", "));
    return 0;
}

static int run_connect(struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    struct setup_plan *plan = &settings->plan;
    struct programs programs;
    struct session session;

    if (check_usage(call, err) < 0
        || (!settings->all
            && command_arg(call, 0, parse_ssh_destination, &plan->destination, err) < 0)
        || session_open(call->arena, &session, err) < 0 || complete_plan(&session, plan, err) < 0
        || programs_find(call->arena, call->called_as, &programs, err) < 0)
        return -1;
    if (settings->all)
        return connect_all(&session, &programs, settings, err);
    return dialogue_run(&session, &programs, plan, inheritance_of(settings), err);
}

static const struct flag flags[] = {
    { "--name", "CLUSTER", parse_name, AT(plan.cluster),
      "the lab's name for it (the one that it has, or else from HOST)" },
    { "--all", NULL, NULL, AT(all), "repair and upgrade each of your agents" },
    { "--yes", NULL, NULL, AT(yes), "take over the lab's settings for it without asking", "-y" },
    { "--no-inherit", NULL, NULL, AT(no_inherit), "take over none of them" },
    { "--account", "NAME", parse_name, AT(plan.account),
      "that the site charges, or at Jean Zay the project" },
    { "--work-dir", "PATH", parse_text, AT(plan.work_dir),
      "where jobs run; compute nodes must see it (chosen for you)" },
    { "--site", "PRESET", parse_name, AT(plan.preset),
      "as for `berth-agent join`, in place of the lab's settings" },
    { "--scheduler", "NAME", parse_name, AT(plan.scheduler),
      "local for a workstation; a cluster's is detected" },
    { "--poll", "TIME", parse_interval, AT(plan.poll_s), "how often the scheduler is asked (30s)" },
    { "--no-import", NULL, NULL, AT(plan.no_import),
      "do not report the jobs that you send without Berth" },
    { 0 },
};

const struct command connect_command = {
    .name = "connect",
    .arguments = "[[USER@]HOST]",
    .summary = "Set up your account on a cluster, or repair or upgrade it",
    .details = "Through one connection of your own ssh, it copies Berth there, starts your\n"
               "agent, and logs `berth` in. It is safe to run again, also while jobs run.",
    .example = "berth connect ada@jean-zay.idris.fr",
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .everyday = true,
    .run = run_connect,
};
