/* After a restore: the agents' testimony, and the admin who does without one. */
#include "jobs/recovery.h"
#include "api/api.h"
#include "store/recovery.h"

int open_era(struct request *req, int64_t its_epoch, struct era *era, struct error *err)
{
    if (store_era(req->tx, req->caller.agent_id, era, err) < 0)
        return -1;
    return era->epoch && era->epoch != its_epoch;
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
