/* The page that Prometheus scrapes, and the scraper's token. */
#include "store/metrics.h"
#include "api/api.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "core/credits/forecast.h"
#include "http/prometheus.h"
#include "http/request_metrics.h"
#include "jobs/lab.h"

#define TOKEN_DIGITS 64

/* A metric whose value is the int64_t at OFFSET in a struct. */
struct gauge {
    const char *name, *help;
    size_t offset;
    bool is_time;
};

static int64_t value_of(const struct gauge *gauge, const void *record)
{
    return *(const int64_t *)((const char *)record + gauge->offset);
}

/* A cluster whose agent is offline or whose scheduler is down has no samples, since its last values
 * would look current. */
static void expose_gpus(struct buf *page, struct cluster_views clusters)
{
    static const struct gauge gauges[] = {
        { "berth_gpus", "GPUs of the cluster.", offsetof(struct gpu_view, total) },
        { "berth_gpus_free", "Those that no job has.", offsetof(struct gpu_view, free) },
        { "berth_gpus_queued_jobs", "Jobs, the lab's or not, that are queued for them.",
          offsetof(struct gpu_view, queued) },
    };
    struct arena *arena = page->arena;

    for (const struct gauge *gauge = gauges; gauge < gauges + COUNT(gauges); gauge++) {
        prometheus_begin_metric(page, gauge->name, gauge->help);
        FOR_EACH (cluster, clusters)
            FOR_EACH (gpu, cluster->gpus)
                if (cluster->online && !cluster->stale && value_of(gauge, gpu) != NONE)
                    prometheus_add_sample(
                        page, gauge->name,
                        TEXTS("cluster", cluster->name, "model", gpu->model, "memory_gb",
                              gpu->memory_gb ? format_integer(arena, gpu->memory_gb) : NULL),
                        format_integer(arena, value_of(gauge, gpu)));
    }
}

static void expose_credits(struct buf *page, const struct lab *lab)
{
#define AT(member) offsetof(struct balance, member)
    static const struct gauge gauges[] = {
        { "berth_credits_granted", "What the allocation was given, in its unit.", AT(granted) },
        { "berth_credits_spent", "What jobs have been charged.", AT(spent) },
        { "berth_credits_held", "What is on hold for jobs that have not ended.", AT(held) },
        { "berth_credits_available", "What new jobs can use.", AT(available) },
        { "berth_credits_site_balance", "What the site itself says is left.", AT(site_balance) },
        { "berth_credits_expiry_timestamp_seconds", "When it expires.", AT(expires), true },
        { "berth_credits_run_out_timestamp_seconds", "When it would run out, at its recent pace.",
          AT(runs_out), true },
    };
#undef AT

    for (const struct gauge *gauge = gauges; gauge < gauges + COUNT(gauges); gauge++) {
        prometheus_begin_metric(page, gauge->name, gauge->help);
        FOR_EACH (allocation, lab->allocations) {
            struct balance balance = allocation_balance(allocation, lab->now);
            int64_t value = value_of(gauge, &balance);

            if (value != (gauge->is_time ? 0 : NONE))
                prometheus_add_sample(page, gauge->name,
                                      TEXTS("cluster", balance.cluster, "account", balance.account,
                                            "unit", balance.unit),
                                      gauge->is_time
                                          ? format_integer(page->arena, value / SECOND_MS)
                                          : format_amount(page->arena, value));
        }
    }
}

/* GET /metrics */
int api_metrics(struct request *req, struct error *err)
{
    struct buf page = { .arena = req->arena };
    struct metrics metrics;
    struct lab lab;

    if (store_metrics(req->tx, &metrics, err) < 0 || lab_load(req->tx, 0, &lab, err) < 0)
        return -1;
    prometheus_begin_metric(&page, "berth_build_info", "This server's version.");
    prometheus_add_sample(&page, "berth_build_info", TEXTS("version", BERTH_VERSION), "1");
    FOR_EACH (metric, metrics) {
        prometheus_begin_metric(&page, metric->name, metric->help);
        FOR_EACH (sample, metric->samples)
            prometheus_add_sample(&page, metric->name, sample->labels, sample->value);
    }
    expose_gpus(&page, lab_clusters(req->arena, &lab, ""));
    expose_credits(&page, &lab);
    request_metrics_write(&page);
    return reply_bytes(req, PROMETHEUS_CONTENT_TYPE, buf_bytes(&page));
}

/* POST /v1/metrics/token */
int api_scraper_renew(struct request *req, struct error *err)
{
    const char *token = text_format(req->arena, "berth_%s", random_hex(req->arena, TOKEN_DIGITS));

    if (store_scraper_put(req->tx, token, err) < 0)
        return -1;
    return reply_json(req, 201, json_keep(req->arena, json_pack("{ss}", "token", token)));
}

/* POST /v1/metrics/revoke */
int api_scraper_revoke(struct request *req, struct error *err)
{
    return store_scraper_put(req->tx, NULL, err) < 0 ? -1 : reply_nothing(req);
}
