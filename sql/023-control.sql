-- Jobs that are held, that begin later or that have been changed; tasks that wait for tasks; and
-- what a job used of its memory and CPUs.

ALTER TABLE jobs
    ADD held           boolean NOT NULL DEFAULT false,
    ADD updated_at     timestamptz, -- what an offer declined before then no longer counts
    -- A task that comes after other jobs than its group does is never in its group's line, and has
    -- rows of its own in `follows`. This is what it waits for beyond its group's policy:
    ADD task_policy    jsonb,
    ADD awaits         bigint,      -- one of those; until that has ended, the task needs no turn
    ADD peak_mem_mib   bigint,      -- these two: of its last run
    ADD cpu_efficiency bigint;      -- percent

CREATE INDEX follows_of_lead ON follows (lead_id);
CREATE INDEX jobs_unfinished_of_user ON jobs (user_id, id) WHERE ended_at IS NULL;

-- The id by which `follows` knows a job: its group's first task, unless it has links of its own.
CREATE FUNCTION link_id(job bigint) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN task_policy IS NULL THEN coalesce(lead_id, j.id) ELSE j.id END
    FROM jobs j LEFT JOIN groups g ON g.id = group_id WHERE j.id = job
$$;

CREATE OR REPLACE VIEW needed_jobs AS
WITH RECURSIVE unfinished AS (SELECT j.id, coalesce(lead_id, j.id) AS lead_id, policy
                              FROM jobs j LEFT JOIN groups g ON g.id = group_id
                              WHERE ended_at IS NULL),
chain AS (SELECT lead_id, task_id FROM follows
          WHERE job_id IN (SELECT lead_id FROM unfinished UNION SELECT id FROM unfinished)
          UNION SELECT f.lead_id, f.task_id FROM follows f JOIN chain c ON f.job_id = c.lead_id)
SELECT id FROM unfinished
UNION SELECT lead_id FROM unfinished -- a group's places are built from its first task's snapshot
UNION SELECT (policy->>'from')::bigint FROM unfinished WHERE policy ? 'from'
UNION SELECT task_id FROM chain WHERE task_id IS NOT NULL
UNION SELECT j.id FROM chain JOIN jobs l ON l.id = lead_id JOIN jobs j ON j.group_id = l.group_id
      WHERE task_id IS NULL;
