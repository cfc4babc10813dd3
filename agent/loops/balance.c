#include "balance/balance.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "loops/loop.h"

#define RETRY_MS (60 * SECOND_MS) /* after the server was out of reach; it doubles */

struct teller {
    int64_t due; /* by clock_steady() */
    int64_t retry_ms;
    struct error last;
};

/* `run --once` remembers nothing, and may be called every minute. */
struct stamp {
    int64_t told_at;
};

#define RECORD struct stamp
static const struct schema stamp_schema = SCHEMA(FIELD(told_at));
#undef RECORD

static bool has_told_lately(struct arena *arena, const char *path, int64_t every_ms)
{
    struct stamp stamp;
    struct error ignored;

    return file_load(arena, path, &stamp_schema, &stamp, &ignored) >= 0
           && stamp.told_at <= clock_now() && stamp.told_at > clock_now() - every_ms;
}

/* Fails only if the server does. */
static int tell(struct worker *worker, struct arena *arena, struct error *err)
{
    struct teller *teller = worker->memory;
    struct balance_report statement;
    int asked = balance_ask(arena, &worker->agent->profile, &statement, err);
    struct call call = { "POST", "/v1/agent/balances",
                         record_to_json(arena, &balance_report_schema, &statement) };

    log_change("the site's balance", &teller->last, asked < 0 ? err : NULL);
    return asked == 0 ? 0 : client_call(worker->client, arena, &call, err);
}

static int64_t tell_when_due(struct worker *worker, struct arena *arena, struct error *err)
{
    int64_t every_s = worker->agent->profile.balance.every_s, now = clock_steady();
    int64_t every_ms = (every_s ? every_s : DEFAULT_BALANCE_EVERY_S) * SECOND_MS;
    const char *path = agent_path(arena, worker->agent, "balance.json");
    struct teller *teller = worker->memory;

    if (!shared_state_read(worker->shared, SHARED_ORDERS, arena)
        || (worker->once && has_told_lately(arena, path, every_ms)))
        return UNTIL_WOKEN;
    if (now < teller->due)
        return MIN(teller->due - now, UNTIL_WOKEN);
    teller->retry_ms = MIN(every_ms, MAX(RETRY_MS, 2 * teller->retry_ms));
    teller->due = now + teller->retry_ms;
    if (tell(worker, arena, err) < 0
        || (worker->once
            && file_save(arena, path, &stamp_schema, &(struct stamp){ clock_now() }, err) < 0))
        return -1;
    teller->retry_ms = 0;
    teller->due = clock_steady() + every_ms;
    return MIN(every_ms, UNTIL_WOKEN);
}

const struct loop balance_loop = { "balance", sizeof(struct teller), tell_when_due };
