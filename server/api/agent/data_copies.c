/* What agents ask and say about data sets: the pieces of a version, the answer to a listing, and
 * which copies they have. */
#include "store/data_copies.h"

#include <limits.h>
#include <string.h>

#include "api/api.h"
#include "berth/base/utf8.h"
#include "store/jobs.h"
#include "store/wants.h"

/* The version that the query names. Fails unless it may be copied to the calling agent, for the
 * attempt that the path names. */
static int find_version(struct request *req, struct data_version *version, int64_t *tree_id,
                        struct error *err)
{
    struct agent_attempt attempt;
    const char *reference = "";

    if (store_agent_attempt_find(req->tx, req->caller.agent_id, req->parameter, &attempt, err) < 0
        || request_query(req, "version", parse_text, &reference, err) < 0
        || store_data_of_job(req->tx, attempt.job_id, reference, version, tree_id, err) < 0)
        return -1;

    const char *problem = data_why_no_copy(req->arena, version, req->caller.cluster);

    return problem ? fail(err, ERROR_REFUSED, "%s", problem) : 0;
}

/* PUT /v1/agent/attempts/{attempt}/data/wants */
int api_data_wants(struct request *req, struct error *err)
{
    struct data_version version;
    struct wanted_pieces wanted;
    int64_t tree_id;

    if (find_version(req, &version, &tree_id, err) < 0 || read_wants(req, &wanted, err) < 0
        || (version.fetch
            && store_data_wants_set(req->tx, req->caller.agent_id, version.fetch, &wanted, err)
                   < 0))
        return -1;
    return reply_nothing(req);
}

/* GET /v1/agent/attempts/{attempt}/data/pieces */
int api_data_pieces(struct request *req, struct error *err)
{
    struct data_version version;
    int64_t tree_id;

    if (find_version(req, &version, &tree_id, err) < 0)
        return -1;
    return tree_id ? reply_tree_pieces(req, tree_id, err)
                   : reply_wanted_pieces(req, version.fetch, err);
}

static bool is_size(int64_t size)
{
    return size >= 0 && size <= LIMIT_TREE_BYTES;
}

/* POST /v1/agent/data/listings/{id} */
int api_data_listed(struct request *req, struct error *err)
{
    struct data_contents contents;
    int64_t id;

    if (request_id(req, &id, err) < 0
        || request_body(req, &data_contents_schema, &contents, err) < 0
        || data_tree_check(contents.tree, contents.file, err) < 0)
        return -1;
    if ((contents.full_path && strlen(contents.full_path) >= PATH_MAX) || !is_size(contents.files)
        || !is_size(contents.bytes))
        return fail(err, ERROR_INVALID, "a size or count in the answer is out of range");
    if (contents.problem)
        contents.problem = utf8_cut(req->arena, contents.problem, LIMIT_REASON / 2);
    if (store_data_listed(req->tx, req->caller.agent_id, id, &contents, err) < 0
        || pubsub_publish(req->tx, TOPIC_PLACEMENT, err) < 0)
        return -1;
    return reply_nothing(req);
}

/* PUT /v1/agent/data/copies */
int api_data_inventory(struct request *req, struct error *err)
{
    struct data_inventory inventory;

    if (request_body(req, &data_inventory_schema, &inventory, err) < 0)
        return -1;
    FOR_EACH (copy, inventory.copies)
        if (inventory.copies.count > LIMIT_DATA_COPIES
            || data_tree_check(text_or(copy->tree, ""), NULL, err) < 0
            || (copy->missing_bytes != NONE && !is_size(copy->missing_bytes)))
            return fail(err, ERROR_INVALID,
                        "an agent can report up to %d copies, each with its tree's digest",
                        LIMIT_DATA_COPIES);
    return store_data_inventory(req->tx, req->caller.agent_id, &inventory, err) < 0
               ? -1
               : reply_nothing(req);
}
