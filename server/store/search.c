#include "store/search.h"

/* In SQL, whether the row of "jobs" has all the words in $1, which is from read_words(). $2 is the
 * reader. Only a word that is named by its position can be looked up in an index. */
#define HAS_WORDS                                                                                  \
    "has_word(jobs, $1::jsonb->0, $2) AND has_word(jobs, $1->1, $2)"                               \
    " AND has_word(jobs, $1->2, $2) AND has_word(jobs, $1->3, $2)"                                 \
    " AND ($1->4 IS NULL OR (SELECT every(has_word(jobs, word, $2) IS TRUE)"                       \
    "  FROM jsonb_array_elements($1) word))"

/* The filter in SQL. OF_SUBMISSION has the conditions that are the same for all of a group's tasks,
 * and OF_TASK those that may differ. Their columns are unqualified, and so refer to the innermost
 * table of jobs. Each condition has an index. */
#define OF_SUBMISSION                                                                              \
    "($14::timestamptz IS NULL OR (submitted_at, id) < ($14, $15::bigint))"                        \
    " AND ($14 IS NOT NULL OR $15 IS NULL OR id < $15)"                                            \
    " AND ($3::bigint IS NULL OR user_id = $3) AND ($4::bigint IS NULL OR group_id = $4)"          \
    " AND ($5::text IS NULL OR lower(project) = lower($5))"                                        \
    " AND ($6::text IS NULL OR origin = $6)"                                                       \
    " AND ($7::jsonb = '[]' OR tags @> $7 AND tags <> '[]')"                                       \
    " AND ($8::timestamptz IS NULL OR submitted_at >= $8)"                                         \
    " AND ($9::timestamptz IS NULL OR submitted_at <= $9)"
#define OF_TASK                                                                                    \
    "($10::text IS NULL OR cluster = $10) AND ($11::text IS NULL OR gpu_model = $11)"              \
    " AND ($12::text[] = '{}' OR state = ANY ($12))"                                               \
    " AND ($13::timestamptz IS NULL OR ended_at IS NULL OR ended_at >= $13)"                       \
    " AND ($18::text IS NULL OR scheduler_number(scheduler_id) = scheduler_number($18)"            \
    "  AND (scheduler_number($18) = $18"                                                           \
    "   OR split_part(scheduler_id, '.', 1) = split_part($18, '.', 1)))"                           \
    " AND " HAS_WORDS
#define NEWEST " ORDER BY submitted_at DESC, id DESC LIMIT $16"

#define SAMPLE_JOBS 2000
#define SAMPLE_MATCHES 5 /* with fewer in the sample, a page takes a scan of over 40,000 jobs */

/* The words of TEXT as a JSON array for has_word(), with what each could name; NULL if there are
 * none. The longest comes first, as it is likely to be the rarest. A group such as "g7" is not
 * also looked for in texts, since two letters have no index. */
static int read_words(struct tx *tx, const char *text, const char **words, struct error *err)
{
    struct query query =
        QUERY("SELECT jsonb_agg(word ORDER BY length(text) DESC) FROM (SELECT text,"
              " CASE WHEN NOT EXISTS (SELECT FROM groups WHERE id < 10 AND 'g' || id = text) THEN"
              "  '%' || regexp_replace(text, '[%_\\\\]', '\\\\\\&', 'g') || '%' END AS pattern,"
              " substring(text FROM '^[0-9]{1,18}$') AS id,"
              " substring(text FROM '^g([0-9]{1,18})$') AS group_id,"
              " (SELECT id FROM users WHERE lower(name) = text) AS user_id,"
              " (SELECT name FROM clusters WHERE lower(name) = text) AS cluster,"
              " scheduler_number(text) AS number"
              " FROM regexp_split_to_table(lower($1), '\\s+') text WHERE text <> '') word"
              " HAVING count(*) > 0",
              TEXT(text));

    *words = NULL;
    return text ? db_text(tx, query, words, err) : 0;
}

/* PostgreSQL knows how common a word is, but not when it was used. For common words it scans the
 * history backwards until it has a page, which reads nearly all of the history if the words have
 * gone out of use. So index scans are turned off unless recent jobs have the words. */
