/* agent/wrapper/wrapper.sh, one operation on the file system at a time. Change the two together. */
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
    struct entrant *entrant;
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
    return text_at(w, w.entrant->gate, numbered("gate", number));
}

static void record(struct wrapper w, const char *folder, const char *name, const char *words)
{
    disk_write(w.cluster, path_join(&world.arena, folder, name),
               text_format(&world.arena, "%" PRId64 " %s\n", cluster_time(w.cluster), words));
}

static void record_end(struct wrapper w, const char *folder, const char *name, int64_t status,
                       bool signalled)
{
    record(w, folder, name, text_format(&world.arena, "%" PRId64 " %d", status, signalled));
}

static enum line arrive(struct wrapper w)
{
    if (!text_at(w, w.entrant->folder, "wrapper.sh"))
        return LINE_NONE;
    if (!text_at(w, w.entrant->folder, "start.0"))
        record(w, w.entrant->folder, "arrived", "");
    return LINE_AWAIT_PERMIT;
}

static enum line await_permit(struct wrapper w)
{
    if (RULE("wait-for-permit", text_at(w, w.entrant->folder, "permit")))
        return LINE_FIND_LINK;
    if (!disk_find(w.cluster, w.entrant->gate) || link_at(w, 0))
        return LINE_NONE;
    if (world.now - w.entrant->started_at < GATE_WAIT_S * SECOND_MS)
        return LINE_AWAIT_PERMIT;
    record(w, w.entrant->folder, "left", "");
    return LINE_NONE;
}

static bool is_requeue_of(const struct entrant *entrant, const char *link)
{
    const char *rest = text_after(link, text_format(&world.arena, "run:%s:nonce:", entrant->id));

    return rest && strtoll(rest, NULL, 10) < entrant->restarts;
}

static enum line find_link(struct wrapper w)
{
    struct entrant *entrant = w.entrant;
    const char *previous = NULL;

    for (entrant->number = 0; link_at(w, entrant->number); entrant->number++)
        previous = link_at(w, entrant->number);
    if (previous && !RULE("only-a-requeue-follows", is_requeue_of(entrant, previous)))
        return LINE_NONE;
    if (!previous && !RULE("emptied-gate-admits-nobody", text_at(w, entrant->gate, "made")))
        return LINE_NONE;
    return LINE_MAKE_LINK;
}

static enum line make_link(struct wrapper w)
{
    struct entrant *entrant = w.entrant;

    entrant->link = text_format(&world.arena, "run:%s:nonce:%" PRId64 ":%" PRId64, entrant->id,
                                entrant->restarts, ++world.serial);
    if (!link_at(w, entrant->number))
        disk_write(w.cluster,
                   path_join(&world.arena, entrant->gate, numbered("gate", entrant->number)),
                   entrant->link);
    return LINE_CHECK_LINK;
}

/* After a requeue, a task of a pack that had ended stays so. */
static void start_seat(struct wrapper w, int64_t seat)
{
    struct entrant *entrant = w.entrant;
    const char *folder = batch_seat(&world.arena, entrant->folder, seat);
    const char *task = text_at(w, folder, "task.sh"), *end = text_at(w, folder, "end");

    entrant->running[seat] = 0;
    if (end && strstr(end, " 0\n"))
        return;
    if (end)
        disk_remove_within(w.cluster, path_join(&world.arena, folder, "end"));
    if (text_at(w, folder, "stop")) {
        record_end(w, folder, "end", TERMINATED, true);
    } else if (task || !entrant->pack) {
        entrant->running[seat] = task ? strtoll(task, NULL, 10) : entrant->job_id;
        check_start(entrant, entrant->running[seat]);
    } else {
        entrant->exit_code = entrant->cut_short = true;
    }
}

static enum line check_link(struct wrapper w)
{
    struct entrant *entrant = w.entrant;
    const char *permit = text_or(text_at(w, entrant->folder, "permit"), "");

    if (!RULE("link-must-be-own", text_equal(link_at(w, entrant->number), entrant->link)))
        return LINE_NONE;
    record(w, entrant->folder, numbered("start", entrant->number), "node");
    entrant->seats = entrant->pack > 1 ? strtoll(permit, NULL, 10) : 1;
    entrant->cut_short = false;
    entrant->exit_code = entrant->pack <= 1 || entrant->seats < 1;
    for (int64_t seat = 0; seat < entrant->seats; seat++)
        start_seat(w, seat);
    return LINE_RUN;
}

/* A script that is signalled may save its work and exit with 0. */
static void end_seat(struct wrapper w, int64_t seat)
{
    struct entrant *entrant = w.entrant;
    const char *folder = batch_seat(&world.arena, entrant->folder, seat);
    bool stopped = text_at(w, folder, "stop"), signalled = stopped || entrant->signalled;
    int64_t status = signalled ? TERMINATED * draw(2) : strikes(FAULT_FAILING_SCRIPT, 2);

    FOR_EACH (start, world.starts)
        if (start->by == entrant && start->job_id == entrant->running[seat])
            start->succeeded |= !signalled && status == 0;
    entrant->running[seat] = 0;
    entrant->cut_short |= signalled && !stopped;
    disk_write(w.cluster, path_join(&world.arena, folder, "log"), "ab");
    if (entrant->pack > 1)
        record_end(w, folder, "end", status, signalled);
    entrant->cut_short |= entrant->pack > 1 && !stopped && !text_at(w, folder, "end");
    entrant->exit_code = entrant->pack > 1 ? entrant->cut_short : status;
}

static enum line run(struct wrapper w)
{
    struct entrant *entrant = w.entrant;
    int64_t seat = 0;

    while (seat < entrant->seats && !entrant->running[seat])
        seat++;
    if (seat == entrant->seats) {
        record_end(w, entrant->folder, numbered("exit", entrant->number), entrant->exit_code,
                   entrant->cut_short);
        return LINE_EXIT;
    }
    if (!world.faults || entrant->signalled || draw(world.sloth) == 0)
        end_seat(w, seat);
    return LINE_RUN;
}

void wrapper_step(struct cluster *cluster, struct entrant *entrant)
{
    static enum line (*const lines[])(struct wrapper) = {
        [LINE_ARRIVE] = arrive,         [LINE_AWAIT_PERMIT] = await_permit,
        [LINE_FIND_LINK] = find_link,   [LINE_MAKE_LINK] = make_link,
        [LINE_CHECK_LINK] = check_link, [LINE_RUN] = run,
    };

    if (entrant->line == LINE_EXIT)
        entrant_leave(cluster, entrant, entrant->exit_code);
    else if ((entrant->line = lines[entrant->line]((struct wrapper){ cluster, entrant }))
             == LINE_NONE)
        entrant_leave(cluster, entrant, 0);
}

void wrapper_beat(struct cluster *cluster, struct entrant *entrant)
{
    struct wrapper w = { cluster, entrant };

    if (entrant->line != LINE_RUN)
        return;
    record(w, entrant->folder, numbered("beat", entrant->number), "");
    if (!entrant->signalled && text_at(w, entrant->gate, "stop"))
        entrant_signal(cluster, entrant, LISTED_CANCELLED);
}
