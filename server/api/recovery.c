/* Recovery after a restore: agents' journal replays, the stamps that reveal a database that has
 * gone back in time, and an admin's decision to go on without an agent. */
#include "jobs/recovery.h"

#include <inttypes.h>

#include "api/api.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/os/log.h"
#include "jobs/apply.h"
#include "store/audit.h"
#include "store/recovery.h"
#include "store/vault.h"
int open_epoch(struct request *req, int64_t agent_epoch, struct epoch_info *epoch_info,
               struct error *err)
{
    if (store_epoch_info(req->tx, req->caller.agent_id, epoch_info, err) < 0)
        return -1;
    return epoch_info->epoch && epoch_info->epoch != agent_epoch;
}

/* The stamp is signed, so that no agent can start an epoch by making up a stamp. */
const char *make_stamp(struct request *req, int64_t epoch, int64_t polls)
{
    const char *counts = text_format(req->arena, "%" PRId64 ".%" PRId64, epoch, polls);
    const char *signed_text =
        text_format(req->arena, "stamp %" PRId64 " %s", req->caller.agent_id, counts);

    return text_format(req->arena, "%s.%s", counts, vault_sign(req->tx, signed_text));
}

/* Only an agent's own polls raise its count, and each poll is checked before it is counted. So a
 * database that has gone back in time cannot catch up with the agent's stamp unnoticed. */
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
    struct audit_entry entry = { .via = "server",
                                 .action = "restore",
                                 .target = since,
                                 .details = text_format(req->arena, "noticed by the agent on %s",
                                                        req->caller.cluster) };

    log_event(LOG_WARNING, NO_FIELDS,
              "the database has gone back in time, to about %s, as when its folder is put back "
              "from a copy; recovering as after a restore, see `berth recovery`. Members and "
              "agents that were shut out since then can get in again: shut them out anew",
              since);
    return apply_restore(req->tx, last.at, err) < 0 ? -1 : store_audit_add(req->tx, &entry, err);
}

int require_epoch(struct request *req, int64_t agent_epoch, struct error *err)
{
    int64_t epoch;

    if (store_epoch(req->tx, &epoch, err) < 0)
        return -1;
    if (agent_epoch != epoch)
        return fail(err, ERROR_UNAVAILABLE, "the server has been restored; poll it first");
    return 0;
}

/* POST /v1/agent/replay */
int api_journal_replay(struct request *req, struct error *err)
{
    struct replay_reply replay_reply = { 0 };
    struct journal_replay replay;

    if (request_body(req, &journal_replay_schema, &replay, err) < 0
        || peer_agents_check(replay.peers, err) < 0)
        return -1;
    if (replay.entries.count > LIMIT_JOURNAL_ENTRIES)
        return fail(err, ERROR_TOO_LARGE, "a journal replay comes in parts of %d entries",
                    LIMIT_JOURNAL_ENTRIES);
    if (replay.epoch <= 0)
        return fail(err, ERROR_INVALID, "a journal replay needs the epoch that a poll has named");
    if (require_epoch(req, replay.epoch, err) < 0
        || recovery_replay(req->tx, &req->caller, &replay, err) < 0
        || (replay.last
            && store_attempts_live(req->tx, req->caller.agent_id, &replay_reply.attempt_ids, err)
                   < 0))
        return -1;
    return reply_record(req, 200, &replay_reply_schema, &replay_reply);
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
int api_recovery_override(struct request *req, struct error *err)
{
    struct recovery_override override;
    int64_t id;

    if (request_id(req, &id, err) < 0
        || request_body(req, &recovery_override_schema, &override, err) < 0
        || store_recovery_override(req->tx, id, &override, req->caller.user, err) < 0)
        return -1;
    return api_recovery_show(req, err);
}
