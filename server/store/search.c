#include "store/search.h"

#include <string.h>

/* The filter in SQL. OF_SUBMISSION has the conditions that are the same for all of a group's tasks,
 * and OF_TASK those that may differ. Their columns are unqualified, and so refer to the innermost
 * table of jobs. Each condition has an index in sql/007-history.sql. */
#define OF_SUBMISSION                                                                              \
    "($1::timestamptz IS NULL OR (submitted_at, id) < ($1, $2::bigint))"                           \
    " AND ($1 IS NOT NULL OR $2 IS NULL OR id < $2)"                                               \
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
    " AND ($14::text IS NULL OR words LIKE lower($14) AND (NOT private OR user_id = $15"           \
    "  OR open_words(name, project, tags) LIKE lower($14)))"                                       \
    " AND ($18::text IS NULL OR split_part(scheduler_id, '.', 1) = split_part($18, '.', 1)"        \
    "  OR split_part(translate(scheduler_id, '[', '_'), '_', 1) = $18)"
#define NEWEST " ORDER BY submitted_at DESC, id DESC LIMIT $16"

#define SAMPLE_JOBS 2000
#define SAMPLE_MATCHES 5 /* with fewer in the sample, a page takes a scan of over 40,000 jobs */

/* LIKE's pattern for TEXT anywhere. NULL stays NULL. */
static const char *pattern_of(struct arena *arena, const char *text)
{
    struct buf pattern = { .arena = arena };

    for (const char *c = text; c && *c; c++)
        buf_printf(&pattern, "%s%c", strchr("%_\\", *c) ? "\\" : "", *c);
    return text ? text_format(arena, "%%%s%%", buf_text(&pattern)) : NULL;
}

/* PostgreSQL knows how common a word is, but not when it was used. For a common word it scans the
 * history backwards until it has a page, which reads nearly all of the history if the word has gone
 * out of use. So index scans are turned off unless recent jobs have the word. */
static int avoid_long_index_scan(struct tx *tx, const struct job_filter *filter,
                                 const char *before_at, struct error *err)
{
    struct query recent = QUERY(
        "SELECT FROM (SELECT words FROM jobs"
        " WHERE submitted_at <= least($1::timestamptz, $2, 'infinity')"
        " ORDER BY submitted_at DESC, id DESC LIMIT $4) sample WHERE words LIKE lower($3) LIMIT $5",
        TEXT(before_at), TIME(filter->until), TEXT(pattern_of(tx->arena, filter->text)),
        INT(SAMPLE_JOBS), INT(SAMPLE_MATCHES));
    int matches = filter->text ? db_exec(tx, recent, err) : SAMPLE_MATCHES;

    if (matches < 0 || matches == SAMPLE_MATCHES)
        return MIN(matches, 0);
    return db_queue(tx, QUERY("SET LOCAL enable_indexscan = off"), err);
}

int store_search(struct tx *tx, const struct job_filter *filter, struct texts *ids,
                 struct error *err)
{
    struct arena *arena = tx->arena;
    const char *before_at = NULL;

    if (filter->before
        && db_text(tx, QUERY("SELECT submitted_at FROM jobs WHERE id = $1", INT(filter->before)),
                   &before_at, err)
               < 0)
        return -1;

    /* "singles" are the matching jobs, and with `fold` only those in no group. "folded" are the
     * first tasks of matching groups. If single jobs fill the page, older groups are not looked
     * at. */
    struct query query = QUERY(
        "WITH singles AS (SELECT submitted_at, id FROM jobs WHERE (NOT $17 OR group_id IS NULL)"
        "  AND " OF_SUBMISSION " AND " OF_TASK NEWEST "),"
        " folded AS (SELECT submitted_at, id FROM jobs lead WHERE $17 AND leads"
        "  AND submitted_at >= (SELECT CASE count(*) WHEN $16 THEN min(submitted_at)"
        "                       ELSE '-infinity' END FROM singles) AND " OF_SUBMISSION
        "  AND EXISTS (SELECT FROM jobs WHERE group_id = lead.group_id AND " OF_TASK ")" NEWEST ")"
        " SELECT id FROM (TABLE singles UNION ALL TABLE folded) page" NEWEST,
        TEXT(before_at), ID(filter->before), ID(filter->user_id), ID(filter->group_id),
        TEXT(filter->project), TEXT(filter->origin), TEXT(texts_write(arena, filter->tags)),
        TIME(filter->since), TIME(filter->until), TEXT(filter->cluster), TEXT(filter->gpu_model),
        TEXT(db_array(arena, filter->states)), TIME(filter->alive_since),
        TEXT(pattern_of(arena, filter->text)), INT(filter->reader_id), INT(filter->limit),
        BOOL(filter->fold), TEXT(filter->scheduler_id));

    /* A generic plan would know neither which filters are on, nor how selective each is. */
    if (db_queue(tx, QUERY("SET LOCAL plan_cache_mode = force_custom_plan"), err) < 0
        || avoid_long_index_scan(tx, filter, before_at, err) < 0
        || db_texts(tx, query, ids, err) < 0)
        return -1;
    return db_script(
        tx, "SET LOCAL plan_cache_mode TO DEFAULT; SET LOCAL enable_indexscan TO DEFAULT", err);
}
