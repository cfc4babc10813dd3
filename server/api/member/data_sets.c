/* Data sets: listing them, finding the version that a name means, making versions, and removing
 * them. A pushed version's files come like a job's, by PUT /v1/trees/{digest}. The routes that
 * change a set are audited, so they run under the lock. */
#include "store/data_sets.h"
#include "api/api.h"
#include "api/visibility.h"
#include "berth/model/signing.h"
#include "jobs/lab.h"
#include "store/agents.h"
#include "store/data_copies.h"

/* GET /v1/data */
int api_data_list(struct request *req, struct error *err)
{
    struct data_reference which = { 0 };
    struct data_views views;

    if (request_query(req, "name", parse_data_reference, &which, err) < 0
        || store_data_views(req->tx, viewer_of(req), req->caller.user_id, which, &views, err) < 0)
        return -1;
    return reply_list(req, &data_view_schema, &views);
}

/* Replaces *TEXT with the version that it means. A plain name that no data set has stays as it is,
 * for placement to look for in the agents' profiles. */
static int resolve(struct request *req, const char **text, struct error *err)
{
    struct data_reference asked, found;
    struct texts versions;

    if (parse_data_reference(req->arena, *text, &asked, err) < 0)
        return -1;
    if (asked.owner && asked.version)
        return 0;
    if (store_data_resolve(req->tx, viewer_of(req), asked, &versions, err) < 0)
        return -1;
    if (versions.count > 1)
        return fail(err, ERROR_REFUSED, "several members share a data set %s; name one of %s",
                    asked.name, texts_join(req->arena, versions, ", "));
    if (versions.count == 0)
        return asked.owner || asked.version
                   ? fail(err, ERROR_REFUSED,
                          "there is no data set %s, or it is not shared; see `berth data ls`",
                          *text)
                   : 0;
    if (parse_data_reference(req->arena, versions.items[0], &found, err) < 0)
        return -1;
    found.version = asked.version ? asked.version : found.version;
    *text = data_reference_text(req->arena, found);
    return 0;
}

/* GET /v1/data/references */
int api_data_resolve(struct request *req, struct error *err)
{
    struct data_references answer = { 0 };

    if (request_query(req, "names", parse_data_references, &answer.references, err) < 0)
        return -1;
    FOR_EACH (reference, answer.references)
        if (resolve(req, reference, err) < 0)
            return -1;
    return reply_record(req, 200, &data_references_schema, &answer);
}

/* The set that the path names, which may have no version. */
static int find_set(struct request *req, const char *owner, struct data_set *set, struct error *err)
{
    if (check_name("a data set's name", req->parameter, err) < 0
        || check_name("a data set's owner", owner, err) < 0)
        return -1;
    return store_data_set(req->tx, owner, req->parameter, set, err);
}

static int fail_unknown(const char *owner, const char *name, struct error *err)
{
    return fail(err, ERROR_NOT_FOUND, "there is no data set %s/%s; see `berth data ls`", owner,
                name);
}

static int check_rules(struct request *req, const struct data_rules *rules, struct error *err)
{
    if (rules->share && rules->unshare)
        return fail(err, ERROR_INVALID, "a data set is either shared or private; give one of them");
    return texts_equal(rules->only, TEXTS(ANY_CLUSTER)) ? 0 : find_clusters(req, rules->only, err);
}

/* Applies the rules, lets placement and the agents follow, and replies with that version. */
static int finish_change(struct request *req, const struct data_set *set, const char *reference,
                         const struct data_rules *rules, struct error *err)
{
    int64_t user_id = req->caller.user_id;
    struct data_reference which;
    struct data_views views;

    if (store_data_rules(req->tx, set->id, rules, err) < 0
        || store_lineage_claim(req->tx, &req->caller, err) < 0
        || store_data_copies_review(req->tx, err) < 0
        || pubsub_publish(req->tx, TOPIC_PLACEMENT, err) < 0
        || parse_data_reference(req->arena, reference, &which, err) < 0
        || store_data_views(req->tx, user_id, user_id, which, &views, err) < 0)
        return -1;
    return reply_record(req, 200, &data_view_schema, views.items);
}

/* A request for a new version. */
struct new_version {
    struct data_change change;
    struct data_set set;
    const char *reference; /* that the version gets */
    int64_t agent_id;      /* that is to look at an added place */
};

