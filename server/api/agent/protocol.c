/* The core of the agent's protocol (berth/wire/protocol.h). An agent long-polls for its orders,
 * each of which gives the wanted state of an attempt. It posts surveys of its cluster, and reports
 * that give the whole observed state of an attempt. So any message can be lost or repeated without
 * harm. */
#include <string.h>

#include "api/api.h"
#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "jobs/apply.h"
#include "store/agents.h"
#include "store/data_copies.h"
#include "store/environments.h"
#include "store/fetches.h"
#include "store/jobs.h"
#include "store/orders.h"
#include "store/rates.h"
#include "store/wants.h"

#define LONGEST_INSTANCE 512

static int check_sender(const struct agent_instance *sender, struct error *err)
{
    if (protocol_check("berth-agent", sender->protocol, PROTOCOL_VERSION, err) < 0)
        return -1;
    if (!sender->instance || !sender->host
        || strlen(sender->instance) + strlen(sender->host) > LONGEST_INSTANCE)
        return fail(err, ERROR_INVALID, "the sender needs a short instance and host");
    return 0;
}

/* If the report is of an ended task whose script cancelled its own array, cancels the group's other
 * tasks. SET is then out of date, and is zeroed. */
static int cancel_siblings(struct request *req, struct job_set *set, const struct report *report,
                           struct error *err)
{
    enum siblings cancels = report->stage == STAGE_ENDED ? report->summary.cancels : SIBLINGS_NONE;
    struct reference group = { .group = set->group_id ? set->group_id : set->jobs.items->group_id };

    FOR_EACH (seat, report->seats)
        cancels = MAX(cancels, seat->summary.cancels);
    if (cancels == SIBLINGS_NONE || !group.group)
        return 0;
    struct event event = { EVENT_CANCEL, .user = set->user,
                           .spares_started = cancels == SIBLINGS_WAITING };

    *set = (struct job_set){ 0 };
    return apply_cancel(req->tx, group, event, err);
}

/* Applies an event to one of the calling agent's attempts. An attempt that has ended, or that is
 * not this agent's, is skipped, since the message is late. SET is the job set of the previous
 * event, or zeros; it is reused if it has this attempt. */
static int apply_to_attempt(struct request *req, struct job_set *set, const char *attempt_id,
                            struct event event, struct error *err)
{
    struct agent_attempt attempt;

    if (store_agent_attempt_find(req->tx, req->caller.agent_id, attempt_id, &attempt, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    if ((!job_set_attempt(set, attempt_id) || job_set_needs_reload(set))
        && store_job_set_of_attempt(req->tx, attempt_id, set, err) < 0)
        return -1;
    if (apply_event(req->tx, set, event, err) < 0)
        return -1;
    return event.report ? cancel_siblings(req, set, event.report, err) : 0;
}

/* Marks the agent's new attempts as handed over. That is committed before the reply that carries
 * their orders, so the server always knows which attempts an agent may have started. */
static int hand_over(struct request *req, struct error *err)
{
    struct job_set set = { 0 };
    struct texts attempt_ids;

    if (store_orders_unsent(req->tx, req->caller.agent_id, &attempt_ids, err) < 0)
        return -1;
    FOR_EACH (attempt_id, attempt_ids)
        if (apply_to_attempt(req, &set, *attempt_id,
                             (struct event){ EVENT_HAND_OVER, .attempt_id = *attempt_id }, err)
            < 0)
            return -1;
    return 0;
}

static int poll_hung_up(struct request *req, struct error *err)
{
    return store_agent_hung_up(req->tx, req->caller.agent_id, err);
}

/* POST /v1/agent/poll */
int api_poll(struct request *req, struct error *err)
{
    int64_t agent_id = req->caller.agent_id, wait_s = 0;
    struct lease lease;
    struct poll poll;

    request_watch(req, topic_of_agent(req->arena, agent_id));
    if (request_body(req, &poll_schema, &poll, err) < 0 || check_sender(&poll.sender, err) < 0
        || request_query(req, "wait", parse_natural, &wait_s, err) < 0
        || check_stamp(req, poll.stamp, err) < 0
        || store_lease_renew(req->tx, agent_id, &poll.sender, &lease, err) < 0)
        return -1;
    struct orders orders = { lease.version, lease.lease_s };
    int owes_replay = open_epoch(req, poll.epoch, &orders.epoch_info, err);

    orders.stamp = make_stamp(req, orders.epoch_info.epoch, lease.polls);

    if (owes_replay != 0)
        return owes_replay < 0 ? -1 : reply_record(req, 200, &orders_schema, &orders);
    req->on_hangup = poll_hung_up;
    if (orders.version == poll.version && !poll.after && request_can_wait(req))
        return 0;

    /* An agent that runs with --once polls only once, with a shorter `wait`. So it gets all its
     * fetches now. */
    int64_t fetches = wait_s < LIMIT_WAIT_S ? LIMIT_PAGE : FETCHES_PER_ORDERS;

    if (hand_over(req, err) < 0 || store_orders_load(req->tx, agent_id, &poll, &orders, err) < 0)
        return -1;
    if (orders.next)
        return reply_record(req, 200, &orders_schema, &orders);
    if (store_fetch_orders(req->tx, agent_id, fetches, &orders, err) < 0
        || store_supply_orders(req->tx, agent_id, &orders, err) < 0
        || store_data_orders(req->tx, agent_id, &orders, err) < 0
        || store_builds_unwanted(req->tx, agent_id, &orders.unwanted_builds, err) < 0)
        return -1;
    return reply_record(req, 200, &orders_schema, &orders);
}

/* POST /v1/agent/survey */
int api_survey(struct request *req, struct error *err)
{
    struct survey_message message;
    struct stated_rates rates;

    if (request_body(req, &survey_message_schema, &message, err) < 0
        || check_sender(&message.sender, err) < 0 || survey_check(&message.survey, err) < 0
        || store_lease_check(req->tx, req->caller.agent_id, &message.sender, err) < 0
        || store_survey_put(req->tx, req->caller.agent_id, &message.survey, err) < 0
        || (stated_rates_to_keep(&message.survey, req->caller.cluster, req->caller.user, &rates)
            && store_rates_keep(req->tx, &rates, err) < 0))
        return -1;
    return reply_nothing(req);
}

/* POST /v1/agent/reports */
int api_reports(struct request *req, struct error *err)
{
    int64_t now = clock_now();
    struct job_set set = { 0 };
    struct reports message;

    if (request_body(req, &reports_schema, &message, err) < 0
        || require_epoch(req, message.epoch, err) < 0)
        return -1;
    if (message.now_ms <= 0 || message.now_ms > 2 * now)
        return fail(err, ERROR_INVALID, "now_ms must be the cluster's time in milliseconds");
    FOR_EACH (report, message.reports) {
        struct event event = { EVENT_REPORT, .report = report, .skew_ms = now - message.now_ms };

        if (report_check(report, err) < 0
            || apply_to_attempt(req, &set, report->attempt_id, event, err) < 0)
            return -1;
    }
    return reply_nothing(req);
}
