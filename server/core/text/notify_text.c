#include "core/text/notify_text.h"

#include <inttypes.h>

#include "berth/base/clock.h"
#include "berth/base/utf8.h"
#include "berth/model/cause.h"
#include "berth/wire/notify.h"
#include "core/credits/forecast.h"

#define LONGEST_FACT 500  /* bytes; a chat cuts or splits a long message */
#define LITTLE_PERCENT 10 /* of what was granted */
#define LOW_DAYS 7
#define EXPIRING_DAYS 14

/* A line of the body, unless VALUE is NULL. */
static void add_fact(struct buf *body, const char *label, const char *value)
{
    if (value)
        buf_printf(body, "%s%-9s %s", body->size > 0 ? "\n" : "", label,
                   utf8_cut(body->arena, utf8_printable(body->arena, value), LONGEST_FACT));
}

/* The time from FROM to TO, rounded down to what a reader cares about: "45s", "2h5m", "3d4h". */
static const char *span(struct arena *arena, int64_t from, int64_t to)
{
    int64_t seconds = MAX(0, to - from) / SECOND_MS;

    return format_duration(arena, seconds
                                      - seconds
                                            % (seconds >= DAY_S ? 3600
                                               : seconds >= 600 ? 60
                                                                : 1));
}

static const char *date_of(struct arena *arena, int64_t time_ms)
{
    return text_until(arena, clock_format(arena, time_ms), "T");
}

/* Jobs and groups. */

static int64_t count_in(const struct job_event *event, enum job_state state)
{
    FOR_EACH (share, event->counts)
        if (share->state == state)
            return share->count;
    return 0;
}

static int64_t count_all(const struct job_event *event)
{
    int64_t count = 0;

    FOR_EACH (share, event->counts)
        count += share->count;
    return count;
}

bool job_event_is_wanted(const struct job_event *event)
{
    return event->kind != JOB_EVENT_END || texts_have(event->wanted, NOTIFY_END)
           || (texts_have(event->wanted, NOTIFY_FAIL)
               && count_in(event, JOB_SUCCEEDED) < count_all(event))
           || (texts_have(event->wanted, NOTIFY_TIMEOUT) && count_in(event, JOB_TIMEOUT) > 0);
}

static const char *verb_of(enum job_state state)
{
    return state == JOB_TIMEOUT     ? "ran out of time"
           : state == JOB_CANCELLED ? "was cancelled"
           : state == JOB_LOST      ? "was lost"
                                    : job_state_names[state];
}

static const char *what_happened(struct arena *arena, const struct job_event *event)
{
    if (event->kind == JOB_EVENT_START)
        return "started";
    if (event->kind == JOB_EVENT_IDLE)
        return "is leaving GPUs idle";
    if (event->counts.count == 1)
        return verb_of(event->counts.items[0].state);
    return text_format(arena, "ended, and %" PRId64 " of %" PRId64 " tasks succeeded",
                       count_in(event, JOB_SUCCEEDED), count_all(event));
}

static void add_tasks(struct buf *body, const struct job_event *event)
{
    struct arena *arena = body->arena;
    struct texts counts = { 0 };

    FOR_EACH (share, event->counts)
        LIST_ADD(arena, counts,
                 text_format(arena, "%" PRId64 " %s", share->count, job_state_names[share->state]));
    add_fact(body, "tasks", texts_join(arena, counts, ", "));
}

static void add_job(struct buf *body, const struct job_event *event)
{
    const struct job_view *job = &event->job;
    struct arena *arena = body->arena;

    if (event->group_id)
        add_fact(body, "such as",
                 text_format(arena, "job %" PRId64 "%s", job->id,
                             event->task && !event->private
                                 ? text_format(arena, " (task %s)", event->task)
                                 : ""));
    add_fact(body, "cluster", job->cluster);
    if (job->gpus > 0)
        add_fact(body, "GPUs",
                 text_trim(arena, text_format(arena, "%" PRId64 " %s", job->gpus,
                                              text_or(job->gpu_model, ""))));
    if (event->kind != JOB_EVENT_END)
        return;
    if (job->started_at)
        add_fact(body, "ran for", span(arena, job->started_at, job->ended_at));
    if (job->exit_code > 0)
        add_fact(body, "exit", format_integer(arena, job->exit_code));
    if (!event->private) {
        const char *cause = job->reason ? cause_in_words(job->reason) : NULL;

        add_fact(body, "reason",
                 cause ? text_format(arena, "%s (%s)", cause, job->reason) : job->reason);
        add_fact(body, "line", job->detail);
        add_fact(body, "advice", job->advice);
    }
}

