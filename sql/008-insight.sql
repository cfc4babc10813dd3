-- Why jobs failed, and what they did with their GPUs.

ALTER TABLE jobs
    ADD detail      text,        -- if its reason is the code of a cause: the line that decided it,
    ADD advice      text,        -- and what to try next
    ADD idle_since  timestamptz, -- while it runs, and has left all its GPUs idle for a long while
    ADD outgrown_gb bigint NOT NULL DEFAULT 0; -- the largest GPU that it ran out of memory on

-- The wrapper's latest record of one run, which the tasks of a pack share. It may come before the
-- report of that run.
CREATE TABLE gpu_records (
    attempt text REFERENCES attempts,
    run     bigint,
    record  jsonb NOT NULL,
    PRIMARY KEY (attempt, run)
);
