-- A search finds each of its words in any field of a job.

-- The number that a scheduler's id starts with: 14 for "14_2", "14+0" and "14[2].server".
CREATE FUNCTION scheduler_number(id text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT split_part(translate(id, '_+[', '...'), '.', 1)
$$;
CREATE INDEX jobs_by_scheduler_number ON jobs (scheduler_number(scheduler_id))
    WHERE scheduler_id IS NOT NULL;

-- Whether a job has one word of a search, as server/store/search.c has read that word. Every job
-- has the word NULL. The planner inlines this, and each alternative has an index.
CREATE FUNCTION has_word(job jobs, word jsonb, reader bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT word IS NULL
        OR job.words LIKE word->>'pattern' AND (NOT job.private OR job.user_id = reader
            OR open_words(job.name, job.project, job.tags) LIKE word->>'pattern')
        OR job.id = (word->>'id')::bigint
        OR job.group_id = (word->>'group_id')::bigint
        OR job.user_id = (word->>'user_id')::bigint
        OR job.cluster = word->>'cluster'
        OR job.state = word->>'text'
        OR job.gpu_model = word->>'text'
        OR scheduler_number(job.scheduler_id) = word->>'number' AND word->>'text' IN
            (word->>'number', split_part(job.scheduler_id, '.', 1), lower(job.scheduler_id))
$$;
