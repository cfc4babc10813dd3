#include "scheduler/backends/login.h"

#include "scheduler/backends/backends.h"

/* A copy of the agent whose scheduler is the site's own back end, as that back end expects. */
static const struct agent *with_site_scheduler(struct arena *arena, const struct agent *agent)
{
    struct agent *copy = arena_copy(arena, agent, sizeof *agent);
    struct error ignored; /* the name was checked when the profile was read */

    scheduler_named(arena, agent->profile.scheduler, &copy->scheduler, &ignored);
    return copy;
}

static int list(struct arena *arena, const struct agent *agent, struct tracked_attempts tracked,
                struct listing *listing, struct error *err)
{
    const struct agent *site = with_site_scheduler(arena, agent);

    if (local_scheduler.list(arena, agent, tracked, listing, err) < 0)
        return -1;
    return site->scheduler->list(arena, site, tracked, listing, err);
}

static int survey(struct arena *arena, const struct agent *agent, const struct listing *listing,
                  struct survey *survey, struct error *err)
{
    const struct agent *site = with_site_scheduler(arena, agent);
    struct offers all = survey->offers;
    struct survey login = { 0 };
    struct agent without_gpus = *agent;

    survey->offers = (struct offers){ 0 };
    FOR_EACH (offer, all)
        list_append(arena, offer->prepare == PREPARES_ON_LOGIN ? &login.offers : &survey->offers,
                    offer, sizeof *offer);
    without_gpus.profile.offers = login.offers;
    if (site->scheduler->survey(arena, site, listing, survey, err) < 0
        || local_scheduler.survey(arena, &without_gpus, &(struct listing){ 0 }, &login, err) < 0)
        return -1;
    FOR_EACH (offer, login.offers)
        LIST_ADD(arena, survey->offers, *offer);
    FOR_EACH (node, login.nodes)
        LIST_ADD(arena, survey->nodes, *node);
    return 0;
}

static int submit(struct arena *arena, const struct agent *agent, const struct launch *launch,
                  const char **id, struct error *err)
{
    const struct agent *site = with_site_scheduler(arena, agent);
    bool on_login = launch->offer->prepare == PREPARES_ON_LOGIN;

    return (on_login ? &local_scheduler : site->scheduler)->submit(arena, site, launch, id, err);
}

static int cancel(struct arena *arena, const struct agent *agent, const char *tag,
                  struct error *err)
{
    const struct agent *site = with_site_scheduler(arena, agent);

    if (local_scheduler.cancel(arena, agent, tag, err) < 0)
        return -1;
    return site->scheduler->cancel(arena, site, tag, err);
}

static int describe_nodes(struct arena *arena, const struct agent *agent, struct node_infos *found,
                          struct error *err)
{
    const struct agent *site = with_site_scheduler(arena, agent);

    return site->scheduler->describe_nodes(arena, site, found, err);
}

static int read_history(struct arena *arena, const struct agent *agent, struct period window,
                        struct scheduler_records *runs, struct error *err)
{
    const struct agent *site = with_site_scheduler(arena, agent);

    return site->scheduler->read_history
               ? site->scheduler->read_history(arena, site, window, runs, err)
               : 0;
}

static int cancel_direct(struct arena *arena, const struct agent *agent, struct direct_jobs jobs,
                         struct error *err)
{
    const struct agent *site = with_site_scheduler(arena, agent);

    return site->scheduler->cancel_direct(arena, site, jobs, err);
}

const struct scheduler scheduler_with_login = {
    .list = list,
    .survey = survey,
    .submit = submit,
    .cancel = cancel,
    .describe_nodes = describe_nodes,
    .read_history = read_history,
    .cancel_direct = cancel_direct,
};
