-- Why jobs failed, and what they did with their GPUs.

ALTER TABLE jobs
    ADD detail      text,        -- if its reason is the code of a cause: the line that decided it,
    ADD advice      text,        -- and what to try next
    ADD idle_since  timestamptz, -- while it runs, and has left all its GPUs idle for a long while
    ADD outgrown_gb bigint NOT NULL DEFAULT 0; -- the largest GPU that it ran out of memory on

ALTER TABLE seats ADD cause text; -- of its job's failure there

-- The wrapper's latest record of one job in one run. It may come before the report of that run.
CREATE TABLE gpu_records (
    job_id  bigint REFERENCES jobs,
    attempt text REFERENCES attempts,
    run     bigint,
    record  jsonb NOT NULL,
    PRIMARY KEY (job_id, attempt, run)
);

-- How much of a use of GPU_MS that is about to be added was idle. The tasks of a pack are charged
-- only a share of a GPU, so it is the same part of the job's uses as of its samples; but never more
-- than was measured, as on one node of several.
CREATE FUNCTION idle_part(job bigint, token text, gpu_ms bigint) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT greatest(0, least($3, coalesce(round(idle_s * least(1000, (charged + $3) / seen_s)), 0)
                                 - counted))::bigint
    FROM (SELECT sum((record->>'idle_gpu_s')::bigint) AS idle_s,
                 nullif(sum((record->>'gpus')::bigint * (record->>'measured_s')::bigint), 0) AS seen_s
          FROM gpu_records g WHERE job_id = job AND attempt = token AND EXISTS
           (SELECT FROM runs WHERE attempt = token AND number = g.run AND ended_at IS NOT NULL)) seen,
         (SELECT coalesce(sum(u.gpu_ms), 0) AS charged, coalesce(sum(idle_gpu_ms), 0) AS counted
          FROM uses u WHERE job_id = job AND attempt = token) earlier
$$;
