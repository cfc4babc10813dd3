/* A model of agent/wrapper/ (wrapper.sh, gate.sh and pack.sh), one operation on the file system at
 * a time. Change the model and the scripts together. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/rule.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "world.h"

#define TERMINATED (128 + 15)

struct wrapper {
    struct cluster *cluster;
    struct batch_job *batch_job;
};

static const char *text_at(struct wrapper w, const char *folder, const char *name)
{
    const struct file *file = disk_find(w.cluster, path_join(&world.arena, folder, name));

    return file ? file->text : NULL;
}

static const char *numbered(const char *name, int64_t number)
{
    return text_format(&world.arena, "%s.%" PRId64, name, number);
}

static const char *link_at(struct wrapper w, int64_t number)
{
    return text_at(w, w.batch_job->gate, numbered("gate", number));
}

static void record(struct wrapper w, const char *folder, const char *name, const char *words)
{
    disk_write(w.cluster, path_join(&world.arena, folder, name),
               text_format(&world.arena, "%" PRId64 " %s\n", cluster_time(w.cluster), words));
}

static void announce(struct wrapper w, const char *folder, const char *name, const char *words)
{
    record(w, folder, name, words);
    if (!fault_occurs(FAULT_LOST_NEWS, 2))
        disk_write(w.cluster, path_join(&world.arena, NEWS_FOLDER, path_base(w.batch_job->gate)),
                   "");
}

static void record_end(struct wrapper w, const char *folder, const char *name, int64_t status,
                       bool signalled)
{
    announce(w, folder, name, text_format(&world.arena, "%" PRId64 " %d", status, signalled));
}

static enum wrapper_position arrive(struct wrapper w)
{
    if (!text_at(w, w.batch_job->folder, "wrapper.sh"))
        return AT_NONE;
    if (!text_at(w, w.batch_job->folder, "start.0"))
        announce(w, w.batch_job->folder, "arrived", "");
    return AT_AWAIT_PERMIT;
}

static enum wrapper_position await_permit(struct wrapper w)
{
    if (RULE("wait-for-permit", text_at(w, w.batch_job->folder, "permit")))
        return AT_FIND_LINK;
    if (!disk_find(w.cluster, w.batch_job->gate) || link_at(w, 0))
        return AT_NONE;
    if (world.now - w.batch_job->started_at < GATE_WAIT_S * SECOND_MS)
        return AT_AWAIT_PERMIT;
    announce(w, w.batch_job->folder, "left", "");
    return AT_NONE;
}

static bool is_requeue_of(const struct batch_job *batch_job, const char *link)
{
    const char *rest = text_after(link, text_format(&world.arena, "run:%s:nonce:", batch_job->id));

    return rest && strtoll(rest, NULL, 10) < batch_job->restarts;
}

static enum wrapper_position find_link(struct wrapper w)
{
    struct batch_job *batch_job = w.batch_job;
    const char *previous = NULL;

    for (batch_job->number = 0; link_at(w, batch_job->number); batch_job->number++)
        previous = link_at(w, batch_job->number);
    if (previous && !RULE("only-a-requeue-follows", is_requeue_of(batch_job, previous)))
        return AT_NONE;
    if (!previous && !RULE("emptied-gate-admits-nobody", text_at(w, batch_job->gate, "made")))
        return AT_NONE;
    return AT_MAKE_LINK;
}

static enum wrapper_position make_link(struct wrapper w)
{
    struct batch_job *batch_job = w.batch_job;

    batch_job->link = text_format(&world.arena, "run:%s:nonce:%" PRId64 ":%" PRId64, batch_job->id,
                                  batch_job->restarts, ++world.serial);
    if (!link_at(w, batch_job->number))
        disk_write(w.cluster,
                   path_join(&world.arena, batch_job->gate, numbered("gate", batch_job->number)),
                   batch_job->link);
    return AT_CHECK_LINK;
}

/* After a requeue, a task of a pack that had ended is not run again. */
static void start_seat(struct wrapper w, int64_t seat)
{
    struct batch_job *batch_job = w.batch_job;
    const char *folder = batch_seat(&world.arena, batch_job->folder, seat);
    const char *task = text_at(w, folder, "task.sh"), *end = text_at(w, folder, "end");

    batch_job->running[seat] = 0;
    if (end && strstr(end, " 0\n"))
        return;
    if (end)
        disk_remove_within(w.cluster, path_join(&world.arena, folder, "end"));
    if (text_at(w, folder, "stop")) {
        record_end(w, folder, "end", TERMINATED, true);
    } else if (task || !batch_job->pack) {
        batch_job->running[seat] = task ? strtoll(task, NULL, 10) : batch_job->job_id;
        check_start(batch_job, batch_job->running[seat]);
    } else {
        batch_job->exit_code = batch_job->cut_short = true;
    }
}

