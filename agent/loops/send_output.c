#include "loops/send_output.h"

#include <stdio.h>

#include "attempt/gpu_records.h"
#include "attempt/logs.h"
#include "berth/base/clock.h"
#include "berth/batch/render.h"
#include "berth/os/log.h"

#define READ_RETRY_MS (150 * SECOND_MS) /* how long to retry a file that the disk cannot read */

void output_update(struct output **output, const struct order *order, const char *folder,
                   const struct report *report)
{
    if (!*output) {
        size_t room = order->pack > 1 ? LIMIT_PACK : 1;
        struct arena arena = { 0 };

        *output = arena_alloc(&arena, sizeof **output + room * sizeof(struct seat_output));
        (*output)->folder = text_copy(&arena, folder);
        (*output)->seat_room = room;
        (*output)->arena = arena;
    }
    struct output *own = *output;

    own->runs = report->runs.count;
    own->seat_count = MAX(1, MIN(report->seats.count, own->seat_room));
    snprintf(own->node, sizeof own->node, "%s", text_or(LIST_LAST(report->runs)->node, ""));
}

void output_free(struct output *output)
{
    struct arena arena = output ? output->arena : (struct arena){ 0 };

    arena_free(&arena);
}

/* MORE is the result of sending a part of a seat's log or metrics. After an error of the disk, that
 * file counts as having more for a while, so that its job's end waits for the disk to recover. */
static int allow_for_errors(const struct output_sender *sender, const char *what, int more,
                            bool ended, int64_t *failing_since, const struct error *err)
{
    if (more >= 0 || err->kind == ERROR_UNAVAILABLE) {
        *failing_since = 0;
        return more;
    }
    log_change(what, sender->last_error, err);
    *failing_since = *failing_since && ended ? *failing_since : clock_steady();
    return err->kind == ERROR_INTERNAL && clock_steady() - *failing_since < READ_RETRY_MS;
}

/* Saves which GPU models the last run has found, once for each run. */
static void learn_gpus(const struct output_sender *sender)
{
    struct output *output = sender->output;
    struct run last = { (int64_t)output->runs - 1, *output->node ? output->node : NULL };
    struct learned_gpus devices = gpu_records_devices(sender->arena, output->folder, &last);
    const struct survey *survey =
        devices.count > 0 ? shared_state_read(sender->worker->shared, SHARED_SURVEY, sender->arena)
                          : NULL;
    struct error problem;

    if (!survey)
        return;
    output->runs_learned = output->runs;
    if (gpu_records_learn(sender->arena, sender->worker->agent, sender->order, survey, devices,
                          &problem)
        < 0)
        log_change("GPUs", sender->last_error, &problem);
}

static int send_gpu_records(const struct output_sender *sender, size_t seat, const char *folder,
                            struct error *err)
{
    struct output *output = sender->output;

    if (sender->order->shape->gpus == 0)
        return 0;
    if (seat == 0 && output->runs_learned < output->runs)
        learn_gpus(sender);
    return gpu_records_send(sender->arena, sender->worker->client, sender->order->attempt_id,
                            (int64_t)seat, folder, output->runs, &output->seats[seat].gpus_sent_ms,
                            err);
}

int output_send(const struct output_sender *sender, size_t seat, bool ended, struct error *err)
{
    struct output *output = sender->output;
    struct seat_output *own = &output->seats[seat];
    struct client *client = sender->worker->client;
    const char *attempt_id = sender->order->attempt_id;
    const char *folder = batch_seat(sender->arena, output->folder, (int64_t)seat);
    int64_t before = own->log_sent;

    if (own->is_over)
        return 0;
    int log = log_send_next(sender->arena, client, attempt_id, (int64_t)seat, folder, ended,
                            &own->log_sent, err);

    *sender->is_busy |= log > 0 && (ended || own->log_sent - before >= LIMIT_CHUNK);
    log = allow_for_errors(sender, "log", log, ended, &output->log_failing_since, err);
    if (log < 0)
        return -1;
    int metrics = metrics_send_next(sender->arena, client, attempt_id, (int64_t)seat, folder, ended,
                                    &own->metrics_sent, err);

    *sender->is_busy |= metrics > 0;
    metrics =
        allow_for_errors(sender, "metrics", metrics, ended, &output->metrics_failing_since, err);
    if (metrics < 0 || send_gpu_records(sender, seat, folder, err) < 0)
        return -1;
    return log || metrics;
}
