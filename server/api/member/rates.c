/* The rates by which jobs are priced: listing, setting and resetting them. */
#include "store/rates.h"
#include "api/api.h"
#include "berth/model/gpu.h"
#include "store/agents.h"

/* GET /v1/credits/rates. By default the answer has only the rates that admins have set, each with
 * its price of a GPU-hour and a CPU-hour. `full=1` adds the other keys, and the profiles' rates. */
int api_rate_list(struct request *req, struct error *err)
{
    struct rates rates, shown = { 0 };
    const char *cluster;
    int64_t full = 0;

    if (read_cluster(req, &cluster, err) < 0
        || request_query(req, "full", parse_natural, &full, err) < 0
        || store_rate_list(req->tx, &rates, err) < 0)
        return -1;
    FOR_EACH (rate, rates) {
        struct rate brief = { rate->cluster, rate->gpu, .gpu_hour = rate->gpu_hour,
                              .cpu_hour = rate->cpu_hour, .gb_hour = NONE };

        brief.cpu_hour /= rate->cpu_hour == NONE ? 1 : MAX(1, rate->cpu_divisor);
        if ((!cluster || text_equal(rate->cluster, cluster)) && (full || !rate->stated_by))
            LIST_ADD(req->arena, shown, full ? *rate : brief);
    }
    return reply_list(req, full ? &full_rate_schema : &rate_schema, &shown);
}

/* Replaces the names of the cluster and the GPU model with the lab's spelling of them. */
static int resolve_names(struct request *req, const char **cluster, const char **gpu,
                         struct error *err)
{
    if (check_name("a cluster's name", *cluster, err) < 0
        || (*gpu && check_name("a GPU model", *gpu, err) < 0))
        return -1;
    *gpu = *gpu ? gpu_model_name(req->arena, *gpu) : NULL;
    return store_cluster_find(req->tx, cluster, err);
}

/* POST /v1/credits/rates */
int api_rate_set(struct request *req, struct error *err)
{
    struct rate rate;

    if (request_body(req, &rate_schema, &rate, err) < 0 || rate_check(&rate, err) < 0
        || resolve_names(req, &rate.cluster, &rate.gpu, err) < 0
        || store_rate_put(req->tx, &rate, err) < 0
        || pubsub_publish(req->tx, TOPIC_PLACEMENT, err) < 0)
        return -1;
    return reply_record(req, 200, &rate_schema, &rate);
}

/* POST /v1/credits/rates/reset */
int api_rate_reset(struct request *req, struct error *err)
{
    struct rate_key key;

    if (request_body(req, &rate_key_schema, &key, err) < 0
        || resolve_names(req, &key.cluster, &key.gpu, err) < 0
        || store_rate_reset(req->tx, &key, err) < 0
        || pubsub_publish(req->tx, TOPIC_PLACEMENT, err) < 0)
        return -1;
    return reply_nothing(req);
}
