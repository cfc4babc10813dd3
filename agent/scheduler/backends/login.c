#include "scheduler/backends/login.h"

#include "scheduler/backends/backends.h"

/* The agent as the site's own back end expects to find it. */
static const struct agent *at_site(struct arena *arena, const struct agent *agent)
{
    struct agent *copy = arena_copy(arena, agent, sizeof *agent);
    struct error ignored; /* the profile has been read */

    scheduler_named(arena, agent->profile.scheduler, &copy->scheduler, &ignored);
    return copy;
}

static int list(struct arena *arena, const struct agent *agent, struct followed_list followed,
                struct listing *listing, struct error *err)
{
    const struct agent *site = at_site(arena, agent);

    if (local_scheduler.list(arena, agent, followed, listing, err) < 0)
        return -1;
    return site->scheduler->list(arena, site, followed, listing, err);
}

static int survey(struct arena *arena, const struct agent *agent, const struct listing *listing,
                  struct survey *survey, struct error *err)
{
    const struct agent *site = at_site(arena, agent);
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
    const struct agent *site = at_site(arena, agent);
    bool on_login = launch->offer->prepare == PREPARES_ON_LOGIN;

    return (on_login ? &local_scheduler : site->scheduler)->submit(arena, site, launch, id, err);
}

static int cancel(struct arena *arena, const struct agent *agent, const char *tag,
                  struct error *err)
{
    const struct agent *site = at_site(arena, agent);

    if (local_scheduler.cancel(arena, agent, tag, err) < 0)
        return -1;
    return site->scheduler->cancel(arena, site, tag, err);
}

static int hosts(struct arena *arena, const struct agent *agent, struct hosts *found,
                 struct error *err)
{
    const struct agent *site = at_site(arena, agent);

    return site->scheduler->hosts(arena, site, found, err);
}

static int recall(struct arena *arena, const struct agent *agent, struct period window,
                  struct direct_runs *runs, struct error *err)
{
    const struct agent *site = at_site(arena, agent);

    return site->scheduler->recall ? site->scheduler->recall(arena, site, window, runs, err) : 0;
}

static int cancel_direct(struct arena *arena, const struct agent *agent, struct direct_jobs jobs,
                         struct error *err)
{
    const struct agent *site = at_site(arena, agent);

    return site->scheduler->cancel_direct(arena, site, jobs, err);
}

const struct scheduler scheduler_with_login = {
    .list = list,
    .survey = survey,
    .submit = submit,
    .cancel = cancel,
    .hosts = hosts,
    .recall = recall,
    .cancel_direct = cancel_direct,
};
