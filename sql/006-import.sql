-- Direct jobs: those that were sent to a scheduler without Berth. Each is a row of jobs with no
-- spec and no attempts. The key of its runs is what stores it once, whoever reports it.

CREATE TABLE direct_runs (
    cluster      text REFERENCES clusters,
    scheduler_id text,
    submitted_at timestamptz, -- by the cluster's clock
    number       bigint,
    job_id       bigint NOT NULL REFERENCES jobs,
    agent_id     bigint NOT NULL REFERENCES agents, -- that last reported it
    run          jsonb NOT NULL,  -- all that has been reported
    charged_s    bigint NOT NULL, -- the part of its time that is in `uses`
    listings     bigint,          -- that the agent has ended since; NULL once the run is final
    PRIMARY KEY (cluster, scheduler_id, submitted_at, number)
);
CREATE INDEX direct_runs_of_job ON direct_runs (job_id);
CREATE INDEX direct_runs_open ON direct_runs (agent_id) WHERE listings IS NOT NULL;

-- How much of its scheduler's records an agent has read.
CREATE TABLE imports (
    agent_id bigint PRIMARY KEY REFERENCES agents,
    folders  text, -- the digest of its map from folders to members, when it did
    since    timestamptz NOT NULL,
    until    timestamptz NOT NULL
);

-- A grant can be dated back, to before jobs that were imported when no allocation covered them.
CREATE TABLE back_charges (
    allocation_id bigint PRIMARY KEY REFERENCES allocations,
    starts        timestamptz NOT NULL, -- the allocation's; if that changes, all begins again
    job_id        bigint NOT NULL       -- the last that has been looked at
);

CREATE INDEX attempts_by_scheduler_id ON attempts (scheduler_id);
