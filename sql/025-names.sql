-- Plain names, and decisions that the server makes instead of the database.

ALTER TABLE attempts RENAME token TO attempt_id;
ALTER TABLE attempts RENAME prompt TO expected_now;
ALTER TABLE wants RENAME place TO position;

DROP FUNCTION idle_part;
CREATE FUNCTION idle_part(job bigint, of_attempt text, gpu_ms bigint) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT (greatest(0, least(charged + $3,
                              CASE WHEN seen_s IS NULL THEN counted
                                   ELSE round(idle_s * least(1000, (charged + $3) / seen_s)) END))
            - counted)::bigint
    FROM (SELECT coalesce(sum((record->>'idle_gpu_s')::bigint), 0) AS idle_s,
                 nullif(sum((record->>'gpus')::bigint * (record->>'measured_s')::bigint), 0)
                     AS seen_s
          FROM gpu_records g WHERE job_id = job AND attempt = of_attempt AND EXISTS
           (SELECT FROM runs WHERE attempt = of_attempt AND number = g.run
            AND ended_at IS NOT NULL)) seen,
         (SELECT coalesce(sum(u.gpu_ms), 0) AS charged, coalesce(sum(idle_gpu_ms), 0) AS counted
          FROM uses u WHERE job_id = job AND attempt = of_attempt) earlier
$$;

ALTER TABLE jobs RENAME in_line TO pooled;
ALTER TABLE jobs RENAME kind TO request_class;
ALTER TABLE jobs RENAME home TO pinned_folder;
ALTER TABLE jobs RENAME home_cluster TO pinned_cluster;
ALTER INDEX jobs_in_line RENAME TO jobs_pooled;
ALTER INDEX jobs_out_of_line RENAME TO jobs_unpooled;

DROP FUNCTION oldest_of_kind;
CREATE FUNCTION oldest_of_class(class text) RETURNS SETOF jobs LANGUAGE sql STABLE AS $$
    SELECT * FROM jobs WHERE request_class = class
    AND state IN ('waiting', 'queued') AND NOT pooled AND origin = 'berth' ORDER BY id LIMIT 1
$$;

ALTER TABLE readings RENAME TO balance_reports;
ALTER TABLE balance_reports RENAME figures TO balances;

-- The server keeps a cluster's first rates when it takes a survey.
DROP FUNCTION keep_rates CASCADE;

ALTER TABLE notices RENAME TO job_events;
ALTER TABLE job_events RENAME moment TO kind;
ALTER TABLE job_events RENAME told TO enqueued;
ALTER INDEX notices_untold RENAME TO job_events_to_enqueue;
ALTER TRIGGER notice_1_start ON jobs RENAME TO event_1_start;
ALTER TRIGGER notice_2_idle ON jobs RENAME TO event_2_idle;
ALTER TRIGGER notice_3_end ON jobs RENAME TO event_3_end;
ALTER FUNCTION add_notice RENAME TO add_job_event;
CREATE OR REPLACE FUNCTION add_job_event() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO job_events (job_id, group_id, kind) VALUES (NEW.id, NEW.group_id, TG_ARGV[0])
    ON CONFLICT DO NOTHING;
    PERFORM pg_notify('berth', 'job_events');
    RETURN NULL;
END
$$;

ALTER TABLE tallies RENAME TO job_counts;
ALTER TRIGGER tally_added ON jobs RENAME TO count_added;
ALTER TRIGGER tally_removed ON jobs RENAME TO count_removed;
ALTER TRIGGER tally_moved ON jobs RENAME TO count_moved;
ALTER FUNCTION tally_rows RENAME TO count_jobs;
ALTER FUNCTION tally_move RENAME TO count_moved_job;
CREATE OR REPLACE FUNCTION count_jobs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO job_counts
    SELECT cluster, state, count(*) * TG_ARGV[0]::bigint FROM changed GROUP BY cluster, state;
    RETURN NULL;
END
$$;
CREATE OR REPLACE FUNCTION count_moved_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO job_counts VALUES (OLD.cluster, OLD.state, -1), (NEW.cluster, NEW.state, 1);
    RETURN NULL;
END
$$;

ALTER TABLE witnesses RENAME TO recovering_agents;
ALTER TABLE recovering_agents RENAME strays TO unmatched;
ALTER VIEW doubts RENAME TO jobs_awaiting_replay;

-- The server puts into words why a job waits after a restore.
DROP VIEW holds;
