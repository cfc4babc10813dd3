/* PostgreSQL knows how common a word is, but not when it was used, nor with which other words. So a
 * search looks at samples of the jobs, and then tells the planner where to look. The samples decide
 * only how fast a page is found, and never what is on it.
 *
 * If recent jobs have the words, reading the history backwards soon fills a page. Otherwise the
 * words are looked up in indexes, which give their jobs in no order. To keep those jobs few, the
 * search looks in a *window* that starts shortly before the words were last used, and widens the
 * window until the page is full. */
#include "store/search.h"

#include "berth/model/job_state.h"

/* In SQL, whether the row of "jobs" has all of these WORDS, which are from read_words(). $2 is the
 * reader. Only a word that is named by its position can be looked up in an index. The test for NULL
 * spares the planner from expanding has_word() for a word that is not there. */
#define HAS_WORD(word) "(" word " IS NULL OR has_word(jobs, " word ", $2))"
// clang-format off
#define HAS_WORDS(words)                                                                           \
    HAS_WORD(words "::jsonb->0") " AND " HAS_WORD(words "->1")                                     \
    " AND " HAS_WORD(words "->2") " AND " HAS_WORD(words "->3")                                    \
    " AND (" words "->4 IS NULL OR (SELECT every(has_word(jobs, word, $2) IS TRUE)"                \
    "  FROM jsonb_array_elements(" words ") word))"
// clang-format on
#define HAS_ALL_WORDS HAS_WORDS("$1")

/* A job with all the words has either all the fields that they name, or one of those names in its
 * text. That follows from HAS_WORDS, but in this form one index can find several fields at once. */
#define HAS_FIELDS(fields, patterns)                                                               \
    "(" HAS_WORDS(fields) " OR words LIKE ANY (" patterns "::text[]))"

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
    " AND " HAS_ALL_WORDS " AND " HAS_FIELDS("$20", "$21")
#define IN_WINDOW                                                                                  \
    "($22::timestamptz IS NULL OR submitted_at >= $22"                                             \
    " AND periods_of(submitted_at) && periods_between($22, $23))"
#define NEWEST " ORDER BY submitted_at DESC, id DESC LIMIT $16"

/* "singles" are the matching jobs, and with `fold` only those in no group. "folded" are the first
 * tasks of matching groups. If single jobs fill the page, older groups are not looked at. "named"
 * is the job that the search names, for the top of the first page. */
#define PARTS_OF_PAGE                                                                              \
    "WITH submissions AS NOT MATERIALIZED (SELECT * FROM jobs WHERE " OF_SUBMISSION "),"           \
    " tasks AS NOT MATERIALIZED (SELECT * FROM jobs WHERE " OF_TASK "),"                           \
    " others AS NOT MATERIALIZED (SELECT * FROM tasks WHERE id <> $19::bigint AND " IN_WINDOW ")," \
    " singles AS (SELECT submitted_at, id FROM others WHERE (NOT $17 OR group_id IS NULL)"         \
    "  AND " OF_SUBMISSION NEWEST "),"                                                             \
    " folded AS (SELECT submitted_at, id FROM submissions lead WHERE $17 AND leads"                \
    "  AND id <> $19 AND submitted_at >= (SELECT CASE count(*) WHEN $16 THEN min(submitted_at)"    \
    "   ELSE coalesce($22, '-infinity') END FROM singles)"                                         \
    "  AND EXISTS (SELECT FROM others WHERE group_id = lead.group_id)" NEWEST "),"                 \
    " named AS (SELECT 'infinity'::timestamptz, id FROM submissions JOIN tasks USING (id)"         \
    "  WHERE $19 > 0 AND id = $19 AND $15 IS NULL)"

#define RECENT_JOBS 2000
#define RECENT_MATCHES 5 /* with fewer among those, a page takes a scan of over 40,000 jobs */
#define SAMPLE_JOBS 512  /* at most, from the whole history */
#define ROW_COST 8       /* of reading a job's row, against its entries in the index of words */
#define WIDENING 4       /* each window has this many times the matches of the window before */

/* What is known of a search's words. All is NULL for a search that has none. */
struct words {
    const char *all;      /* a JSON array for has_word() */
    const char *fields;   /* the same for the words that name a field, without their patterns */
    const char *patterns; /* the patterns of those words, as an SQL array */
};

#define RECORD struct words
static const struct schema words_schema = SCHEMA(FIELD(all), FIELD(fields), FIELD(patterns));
#undef RECORD

