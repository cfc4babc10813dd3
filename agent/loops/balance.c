/* The balance loop: reads the site's own balance, by default once an hour, and sends it to the
 * server. */
#include "balance/balance.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "loops/loop.h"

#define RETRY_MS (60 * SECOND_MS) /* the first delay after the server was out of reach */

struct balance_state {
    int64_t due; /* by clock_steady() */
    int64_t retry_ms;
    struct error last;
};

/* Saved in balance.json for `run --once`, which remembers nothing and may be called every
 * minute. */
struct last_sent {
    int64_t told_at;
};

#define RECORD struct last_sent
static const struct schema last_sent_schema = SCHEMA(FIELD(told_at));
#undef RECORD

static bool was_sent_lately(struct arena *arena, const char *path, int64_t every_ms)
{
    struct last_sent last_sent;
    struct error ignored;

    return file_load(arena, path, &last_sent_schema, &last_sent, &ignored) >= 0
           && last_sent.told_at <= clock_now() && last_sent.told_at > clock_now() - every_ms;
}

/* Fails only if the server does. */
static int send_balance(struct worker *worker, struct arena *arena, struct error *err)
{
    struct balance_state *state = worker->memory;
    struct balance_report balance;
    int asked = balance_ask(arena, &worker->agent->profile, &balance, err);
    struct call call = { "POST", "/v1/agent/balances",
                         record_to_json(arena, &balance_report_schema, &balance) };

    log_change("the site's balance", &state->last, asked < 0 ? err : NULL);
    return asked == 0 ? 0 : client_call(worker->client, arena, &call, err);
}

static int64_t send_when_due(struct worker *worker, struct arena *arena, struct error *err)
{
    int64_t every_s = worker->agent->profile.balance.every_s, now = clock_steady();
    int64_t every_ms = (every_s ? every_s : DEFAULT_BALANCE_EVERY_S) * SECOND_MS;
    const char *path = agent_path(arena, worker->agent, "balance.json");
    struct balance_state *state = worker->memory;

    if (!shared_state_has(worker->shared, SHARED_ORDERS)
        || (worker->once && was_sent_lately(arena, path, every_ms)))
        return UNTIL_WOKEN;
    if (now < state->due)
        return MIN(state->due - now, UNTIL_WOKEN);
    state->retry_ms = MIN(every_ms, MAX(RETRY_MS, 2 * state->retry_ms));
    state->due = now + state->retry_ms;
    if (send_balance(worker, arena, err) < 0
        || (worker->once
            && file_save(arena, path, &last_sent_schema, &(struct last_sent){ clock_now() }, err)
                   < 0))
        return -1;
    state->retry_ms = 0;
    state->due = clock_steady() + every_ms;
    return MIN(every_ms, UNTIL_WOKEN);
}

const struct loop balance_loop = { "balance", sizeof(struct balance_state), send_when_due };
