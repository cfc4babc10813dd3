-- Jobs are charged by their scheduler's records, and by the period in which the use happened.

ALTER TABLE attempts
    ADD time_s         bigint, -- the limit that the scheduler holds, if it has ever been another
    ADD tariff         jsonb,  -- its rates when it was placed; NULL to keep hourly_price
    ADD records        jsonb,  -- the scheduler's, of its runs; NULL if its charge is final
    ADD charged_gpu_ms bigint NOT NULL DEFAULT 0;
UPDATE attempts SET records = '[]', charged_gpu_ms = (shape->>'gpus')::bigint * used_ms
WHERE stage <> 'ended';

ALTER TABLE direct_runs
    ADD allocation_id bigint REFERENCES allocations, -- NULL while none pays for it
    ADD tariff        jsonb;                         -- as when that one was first charged

-- What has ended so far keeps its charge, should the past be read again.
UPDATE direct_runs r SET allocation_id = j.allocation_id,
    run = run || jsonb_build_object('is_recorded', run->>'ended_at' IS NOT NULL)
FROM jobs j WHERE j.id = job_id;

ALTER TABLE uses ADD span_ms bigint NOT NULL DEFAULT 0; -- it is spread over this long before `at`

-- An allocation's earlier periods. Its own row has the current one.
CREATE TABLE periods (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    allocation_id bigint NOT NULL REFERENCES allocations,
    starts        timestamptz NOT NULL,
    ends          timestamptz NOT NULL, -- at its expiry, or when the next began if that was later
    closed_by     bigint NOT NULL REFERENCES users,
    unused        bigint NOT NULL -- what is written off; if negative, the debt that is carried over
);
CREATE INDEX periods_of_allocation ON periods (allocation_id, ends);

-- What those periods were granted and did not write off, which is also what they have paid. The
-- current period's figures are `granted` and `spent` less this.
ALTER TABLE allocations ADD settled bigint NOT NULL DEFAULT 0;

-- Of the periods so far only the last renewal is known, so they become one. That renewal kept back
-- an estimate for the jobs that were running. Those that still run will now take their part from
-- the write-off when they end, so their estimate is written off too.
CREATE TEMPORARY TABLE renewals ON COMMIT DROP AS
SELECT a.id AS allocation_id, ends, opening.user_id, earlier.granted, written_off,
       least(earlier.since, a.renewed_at,
             (SELECT min(at) FROM uses WHERE allocation_id = a.id)) AS starts,
       earlier.granted + written_off - spent_before + estimate AS unused
FROM allocations a,
     LATERAL (SELECT CASE WHEN starts > renewed_at + '1 second' THEN starts ELSE renewed_at END)
         boundary (ends),
     LATERAL (SELECT id, user_id FROM ledger
              WHERE allocation_id = a.id AND kind = 'grant' AND amount > 0 AND at >= renewed_at
                AND coalesce(note, 'renewal') = 'renewal'
              ORDER BY CASE WHEN note = 'renewal' THEN id END DESC NULLS LAST, id LIMIT 1) opening,
     LATERAL (SELECT coalesce(sum(amount), 0) AS granted, max(id) AS last_id, min(at) AS since
              FROM ledger WHERE allocation_id = a.id AND kind = 'grant' AND id < opening.id) earlier,
     LATERAL (SELECT coalesce(-sum(amount), 0) AS written_off FROM ledger
              WHERE id = last_id AND note = 'expired unused') write_off,
     LATERAL (SELECT round(coalesce(sum(least(t.held,
                  hourly_price * extract(epoch FROM ends - started_at) / 3600)), 0)) AS estimate
              FROM runs r JOIN attempts t ON token = attempt
              WHERE t.allocation_id = a.id AND r.ended_at IS NULL AND started_at < ends) running;

INSERT INTO periods (allocation_id, starts, ends, closed_by, unused)
SELECT allocation_id, starts, ends, user_id, unused FROM renewals;

INSERT INTO ledger (at, allocation_id, kind, amount, user_id, note)
SELECT least(ends - interval '1 second', now()), allocation_id, 'grant', written_off - unused,
       user_id, 'expired unused'
FROM renewals WHERE unused > written_off;

UPDATE allocations a SET settled = r.granted - greatest(0, unused - written_off)
FROM renewals r WHERE a.id = allocation_id;
ALTER TABLE allocations DROP spent_before;

-- The search for jobs that no allocation covered now starts at the first period. It is not begun
-- again for that, so that an upgrade charges no old job.
UPDATE back_charges b SET starts = r.starts FROM renewals r WHERE b.allocation_id = r.allocation_id;

-- How much of a use of GPU_MS that is about to be added was idle. The tasks of a pack are charged
-- only a share of a GPU, so it is the same part of the job's uses as of its samples; but never more
-- than was measured, as on one node of several. A correction can take idle time back.
CREATE OR REPLACE FUNCTION idle_part(job bigint, token text, gpu_ms bigint) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT (greatest(0, least(charged + $3,
                              CASE WHEN seen_s IS NULL THEN counted
                                   ELSE round(idle_s * least(1000, (charged + $3) / seen_s)) END))
            - counted)::bigint
    FROM (SELECT coalesce(sum((record->>'idle_gpu_s')::bigint), 0) AS idle_s,
                 nullif(sum((record->>'gpus')::bigint * (record->>'measured_s')::bigint), 0) AS seen_s
          FROM gpu_records g WHERE job_id = job AND attempt = token AND EXISTS
           (SELECT FROM runs WHERE attempt = token AND number = g.run AND ended_at IS NOT NULL)) seen,
         (SELECT coalesce(sum(u.gpu_ms), 0) AS charged, coalesce(sum(idle_gpu_ms), 0) AS counted
          FROM uses u WHERE job_id = job AND attempt = token) earlier
$$;
