-- Jobs, their attempts and runs, and the files that go with them.

-- A log ("log/TOKEN") or an archive of files ("archive/DIGEST"). It only ever grows at its end.
CREATE TABLE blobs (
    key        text PRIMARY KEY,
    size       bigint NOT NULL DEFAULT 0,
    sealed     boolean NOT NULL DEFAULT false, -- whole, and found to match its digest
    used_at    timestamptz NOT NULL DEFAULT now() -- it is kept for a time from then
);

CREATE TABLE chunks (
    blob  text REFERENCES blobs ON DELETE CASCADE,
    start bigint,
    data  bytea NOT NULL,
    PRIMARY KEY (blob, start)
);
ALTER TABLE chunks ALTER data SET STORAGE EXTERNAL; -- archives are compressed already

CREATE TABLE jobs (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    group_id     bigint,
    user_id      bigint NOT NULL REFERENCES users,
    origin       text NOT NULL DEFAULT 'berth',
    spec         bytea NOT NULL, -- the exact bytes that were sent; the next eight are read from it
    name         text NOT NULL,
    project      text,
    tags         jsonb NOT NULL,
    resources    jsonb NOT NULL,
    clusters     jsonb NOT NULL,
    needs        jsonb NOT NULL DEFAULT '{}',
    patterns     jsonb NOT NULL DEFAULT '[]', -- of the files to bring back
    snapshot     text REFERENCES blobs ON DELETE SET NULL,
    state        text NOT NULL DEFAULT 'waiting',
    reason       text,
    exit_code    bigint,
    permit       text,           -- the token of the one attempt that may run it
    cancelled_by text,
    submitted_at timestamptz NOT NULL DEFAULT now(),
    started_at   timestamptz,
    ended_at     timestamptz
);
CREATE INDEX jobs_of_user ON jobs (user_id, id);
CREATE INDEX jobs_unstarted ON jobs (id) WHERE state IN ('waiting', 'queued');
CREATE INDEX jobs_of_snapshot ON jobs (snapshot);

-- Apart from the spec, which every member can read. A row goes when its job ends.
CREATE TABLE secrets (
    job_id bigint PRIMARY KEY REFERENCES jobs,
    data   bytea NOT NULL
);

CREATE TABLE attempts (
    token         text PRIMARY KEY,
    job_id        bigint NOT NULL REFERENCES jobs,
    agent_id      bigint NOT NULL REFERENCES agents,
    offer         jsonb NOT NULL, -- as it was when the attempt was placed
    shape         jsonb NOT NULL,
    stage         text NOT NULL,
    outcome       text NOT NULL,
    want          text NOT NULL,
    handed_over   boolean NOT NULL,
    scheduler_id  text,
    folder        text,
    reason        text,
    allocation_id bigint,          -- NULL if unmetered; amounts are millionths
    hourly_price  bigint NOT NULL, -- fixed at placement: a new rate changes no past charge
    held          bigint NOT NULL,
    charged       bigint NOT NULL,
    used_ms       bigint NOT NULL, -- the time that has been charged
    created_at    timestamptz NOT NULL,
    ended_at      timestamptz
);
CREATE INDEX attempts_of_job ON attempts (job_id);
CREATE INDEX attempts_live ON attempts (agent_id) WHERE stage <> 'ended';

CREATE TABLE runs (
    attempt    text REFERENCES attempts,
    number     bigint,
    job_id     bigint NOT NULL REFERENCES jobs,
    node       text,
    started_at timestamptz NOT NULL,
    ended_at   timestamptz,
    PRIMARY KEY (attempt, job_id, number)
);

-- A request to an agent for files from an attempt's folder.
CREATE TABLE fetches (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    attempt    text NOT NULL REFERENCES attempts,
    patterns   jsonb NOT NULL,
    with_small boolean NOT NULL, -- the small new files too, as when a job ends
    result     jsonb,            -- NULL until the agent has answered
    archive    text REFERENCES blobs ON DELETE CASCADE
);
CREATE INDEX fetches_of_attempt ON fetches (attempt);
CREATE INDEX fetches_of_archive ON fetches (archive);
CREATE INDEX fetches_open ON fetches (id) WHERE result IS NULL;

CREATE FUNCTION milliseconds(moment timestamptz) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT round(extract(epoch FROM moment) * 1000)::bigint
$$;
