/* The supply loop: sends the pieces of jobs' outputs, and of added data sets, that other clusters
 * want. See berth/wire/files.h. */
#include <inttypes.h>

#include "berth/base/clock.h"
#include "berth/batch/render.h"
#include "berth/net/transfer.h"
#include "files/data_listing.h"
#include "files/written.h"
#include "loops/loop.h"

struct supply_state {
    int64_t epoch, version; /* of the last orders that were fully served */
    int64_t failing_since;  /* by the steady clock, or 0 */
};

static int open_outputs(struct arena *arena, const struct agent *agent,
                        const struct fetch_order *order, struct piece_index **index,
                        struct error *err)
{
    const char *folder = batch_folder(arena, agent->profile.work_dir,
                                      format_integer(arena, order->job_id), order->attempt_id),
               *root;
    struct manifest outputs;
    bool is_copy;

    if (agent->profile.keeps_outputs)
        return fail(err, ERROR_REFUSED, "its profile has `export: no`");
    if (seat_root(arena, agent, batch_seat(arena, folder, order->seat), &root, &is_copy, err) < 0)
        return -1;
    if (!is_copy)
        return fail(err, ERROR_REFUSED, "%s is not a job's own copy", root);
    if (written_load(arena, root, &outputs, err) < 0)
        return -1;
    *index = piece_index_of(arena, root, outputs);
    return 0;
}

/* Sends what is wanted of the orders' supply with that NUMBER, and gives the id of its fetch. The
 * data sets are numbered after the outputs. */
static int send_wanted(const struct worker *worker, struct arena *arena,
                       const struct orders *orders, size_t number, int64_t *fetch,
                       struct error *err)
{
    struct piece_upload upload = { worker->client };
    int opened;

    if (number < orders->supplies.count) {
        const struct fetch_order *order = &orders->supplies.items[number];

        *fetch = order->id;
        opened = open_outputs(arena, worker->agent, order, &upload.index, err);
    } else {
        const struct data_listing *listing =
            &orders->data.supplies.items[number - orders->supplies.count];

        *fetch = listing->id;
        opened = data_listing_open(arena, worker->agent, listing, &upload.index, err);
    }
    upload.path = text_format(arena, "/v1/agent/supplies/%" PRId64 "?", *fetch);
    return opened < 0 ? -1 : pieces_upload(&upload, err);
}

/* If the files are gone or have changed, the job that wants them is failed. Errors of the server or
 * the disk may pass, so they are retried. */
static int supply(const struct worker *worker, struct arena *arena, const struct orders *orders,
                  size_t number, struct error *err)
{
    int64_t since = ((const struct supply_state *)worker->memory)->failing_since, fetch;

    if (send_wanted(worker, arena, orders, number, &fetch, err) == 0)
        return 0;
    if (err->kind == ERROR_UNAVAILABLE
        || (err->kind == ERROR_INTERNAL && (!since || clock_steady() - since < FILES_RETRY_MS)))
        return -1;

    struct fetch_result fetched = { .problem = text_copy(arena, err->text) };
    struct call call = { "POST",
                         text_format(arena, "/v1/agent/supplies/%" PRId64 "/failure", fetch),
                         record_to_json(arena, &fetch_result_schema, &fetched) };

    return client_call(worker->client, arena, &call, err) < 0 && err->kind != ERROR_NOT_FOUND ? -1
                                                                                              : 0;
}

/* The orders change whenever more pieces are wanted, so each version is served only once. */
static int64_t supply_all(struct worker *worker, struct arena *arena, struct error *err)
{
    const struct orders *orders = shared_state_read(worker->shared, SHARED_ORDERS, arena);
    struct supply_state *state = worker->memory;
    struct error problem;
    int result = 0;

    if (!orders || (orders->version == state->version && orders->epoch_info.epoch == state->epoch))
        return UNTIL_WOKEN;
    for (size_t i = 0; i < orders->supplies.count + orders->data.supplies.count; i++) {
        struct arena scratch = { 0 };

        if (supply(worker, &scratch, orders, i, &problem) < 0) {
            *err = problem;
            result = -1;
        }
        arena_free(&scratch);
        if (result < 0 && err->kind == ERROR_UNAVAILABLE)
            return -1;
    }
    if (result == 0)
        *state = (struct supply_state){ orders->epoch_info.epoch, orders->version };
    else if (!state->failing_since)
        state->failing_since = clock_steady();
    return result;
}

const struct loop supply_loop = { "files for other clusters", sizeof(struct supply_state),
                                  supply_all };