static int check_push(struct request *req, const struct new_version *new, struct error *err)
{
    const struct data_change *change = &new->change;
    int64_t quota = req->service->quota;

    if (new->set.newest.places.count > 0)
        return fail(err, ERROR_CONFLICT,
                    "%s names data that lie on a cluster; push under another name, or forget "
                    "that one with `berth data rm`",
                    new->set.name);
    if (change->files < 0 || change->files > LIMIT_TREE_FILES)
        return fail(err, ERROR_INVALID, "`files` must be from 0 to %d", LIMIT_TREE_FILES);
    if (change->bytes > quota)
        return fail(err, ERROR_TOO_LARGE,
                    "it has %s, and the server keeps at most %s of one member's files; put it on "
                    "a cluster and use `berth data add --copy`, or ask the admin to raise --quota",
                    format_bytes(req->arena, change->bytes), format_bytes(req->arena, quota));
    return data_tree_check(change->tree, change->file, err);
}

/* Chooses among the agents on the cluster that serve USER: first an agent of USER's own, then an
 * agent that is online, then the newest agent. */
static const struct lab_agent *agent_for(const struct lab *lab, const char *cluster,
                                         const char *user)
{
    const struct lab_agent *best = NULL;
    int best_rank = 0;

    FOR_EACH (agent, lab->agents) {
        int rank = 2 * text_equal(agent->owner, user) + agent->online;

        if (text_equal(agent->cluster, cluster) && lab_agent_serves(agent, user)
            && rank >= best_rank) {
            best = agent;
            best_rank = rank;
        }
    }
    return best;
}

static int check_place(struct request *req, struct new_version *new, struct error *err)
{
    const struct data_version *newest = &new->set.newest;
    struct data_place *place = &new->change.place;
    struct lab lab;

    if (newest->reference && newest->places.count == 0)
        return fail(
            err, ERROR_CONFLICT,
            "%s was pushed; add under another name, or remove that one with `berth data rm`",
            new->set.name);
    if (data_place_check(place, err) < 0 || store_cluster_find(req->tx, &place->cluster, err) < 0
        || lab_load(req->tx, req->caller.user_id, &lab, err) < 0)
        return -1;

    const struct lab_agent *agent = agent_for(&lab, place->cluster, req->caller.user);

    if (!agent)
        return fail(err, ERROR_REFUSED,
                    "no agent on %s serves %s; set one up with `berth connect USER@HOST`",
                    place->cluster, req->caller.user);
    if (place->may_copy && agent->survey.keeps_outputs)
        return fail(err, ERROR_REFUSED, "%s lets no files leave (`export: no`); leave out --copy",
                    place->cluster);
    place->full_path = NULL;
    new->agent_id = agent->agent_id;
    return 0;
}

static int read_new_version(struct request *req, struct new_version *new, struct error *err)
{
    const struct data_change *change = &new->change;
    const struct data_set *set = &new->set;

    if (request_body(req, &data_change_schema, &new->change, err) < 0
        || find_set(req, req->caller.user, &new->set, err) < 0
        || check_rules(req, &change->rules, err) < 0)
        return -1;
    if (!change->tree == !change->place.cluster)
        return fail(err, ERROR_INVALID, "a version needs either a tree or a place");
    if (set->others >= LIMIT_DATA_SETS)
        return fail(err, ERROR_TOO_LARGE,
                    "a member can have %d data sets; remove one with `berth data rm`",
                    LIMIT_DATA_SETS);

    bool is_unchanged = change->tree && text_equal(change->tree, set->newest.tree)
                        && text_equal(change->file, set->newest.file);
    struct data_reference next = { req->caller.user, set->name, set->last_version + 1 };

    new->reference = is_unchanged ? set->newest.reference : data_reference_text(req->arena, next);
    if (change->reference && !text_equal(change->reference, new->reference))
        return fail(err, ERROR_CONFLICT, "%s has got another version meanwhile; run this again",
                    set->name);
    return change->tree ? check_push(req, new, err) : check_place(req, new, err);
}

/* POST /v1/data/{name}/plan */
int api_data_plan(struct request *req, struct error *err)
{
    struct new_version new;

    if (read_new_version(req, &new, err) < 0)
        return -1;
    return reply_record(req, 200, &data_references_schema,
                        &(struct data_references){ TEXTS(new.reference) });
}

