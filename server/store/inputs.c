#include "store/inputs.h"

#include "store/jobs.h"
#include "store/orders.h"
#include "store/specs.h"
#include "store/vault.h"

/* In SQL, an array of the predecessors whose files are not taken, each written as "12:none". It has
 * those that the job of the link "f" names with --take, and those in the SQL array BEFORE. */
#define DROPPED(before)                                                                            \
    "ARRAY(SELECT jsonb_array_elements_text(jsonb_path_query_array(policy,"                        \
    " '$.takes[*] ? (@ like_regex \":none$\")')) FROM jobs WHERE id = f.job_id"                    \
    " UNION SELECT unnest(" before ") ORDER BY 1)"

/* In SQL, "chain": the links from the job $1 to its predecessors and, unless $2, the links of those
 * predecessors in turn. */
// clang-format off
#define CHAIN                                                                                      \
    "WITH RECURSIVE chain AS (SELECT f.*, " DROPPED("'{}'::text[]") " AS dropped"                  \
    " FROM follows f WHERE job_id = link_id($1) UNION SELECT f.*, " DROPPED("dropped")             \
    " FROM follows f JOIN chain c ON f.job_id = c.lead_id WHERE NOT $2)"
// clang-format on

/* In SQL, the jobs "j" that the link "c" points to: one task or job, or all of a group's tasks. */
#define LINKED_JOBS                                                                                \
    "LATERAL (SELECT * FROM jobs WHERE id = c.task_id UNION ALL SELECT * FROM jobs"                \
    " WHERE c.task_id IS NULL AND group_id = (SELECT group_id FROM jobs WHERE id = c.lead_id)) j"

#define RECORD struct predecessor
static const struct schema predecessor_schema = SCHEMA(
    FIELD(lead_id), FIELD(task_id), FIELD(user_id), FIELD(user), FIELD(private), FIELD(label));
#undef RECORD

#define PREDECESSORS                                                                               \
    " link_id(j.id) AS lead_id, j.user_id, u.name AS user, private, label"                         \
    " FROM jobs j JOIN users u ON u.id = j.user_id"

/* A task is left out if a later task of its group continues it, since the later task's outputs
 * include its files. */
int store_predecessors(struct tx *tx, struct reference id, bool each_task,
                       struct predecessors *found, struct error *err)
{
    struct query job =
        QUERY("SELECT j.id AS task_id," PREDECESSORS " WHERE j.id = $1", INT(id.job));
    struct query group = QUERY(
        "SELECT CASE WHEN $2 OR task_policy IS NOT NULL THEN j.id END AS task_id," PREDECESSORS
        " WHERE group_id = $1 AND ($2 OR leads AND task_policy IS NULL OR task_policy IS NOT NULL"
        "  AND j.id NOT IN (SELECT (task_policy->>'continues')::bigint FROM jobs"
        "   WHERE group_id = $1 AND task_policy ? 'continues')) ORDER BY j.id",
        INT(id.group), BOOL(each_task));

    if (db_rows(tx, id.group ? group : job, &predecessor_schema, found, err) < 0)
        return -1;
    if (found->count == 0)
        return store_reference_unknown(id, err);
    return 0;
}

/* The jobs that are older than the newest `singleton` job of that name are left out, since that job
 * already waits for them. */
int store_same_name_jobs(struct tx *tx, int64_t user_id, const char *name, int64_t before,
                         int64_t ended_ms_ago, struct references *found, struct error *err)
{
    struct query query =
        QUERY("WITH same AS (SELECT j.id, group_id, policy ? 'singleton' AS covers"
              "  FROM jobs j LEFT JOIN groups g ON g.id = group_id WHERE j.user_id = $1"
              "  AND ended_at IS NULL AND j.id < $3 AND coalesce(g.name, j.name) = $2"
              "  UNION ALL SELECT j.id, group_id, true FROM (SELECT * FROM jobs WHERE user_id = $1"
              "   AND $4::bigint > 0 AND ended_at > now() - $4 * interval '1 ms'"
              "   AND policy ? 'singleton') j"
              "  LEFT JOIN groups g ON g.id = group_id"
              "  WHERE j.id < $3 AND coalesce(g.name, j.name) = $2 AND purged_at IS NULL)"
              " SELECT DISTINCT CASE WHEN group_id IS NULL THEN id END AS job, group_id AS group"
              " FROM same WHERE id >= (SELECT coalesce(max(id), 0) FROM same WHERE covers)",
              INT(user_id), TEXT(name), INT(before), INT(ended_ms_ago));

    return db_rows(tx, query, &reference_schema, found, err);
}

