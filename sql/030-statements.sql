-- Totals of the ledger between any two times, and by the days of any time zone.

CREATE INDEX ledger_by_time ON ledger (allocation_id, kind, at) WHERE kind IN ('grant', 'charge');

-- The ledger's charges for jobs, summed by the quarter of an hour, since a day begins on one in
-- every time zone.
CREATE TABLE job_charges (
    allocation_id bigint,
    starts        timestamptz,
    amount        bigint NOT NULL,
    PRIMARY KEY (allocation_id, starts)
);

CREATE FUNCTION quarter_hour(at timestamptz) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT to_timestamp(floor(extract(epoch FROM at) / 900) * 900)
$$;

CREATE FUNCTION total_job_charges() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO job_charges AS c VALUES (NEW.allocation_id, quarter_hour(NEW.at), NEW.amount)
    ON CONFLICT (allocation_id, starts) DO UPDATE SET amount = c.amount + excluded.amount;
    RETURN NULL;
END
$$;
CREATE TRIGGER total_job_charges AFTER INSERT ON ledger FOR EACH ROW
    WHEN (NEW.kind = 'charge' AND NEW.job_id IS NOT NULL) EXECUTE FUNCTION total_job_charges();

-- What jobs were charged to an allocation up to, and not at, UNTIL.
CREATE FUNCTION charged_before(allocation bigint, until timestamptz) RETURNS numeric
LANGUAGE sql STABLE AS $$
    SELECT coalesce(sum(amount), 0) FROM (
        SELECT amount FROM job_charges
        WHERE allocation_id = allocation AND starts < quarter_hour(until)
        UNION ALL
        SELECT amount FROM ledger WHERE allocation_id = allocation AND kind = 'charge'
            AND job_id IS NOT NULL AND at >= quarter_hour(until) AND at < until) charges
$$;

-- The view pg_timezone_names would read the file of every zone.
CREATE FUNCTION is_time_zone(name text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM now() AT TIME ZONE name;
    RETURN true;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN false;
END
$$;

INSERT INTO job_charges
SELECT allocation_id, quarter_hour(at), sum(amount) FROM ledger
WHERE kind = 'charge' AND job_id IS NOT NULL GROUP BY 1, 2;
