-- Placement whose work does not grow with the jobs that wait, or with other members' agents.

-- Single jobs of one kind ask for the same, and none has had an attempt. So while the oldest cannot
-- be placed, nor can the others, and its reason is theirs.
ALTER TABLE jobs ADD kind text;

DROP INDEX jobs_unstarted;
CREATE INDEX jobs_unstarted ON jobs (kind, id)
    WHERE state IN ('waiting', 'queued') AND NOT in_line AND origin = 'berth';

CREATE FUNCTION oldest_of_kind(of_kind text) RETURNS SETOF jobs LANGUAGE sql STABLE AS $$
    SELECT * FROM jobs WHERE kind = of_kind
    AND state IN ('waiting', 'queued') AND NOT in_line AND origin = 'berth' ORDER BY id LIMIT 1
$$;

CREATE INDEX agents_of_owner ON agents (owner_id);
CREATE INDEX agents_shared ON agents (id) WHERE shared;
CREATE INDEX agents_of_cluster ON agents (cluster);

-- What a survey may not have seen: an attempt whose scheduler has not yet said why it waits, and a
-- run that began lately.
CREATE INDEX attempts_unseen ON attempts (agent_id)
    WHERE stage = 'assigned' OR stage = 'queued' AND reason IS NULL;
CREATE INDEX runs_open ON runs (started_at) WHERE ended_at IS NULL;

-- Few surveys state rates, and all submissions read them.
ALTER TABLE agents ADD states_rates boolean GENERATED ALWAYS AS (survey->'rates' <> '[]') STORED;
CREATE INDEX agents_with_rates ON agents (cluster) WHERE states_rates;
