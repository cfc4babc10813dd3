/* `berth-agent check`: tries the identity, the profile, work_dir, the scheduler and the server, in
 * that order. `join` uses some of the same checks. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "balance/balance.h"
#include "berth/base/crypto.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "commands/commands.h"
#include "daemon/saved_env.h"
#include "loops/loop.h"
#include "profile/discovery.h"
#include "profile/load.h"

int check_work_dir(struct arena *arena, const struct agent *agent, struct error *err)
{
    const char *gates = path_join(arena, agent->profile.work_dir, "gates");
    const char *probe = text_format(arena, "%s/probe-%s", gates, random_hex(arena, 8));

    if (folder_make(arena, gates, 0700, err) < 0)
        return fail_within(err, "work_dir");
    if (agent_claim_work_dir(arena, agent, err) < 0)
        return -1;
    if (symlink("probe", probe) < 0)
        return fail_errno(err, "work_dir: cannot make a symbolic link in %s", gates);
    unlink(probe);
    return 0;
}

int check_offers(struct arena *arena, const struct profile *profile, struct error *err)
{
    struct texts accounts = { 0 };

    FOR_EACH (offer, profile->offers) {
        if (offer->prepare == PREPARES_ON_LOGIN)
            continue;
        if (!profile->account || offer->account)
            return 0;
        FOR_EACH (account, offer->accounts)
            texts_add_once(arena, &accounts, *account);
    }
    if (accounts.count > 0)
        return fail(err, ERROR_REFUSED, "no partition takes the account %s; your accounts are %s",
                    profile->account, texts_join(arena, accounts, ", "));
    return fail(err, ERROR_REFUSED, "%s has no partition that this account may use",
                profile->scheduler);
}

/* Adds ERR as a problem, and returns -1. */
static int problem(struct arena *arena, struct check_results *results, const char *check,
                   const char *fix, const struct error *err)
{
    check_results_add(arena, results, (struct finding){ check, FINDING_PROBLEM, err->text, fix });
    return -1;
}

static struct finding examine_offer(struct arena *arena, const struct survey *survey,
                                    const struct offer *offer)
{
    int64_t nodes = 0, free = 0, total = 0;

    if (offer->prepare == PREPARES_ON_LOGIN)
        return (struct finding){
            "prepare", FINDING_OK,
            "The agent builds environments, and runs `berth prepare`, on this login "
            "node at low priority; `prepare: no` in the profile stops that."
        };
    FOR_EACH (group, survey->nodes) {
        if (texts_have(group->offers, offer->name)) {
            nodes += group->count;
            free += group->count * (offer->gpu ? group->gpus_free : group->cpus_free);
            total += group->count * (offer->gpu ? group->gpus : group->cpus);
        }
    }
    if (nodes == 0)
        return (struct finding){
            "offer", FINDING_WARNING,
            text_format(arena, "offer %s: no node matches it", offer->name),
            "correct its partition, gres and options in the profile, or remove it"
        };
    if (offer->is_stopped)
        return (struct finding){ "offer", FINDING_OK,
                                 text_format(arena, "offer %s: the site starts no jobs there now",
                                             offer->name) };
    return (struct finding){
        "offer", FINDING_OK,
        text_format(arena, "offer %s: %" PRId64 " of %" PRId64 " %s free, on %s%s", offer->name,
                    free, total, offer->gpu ? text_format(arena, "%s GPUs", offer->gpu) : "CPUs",
                    text_counted(arena, nodes, "node"),
                    offer->preemptible ? "; only with --preemptible" : "")
    };
}

static int scheduler_problem(struct arena *arena, const struct agent *agent,
                             struct check_results *results, struct error *err)
{
    error_prefix(err, "%s does not answer", agent->profile.scheduler);
    return problem(arena, results, "scheduler",
                   "if its commands work in your shell, give what they need as `scheduler_env` in "
                   "the profile; else the site is at fault",
                   err);
}

static int examine_cluster(struct arena *arena, const struct agent *agent,
                           struct check_results *results, struct error *err)
{
    struct listing listing = { 0 };
    struct survey survey;

