-- The numbers that jobs write to $BERTH_METRICS, and which jobs were run again.

-- What the server has read of a job's metrics, over all of its tries.
CREATE TABLE job_metrics (
    job_id     bigint PRIMARY KEY REFERENCES jobs,
    summary    text NOT NULL DEFAULT '{}',  -- the last values; jsonb would lose their order
    positions  jsonb NOT NULL DEFAULT '{}', -- in each attempt's file, by the attempt's id
    skipped    bigint NOT NULL DEFAULT 0,   -- lines that could not be read
    is_cut     boolean NOT NULL DEFAULT false, -- the job wrote more than the server takes
    updated_at timestamptz
);

CREATE TABLE curves (
    job_id bigint REFERENCES job_metrics ON DELETE CASCADE,
    name   text,
    curve  text NOT NULL, -- as server/curves/curve.h writes it
    PRIMARY KEY (job_id, name)
);

-- A job that ended without success, and its owner's latest rerun of it or of such a rerun.
CREATE TABLE reruns (
    job_id    bigint PRIMARY KEY REFERENCES jobs,
    redone_by bigint NOT NULL REFERENCES jobs
);
CREATE INDEX reruns_by_later_job ON reruns (redone_by);
