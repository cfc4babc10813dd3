/* A scheduler like Slurm, on a bad day. */
#include <inttypes.h>

#include "berth/batch/render.h"
#include "world.h"

static struct entrant *enqueue(struct cluster *cluster, const struct launch *launch)
{
    const struct row *row = server_row(launch->attempt_id);
    struct entrant entrant = {
        row->attempt.attempt_id,
        format_integer(&world.arena, ++world.serial),
        text_copy(&world.arena, launch->folder),
        batch_gate(&world.arena, "/work", launch->attempt_id),
        row->job_id,
        row->job_id ? 0 : world.set.pack,
        .exit_code = NONE,
    };

    tell("%s: %s is queued as %s", cluster->name, entrant.attempt_id, entrant.id);
    LIST_ADD(&world.arena, cluster->queue, arena_copy(&world.arena, &entrant, sizeof entrant));
    return *LIST_LAST(cluster->queue);
}

static int submit(struct arena *arena, const struct agent *agent, const struct launch *launch,
                  const char **id, struct error *err)
{
    struct cluster *cluster = world.caller->cluster;

    if (!meanwhile())
        return fail(err, ERROR_UNAVAILABLE, "killed");
    check_submit(cluster, launch->attempt_id);
    if (strikes(FAULT_REFUSAL, 6))
        return fail(err, ERROR_REFUSED, "invalid account");
    if (strikes(FAULT_UNSURE_SUBMIT, 6))
        return fail(err, ERROR_UNAVAILABLE, "timed out");
    struct entrant *entrant = enqueue(cluster, launch);
    bool late = entrant->on_its_way = strikes(FAULT_LATE_SUBMIT, 3);

    *id = entrant->id;
    if (strikes(FAULT_DUPLICATE, 2))
        enqueue(cluster, launch)->on_its_way = draw(2);
    if (!meanwhile() || late || strikes(FAULT_UNSURE_SUBMIT, 2))
        return fail(err, ERROR_UNAVAILABLE, "timed out");
    return 0;
}

static int list(struct arena *arena, const struct agent *agent, struct tracked_attempts followed,
                struct listing *listing, struct error *err)
{
    FOR_EACH (each, world.caller->cluster->queue) {
        struct entrant *entrant = *each;
        int64_t until = entrant->state == LISTED_ACTIVE ? world.now : entrant->ended_at;

        entrant->omitted = strikes(FAULT_SHORT_LISTING, entrant->omitted && draw(4) ? 1 : 2);
        if (!entrant->on_its_way && !entrant->forgotten && !entrant->omitted)
            LIST_ADD(arena, listing->jobs,
                     { entrant->attempt_id, entrant->id, entrant->state,
                       entrant->state == LISTED_PENDING ? "Priority" : NULL, entrant->restarts,
                       (until - entrant->started_at) / SECOND_MS, entrant->exit_code });
    }
    return 0;
}

static int cancel(struct arena *arena, const struct agent *agent, const char *attempt_id,
                  struct error *err)
{
    struct cluster *cluster = world.caller->cluster;
    bool fails = !meanwhile() || strikes(FAULT_FAILED_CANCEL, 1);

    FOR_EACH (entrant, cluster->queue) {
        if (!text_equal((*entrant)->attempt_id, attempt_id))
            continue;
        if (fails)
            maybe_purge(cluster, *entrant, 1);
        else
            entrant_signal(cluster, *entrant, LISTED_CANCELLED);
    }
    return fails ? fail(err, ERROR_UNAVAILABLE, "timed out") : 0;
}

const struct scheduler simulated_scheduler = { "slurm", .list = list, .submit = submit,
                                               .cancel = cancel };

void entrant_leave(struct cluster *cluster, struct entrant *entrant, int64_t exit_code)
{
    entrant->line = LINE_NONE;
    entrant->state = entrant->signalled ? entrant->fate : LISTED_EXITED;
    entrant->signalled = false;
    tell("%s: %s %s", cluster->name, entrant->id, entrant->state ? "ends" : "is requeued");
    if (entrant->state == LISTED_PENDING) {
        entrant->restarts++;
        entrant->started_at = 0;
    } else {
        entrant->exit_code = exit_code;
        entrant->ended_at = entrant->started_at ? world.now : 0;
        entrant->forgotten = strikes(FAULT_FORGOTTEN_JOB, 2);
    }
}

/* A wrapper heeds signals only behind the gate, and not when its node fails. */
void entrant_signal(struct cluster *cluster, struct entrant *entrant, enum scheduler_job_state fate)
{
    if (entrant->on_its_way || entrant->state >= LISTED_EXITED)
        return;
    tell("%s: %s is signalled", cluster->name, entrant->id);
    entrant->signalled = true;
    entrant->fate = fate;
    if (entrant->line < LINE_RUN || (fate != LISTED_CANCELLED && draw(3) == 0))
        entrant_leave(cluster, entrant, NONE);
}

void entrant_step(struct cluster *cluster, struct entrant *entrant)
{
    if (entrant->state == LISTED_ACTIVE) {
        wrapper_step(cluster, entrant);
    } else if (entrant->on_its_way) {
        entrant->on_its_way = world.faults && draw(6) > 0;
    } else if (entrant->state == LISTED_PENDING && (!world.faults || draw(world.sloth) == 0)) {
        tell("%s: %s starts", cluster->name, entrant->id);
        entrant->state = LISTED_ACTIVE;
        entrant->started_at = world.now;
        entrant->line = LINE_ARRIVE;
    }
}

void scheduler_hurry(struct cluster *cluster)
{
    FOR_EACH (entrant, cluster->queue)
        for (int steps = 0; steps < 2 * LINE_RUN && (*entrant)->line < LINE_RUN; steps++)
            entrant_step(cluster, *entrant);
}
