#include <inttypes.h>
#include <unistd.h>

#include "attempt/outputs.h"
#include "attempt/tidy.h"
#include "berth/base/clock.h"
#include "berth/net/transfer.h"
#include "berth/os/file.h"
#include "loops/loop.h"

#define TIDY_EVERY_MS HOUR_MS

struct courier {
    int64_t version, answered; /* the last fetch of those orders; they come in order */
    int64_t epoch, repeated;   /* the last of the orders before, if these came before its answer */
    int64_t tidy_at;           /* by clock_steady() */
};

/* The same files pack to the same bytes, so an upload that was cut off goes on. */
static int pack_and_send(const struct worker *worker, struct arena *arena,
                         const struct fetch_order *order, struct haul *haul, struct error *err)
{
    struct transfer transfer = { worker->client };
    struct crop crop;

    if (harvest(arena, worker->agent, order, &crop, haul, err) < 0)
        return -1;
    if (crop.members.count == 0)
        return 0;
    transfer.fd = file_open_temporary(arena, err);
    if (transfer.fd < 0
        || archive_pack(arena, crop.root, crop.members, transfer.fd, NULL, NULL, &haul->digest, err)
               < 0)
        return -1;
    haul->archive_size = lseek(transfer.fd, 0, SEEK_END);
    transfer.path = text_format(arena, "/v1/agent/fetches/%" PRId64 "/archive?digest=%s&",
                                order->id, haul->digest);
    return transfer_upload(&transfer, err);
}

static int answer(const struct worker *worker, struct arena *arena, const struct fetch_order *order,
                  struct error *err)
{
    struct haul haul = { 0 };

    if (pack_and_send(worker, arena, order, &haul, err) < 0) {
        if (err->kind == ERROR_UNAVAILABLE)
            return -1;
        haul = (struct haul){ .problem = text_copy(arena, err->text) };
    }
    struct call call = { "POST", text_format(arena, "/v1/agent/fetches/%" PRId64, order->id),
                         record_to_json(arena, &haul_schema, &haul) };

    return client_call(worker->client, arena, &call, err) < 0 && err->kind != ERROR_NOT_FOUND ? -1
                                                                                              : 0;
}

static int64_t carry_files(struct worker *worker, struct arena *arena, struct error *err)
{
    const struct orders *orders = mailbox_read(worker->box, LETTER_ORDERS, arena);
    struct courier *courier = worker->memory;

    if (!orders)
        return UNTIL_RUNG;
    if (orders->version != courier->version)
        *courier =
            (struct courier){ orders->version, .epoch = orders->era.epoch,
                              .repeated =
                                  orders->era.epoch == courier->epoch ? courier->answered : 0,
                              .tidy_at = courier->tidy_at };
    FOR_EACH (order, orders->fetches) {
        if (order->id <= courier->answered || order->id == courier->repeated)
            continue;
        if (answer(worker, arena, order, err) < 0)
            return -1;
        courier->answered = order->id;
        return 0;
    }
    if (clock_steady() >= courier->tidy_at) {
        tidy_work_dir(worker->agent);
        courier->tidy_at = clock_steady() + TIDY_EVERY_MS;
    }
    return TIDY_EVERY_MS;
}

const struct duty courier_duty = { "files", sizeof(struct courier), carry_files };
