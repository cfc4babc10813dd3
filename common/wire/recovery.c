#include "berth/wire/recovery.h"

#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"

#define RECORD struct journal_entry
const struct schema journal_entry_schema =
    SCHEMA(RECORD_FIELD(order, order_schema), FIELD(at_ms), FIELD(never_ran));
#undef RECORD

#define RECORD struct journal_replay
const struct schema journal_replay_schema =
    SCHEMA(FIELD(epoch), FIELD(agent_id), FIELD(since), LIST_FIELD(entries, journal_entry_schema),
           FIELD(last), LIST_FIELD(peers, peer_agent_schema));
#undef RECORD

#define RECORD struct replay_reply
const struct schema replay_reply_schema = SCHEMA(FIELD(attempt_ids));
#undef RECORD

#define RECORD struct recovering_agent_view
const struct schema recovering_agent_view_schema =
    SCHEMA(FIELD(id), FIELD(cluster), FIELD(owner), FIELD(state), FIELD(problem), FIELD(held),
           FIELD(taken_back), FIELD(unmatched, .key = "strays"));
#undef RECORD

#define RECORD struct recovery_view
const struct schema recovery_view_schema =
    SCHEMA(TIME_FIELD(restored_at), TIME_FIELD(backup_at), FIELD(held),
           LIST_FIELD(agents, recovering_agent_view_schema));
#undef RECORD

#define RECORD struct recovery_override
const struct schema recovery_override_schema = STRICT_SCHEMA(FIELD(give_up));
#undef RECORD

static bool is_within(int64_t value, int64_t least, int64_t most)
{
    return value >= least && value <= most;
}

static bool is_line(const char *text, size_t limit)
{
    return text && *text && strlen(text) <= limit && utf8_is_plain(text);
}

static bool has_valid_numbers(const struct journal_entry *entry)
{
    const struct order *order = &entry->order;
    const struct shape *shape = order->shape;
    int64_t latest = clock_now() + DAY_MS;
    bool valid =
        order->job_id > 0 && order->group >= (order->pack > 0)
        && is_within(order->pack, 0, LIMIT_PACK)
        && is_within((int64_t)order->seats.count, 1, MAX(1, order->pack))
        && is_within(order->tries, 0, 2 * LIMIT_TRIES) && is_within(entry->at_ms, 1, latest)
        && is_within(order->job_summary.submitted_ms, 1, latest)
        && is_within(shape->nodes, 1, LIMIT_COUNT) && is_within(shape->gpus, 0, LIMIT_COUNT)
        && is_within(shape->tasks, 0, LIMIT_COUNT)
        && is_within(shape->cpus_per_task, 0, LIMIT_COUNT)
        && is_within(shape->mem_per_node_mib, 0, LIMIT_MEM_MIB)
        && is_within(shape->time_s, 0, LIMIT_TIME_S)
        && is_within(shape->expected.gpus, 0, LIMIT_COUNT)
        && is_within(shape->expected.cpus, 0, (int64_t)LIMIT_COUNT * LIMIT_COUNT)
        && is_within(shape->expected.mem_mib, 0, LIMIT_COUNT * LIMIT_MEM_MIB)
        && is_within(shape->expected.billing, 0, INT64_MAX)
        && is_surcharge(shape->expected.surcharge);

    FOR_EACH (seat, order->seats)
        valid &= order->pack ? seat->job_id >= order->job_id : seat->job_id == order->job_id;
    return valid;
}

int journal_entry_check(const struct journal_entry *entry, struct error *err)
{
    const struct order *order = &entry->order;
    const struct job_summary *job_summary = &order->job_summary;

    if (!is_hex(order->attempt_id, ATTEMPT_ID_LENGTH) || !has_valid_numbers(entry)
        || !is_line(job_summary->name, LIMIT_JOB_NAME) || !is_line(job_summary->user, LIMIT_NAME)
        || (order->pinned_folder && strlen(order->pinned_folder) > 4 * KIB))
        return fail(err, ERROR_INVALID, "a number or text of a journal entry is out of range");
    if (job_summary->project && check_name("a project", job_summary->project, err) < 0)
        return -1;
    return offer_check(order->offer, err) < 0
               ? -1
               : site_options_check(&order->shape->site_options, err);
}

int peer_agents_check(struct peer_agents peers, struct error *err)
{
    if (peers.count > LIMIT_PAGE)
        return fail(err, ERROR_TOO_LARGE, "an agent can list at most %d other agents", LIMIT_PAGE);
    FOR_EACH (agent, peers)
        if (check_name("a cluster's name", agent->cluster, err) < 0
            || check_name("a user's name", agent->owner, err) < 0)
            return -1;
    return 0;
}
