#include "loops/table.h"

#include "berth/base/clock.h"
#include "jobs/apply.h"
#include "loops/placement.h"
#include "notify/enqueue.h"
#include "store/blob_move.h"
#include "store/data_sets.h"
#include "store/fetches.h"
#include "store/job_events.h"
#include "store/metrics.h"
#include "store/object_mark.h"
#include "store/object_sweep.h"
#include "store/objects.h"
#include "store/outbox.h"

static int enqueue_silence(struct tx *tx, void *worker, struct error *err)
{
    return enqueue_silent_agents(tx, ((const struct worker *)worker)->context->silence_s, err);
}

static int reach_database(struct tx *tx, void *unused, struct error *err)
{
    return 0;
}

/* Agents also seem silent while the server or its database is down. So an agent is reported only
 * once this server has been up, with its database, for the whole of silence_s. */
static int report_silent_agents(struct worker *worker, struct error *err)
{
    int64_t *listening_since = worker->memory, silence_ms = worker->context->silence_s * SECOND_MS;

    worker->every_ms = MIN(worker->every_ms, silence_ms / 2);
    if (!*listening_since || worker->has_failed)
        *listening_since = clock_steady();
    bool has_listened = clock_steady() - *listening_since >= silence_ms;

    return db_run(worker->context->db, has_listened ? enqueue_silence : reach_database, worker,
                  err);
}

static int deliver_next(struct worker *worker, struct error *err)
{
    return deliveries_start_next(worker->context->deliveries, err);
}

static int expire_some(struct tx *tx, void *worker, struct error *err)
{
    const struct loop_context *context = ((const struct worker *)worker)->context;

    return apply_expiry(tx, context->keep_files_s, context->keep_logs_s, err);
}

static int expire(struct worker *worker, struct error *err)
{
    return db_run(worker->context->db, expire_some, worker, err);
}

/* Placement and the outbox have a period as well as a topic, because no message is published when a
 * lease or a pause runs out. */
// clang-format off
static const struct loop loops[] = {
    { "placement",              THREAD_PLACEMENT,     2000,   TOPIC_PLACEMENT,  .pass = placement_round, .gather_ms = 20 },

    { "notifications",          THREAD_NOTIFICATIONS, 10000,  TOPIC_JOB_EVENTS, enqueue_job_event, .gather_ms = 50 },
    { "alerts about credits",   THREAD_NOTIFICATIONS, 10000,  NULL,             enqueue_credit_alerts },
    { "alerts about agents",    THREAD_NOTIFICATIONS, 10000,  NULL,             .pass = report_silent_agents, sizeof(int64_t) },
    { "outbox",                 THREAD_OUTBOX,        500,    TOPIC_OUTBOX,     .pass = deliver_next },

    { "checking the store",     THREAD_STORE,         2000,   TOPIC_STORE,      store_mark_raise },
    { "erasing from the store", THREAD_STORE,         2000,   TOPIC_STORE,      store_objects_erase },
    { "moving to the store",    THREAD_STORE,         2000,   TOPIC_STORE,      store_blobs_move },
    { "sweeping the store",     THREAD_STORE,         2000,   TOPIC_STORE,      store_objects_sweep },

    { "deleting what is due",   THREAD_HOUSEKEEPING,  600000, NULL,             .pass = expire, .rest_ms = 2000 },
    { "retrying fetches",       THREAD_HOUSEKEEPING,  60000,  NULL,             store_fetches_retry },
    { "tidying data sets",      THREAD_HOUSEKEEPING,  60000,  NULL,             store_data_tidy },
    { "folding job counts",     THREAD_HOUSEKEEPING,  30000,  NULL,             store_job_counts_fold },
};
// clang-format on

void loops_start(struct arena *arena, const struct loop_context *context)
{
    loops_run(arena, context, loops, COUNT(loops));
}