struct message notify_text_job_event(struct arena *arena, const struct job_event *event,
                                     int64_t now)
{
    const struct job_view *job = &event->job;
    bool all_well = event->kind == JOB_EVENT_END && job->state == JOB_SUCCEEDED;
    const char *own_id = format_integer(arena, job->id);
    const char *id = event->group_id ? text_format(arena, "g%" PRId64, event->group_id) : own_id;
    struct buf body = { .arena = arena };

    add_fact(&body, "user", job->user);
    if (event->group_id)
        add_tasks(&body, event);
    if (!event->group_id || !all_well)
        add_job(&body, event);
    if (event->kind == JOB_EVENT_END && job->gpu_hours > 0)
        add_fact(&body, "GPU-hours", format_rounded(arena, job->gpu_hours));
    if (event->kind == JOB_EVENT_IDLE && event->idle_since)
        add_fact(&body, "idle for", span(arena, event->idle_since, now));
    add_fact(&body, "next",
             all_well                         ? text_format(arena, "berth get %s", id)
             : event->kind == JOB_EVENT_START ? text_format(arena, "berth logs -f %s", own_id)
                                              : text_format(arena, "berth show %s", own_id));
    add_fact(&body, "page",
             text_format(arena, "https://%s/#/%s/%s", event->server,
                         event->group_id ? "groups" : "jobs", id));
    return (struct message){
        text_format(arena, "%s %s %s", event->group_id ? "Group" : "Job", id,
                    what_happened(arena, event)),
        event->private ? NULL : job->name,
        buf_text(&body),
    };
}

/* Agents. */

struct alert notify_text_silent_agent(struct arena *arena, const struct silent_agent *agent,
                                      int64_t now)
{
    struct buf body = { .arena = arena };

    add_fact(&body, "owner", agent->owner);
    add_fact(&body, "last seen",
             text_format(arena, "%s ago, on %s", span(arena, agent->seen_at, now),
                         text_or(agent->host, "its login node")));
    if (agent->attempts > 0)
        add_fact(&body, "jobs",
                 text_format(arena, "%" PRId64 " there, which Berth cannot see for now",
                             agent->attempts));
    add_fact(&body, "next", "berth-agent start, on that cluster");
    return (struct alert){ text_format(arena, "agent/%" PRId64 "/silent", agent->id),
                           format_integer(arena, agent->seen_at),
                           { "An agent is silent", agent->cluster, buf_text(&body) } };
}

/* Credits. Credit on hold counts as left, since holds come and go with every job. */

static bool is_within(int64_t time_ms, int days, int64_t now)
{
    return time_ms && time_ms <= now + days * DAY_MS;
}

static const char *describe_credits(struct arena *arena, const struct allocation *allocation,
                                    struct forecast forecast)
{
    int64_t left = allocation_left(allocation);
    struct buf body = { .arena = arena };

    add_fact(&body, "left",
             text_format(arena, "%s of %s %s", format_rounded(arena, left),
                         format_rounded(arena, allocation->granted), allocation->unit));
    add_fact(&body, "pace",
             text_format(arena, "%s a day, lately", format_rounded(arena, forecast.burn_per_day)));
    if (forecast.runs_out && left > 0)
        add_fact(&body, "runs out", date_of(arena, forecast.runs_out));
    if (allocation->expires)
        add_fact(&body, "expires", clock_format(arena, allocation->expires));
    if (forecast.expires_unused > 0)
        add_fact(&body, "unused",
                 text_format(arena, "%s by then, at that pace",
                             format_rounded(arena, forecast.expires_unused)));
    add_fact(&body, "next", "berth credits");
    return buf_text(&body);
}

bool notify_text_credits(struct arena *arena, const struct allocation *allocation, int64_t now,
                         struct alert *alert)
{
    struct forecast forecast = forecast_of(allocation, now);
    int64_t left = allocation_left(allocation), expires = allocation->expires;
    int64_t little = allocation->granted / 100 * LITTLE_PERCENT;
    const char *period = format_integer(arena, expires);
    const char *grant = text_format(arena, "%s/%" PRId64, period, allocation->granted);

    /* Only the first case that applies is sent. */
    const struct {
        bool applies;
        const char *kind, *episode, *headline;
    } cases[] = {
        { left <= 0, "spent", grant, "Credits have run out" },
        { left <= little || is_within(forecast.runs_out, LOW_DAYS, now), "low", grant,
          "Credits are low" },
        { forecast.expires_unused > little && is_within(expires, EXPIRING_DAYS, now), "expiring",
          period, "Credits expire soon" },
    };
    size_t first = 0;

    while (first < COUNT(cases) && !cases[first].applies)
        first++;
    if (first == COUNT(cases) || allocation->granted <= 0 || now < allocation->starts
        || allocation_has_expired(allocation, now))
        return false;
    *alert = (struct alert){
        text_format(arena, "allocation/%" PRId64 "/%s", allocation->id, cases[first].kind),
        cases[first].episode,
        { cases[first].headline,
          text_format(arena, "%s%s%s", allocation->cluster, allocation->account ? "/" : "",
                      text_or(allocation->account, "")),
          describe_credits(arena, allocation, forecast) },
    };
    return true;
}

struct message notify_text_test(struct arena *arena, const char *user)
{
    return (struct message){ "A test from Berth", NULL,
                             text_format(arena, "%s asked for it. Notifications will arrive here.",
                                         user) };
}