/* What every STEP-th job says about a search. Times are texts, which keep their microseconds. */
struct sample {
    int64_t step;
    const char *words;    /* with the mark "unindexed" on those that are too common to look up */
    struct texts matches; /* when the jobs with all the words were submitted, the latest first */
    const char *until;    /* no job of the page was submitted later */
};

#define RECORD struct sample
static const struct schema sample_schema =
    SCHEMA(FIELD(step), FIELD(words), FIELD(matches), FIELD(until));
#undef RECORD

struct search {
    const struct job_filter *filter;
    const char *before_at;
    struct words words;
    struct sample sample;
};

/* Finds what each word could name. The longest word comes first, as it is likely to be the rarest.
 * A word of two letters has no index, so a group such as "g7" is not also looked for in texts, and
 * such a word is not among the fields. */
static int read_words(struct tx *tx, const char *text, struct words *words, struct error *err)
{
    struct texts states = { 0 };

    for (const char *const *name = job_state_names; *name; name++)
        LIST_ADD(tx->arena, states, *name);

    /* min() always uses an index, where EXISTS might expect an early match and read the table. */
    struct query query =
        QUERY("WITH word AS MATERIALIZED (SELECT text,"
              "  CASE WHEN NOT EXISTS (SELECT FROM groups WHERE id < 10 AND 'g' || id = text) THEN"
              "   '%' || regexp_replace(text, '[%_\\\\]', '\\\\\\&', 'g') || '%' END AS pattern,"
              "  substring(text FROM '^[0-9]{1,18}$') AS id,"
              "  substring(text FROM '^g([0-9]{1,18})$') AS group_id,"
              "  (SELECT id FROM users WHERE lower(name) = text) AS user_id,"
              "  (SELECT name FROM clusters WHERE lower(name) = text) AS cluster,"
              "  CASE WHEN text = ANY ($2) THEN text END AS state,"
              "  (SELECT text FROM jobs WHERE gpu_model >= text"
              "   HAVING min(gpu_model) = text) AS gpu_model,"
              "  (SELECT scheduler_number(text) FROM jobs WHERE scheduler_id IS NOT NULL"
              "   AND scheduler_number(scheduler_id) >= scheduler_number(text)"
              "   HAVING min(scheduler_number(scheduler_id)) = scheduler_number(text)) AS number"
              "  FROM regexp_split_to_table(lower($1), '\\s+') text WHERE text <> '')"
              " SELECT (SELECT jsonb_agg(word ORDER BY length(text) DESC) FROM word)::text AS all,"
              " jsonb_agg(to_jsonb(word) - 'pattern')::text AS fields,"
              " array_agg(pattern)::text AS patterns FROM word"
              " WHERE length(text) > 2 AND num_nonnulls(user_id, cluster, state, gpu_model) > 0",
              TEXT(text), TEXT(db_array(tx->arena, states)));

    return text ? db_row(tx, query, &words_schema, words, err) : 0;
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

/* Returns 1 if enough of the jobs that come next in the history have the words. */
static int are_recent(struct tx *tx, const struct search *search, struct error *err)
{
    struct query recent =
        QUERY("SELECT FROM (SELECT " HAS_ALL_WORDS " AS matches FROM jobs"
              " WHERE submitted_at <= least($3::timestamptz, $4, 'infinity')"
              " ORDER BY submitted_at DESC, id DESC LIMIT $5) sample WHERE matches LIMIT $6",
              TEXT(search->words.all), INT(search->filter->reader_id), TEXT(search->before_at),
              TIME(search->filter->until), INT(RECENT_JOBS), INT(RECENT_MATCHES));
    int matches = db_exec(tx, recent, err);

    return matches < 0 ? -1 : matches == RECENT_MATCHES;
}

/* The step is a power of two, so that the same jobs are read as the history grows, and stay cached.
 * The planner underrates the cost of looking up a common word, and would look the word up even
 * where the fields alone leave far fewer jobs. */
static int take_sample(struct tx *tx, struct search *search, struct error *err)
{
    const struct words *words = &search->words;
    // clang-format off
    struct query query = QUERY(
        "WITH bounds AS (SELECT 1::bigint << ceil(log(2, max(id) / $7 + 1))::int AS step,"
        "  least($5::timestamptz, $6, greatest(max(submitted_at), now())) AS until,"
        "  max(id) AS last FROM jobs),"
        " sample AS MATERIALIZED (SELECT submitted_at, words, " HAS_ALL_WORDS " AS matches, "
           HAS_FIELDS("$3", "$4") " AS has_fields FROM jobs"
        "  WHERE id = ANY (ARRAY(SELECT generate_series(step, last, step) FROM bounds)))"
        " SELECT coalesce(step, 1) AS step, until::text,"
        " to_json(ARRAY(SELECT submitted_at::text FROM sample"
        "  WHERE matches AND submitted_at <= until ORDER BY sample.submitted_at DESC)) AS matches,"
        " (SELECT jsonb_agg(CASE WHEN $3 IS NOT NULL"
        "   AND (SELECT count(*) FROM sample WHERE words LIKE (SELECT word->>'pattern'))"
        "    > (SELECT $8 * (count(*) + 0.5) FROM sample WHERE has_fields)"
        "   THEN word || '{\"unindexed\": true}' ELSE word END)"
        "  FROM jsonb_array_elements($1) word)::text AS words FROM bounds",
        TEXT(words->all), INT(search->filter->reader_id), TEXT(words->fields),
        TEXT(words->patterns), TEXT(search->before_at), TIME(search->filter->until),
        INT(SAMPLE_JOBS), INT(ROW_COST));
    // clang-format on

    return db_row(tx, query, &sample_schema, &search->sample, err);
}

/* Only among the jobs that were submitted at or after SINCE, unless that is NULL. */
static int find_page(struct tx *tx, const struct search *search, const char *since,
                     struct texts *ids, struct error *err)
{
    const struct job_filter *filter = search->filter;
    struct arena *arena = tx->arena;
    struct query query = QUERY(
        PARTS_OF_PAGE
        " SELECT id FROM (TABLE singles UNION ALL TABLE folded UNION ALL TABLE named) page" NEWEST,
        TEXT(search->words.all), INT(filter->reader_id), ID(filter->user_id), ID(filter->group_id),
        TEXT(filter->project), TEXT(filter->origin), TEXT(texts_write(arena, filter->tags)),
        TIME(filter->since), TIME(filter->until), TEXT(filter->cluster), TEXT(filter->gpu_model),
        TEXT(db_array(arena, filter->states)), TIME(filter->alive_since), TEXT(search->before_at),
        ID(filter->before), INT(filter->limit), BOOL(filter->fold), TEXT(filter->scheduler_id),
        INT(filter->named_id), TEXT(search->words.fields), TEXT(search->words.patterns),
        TEXT(since), TEXT(search->sample.until));

    /* Planning takes longer than the search itself, and only the parts in use are planned. */
    if (!filter->fold && filter->named_id <= 0)
        query.sql = PARTS_OF_PAGE " SELECT id FROM singles" NEWEST;
    return db_texts(tx, query, ids, err);
}

/* For words that recent jobs lack. The first window should have two pages of matches. */
static int look_up(struct tx *tx, struct search *search, struct texts *ids, struct error *err)
{
    const struct sample *sample = &search->sample;
    int64_t limit = search->filter->limit;

    if (take_sample(tx, search, err) < 0
        || db_queue(tx, QUERY("SET LOCAL enable_indexscan = off"), err) < 0)
        return -1;
    search->words.all = sample->words;
    for (size_t count = (size_t)(1 + 2 * limit / sample->step); count < sample->matches.count;
         count *= WIDENING) {
        if (find_page(tx, search, sample->matches.items[count - 1], ids, err) < 0)
            return -1;
        if ((int64_t)ids->count == limit)
            return 0;
    }
    return find_page(tx, search, NULL, ids, err);
}

int store_search(struct tx *tx, const struct job_filter *filter, struct texts *ids,
                 struct error *err)
{
    struct search search = { filter };

    /* A generic plan would know neither which filters are on, nor how selective each is. */
    if (find_page_start(tx, filter, &search.before_at, err) < 0
        || read_words(tx, filter->text, &search.words, err) < 0
        || db_queue(tx, QUERY("SET LOCAL plan_cache_mode = force_custom_plan"), err) < 0)
        return -1;
    int in_order = search.words.all ? are_recent(tx, &search, err) : 1;

    /* The fields' condition would make the planner expect too few matches to read in order. */
    if (in_order > 0)
        search.words.fields = search.words.patterns = NULL;
    if (in_order < 0
        || (in_order ? find_page(tx, &search, NULL, ids, err) : look_up(tx, &search, ids, err)) < 0)
        return -1;
    return db_script(
        tx, "SET LOCAL plan_cache_mode TO DEFAULT; SET LOCAL enable_indexscan TO DEFAULT", err);
}
