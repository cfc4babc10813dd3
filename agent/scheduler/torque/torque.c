/* The TORQUE back end: what it does not share with PBS Pro, and Moab where that is present. */
#include <signal.h>
#include <string.h>

#include "berth/os/file.h"
#include "scheduler/command.h"
#include "scheduler/pbs/jobs.h"
#include "scheduler/pbs/pbs.h"
#include "scheduler/torque/moab.h"
#include "scheduler/torque/nodes.h"

static const struct pbs_negative_status negative_statuses[] = {
    { -3, LISTED_EVICTED, "the node could not start it just then" },
    { -4, LISTED_EVICTED, "the node restarted" },
    { -5, LISTED_EVICTED, "the node restarted" },
    { -6, LISTED_EVICTED, "the node restarted" },
    { -10, LISTED_OUT_OF_MEMORY, "over its mem" },
    { -11, LISTED_TIMEOUT, "over its walltime" },
    { -12, LISTED_TIMEOUT, "over its cput" },
    { 0 },
};

/* qdel's signal also reaches the login shell around the script, and the job's status is that
 * shell's. So a script that catches the signal cannot hide it. */
static bool was_deleted(struct arena *arena, const struct stanza *job, int64_t status)
{
    return status == KILLED_BY + SIGTERM || status == KILLED_BY + SIGKILL;
}

/* qsub prints the first message if the site's submit filter exits with 255, and the second for
 * other exit codes. */
static bool site_refused(int status, const char *errors)
{
    return strstr(errors, "qsub: your job has been administratively rejected")
           || strstr(errors, "qsub: submit filter returned an error code");
}

const struct pbs_variant torque_variant = {
    .version_mark = "ersion: ",
    .submit = "qsub",
    .select_live = "qselect -s EHQRTW",
    .show_all = "qstat -f -t", /* only an array's tasks say which GPUs they use */
    .show_nodes = "pbsnodes -a",
    .exit_status = "exit_status",
    .start_time = "start_time",
    .end_time = "comp_time",
    .start_count = "start_count",
    .negative_statuses = negative_statuses,
    .was_deleted = was_deleted,
    .site_refused = site_refused,
    .read_request = torque_read_request,
    .read_grant = torque_read_grant,
    .read_node = torque_read_node,
    .nodes_list_only_jobs = true,
};

/* Moab only adds detail to what TORQUE says, so a missing or failing showq gives an empty queue. */
static struct moab_queue ask_showq(struct arena *arena, const struct agent *agent,
                                   struct texts wanted_ids)
{
    struct moab_queue queue = moab_queue_make(arena, pbs_numbers(arena, wanted_ids));
    struct line_reader lines = { moab_read_showq, &queue };
    struct error ignored;

    if (!file_find_program(arena, "showq")
        || scheduler_ask_lines(arena, &agent->profile, TEXTS("showq"), lines, &ignored) < 0)
        return (struct moab_queue){ 0 };
    return queue;
}

/* showstart takes one job and is costly, so it is run only for our job nearest to the front. */
static void explain_waits(struct arena *arena, const struct agent *agent, struct listing *listing)
{
    struct texts waiting = { 0 };
    struct error ignored;
    const char *output;

    FOR_EACH (listed, listing->jobs)
        if (listed->state == LISTED_PENDING)
            LIST_ADD(arena, waiting, listed->id);
    if (waiting.count == 0)
        return;
    struct arena scratch = { 0 };
    struct moab_queue queue = ask_showq(&scratch, agent, waiting);
    struct scheduler_job *next = moab_explain(arena, &queue, listing);

    arena_free(&scratch);
    if (next && file_find_program(arena, "showstart")
        && scheduler_ask(arena, &agent->profile,
                         TEXTS("showstart", text_until(arena, next->id, ".")), &output, &ignored)
               == 0)
        moab_read_showstart(arena, output, next);
}

static int list(struct arena *arena, const struct agent *agent, struct tracked_attempts tracked,
                struct listing *listing, struct error *err)
{
    if (pbs_list(arena, agent, tracked, listing, err) < 0)
        return -1;
    explain_waits(arena, agent, listing);
    return 0;
}

static int survey(struct arena *arena, const struct agent *agent, const struct listing *listing,
                  struct survey *survey, struct error *err)
{
    struct arena scratch = { 0 };
    struct moab_queue queue = ask_showq(&scratch, agent, (struct texts){ 0 });
    int result = pbs_survey(arena, agent, listing, queue.blocked, survey, err);

    arena_free(&scratch);
    return result;
}

const struct scheduler torque_scheduler = {
    .name = "torque",
    .probe_program = "qsub",
    .discover = pbs_discover,
    .list = list,
    .survey = survey,
    .submit = pbs_submit,
    .cancel = pbs_cancel,
    .describe_nodes = pbs_describe_nodes,
    .cancel_direct = pbs_cancel_direct,
    .recognise = pbs_recognise,
    .server_variables = (const char *const[]){ PBS_VARIABLES, NULL },
    .variant = &torque_variant,
};
