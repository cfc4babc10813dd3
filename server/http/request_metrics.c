#include "http/request_metrics.h"

#include <pthread.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "http/prometheus.h"
#include "http/route_match.h"

#define REQUESTS "berth_http_requests_total"
#define DURATION "berth_http_request_duration_seconds"
#define REFUSALS_LOGGED 600 /* at most, in a minute, so that a flood cannot fill the disk */

static const int64_t bounds_ms[] = { 5, 25, 100, 500, 2500, 10000, INT64_MAX };

struct series {
    const struct route *route;
    int status;
    int64_t count;
};

static struct {
    pthread_mutex_t mutex;
    struct arena arena; /* never freed */
    struct {
        LIST_OF(struct series);
    } series;
    int64_t within[COUNT(bounds_ms)], total_ms;
    int64_t minute, refusals;
} metrics = { PTHREAD_MUTEX_INITIALIZER };

static struct series *series_of(const struct route *route, int status)
{
    FOR_EACH (series, metrics.series)
        if (series->route == route && series->status == status)
            return series;
    LIST_ADD(&metrics.arena, metrics.series, { route, status });
    return LIST_LAST(metrics.series);
}

static void count(const struct request *req, int64_t took_ms)
{
    pthread_mutex_lock(&metrics.mutex);
    series_of(req->route, req->reply.status)->count++;
    if (!req->is_long_poll) { /* a long poll is slow on purpose */
        for (size_t i = 0; i < COUNT(bounds_ms); i++)
            metrics.within[i] += took_ms <= bounds_ms[i];
        metrics.total_ms += took_ms;
    }
    pthread_mutex_unlock(&metrics.mutex);
}

static bool may_log_refusal(void)
{
    int64_t minute = clock_steady() / (60 * SECOND_MS);

    pthread_mutex_lock(&metrics.mutex);
    int64_t refusals = metrics.refusals = minute == metrics.minute ? metrics.refusals + 1 : 1;

    metrics.minute = minute;
    pthread_mutex_unlock(&metrics.mutex);
    if (refusals == REFUSALS_LOGGED + 1)
        log_event(LOG_WARNING, NO_FIELDS, "this minute's other refusals are only in /metrics");
    return refusals <= REFUSALS_LOGGED;
}

/* Routine requests are logged only if they fail: reads, the parts of uploads, and agents'
 * requests. */
static bool is_routine(const struct route *route)
{
    return !text_equal(route->method, "POST") || route->role == ROLE_AGENT;
}

/* A query, a body or a refusal's sentence may hold a secret, so none of them is logged. */
static void log_request(const struct request *req, int64_t took_ms, const struct error *err)
{
    const struct route *route = req->route;
    struct arena *arena = req->arena;
    bool has_target = !err && (strstr(route->path, "{id}") || strstr(route->path, "{name}"));
    bool is_server_fault = req->reply.status >= 500;
    int64_t agent_id = req->caller.agent_id;

    // clang-format off
    struct texts fields = TEXTS(
        "method", route->method,
        "route",  route->path,
        "target", has_target ? req->parameter : NULL,
        "status", format_integer(arena, req->reply.status),
        "user",   text_or(req->caller.user, req->bucket->user),
        "from",   err ? req->address : NULL,
        "agent",  agent_id ? format_integer(arena, agent_id) : NULL,
        "ms",     format_integer(arena, took_ms));
    // clang-format on

    if (!err)
        log_event(LOG_INFO, fields, "done");
    else if (is_server_fault)
        log_event(LOG_ERROR, fields, "%s", err->text);
    else
        log_event(LOG_WARNING, fields, "refused: %s", error_name(err->kind));
}

void request_metrics_record(const struct request *req, const struct error *err)
{
    int64_t took_ms = clock_steady() - req->started;

    count(req, took_ms);
    if (err ? err->kind != ERROR_NO_SNAPSHOT && may_log_refusal() : !is_routine(req->route))
        log_request(req, took_ms, err);
}

static const char *in_seconds(struct arena *arena, int64_t ms)
{
    return ms == INT64_MAX ? "+Inf" : format_amount(arena, ms * (MILLION / SECOND_MS));
}

void request_metrics_write(struct buf *page)
{
    struct arena *arena = page->arena;

    pthread_mutex_lock(&metrics.mutex);
    prometheus_begin_metric(page, REQUESTS,
                            "Requests that this server has answered since it started.");
    FOR_EACH (series, metrics.series)
        prometheus_add_sample(page, REQUESTS,
                              TEXTS("method", series->route->method, "route", series->route->path,
                                    "status", format_integer(arena, series->status)),
                              format_integer(arena, series->count));
    prometheus_begin_histogram(page, DURATION, "How long they took, leaving out long polls.");
    for (size_t i = 0; i < COUNT(bounds_ms); i++)
        prometheus_add_sample(page, DURATION "_bucket",
                              TEXTS("le", in_seconds(arena, bounds_ms[i])),
                              format_integer(arena, metrics.within[i]));
    prometheus_add_sample(page, DURATION "_sum", NO_LABELS, in_seconds(arena, metrics.total_ms));
    prometheus_add_sample(page, DURATION "_count", NO_LABELS,
                          format_integer(arena, metrics.within[COUNT(bounds_ms) - 1]));
    pthread_mutex_unlock(&metrics.mutex);
}
