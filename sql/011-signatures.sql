-- Signed jobs. Agents check signatures for themselves; the server only carries them.

ALTER TABLE jobs ADD signer text; -- the key, by which placement finds the agents that trust it

CREATE TABLE signatures (
    job_id    bigint PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, -- of a group, its first task
    nonce     text NOT NULL UNIQUE, -- or one member could use up the runs of another's job
    signature jsonb NOT NULL
);