static int avoid_long_index_scan(struct tx *tx, const struct job_filter *filter, const char *words,
                                 const char *before_at, struct error *err)
{
    struct query recent =
        QUERY("SELECT FROM (SELECT " HAS_WORDS " AS matches FROM jobs"
              " WHERE submitted_at <= least($3::timestamptz, $4, 'infinity')"
              " ORDER BY submitted_at DESC, id DESC LIMIT $5) sample WHERE matches LIMIT $6",
              TEXT(words), INT(filter->reader_id), TEXT(before_at), TIME(filter->until),
              INT(SAMPLE_JOBS), INT(SAMPLE_MATCHES));
    int matches = words ? db_exec(tx, recent, err) : SAMPLE_MATCHES;

    if (matches < 0 || matches == SAMPLE_MATCHES)
        return MIN(matches, 0);
    return db_queue(tx, QUERY("SET LOCAL enable_indexscan = off"), err);
}

/* When the last job of the previous page was submitted; NULL if there is no such job. The job that
 * the search names stands before all others. */
static int find_page_start(struct tx *tx, const struct job_filter *filter, const char **before_at,
                           struct error *err)
{
    struct query query = QUERY("SELECT CASE id WHEN $2 THEN 'infinity' ELSE submitted_at END"
                               " FROM jobs WHERE id = $1",
                               INT(filter->before), ID(filter->named_id));

    *before_at = NULL;
    return filter->before ? db_text(tx, query, before_at, err) : 0;
}

int store_search(struct tx *tx, const struct job_filter *filter, struct texts *ids,
                 struct error *err)
{
    struct arena *arena = tx->arena;
    const char *before_at, *words;

    if (find_page_start(tx, filter, &before_at, err) < 0
        || read_words(tx, filter->text, &words, err) < 0)
        return -1;

    /* "singles" are the matching jobs, and with `fold` only those in no group. "folded" are the
     * first tasks of matching groups. If single jobs fill the page, older groups are not looked
     * at. "named" is the job that the search names, for the top of the first page. */
    struct query query = QUERY(
        "WITH submissions AS NOT MATERIALIZED (SELECT * FROM jobs WHERE " OF_SUBMISSION "),"
        " tasks AS NOT MATERIALIZED (SELECT * FROM jobs WHERE " OF_TASK "),"
        " singles AS (SELECT submitted_at, id FROM tasks WHERE (NOT $17 OR group_id IS NULL)"
        "  AND id <> $19::bigint AND " OF_SUBMISSION NEWEST "),"
        " folded AS (SELECT submitted_at, id FROM submissions lead WHERE $17 AND leads"
        "  AND id <> $19 AND submitted_at >= (SELECT CASE count(*) WHEN $16 THEN min(submitted_at)"
        "   ELSE '-infinity' END FROM singles)"
        "  AND EXISTS (SELECT FROM tasks WHERE group_id = lead.group_id AND id <> $19)" NEWEST "),"
        " named AS (SELECT 'infinity'::timestamptz, id FROM submissions JOIN tasks USING (id)"
        "  WHERE $19 > 0 AND id = $19 AND $15 IS NULL)"
        " SELECT id FROM (TABLE singles UNION ALL TABLE folded UNION ALL TABLE named) page" NEWEST,
        TEXT(words), INT(filter->reader_id), ID(filter->user_id), ID(filter->group_id),
        TEXT(filter->project), TEXT(filter->origin), TEXT(texts_write(arena, filter->tags)),
        TIME(filter->since), TIME(filter->until), TEXT(filter->cluster), TEXT(filter->gpu_model),
        TEXT(db_array(arena, filter->states)), TIME(filter->alive_since), TEXT(before_at),
        ID(filter->before), INT(filter->limit), BOOL(filter->fold), TEXT(filter->scheduler_id),
        INT(filter->named_id));

    /* A generic plan would know neither which filters are on, nor how selective each is. */
    if (db_queue(tx, QUERY("SET LOCAL plan_cache_mode = force_custom_plan"), err) < 0
        || avoid_long_index_scan(tx, filter, words, before_at, err) < 0
        || db_texts(tx, query, ids, err) < 0)
        return -1;
    return db_script(
        tx, "SET LOCAL plan_cache_mode TO DEFAULT; SET LOCAL enable_indexscan TO DEFAULT", err);
}
