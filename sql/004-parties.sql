-- Groups, races and retries: a job can have several attempts, and an attempt several jobs.

CREATE TABLE groups (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id bigint NOT NULL REFERENCES users,
    name    text NOT NULL,
    spec    bytea NOT NULL,  -- the exact bytes that were sent, once for all of its tasks
    pack    bigint NOT NULL,
    at_once bigint NOT NULL, -- 0 for no limit
    lead_id bigint REFERENCES jobs, -- its first task, which has the secrets of all
    reason  text             -- why the tasks that are in line wait
);

ALTER TABLE jobs
    ADD FOREIGN KEY (group_id) REFERENCES groups,
    ALTER spec DROP NOT NULL,                      -- a task's is its group's
    ADD task          bigint,                      -- its place among the spec's tasks, from 0
    ADD label         text,                        -- its index, or its values of a sweep
    ADD in_line       boolean NOT NULL DEFAULT false, -- it takes a place of its group's
    ADD policy        jsonb NOT NULL DEFAULT '{}', -- read from the spec
    ADD protocol      bigint NOT NULL DEFAULT 1,   -- that an agent must speak to run it
    ADD blocked       boolean NOT NULL DEFAULT false, -- until what it comes after has succeeded
    ADD retries       bigint NOT NULL DEFAULT 0,   -- so far
    ADD resumes       bigint NOT NULL DEFAULT 0,
    ADD home_cluster  text,                        -- it must go on in this folder there
    ADD home          text,
    ADD cluster       text,                        -- these four: where it is, or last ran
    ADD scheduler_id  text,
    ADD gpu_model     text,
    ADD allocation_id bigint REFERENCES allocations;

UPDATE jobs j SET cluster = a.cluster, scheduler_id = t.scheduler_id,
                  allocation_id = t.allocation_id,
                  gpu_model = CASE WHEN j.resources ? 'gpus' THEN t.offer->>'gpu' END
FROM attempts t JOIN agents a ON a.id = t.agent_id WHERE t.token = j.permit;

DROP INDEX jobs_unstarted;
CREATE INDEX jobs_unstarted ON jobs (id)
    WHERE state IN ('waiting', 'queued') AND NOT in_line AND origin = 'berth';
CREATE INDEX jobs_in_line ON jobs (group_id, id) WHERE state IN ('waiting', 'queued') AND in_line;
CREATE INDEX jobs_out_of_line ON jobs (group_id)
    WHERE state = 'waiting' AND NOT in_line AND group_id IS NOT NULL;
CREATE INDEX jobs_of_group ON jobs (group_id, state, id) WHERE group_id IS NOT NULL;

CREATE FUNCTION task_counts(of_group bigint) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_object_agg(coalesce(state, 'total'), count)
    FROM (SELECT state, count(*) FROM jobs WHERE group_id = of_group GROUP BY ROLLUP (state)) counts
$$;

ALTER TABLE attempts
    ADD group_id  bigint REFERENCES groups,       -- for a group's place; job_id is its first task
    ADD rival     boolean NOT NULL DEFAULT false, -- it was placed without a permit
    ADD exclusive boolean NOT NULL DEFAULT true,  -- no rival may race for its jobs
    ADD prompt    boolean NOT NULL DEFAULT false, -- it was expected to start at once
    ADD arrived   boolean NOT NULL DEFAULT false, -- its wrapper has come to the gate
    ADD gate_ms   bigint NOT NULL DEFAULT 0,      -- how long a rival held its nodes there
    ADD cause     text;                           -- of its failure
CREATE INDEX attempts_of_group ON attempts (group_id, outcome, agent_id, (offer->>'name'), ended_at)
    WHERE group_id IS NOT NULL;

-- A job's permit was given to an attempt. Only --pack fills more than seat 0.
CREATE TABLE seats (
    attempt   text REFERENCES attempts,
    number    bigint,
    job_id    bigint NOT NULL REFERENCES jobs,
    stop      boolean NOT NULL, -- its job is being cancelled
    folder    text,             -- NULL for the attempt's
    outcome   text NOT NULL,    -- 'none' until the job has left it
    ended_at  timestamptz,
    PRIMARY KEY (attempt, number)
);
CREATE INDEX seats_of_job ON seats (job_id);
INSERT INTO seats SELECT token, 0, job_id, want = 'stop', NULL, outcome, ended_at FROM attempts;

ALTER TABLE fetches ADD seat bigint NOT NULL DEFAULT 0;

-- What jobs have used, metered or not: a row for each job's share of a stretch of time on nodes.
-- It is written with the ledger's charge, and a job's GPU-hours and cost are its sums.
CREATE TABLE uses (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at            timestamptz NOT NULL DEFAULT now(), -- when the stretch ended
    job_id        bigint NOT NULL REFERENCES jobs,
    attempt       text REFERENCES attempts,
    cluster       text NOT NULL,
    gpu_model     text,
    gpu_ms        bigint NOT NULL,                    -- GPUs times milliseconds
    allocation_id bigint REFERENCES allocations,      -- NULL if unmetered
    amount        bigint NOT NULL
);
CREATE INDEX uses_of_job ON uses (job_id);

INSERT INTO uses (at, job_id, attempt, cluster, gpu_model, gpu_ms, allocation_id, amount)
SELECT coalesce(t.ended_at, now()), job_id, token, cluster,
       CASE WHEN (shape->>'gpus')::bigint > 0 THEN offer->>'gpu' END,
       (shape->>'gpus')::bigint * used_ms, allocation_id, charged
FROM attempts t JOIN agents a ON a.id = agent_id WHERE used_ms > 0 ORDER BY t.created_at;
