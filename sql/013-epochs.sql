-- Restores. Each starts an epoch, in which the jobs from before it wait for the agents' word.

CREATE TABLE epochs (
    restored_at timestamptz PRIMARY KEY,
    since       timestamptz NOT NULL, -- what happened after this is not in the backup
    first_job   bigint NOT NULL       -- no job that is submitted in it has a lower id
);

-- The agents that may have run jobs since then. The backup need not know them.
CREATE TABLE witnesses (
    agent_id   bigint PRIMARY KEY,
    cluster    text NOT NULL,
    owner      text NOT NULL,
    shared     boolean NOT NULL,
    must_reach timestamptz, -- its journal must go back to this; NULL if it had not yet worked
    state      text NOT NULL DEFAULT 'awaited'
        CHECK (state IN ('awaited', 'unable', 'answered', 'released', 'given_up')),
    problem    text,
    settled_by text,                      -- the admin who went on without it
    taken_back bigint NOT NULL DEFAULT 0, -- attempts
    strays     jsonb NOT NULL DEFAULT '[]' -- the first few that could not be
);

-- It was submitted after the backup, and is known only from an agent's journal. It has no spec.
ALTER TABLE jobs ADD recovered boolean NOT NULL DEFAULT false;

-- The witnesses whose word is missing, and the jobs that each may have run.
CREATE VIEW doubts AS
SELECT j.id AS job_id, w.agent_id, w.cluster, w.state, w.settled_by
FROM jobs j JOIN witnesses w ON w.state IN ('awaited', 'unable', 'given_up')
    AND (w.shared OR w.owner = (SELECT name FROM users WHERE id = j.user_id))
    AND (j.clusters = '[]' OR j.clusters ? w.cluster)
WHERE j.recovered OR j.id < (SELECT max(first_job) FROM epochs);

-- Why a job may be given no permit: for now, and for good.
CREATE VIEW holds AS
SELECT id AS job_id,
       (SELECT 'held since a restore, until the agent on ' || string_agg(DISTINCT cluster, ' and ')
               || ' has said whether it ran (see `berth recovery`)'
        FROM doubts WHERE job_id = j.id AND state <> 'given_up') AS hold,
       CASE WHEN recovered THEN 'its script was lost in a restore; submit it again'
       ELSE (SELECT 'given up by ' || settled_by || ' after a restore: it may have run on ' || cluster
             FROM doubts WHERE job_id = j.id AND state = 'given_up' LIMIT 1) END AS loss
FROM jobs j;

-- Agents hear at once of a new one, so that they can name it to a backup that does not know it.
CREATE FUNCTION announce_agent() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    told bigint;
BEGIN
    FOR told IN UPDATE agents SET version = version + 1
        WHERE id <> NEW.id AND joined AND NOT revoked
          AND (owner_id = NEW.owner_id OR shared OR NEW.shared) RETURNING id
    LOOP
        PERFORM pg_notify('berth', 'agent/' || told);
    END LOOP;
    RETURN NULL;
END
$$;
CREATE TRIGGER announce_agent AFTER UPDATE OF joined ON agents FOR EACH ROW
    WHEN (NEW.joined AND NOT OLD.joined) EXECUTE FUNCTION announce_agent();
