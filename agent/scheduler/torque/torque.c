/* The TORQUE back end: what it does not share with PBS Pro, and Moab where that is present. */
#include <signal.h>

#include "berth/os/file.h"
#include "scheduler/pbs/pbs.h"
#include "scheduler/torque/moab.h"
#include "scheduler/torque/nodes.h"

static const struct ending endings[] = {
    { -3, SIGHTED_EVICTED, "the node could not start it just then" },
    { -4, SIGHTED_EVICTED, "the node restarted" },
    { -5, SIGHTED_EVICTED, "the node restarted" },
    { -6, SIGHTED_EVICTED, "the node restarted" },
    { -10, SIGHTED_OUT_OF_MEMORY, "over its mem" },
    { -11, SIGHTED_TIMEOUT, "over its walltime" },
    { -12, SIGHTED_TIMEOUT, "over its cput" },
    { 0 },
};

/* The signal also reaches the login shell around the script, and the status is that shell's. */
static bool was_deleted(struct arena *arena, const struct stanza *job, int64_t status)
{
    return status == KILLED_BY + SIGTERM || status == KILLED_BY + SIGKILL;
}

const struct flavour torque_flavour = {
    .version_mark = "ersion: ",
    .submit = "qsub",
    .select_live = "qselect -s EHQRTW",
    .show_all = "qstat -f -t", /* only an array's tasks say which GPUs they hold */
    .show_nodes = "pbsnodes -a",
    .exit_status = "exit_status",
    .start_time = "start_time",
    .end_time = "comp_time",
    .start_count = "start_count",
    .endings = endings,
    .was_deleted = was_deleted,
    .read_request = torque_read_request,
    .read_node = torque_read_node,
};

/* Moab only adds to what TORQUE says, so all goes on without it. */
static const char *ask_moab(struct arena *arena, const struct agent *agent, struct texts argv)
{
    struct error unheeded;
    const char *output;

    if (!file_find_program(arena, argv.items[0])
        || scheduler_ask(arena, &agent->profile, argv, &output, &unheeded) < 0)
        return "";
    return output;
}

static bool any_waits(const struct listing *listing)
{
    FOR_EACH (sighting, listing->sightings)
        if (sighting->state == SIGHTED_PENDING)
            return true;
    return false;
}

/* showstart takes one job and is costly, so it is asked only about the next in line. */
static void explain_waits(struct arena *arena, const struct agent *agent, struct listing *listing)
{
    struct moab_queue queue = moab_read_showq(arena, ask_moab(arena, agent, TEXTS("showq")));
    struct sighting *next = moab_explain(arena, &queue, listing);

    if (next)
        moab_read_showstart(
            arena, ask_moab(arena, agent, TEXTS("showstart", text_until(arena, next->id, "."))),
            next);
}

static int list(struct arena *arena, const struct agent *agent, struct followed_list followed,
                struct listing *listing, struct error *err)
{
    if (pbs_list(arena, agent, followed, listing, err) < 0)
        return -1;
    if (any_waits(listing))
        explain_waits(arena, agent, listing);
    return 0;
}

static int survey(struct arena *arena, const struct agent *agent, const struct listing *listing,
                  struct survey *survey, struct error *err)
{
    struct moab_queue queue = moab_read_showq(arena, ask_moab(arena, agent, TEXTS("showq")));

    return pbs_survey(arena, agent, listing, queue.blocked, survey, err);
}

const struct scheduler torque_scheduler = {
    .name = "torque",
    .telltale = "qsub",
    .discover = pbs_discover,
    .list = list,
    .survey = survey,
    .submit = pbs_submit,
    .cancel = pbs_cancel,
    .hosts = pbs_hosts,
    .cancel_direct = pbs_cancel_direct,
    .recognise = pbs_recognise,
    .variant = &torque_flavour,
};