int store_same_name_jobs_of(struct tx *tx, const struct job_set *set, struct references *found,
                            struct error *err)
{
    const char *name;
    int64_t lead;

    if (db_int(tx, QUERY("SELECT " LEAD_OF_JOB, INT(set->job_id)), &lead, err) < 0
        || db_text(tx,
                   QUERY("SELECT coalesce(g.name, j.name) FROM jobs j"
                         " LEFT JOIN groups g ON g.id = group_id WHERE j.id = $1",
                         INT(lead)),
                   &name, err)
               < 0)
        return -1;
    return store_same_name_jobs(tx, set->user_id, name, lead, 0, found, err);
}

/* If the group's tasks form a chain, an earlier task counts against the limit even while it is
 * blocked. */
int store_task_must_wait(struct tx *tx, const struct job_set *set, int64_t *at_once,
                         struct error *err)
{
    struct query query = QUERY(
        "SELECT at_once FROM jobs j JOIN groups g ON g.id = group_id"
        " WHERE j.id = $1 AND task_policy IS NOT NULL AND at_once > 0 AND at_once <="
        " (SELECT count(*) FROM jobs WHERE group_id = g.id AND id <> $1"
        "  AND state IN ('waiting', 'queued', 'running') AND (NOT blocked OR $2 AND id < $1))",
        INT(set->job_id), BOOL(set->task_policy.continues != 0));

    return db_int(tx, query, at_once, err);
}

int store_follows_add(struct tx *tx, int64_t lead_id, struct predecessors predecessors,
                      struct error *err)
{
    FOR_EACH (each, predecessors)
        if (db_queue(tx,
                     QUERY("INSERT INTO follows VALUES ($1, $2, $3, $4, $5)", INT(lead_id),
                           INT(each->lead_id), ID(each->task_id),
                           TEXT(texts_write(tx->arena, each->patterns)), BOOL(each->continues)),
                     err)
            < 0)
            return -1;
    return 0;
}

int store_predecessor_in_place(struct tx *tx, const struct job_set *set, int64_t *job_id,
                               struct error *err)
{
    struct query query =
        QUERY(CHAIN " SELECT j.id FROM chain c, " LINKED_JOBS
                    " WHERE in_place AND started_at IS NOT NULL ORDER BY j.id LIMIT 1",
              INT(set->job_id), BOOL(true));

    return db_int(tx, query, job_id, err);
}

/* Adds a fetch for the last run of each job in the chain, and for the job's own last run if it is
 * being resumed. If job B has continued job A, then B's outputs include A's, so A is not asked for
 * unless the set names it. */
int store_inputs_ask(struct tx *tx, const struct job_set *set, bool in_place, struct error *err)
{
    struct query ask = QUERY(
        CHAIN
        ", earlier AS (SELECT j.id, bool_or(direct) AS direct,"
        "  bool_or(direct AND continues) AS own,"
        "  coalesce(min(c.patterns::text) FILTER (WHERE direct), '[]')::jsonb AS patterns"
        "  FROM (SELECT *, job_id = link_id($1) AS direct FROM chain) c, " LINKED_JOBS
        "  WHERE NOT in_place"
        "  AND NOT dropped && ARRAY[j.id || ':none', 'g' || j.group_id || ':none']"
        "  AND (direct OR NOT continues OR (SELECT started_at IS NULL FROM jobs WHERE id = job_id))"
        "  GROUP BY j.id"
        "  UNION ALL SELECT id, true, true, '[]' FROM jobs"
        "  WHERE id = $1 AND $3::bigint IS NULL AND resumes > 0),"
        " asked AS (INSERT INTO fetches"
        "  (attempt, seat, patterns, kind, for_job, for_group, is_direct, is_own)"
        "  SELECT attempt, number, patterns, 'outputs', CASE WHEN $3 IS NULL THEN $1 END, $3,"
        "  direct, own FROM earlier e,"
        "  LATERAL (SELECT s.attempt, s.number FROM seats s JOIN runs r USING (attempt)"
        "   WHERE s.job_id = e.id AND (e.id <> $1 OR s.outcome <> 'none')"
        "   ORDER BY r.started_at DESC LIMIT 1) last ORDER BY e.id RETURNING attempt)"
        " SELECT DISTINCT agent_id FROM asked JOIN attempts ON attempt_id = attempt",
        INT(set->job_id), BOOL(in_place), ID(set->group_id));

    if (db_exec(tx, QUERY("DELETE FROM fetches WHERE for_job = $1", INT(set->job_id)), err) < 0)
        return -1;
    return store_orders_changed_by(tx, ask, err);
}

