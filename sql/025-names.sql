-- Plain names, and decisions that the server makes instead of the database.

ALTER TABLE attempts RENAME token TO attempt_id;
ALTER TABLE jobs RENAME in_line TO pooled;
ALTER INDEX jobs_in_line RENAME TO jobs_pooled;
ALTER INDEX jobs_out_of_line RENAME TO jobs_unpooled;

CREATE OR REPLACE FUNCTION oldest_of_kind(of_kind text) RETURNS SETOF jobs LANGUAGE sql STABLE AS $$
    SELECT * FROM jobs WHERE kind = of_kind
    AND state IN ('waiting', 'queued') AND NOT pooled AND origin = 'berth' ORDER BY id LIMIT 1
$$;
