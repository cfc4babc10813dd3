-- A search can look up its words in a part of the history.

-- Time is divided into periods of three lengths: 18 hours, 12 days and 194 days. A period's key is
-- its number times 4, plus 0, 1 or 2 for its length. This calls no function of the lab's own, since
-- a restore builds indexes without a search path.
CREATE FUNCTION periods_of(at timestamptz) RETURNS int[] LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY[floor(date_part('epoch', at - to_timestamp(0)) / 2 ^ 16)::int * 4,
                 floor(date_part('epoch', at - to_timestamp(0)) / 2 ^ 20)::int * 4 + 1,
                 floor(date_part('epoch', at - to_timestamp(0)) / 2 ^ 24)::int * 4 + 2]
$$;

-- A few periods that together cover the time from SINCE to UNTIL: short ones until a longer one
-- starts, and so on. "low | 60" is the last of the 16 periods that make up one longer period.
CREATE FUNCTION periods_between(since timestamptz, until timestamptz) RETURNS int[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT array_agg(key)
    FROM unnest(periods_of(since), periods_of(until)) WITH ORDINALITY bounds (low, high, length),
        generate_series(CASE length WHEN 1 THEN low ELSE low + 4 END,
                        CASE length WHEN 3 THEN high ELSE least(low | 60, high) END, 4) key
$$;

DROP INDEX IF EXISTS jobs_by_words;
DO $$
BEGIN
    CREATE INDEX jobs_by_words ON jobs USING gin (words gin_trgm_ops, periods_of(submitted_at));
EXCEPTION WHEN undefined_object THEN
    NULL; -- this PostgreSQL lacks pg_trgm: a search then reads the table
END
$$;

-- With the columns after "id", a search for several fields reads only the rows that have them all.
DROP INDEX history_of_user, history_of_gpu;
CREATE INDEX history_of_user ON jobs (user_id, submitted_at, id, state, cluster, gpu_model);
CREATE INDEX history_of_gpu ON jobs (gpu_model, submitted_at, id, cluster)
    WHERE gpu_model IS NOT NULL;

-- A new job has not ended, and seldom has a tar archive, so its insert need not touch these.
DROP INDEX jobs_by_end, jobs_of_snapshot;
CREATE INDEX jobs_by_end ON jobs (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX jobs_of_snapshot ON jobs (snapshot) WHERE snapshot IS NOT NULL;

-- The search now says which words are states or GPU models, and which are too common to look up.
CREATE OR REPLACE FUNCTION has_word(job jobs, word jsonb, reader bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT word IS NULL
        OR CASE WHEN word ? 'unindexed' THEN job.words || '' ELSE job.words END
            LIKE word->>'pattern' AND (NOT job.private OR job.user_id = reader
            OR open_words(job.name, job.project, job.tags) LIKE word->>'pattern')
        OR job.id = (word->>'id')::bigint
        OR job.group_id = (word->>'group_id')::bigint
        OR job.user_id = (word->>'user_id')::bigint
        OR job.cluster = word->>'cluster'
        OR job.state = word->>'state'
        OR job.gpu_model = word->>'gpu_model'
        OR scheduler_number(job.scheduler_id) = word->>'number' AND word->>'text' IN
            (word->>'number', split_part(job.scheduler_id, '.', 1), lower(job.scheduler_id))
$$;
