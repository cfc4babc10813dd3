/* After a restore: the agents' testimony, and the admin who does without one. */
#include "jobs/recovery.h"

#include "api/api.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/os/log.h"
#include "store/audit.h"
#include "store/recovery.h"
#include "store/vault.h"
#include <inttypes.h>

int open_era(struct request *req, int64_t its_epoch, struct era *era, struct error *err)
{
    if (store_era(req->tx, req->caller.agent_id, era, err) < 0)
        return -1;
    return era->epoch && era->epoch != its_epoch;
}

/* It is signed, so that no agent can start an epoch by making one up. */
const char *make_stamp(struct request *req, int64_t epoch, int64_t polls)
{
    const char *counts = text_format(req->arena, "%" PRId64 ".%" PRId64, epoch, polls);
    const char *signed_text =
        text_format(req->arena, "stamp %" PRId64 " %s", req->caller.agent_id, counts);

    return text_format(req->arena, "%s.%s", counts, vault_sign(req->tx, signed_text));
}

/* Only an agent's own polls add to its count, and each is checked first, so a database that has
 * gone back cannot catch up unseen. */
int check_stamp(struct request *req, const char *stamp, struct error *err)
{
    struct texts parts = text_split(req->arena, text_or(stamp, ""), '.');
    struct last_poll last;
    int64_t epoch, polls;

    if (parts.count != 3 || !read_integer(parts.items[0], &epoch)
        || !read_integer(parts.items[1], &polls)
        || !text_equal(digest_of(req->arena, bytes_of(stamp)),
                       digest_of(req->arena, bytes_of(make_stamp(req, epoch, polls)))))
        return 0;
    if (db_lock(req->tx, err) < 0 || store_last_poll(req->tx, req->caller.agent_id, &last, err) < 0)
        return -1;
    if (epoch < last.epoch || (epoch == last.epoch && polls <= last.polls))
        return 0;
    const char *since = clock_format(req->arena, last.at);
    struct deed deed = { .via = "server",
                         .action = "restore",
                         .target = since,
                         .details = text_format(req->arena, "noticed by the agent on %s",
                                                req->caller.cluster) };

    log_event(LOG_WARNING, NO_FIELDS,
              "the database has gone back in time, to about %s, as when its folder is put back "
              "from a copy; recovering as after a restore, see `berth recovery`. Members and "
              "agents that were shut out since then can get in again: shut them out anew",
              since);
    return recovery_begin(req->tx, last.at, err) < 0 ? -1 : store_audit_add(req->tx, &deed, err);
}

int require_epoch(struct request *req, int64_t its_epoch, struct error *err)
{
    int64_t epoch;

    if (store_epoch(req->tx, &epoch, err) < 0)
        return -1;
    if (its_epoch != epoch)
        return fail(err, ERROR_UNAVAILABLE, "the server has been restored; poll it first");
    return 0;
}

/* POST /v1/agent/testimony */
int api_testimony(struct request *req, struct error *err)
{
    struct summons summons = { 0 };
    struct testimony testimony;

    if (request_body(req, &testimony_schema, &testimony, err) < 0
        || roster_check(testimony.roster, err) < 0)
        return -1;
    if (testimony.traces.count > LIMIT_TRACES)
        return fail(err, ERROR_TOO_LARGE, "a testimony comes in parts of %d traces", LIMIT_TRACES);
    if (testimony.epoch <= 0)
        return fail(err, ERROR_INVALID, "a testimony needs the epoch that a poll has named");
    if (require_epoch(req, testimony.epoch, err) < 0
        || recovery_hear(req->tx, &req->caller, &testimony, err) < 0
        || (testimony.last
            && store_attempts_live(req->tx, req->caller.agent_id, &summons.tokens, err) < 0))
        return -1;
    return reply_record(req, 200, &summons_schema, &summons);
}

/* GET /v1/recovery */
int api_recovery_show(struct request *req, struct error *err)
{
    struct recovery_view view;

    if (store_recovery_view(req->tx, &view, err) < 0)
        return -1;
    return reply_record(req, 200, &recovery_view_schema, &view);
}

/* POST /v1/recovery/agents/{id} */
int api_witness_excuse(struct request *req, struct error *err)
{
    struct excuse excuse;
    int64_t id;

    if (request_id(req, &id, err) < 0 || request_body(req, &excuse_schema, &excuse, err) < 0
        || store_witness_excuse(req->tx, id, &excuse, req->caller.user, err) < 0)
        return -1;
    return api_recovery_show(req, err);
}