    if (agent->scheduler->list(arena, agent, (struct tracked_attempts){ 0 }, &listing, err) < 0
        || survey_take(arena, agent, &listing, &survey, err) < 0)
        return scheduler_problem(arena, agent, results, err);
    if (survey.signers.count > 0)
        check_results_add(
            arena, results,
            (struct finding){
                "signers", FINDING_OK,
                text_format(arena, "It runs only signed jobs, by %s.",
                            text_counted(arena, (int64_t)survey.signers.count, "key")) });
    FOR_EACH (offer, survey.offers)
        check_results_add(arena, results, examine_offer(arena, &survey, offer));
    FOR_EACH (name, agent->profile.unmatched)
        check_results_add(
            arena, results,
            (struct finding){
                "offer", FINDING_WARNING,
                text_format(arena, "adjust: no offer or partition is called %s", *name),
                "take a name from `berth-agent offers`, or give it a `partition`" });

    /* ERROR_CONFLICT means that a copy of the agent on another host has the lease. That is no
     * fault, and it shows that the server accepts our token. */
    if (survey_send(arena, agent, client_open(arena, agent->identity.server), &survey, err) == 0
        || err->kind == ERROR_CONFLICT)
        return 0;
    return problem(arena, results, "server",
                   err->kind == ERROR_UNAUTHORIZED || err->kind == ERROR_UNTRUSTED
                       ? "remove identity.json from the agent's folder, and join there again with "
                         "an invite from `berth agent add CLUSTER`"
                       : "if this host needs a proxy, set $https_proxy, then stop and start the "
                         "agent; else show this to the lab's admin",
                   err);
}

/* Prints all findings but a problem, which the caller reports as its error. */
static void print_findings(const struct check_results *results)
{
    FOR_EACH (finding, results->findings) {
        if (finding->status == FINDING_OK)
            log_line("%s", finding->detail);
        else if (finding->status == FINDING_WARNING)
            log_line("warning: %s; %s", finding->detail, finding->fix);
    }
}

int check_cluster(struct arena *arena, const struct agent *agent, struct error *err)
{
    struct check_results results = NEW_CHECK_RESULTS;
    int result = examine_cluster(arena, agent, &results, err);

    print_findings(&results);
    return result;
}

/* Runs the checks up to the first problem, which is put into ERR too. */
static int examine(struct arena *arena, const char *dir, struct check_results *results,
                   struct error *err)
{
    struct error discovery_err;
    struct agent agent;

    if (agent_locate(arena, dir, &agent, err) < 0 || agent_load_identity(arena, &agent, err) < 0)
        return problem(arena, results, "identity",
                       "join there with an invite from `berth agent add CLUSTER`", err);
    int discovered = agent_load_profile(arena, &agent, err) < 0
                         ? 0
                         : discovery_renew(arena, &agent, &discovery_err);

    if (agent_load_profile(arena, &agent, err) < 0)
        return problem(arena, results, "profile", "correct agent.yaml", err);
    if (discovered < 0 && profile_awaits_offers(&agent.profile)) {
        *err = discovery_err;
        return scheduler_problem(arena, &agent, results, err);
    }
    if (check_offers(arena, &agent.profile, err) < 0)
        return problem(arena, results, "profile",
                       "correct `account` or `adjust` in agent.yaml, or ask the site for access",
                       err);
    if (check_work_dir(arena, &agent, err) < 0)
        return problem(arena, results, "work_dir",
                       "make room there, or set `work_dir` in the profile to a folder that you "
                       "can write and that compute nodes see",
                       err);
    saved_env_restore_proxy(arena, &agent);
    if (examine_cluster(arena, &agent, results, err) < 0)
        return -1;
    if (discovered != 0)
        check_results_add(
            arena, results,
            (struct finding){ "offer", FINDING_WARNING,
                              text_format(arena, "discovery: %s", discovery_err.text),
                              "its offers may be incomplete or old until that works" });
    balance_check(arena, &agent.profile, results);
    return 0;
}

static int check(struct invocation *call, struct error *err)
{
    const struct dir_settings *settings = call->settings;
    struct check_results results = NEW_CHECK_RESULTS;
    struct arena *arena = call->arena;
    int result = examine(arena, settings->dir, &results, err);

    if (call->json) {
        puts(json_write(arena, record_to_json(arena, &check_results_schema, &results),
                        JSON_INDENT(2)));
        return !results.ok;
    }
    print_findings(&results);
    if (result == 0)
        puts("ok: the profile, work_dir, the scheduler and the server all work");
    return result;
}

static const struct flag flags[] = { DIR_FLAG, { 0 } };

const struct command check_command = {
    .name = "check",
    .summary = "Try the profile, the work folder, the scheduler and the server",
    .example = "berth-agent check",
    .flags = flags,
    .settings_size = sizeof(struct dir_settings),
    .has_json = true,
    .run = check,
};
