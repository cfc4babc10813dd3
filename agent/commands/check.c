#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "balance/balance.h"
#include "berth/crypto.h"
#include "berth/file.h"
#include "berth/log.h"
#include "commands/commands.h"
#include "duties/duty.h"

int check_work_dir(struct arena *arena, const struct agent *agent, struct error *err)
{
    const char *gates = path_join(arena, agent->profile.work_dir, "gates");
    const char *probe = text_format(arena, "%s/probe-%s", gates, random_hex(arena, 8));

    if (folder_make(arena, gates, 0700, err) < 0)
        return fail_within(err, "work_dir");
    if (symlink("probe", probe) < 0)
        return fail_errno(err, "work_dir: cannot make a symbolic link in %s", gates);
    unlink(probe);
    return 0;
}

static void describe_offer(struct arena *arena, const struct survey *survey,
                           const struct offer *offer)
{
    int64_t nodes = 0, free = 0, total = 0;

    FOR_EACH (group, survey->nodes) {
        if (texts_have(group->offers, offer->name)) {
            nodes += group->count;
            free += group->count * (offer->gpu ? group->gpus_free : group->cpus_free);
            total += group->count * (offer->gpu ? group->gpus : group->cpus);
        }
    }
    if (nodes == 0)
        log_line("  %-24s warning: no node matches it; check its partition, gres and options",
                 offer->name);
    else
        log_line("  %-24s %" PRId64 " of %" PRId64 " %s free, on %s", offer->name, free, total,
                 offer->gpu ? text_format(arena, "%s GPUs", offer->gpu) : "CPUs",
                 text_counted(arena, nodes, "node"));
}

int check_cluster(struct arena *arena, const struct agent *agent, struct error *err)
{
    struct listing listing = { 0 };
    struct survey survey;

    if (agent->scheduler->list(arena, agent, (struct followed_list){ 0 }, &listing, err) < 0
        || survey_take(arena, agent, &listing, &survey, err) < 0)
        return fail_within(err, "%s does not answer", agent->profile.scheduler);
    if (survey.signers.count > 0)
        log_line("It runs only signed jobs, by %s.",
                 text_counted(arena, (int64_t)survey.signers.count, "key"));
    log_line("Offers on %s (%s):", agent->identity.cluster, agent->profile.scheduler);
    FOR_EACH (offer, survey.offers)
        describe_offer(arena, &survey, offer);

    /* A copy that runs on another host is no fault, and the refusal shows that our token is good.
     */
    if (survey_send(arena, agent, client_open(arena, agent->identity.server), &survey, err) < 0)
        return err->kind == ERROR_CONFLICT ? 0 : -1;
    return 0;
}

static int check(struct invocation *call, struct error *err)
{
    const struct dir_settings *settings = call->settings;
    struct agent agent;

    if (agent_load(call->arena, settings->dir, &agent, err) < 0
        || check_work_dir(call->arena, &agent, err) < 0
        || check_cluster(call->arena, &agent, err) < 0)
        return -1;
    balance_describe(call->arena, &agent.profile);
    puts("ok: the profile, work_dir, the scheduler and the server all work");
    return 0;
}

static const struct flag flags[] = { DIR_FLAG, { 0 } };

const struct command check_command = {
    .name = "check",
    .summary = "Try the profile, the work folder, the scheduler and the server",
    .example = "berth-agent check",
    .flags = flags,
    .settings_size = sizeof(struct dir_settings),
    .run = check,
};
