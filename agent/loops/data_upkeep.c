/* The data upkeep loop does the work on data sets that can take hours, and that no job waits for:
 * it lists the paths that members add, and deletes the copies that the data loop has retired. */
#include <inttypes.h>

#include "files/data_copies.h"
#include "files/data_listing.h"
#include "loops/loop.h"

struct upkeep_state {
    int64_t epoch, version; /* of the last orders that were seen */
    int64_t answered;       /* the last listing; orders from before its answer still have it */
};

static int answer(const struct worker *worker, struct arena *arena,
                  const struct data_listing *listing, struct error *err)
{
    struct data_contents contents;

    if (data_listing_make(arena, worker->agent, listing, &contents, err) < 0)
        contents = (struct data_contents){ .problem = text_copy(arena, err->text) };

    struct call call = { "POST",
                         text_format(arena, "/v1/agent/data/listings/%" PRId64, listing->id),
                         record_to_json(arena, &data_contents_schema, &contents) };

    return client_call(worker->client, arena, &call, err) < 0 && err->kind != ERROR_NOT_FOUND ? -1
                                                                                              : 0;
}

static int64_t keep_up(struct worker *worker, struct arena *arena, struct error *err)
{
    const struct orders *orders = shared_state_read(worker->shared, SHARED_ORDERS, arena);
    struct upkeep_state *state = worker->memory;

    if (!orders)
        return UNTIL_WOKEN;
    if (orders->epoch_info.epoch != state->epoch)
        *state = (struct upkeep_state){ orders->epoch_info.epoch };
    FOR_EACH (listing, orders->data.listings) {
        if (listing->id <= state->answered)
            continue;
        if (answer(worker, arena, listing, err) < 0)
            return -1;
        state->answered = listing->id;
        return 0;
    }
    if (orders->version != state->version) /* the report of a retired copy changes the orders */
        data_copies_delete(arena, worker->agent);
    state->version = orders->version;
    return UNTIL_WOKEN;
}

const struct loop data_upkeep_loop = { "upkeep of data sets", sizeof(struct upkeep_state),
                                       keep_up };
