#include <inttypes.h>
#include <unistd.h>

#include "attempt/outputs.h"
#include "berth/base/clock.h"
#include "berth/net/transfer.h"
#include "berth/os/credential_archive.h"
#include "berth/os/file.h"
#include "loops/loop.h"

struct courier {
    int64_t version, answered; /* the last fetch of those orders; they come in order */
    int64_t epoch, repeated;   /* the last of the orders before, if these came before its answer */
};

static int upload(const struct worker *worker, struct arena *arena, const struct fetch_order *order,
                  int fd, const char *digest, struct error *err)
{
    const char *path =
        text_format(arena, "/v1/agent/fetches/%" PRId64 "/archive?digest=%s&", order->id, digest);

    return transfer_upload(&(struct transfer){ worker->client, path, fd }, err);
}

/* The same files pack to the same bytes, so an upload that was cut off goes on. */
static int pack_and_send(const struct worker *worker, struct arena *arena,
                         const struct fetch_order *order, struct haul *haul, struct error *err)
{
    struct crop crop;
    int fd;

    if (harvest(arena, worker->agent, order, &crop, haul, err) < 0)
        return -1;
    if (crop.credentials.count > 0
        && ((fd = credential_archive_pack(arena, crop.root, crop.credentials,
                                          worker->agent->identity.server.token, &haul->credentials,
                                          err))
                < 0
            || upload(worker, arena, order, fd, haul->credentials.archive, err) < 0))
        return -1;
    if (crop.members.count == 0)
        return 0;
    fd = file_open_temporary(arena, err);
    if (fd < 0
        || archive_pack(arena, crop.root, crop.members, fd, NULL, NULL, &haul->digest, err) < 0)
        return -1;
    haul->archive_size = lseek(fd, 0, SEEK_END);
    return upload(worker, arena, order, fd, haul->digest, err);
}

static int answer(const struct worker *worker, struct arena *arena, const struct fetch_order *order,
                  struct error *err)
{
    struct haul haul = { 0 };

    if (pack_and_send(worker, arena, order, &haul, err) < 0) {
        if (err->kind == ERROR_UNAVAILABLE)
            return -1;
        haul = (struct haul){ .problem = text_copy(arena, err->text), .purged = haul.purged };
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
                                  orders->era.epoch == courier->epoch ? courier->answered : 0 };
    FOR_EACH (order, orders->fetches) {
        if (order->id <= courier->answered || order->id == courier->repeated)
            continue;
        if (answer(worker, arena, order, err) < 0)
            return -1;
        courier->answered = order->id;
        return 0;
    }
    return UNTIL_RUNG;
}

const struct duty courier_duty = { "files", sizeof(struct courier), carry_files };