int store_inputs_listed(struct tx *tx, const struct job_set *set, bool first_awaited,
                        struct listed_inputs *listed, struct error *err)
{
    struct query query = QUERY(
        "SELECT j.id AS job, agent_id, a.cluster, revoked, result IS NOT NULL AS done, is_direct,"
        " recovered AND inputs IS NOT NULL AS has_lost_links,"
        " result->>'problem' AS problem, result->>'tree' IS NOT NULL AS has_files,"
        " result->>'bytes' AS bytes,"
        " CASE WHEN f.patterns = '[]' THEN inherited_bytes END AS inherited_bytes FROM fetches f"
        " JOIN seats s ON (s.attempt, number) = (f.attempt, seat) JOIN jobs j ON j.id = s.job_id"
        " JOIN attempts ON attempt_id = f.attempt JOIN agents a ON a.id = agent_id"
        " WHERE (for_job = $1 OR for_group = $2) AND (NOT $3 OR result IS NULL AND NOT revoked)"
        " ORDER BY f.id LIMIT CASE WHEN $3 THEN 1 END",
        ID(set->group_id ? 0 : set->job_id), ID(set->group_id), BOOL(first_awaited));

    return db_rows(tx, query, &listed_input_schema, listed, err);
}

/* Decrypts the masks with which the agent hides the secrets that earlier jobs' files may contain.
 * The masks of the jobs that this agent ran are left out, since it has them already. A group's
 * tasks share one mask, which is given only with the first task. */
static void decrypt_masks(struct tx *tx, struct inputs *inputs)
{
    int64_t lead = 0;

    FOR_EACH (input, inputs->jobs) {
        bool is_needed = input->mask && !input->is_here && input->lead != lead;

        input->mask = is_needed ? vault_decrypt(tx, VAULT_FETCH, input->fetch, input->mask) : NULL;
        lead = is_needed ? input->lead : lead;
    }
}

int store_inputs_of_attempt(struct tx *tx, const char *attempt_id, struct inputs *inputs,
                            struct error *err)
{
    struct query own =
        QUERY("SELECT link_id(j.id) AS lead, substr(snapshot, 9) AS snapshot,"
              " NULL AS jobs, NULL AS links,"
              " (SELECT digest FROM trees WHERE id = tree_id) AS files"
              " FROM attempts t JOIN jobs j ON j.id = job_id"
              " WHERE attempt_id = $1 AND NOT (blocked AND (t.group_id IS NULL OR pooled))",
              TEXT(attempt_id));
    struct query jobs = QUERY(
        "SELECT j.id AS job, link_id(j.id) AS lead, f.id AS fetch,"
        " result->>'tree' AS tree, start, code_time_ns, is_own, sealed_key AS mask,"
        " agent_id = (SELECT agent_id FROM attempts WHERE attempt_id = $1) AS is_here,"
        " coalesce(s.folder, p.folder) AS folder, attempt_id, p.job_id AS attempt_job, seat, nonce"
        " FROM " INPUTS_OF_ATTEMPT " f"
        " JOIN seats s ON (s.attempt, number) = (f.attempt, seat)"
        " JOIN attempts p ON attempt_id = f.attempt"
        " JOIN jobs j ON j.id = s.job_id LEFT JOIN groups g ON g.id = j.group_id"
        " LEFT JOIN signatures n ON n.job_id = coalesce(lead_id, j.id)"
        " WHERE result->>'tree' IS NOT NULL ORDER BY j.id",
        TEXT(attempt_id));
    int found = db_row(tx, own, &inputs_schema, inputs, err);

    if (found == 0) /* as after a restore */
        return fail(err, ERROR_UNAVAILABLE, "the files that this job takes are still being listed");

    struct query links =
        QUERY(CHAIN " SELECT DISTINCT job_id AS from, lead_id AS to, task_id AS task, patterns,"
                    " continues FROM chain ORDER BY job_id",
              INT(inputs->lead), BOOL(false));

    if (found < 0 || db_rows(tx, jobs, &input_schema, &inputs->jobs, err) < 0)
        return -1;
    decrypt_masks(tx, inputs);
    return db_rows(tx, links, &input_link_schema, &inputs->links, err);
}