/* Agents verify a signature themselves. The server does so because placement goes by the signer. */
static int check_signature(struct request *req, const char *signer, const char *signature,
                           const char *statement, struct error *err)
{
    return signer || signature
               ? signature_verify_text(req->arena, signer, signature, statement, err)
               : 0;
}

static int push(struct request *req, struct new_version *new, struct error *err)
{
    const struct data_change *change = &new->change;
    const char *statement =
        data_push_statement(req->arena, new->reference, change->tree, change->file);
    int64_t tree_id;
    int stored =
        store_tree_use(req->tx, (struct scope){ req->caller.user_id }, change->tree, &tree_id, err);

    if (stored == 0)
        return fail(err, ERROR_NO_SNAPSHOT, "the server lacks these files; PUT /v1/trees/%s",
                    change->tree);
    if (stored < 0 || check_signature(req, change->signer, change->signature, statement, err) < 0)
        return -1;
    return store_data_push(req->tx, &new->set, new->reference, change, tree_id, err);
}

static int add(struct request *req, struct new_version *new, struct error *err)
{
    const struct data_place *place = &new->change.place;
    const char *statement = data_place_statement(req->arena, new->reference, place);

    if (check_signature(req, place->signer, place->signature, statement, err) < 0)
        return -1;
    return store_data_add(req->tx, &new->set, new->reference, place, new->agent_id, err);
}

/* POST /v1/data/{name}/versions */
int api_data_version_add(struct request *req, struct error *err)
{
    struct new_version new;

    if (read_new_version(req, &new, err) < 0 || (new.change.tree ? push : add)(req, &new, err) < 0)
        return -1;
    return finish_change(req, &new.set, new.reference, &new.change.rules, err);
}

/* POST /v1/data/{name} */
int api_data_set(struct request *req, struct error *err)
{
    struct data_rules rules;
    struct data_set set;

    if (request_body(req, &data_rules_schema, &rules, err) < 0 || check_rules(req, &rules, err) < 0
        || find_set(req, req->caller.user, &set, err) < 0)
        return -1;
    if (!set.newest.reference)
        return fail_unknown(req->caller.user, set.name, err);
    return finish_change(req, &set, set.newest.reference, &rules, err);
}

/* Of a colleague's set, a member can remove only the copies that their own agents have. */
static int remove_copies(struct request *req, const struct data_set *set, struct texts clusters,
                         struct error *err)
{
    int64_t user_id = req->caller.user_id;
    int agents = find_clusters(req, clusters, err) < 0
                     ? -1
                     : store_data_copies_remove(req->tx, set->id, clusters,
                                                set->user_id == user_id ? 0 : user_id, err);

    if (agents == 0)
        return fail(err, ERROR_NOT_FOUND,
                    "you have no copy of %s on %s that Berth made, and it deletes no other",
                    set->name, texts_join(req->arena, clusters, " or "));
    return MIN(agents, 0);
}

static int remove_versions(struct request *req, const struct data_set *set,
                           const struct data_removal *removal, struct error *err)
{
    if (require_owner(req, set->user_id,
                      "only its owner or an admin can remove a data set; --cluster removes your "
                      "copies of it",
                      err)
        < 0)
        return -1;

    int count = store_data_remove(req->tx, set->id, removal, err);

    if (count == 0)
        return fail(err, ERROR_NOT_FOUND, "%s has no %s version; see `berth data ls %s`", set->name,
                    removal->old ? "older" : "such", set->name);
    return count < 0 ? -1 : store_data_tidy(req->tx, err);
}

/* POST /v1/data/{name}/remove */
int api_data_remove(struct request *req, struct error *err)
{
    struct data_removal removal;
    struct data_set set;

    if (request_body(req, &data_removal_schema, &removal, err) < 0)
        return -1;
    if ((removal.clusters.count > 0) + (removal.version != 0) + removal.old > 1)
        return fail(err, ERROR_INVALID, "give only one of a version, --old and --cluster");

    const char *owner = text_or(removal.owner, req->caller.user);

    if (find_set(req, owner, &set, err) < 0)
        return -1;
    if (!set.newest.reference
        || !(set.shared || set.user_id == req->caller.user_id || req->caller.admin))
        return fail_unknown(owner, set.name, err);

    int result = removal.clusters.count > 0 ? remove_copies(req, &set, removal.clusters, err)
                                            : remove_versions(req, &set, &removal, err);

    return result < 0 ? -1 : reply_nothing(req);
}
