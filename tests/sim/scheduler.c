/* A model of Slurm, with all its faults. */
#include <inttypes.h>

#include "berth/batch/render.h"
#include "world.h"

static struct batch_job *enqueue(struct cluster *cluster, const struct launch *launch)
{
    const struct row *row = server_row(launch->attempt_id);
    struct batch_job batch_job = {
        row->attempt.attempt_id,
        format_integer(&world.arena, ++world.serial),
        text_copy(&world.arena, launch->folder),
        batch_gate(&world.arena, "/work", launch->attempt_id),
        row->job_id,
        row->job_id ? 0 : world.set.pack,
        .exit_code = NONE,
    };

    trace("%s: %s is queued as %s", cluster->name, batch_job.attempt_id, batch_job.id);
    LIST_ADD(&world.arena, cluster->queue, arena_copy(&world.arena, &batch_job, sizeof batch_job));
    return *LIST_LAST(cluster->queue);
}

static int submit(struct arena *arena, const struct agent *agent, const struct launch *launch,
                  const char **id, struct error *err)
{
    struct cluster *cluster = world.caller->cluster;

    if (!before_io())
        return fail(err, ERROR_UNAVAILABLE, "killed");
    check_submit(cluster, launch->attempt_id);
    if (fault_occurs(FAULT_REFUSAL, 6))
        return fail(err, ERROR_REFUSED, "invalid account");
    if (fault_occurs(FAULT_UNSURE_SUBMIT, 6))
        return fail(err, ERROR_UNAVAILABLE, "timed out");
    struct batch_job *batch_job = enqueue(cluster, launch);
    bool late = batch_job->on_its_way = fault_occurs(FAULT_LATE_SUBMIT, 3);

    *id = batch_job->id;
    if (fault_occurs(FAULT_DUPLICATE, 2))
        enqueue(cluster, launch)->on_its_way = draw(2);
    if (!before_io() || late || fault_occurs(FAULT_UNSURE_SUBMIT, 2))
        return fail(err, ERROR_UNAVAILABLE, "timed out");
    return 0;
}

static int list(struct arena *arena, const struct agent *agent, struct tracked_attempts followed,
                struct listing *listing, struct error *err)
{
    FOR_EACH (each, world.caller->cluster->queue) {
        struct batch_job *batch_job = *each;
        int64_t until = batch_job->state == LISTED_ACTIVE ? world.now : batch_job->ended_at;

        batch_job->omitted =
            fault_occurs(FAULT_SHORT_LISTING, batch_job->omitted && draw(4) ? 1 : 2);
        if (!batch_job->on_its_way && !batch_job->forgotten && !batch_job->omitted)
            LIST_ADD(arena, listing->jobs,
                     { batch_job->attempt_id, batch_job->id, batch_job->state,
                       batch_job->state == LISTED_PENDING ? "Priority" : NULL, batch_job->restarts,
                       (until - batch_job->started_at) / SECOND_MS, batch_job->exit_code });
    }
    return 0;
}

static int cancel(struct arena *arena, const struct agent *agent, const char *attempt_id,
                  struct error *err)
{
    struct cluster *cluster = world.caller->cluster;
    bool fails = !before_io() || fault_occurs(FAULT_FAILED_CANCEL, 1);

    FOR_EACH (batch_job, cluster->queue) {
        if (!text_equal((*batch_job)->attempt_id, attempt_id))
            continue;
        if (fails)
            maybe_purge(cluster, *batch_job, 1);
        else
            batch_job_signal(cluster, *batch_job, LISTED_CANCELLED);
    }
    return fails ? fail(err, ERROR_UNAVAILABLE, "timed out") : 0;
}

const struct scheduler simulated_scheduler = { "slurm", .list = list, .submit = submit,
                                               .cancel = cancel };

void batch_job_leave(struct cluster *cluster, struct batch_job *batch_job, int64_t exit_code)
{
    batch_job->position = AT_NONE;
    batch_job->state = batch_job->signalled ? batch_job->next_state : LISTED_EXITED;
    batch_job->signalled = false;
    trace("%s: %s %s", cluster->name, batch_job->id, batch_job->state ? "ends" : "is requeued");
    if (batch_job->state == LISTED_PENDING) {
        batch_job->restarts++;
        batch_job->started_at = 0;
    } else {
        batch_job->exit_code = exit_code;
        batch_job->ended_at = batch_job->started_at ? world.now : 0;
        batch_job->forgotten = fault_occurs(FAULT_FORGOTTEN_JOB, 2);
    }
}

/* A wrapper handles signals only once it has passed the gate, and not when its node fails. */
void batch_job_signal(struct cluster *cluster, struct batch_job *batch_job,
                      enum scheduler_job_state next_state)
{
    if (batch_job->on_its_way || batch_job->state >= LISTED_EXITED)
        return;
    trace("%s: %s is signalled", cluster->name, batch_job->id);
    batch_job->signalled = true;
    batch_job->next_state = next_state;
    if (batch_job->position < AT_RUN || (next_state != LISTED_CANCELLED && draw(3) == 0))
        batch_job_leave(cluster, batch_job, NONE);
}

void batch_job_step(struct cluster *cluster, struct batch_job *batch_job)
{
    if (batch_job->state == LISTED_ACTIVE) {
        wrapper_step(cluster, batch_job);
    } else if (batch_job->on_its_way) {
        batch_job->on_its_way = world.faults && draw(6) > 0;
    } else if (batch_job->state == LISTED_PENDING
               && (!world.faults || draw(world.delay_odds) == 0)) {
        trace("%s: %s starts", cluster->name, batch_job->id);
        batch_job->state = LISTED_ACTIVE;
        batch_job->started_at = world.now;
        batch_job->position = AT_ARRIVE;
    }
}

void scheduler_start_all(struct cluster *cluster)
{
    FOR_EACH (batch_job, cluster->queue)
        for (int steps = 0; steps < 2 * AT_RUN && (*batch_job)->position < AT_RUN; steps++)
            batch_job_step(cluster, *batch_job);
}
