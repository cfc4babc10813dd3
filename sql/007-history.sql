-- Private jobs, and a history whose pages cost the same however long it is.

ALTER TABLE jobs
    ADD private boolean NOT NULL DEFAULT false, -- only its owner sees its script, log and files
    ADD command text,                           -- the start of it, for searches
    ADD leads   boolean NOT NULL DEFAULT false; -- it is the first task of a group

UPDATE jobs j SET leads = j.id IN (SELECT lead_id FROM groups WHERE lead_id IS NOT NULL), command = (
    SELECT left(concat_ws(' ', s->>'script_path', (SELECT string_agg(word, ' ') FROM
        json_array_elements_text(CASE json_typeof(s->'argv') WHEN 'array' THEN s->'argv' END) word)),
        1024)
    FROM CAST(convert_from(coalesce(j.spec, (SELECT spec FROM groups WHERE id = group_id)), 'UTF8')
              AS json) s)
WHERE origin = 'berth';

-- What a search looks through: for everyone, and with what a private job keeps to its owner.
CREATE FUNCTION open_words(name text, project text, tags jsonb) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT lower(name || E'\n' || coalesce(project, '') || E'\n' || translate(tags::text, '["],', ''))
$$;
ALTER TABLE jobs ADD words text GENERATED ALWAYS AS (open_words(name, project, tags) || E'\n'
    || lower(coalesce(command, '') || E'\n' || coalesce(label, ''))) STORED;

-- The planner judges from a sample whether a word is common, and so found soonest in order of time.
ALTER TABLE jobs ALTER words SET STATISTICS 1000;

DO $$
BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    CREATE INDEX jobs_by_words ON jobs USING gin (words gin_trgm_ops);
EXCEPTION WHEN OTHERS THEN
    NULL; -- this PostgreSQL lacks it, or may not load it: a search then reads the table
END
$$;

-- The history is in order of submission, which for an imported job is not that of the ids. Berth's
-- own are made under the lock, so this keeps the two orders the same for them.
ALTER TABLE jobs ALTER submitted_at SET DEFAULT statement_timestamp();

DROP INDEX jobs_of_user;
CREATE INDEX history ON jobs (submitted_at, id);
CREATE INDEX history_of_user ON jobs (user_id, submitted_at, id);
CREATE INDEX history_of_cluster ON jobs (cluster, submitted_at, id) WHERE cluster IS NOT NULL;
CREATE INDEX history_of_project ON jobs (lower(project), submitted_at, id);
CREATE INDEX history_of_gpu ON jobs (gpu_model, submitted_at, id) WHERE gpu_model IS NOT NULL;
CREATE INDEX history_of_state ON jobs (state, submitted_at, id) WHERE state <> 'succeeded';
CREATE INDEX history_of_origin ON jobs (origin, submitted_at, id);
CREATE INDEX history_of_group ON jobs (group_id, submitted_at, id) WHERE group_id IS NOT NULL;
CREATE INDEX history_of_singles ON jobs (submitted_at, id) WHERE group_id IS NULL;
CREATE INDEX history_of_leads ON jobs (submitted_at, id) WHERE leads;
CREATE INDEX jobs_by_tag ON jobs USING gin (tags) WHERE tags <> '[]';
CREATE INDEX jobs_by_end ON jobs (ended_at);