static enum wrapper_position check_link(struct wrapper w)
{
    struct batch_job *batch_job = w.batch_job;
    const char *permit = text_or(text_at(w, batch_job->folder, "permit"), "");

    if (!RULE("link-must-be-own", text_equal(link_at(w, batch_job->number), batch_job->link)))
        return AT_NONE;
    announce(w, batch_job->folder, numbered("start", batch_job->number), "node");
    batch_job->seats = batch_job->pack > 1 ? strtoll(permit, NULL, 10) : 1;
    batch_job->cut_short = false;
    batch_job->exit_code = batch_job->pack <= 1 || batch_job->seats < 1;
    for (int64_t seat = 0; seat < batch_job->seats; seat++)
        start_seat(w, seat);
    return AT_RUN;
}

/* A script that is signalled may save its work and exit with 0. */
static void end_seat(struct wrapper w, int64_t seat)
{
    struct batch_job *batch_job = w.batch_job;
    const char *folder = batch_seat(&world.arena, batch_job->folder, seat);
    bool stopped = text_at(w, folder, "stop"), signalled = stopped || batch_job->signalled;
    int64_t status = signalled ? TERMINATED * draw(2) : fault_occurs(FAULT_FAILING_SCRIPT, 2);

    FOR_EACH (start, world.starts)
        if (start->by == batch_job && start->job_id == batch_job->running[seat])
            start->succeeded |= !signalled && status == 0;
    batch_job->running[seat] = 0;
    batch_job->cut_short |= signalled && !stopped;
    disk_write(w.cluster, path_join(&world.arena, folder, "log"), "ab");
    if (batch_job->pack > 1)
        record_end(w, folder, "end", status, signalled);
    batch_job->cut_short |= batch_job->pack > 1 && !stopped && !text_at(w, folder, "end");
    batch_job->exit_code = batch_job->pack > 1 ? batch_job->cut_short : status;
}

static enum wrapper_position run(struct wrapper w)
{
    struct batch_job *batch_job = w.batch_job;
    int64_t seat = 0;

    while (seat < batch_job->seats && !batch_job->running[seat])
        seat++;
    if (seat == batch_job->seats) {
        record_end(w, batch_job->folder, numbered("exit", batch_job->number), batch_job->exit_code,
                   batch_job->cut_short);
        return AT_EXIT;
    }
    if (!world.faults || batch_job->signalled || draw(world.delay_odds) == 0)
        end_seat(w, seat);
    return AT_RUN;
}

void wrapper_step(struct cluster *cluster, struct batch_job *batch_job)
{
    static enum wrapper_position (*const steps[])(struct wrapper) = {
        [AT_ARRIVE] = arrive,       [AT_AWAIT_PERMIT] = await_permit, [AT_FIND_LINK] = find_link,
        [AT_MAKE_LINK] = make_link, [AT_CHECK_LINK] = check_link,     [AT_RUN] = run,
    };

    if (batch_job->position == AT_EXIT)
        batch_job_leave(cluster, batch_job, batch_job->exit_code);
    else if ((batch_job->position =
                  steps[batch_job->position]((struct wrapper){ cluster, batch_job }))
             == AT_NONE)
        batch_job_leave(cluster, batch_job, 0);
}

void wrapper_beat(struct cluster *cluster, struct batch_job *batch_job)
{
    struct wrapper w = { cluster, batch_job };

    if (batch_job->position != AT_RUN)
        return;
    record(w, batch_job->folder, numbered("beat", batch_job->number), "");
    if (!batch_job->signalled && text_at(w, batch_job->gate, "stop"))
        batch_job_signal(cluster, batch_job, LISTED_CANCELLED);
}
