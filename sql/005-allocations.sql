-- Allocations' terms, the sites' own rates and balances, budgets, and totals of what was used.

ALTER TABLE allocations
    ADD overdraft    bigint NOT NULL DEFAULT 0,  -- how far below zero jobs may be placed
    ADD renew        text CHECK (renew IN ('month', 'quarter', 'year')),
    ADD renew_amount bigint,                     -- is granted then, in the name of
    ADD renew_by     bigint REFERENCES users,
    ADD renewed_at   timestamptz,                -- when its last period ended,
    ADD spent_before bigint NOT NULL DEFAULT 0;  -- and what had been spent by then

ALTER TABLE ledger ADD note text;
CREATE INDEX ledger_without_job ON ledger (allocation_id, at) WHERE job_id IS NULL;

ALTER TABLE rates
    ADD cpu_divisor bigint, -- cpu_hour is the price of this many CPUs
    ADD gb_hour     bigint,
    ADD node_cpus   bigint,
    ADD combine     text,
    ADD whole_nodes text,
    ADD rounding    text;

-- The first rates that a profile stated for a cluster. No later profile can go below them.
CREATE TABLE kept_rates (
    cluster text PRIMARY KEY REFERENCES clusters,
    user_id bigint NOT NULL REFERENCES users,
    rates   jsonb NOT NULL
);

CREATE FUNCTION keep_rates() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO kept_rates VALUES (NEW.cluster, NEW.owner_id, NEW.survey->'rates')
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END
$$;
CREATE TRIGGER keep_rates AFTER UPDATE OF survey ON agents
    FOR EACH ROW WHEN (NEW.survey->'rates' <> '[]') EXECUTE FUNCTION keep_rates();

-- What each agent last read of the site's own balances.
CREATE TABLE readings (
    agent_id bigint PRIMARY KEY REFERENCES agents,
    figures  jsonb NOT NULL,
    read_at  timestamptz,
    problem  text -- of a later try, which left the figures as they were
);

CREATE TABLE budgets (
    user_id   bigint REFERENCES users,
    project   text,
    per       text NOT NULL CHECK (per IN ('total', 'month')),
    gpu_hours bigint NOT NULL, -- millionths
    CHECK ((user_id IS NULL) <> (project IS NULL))
);
CREATE UNIQUE INDEX budgets_key
    ON budgets (coalesce(user_id, 0), lower(coalesce(project, '')), per);

ALTER TABLE uses ADD idle_gpu_ms bigint NOT NULL DEFAULT 0; -- the part of gpu_ms that was idle
CREATE INDEX uses_by_time ON uses (at);

-- Sums of `uses`, kept by its triggers, so that no reader's work grows with the number of jobs.
-- Days and months are UTC's. In the keys, '' and 0 stand for NULL.
CREATE TABLE usage_totals (
    span          text CHECK (span IN ('day', 'month')),
    starts        timestamptz,
    user_id       bigint,
    project       text,
    cluster       text,
    gpu_model     text,
    allocation_id bigint,
    gpu_ms        bigint NOT NULL,
    idle_gpu_ms   bigint NOT NULL,
    amount        bigint NOT NULL,
    PRIMARY KEY (span, starts, user_id, project, cluster, gpu_model, allocation_id)
);
CREATE INDEX usage_of_user ON usage_totals (user_id, starts) WHERE span = 'month';
CREATE INDEX usage_of_project ON usage_totals (lower(project), starts) WHERE span = 'month';

CREATE TABLE spending (
    allocation_id bigint,
    day           timestamptz,
    amount        bigint NOT NULL,
    PRIMARY KEY (allocation_id, day)
);

-- Adds the rows in `changed` to both, times the trigger's argument.
CREATE FUNCTION total_uses() RETURNS trigger LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
    sign bigint := TG_ARGV[0];
BEGIN
    INSERT INTO usage_totals AS t
    SELECT span, date_trunc(span, c.at), j.user_id, coalesce(j.project, ''), c.cluster,
           coalesce(c.gpu_model, ''), coalesce(c.allocation_id, 0),
           sign * sum(c.gpu_ms), sign * sum(c.idle_gpu_ms), sign * sum(c.amount)
    FROM changed c, unnest('{day,month}'::text[]) span,
         LATERAL (SELECT user_id, project FROM jobs WHERE id = c.job_id LIMIT 1) j
    GROUP BY 1, 2, 3, 4, 5, 6, 7 ORDER BY 1, 2, 3, 4, 5, 6, 7
    ON CONFLICT ON CONSTRAINT usage_totals_pkey DO UPDATE SET
        gpu_ms = t.gpu_ms + excluded.gpu_ms, idle_gpu_ms = t.idle_gpu_ms + excluded.idle_gpu_ms,
        amount = t.amount + excluded.amount;

    INSERT INTO spending AS s
    SELECT allocation_id, date_trunc('day', at), sign * sum(amount)
    FROM changed WHERE allocation_id IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT ON CONSTRAINT spending_pkey DO UPDATE SET amount = s.amount + excluded.amount;
    RETURN NULL;
END
$$;

-- The rows that are there already go through the trigger too.
CREATE TRIGGER total_after_update AFTER UPDATE ON uses REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION total_uses('1');
UPDATE uses SET amount = amount;

CREATE TRIGGER total_before_update AFTER UPDATE ON uses REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION total_uses('-1');
CREATE TRIGGER total_inserted AFTER INSERT ON uses REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION total_uses('1');
CREATE TRIGGER total_deleted AFTER DELETE ON uses REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION total_uses('-1');

-- A job that is given to another member or project takes its usage along.
CREATE FUNCTION move_usage() RETURNS trigger LANGUAGE plpgsql SET timezone = 'UTC' AS $$
BEGIN
    INSERT INTO usage_totals AS t
    SELECT span, date_trunc(span, at), j.user_id, coalesce(j.project, ''), cluster,
           coalesce(gpu_model, ''), coalesce(allocation_id, 0),
           sum(sign * gpu_ms), sum(sign * idle_gpu_ms), sum(sign * amount)
    FROM uses, unnest('{day,month}'::text[]) span,
         (VALUES (OLD.user_id, OLD.project, -1), (NEW.user_id, NEW.project, 1))
             j (user_id, project, sign)
    WHERE job_id = NEW.id GROUP BY 1, 2, 3, 4, 5, 6, 7 ORDER BY 1, 2, 3, 4, 5, 6, 7
    ON CONFLICT ON CONSTRAINT usage_totals_pkey DO UPDATE SET
        gpu_ms = t.gpu_ms + excluded.gpu_ms, idle_gpu_ms = t.idle_gpu_ms + excluded.idle_gpu_ms,
        amount = t.amount + excluded.amount;
    RETURN NULL;
END
$$;
CREATE TRIGGER move_usage AFTER UPDATE OF user_id, project ON jobs FOR EACH ROW
    WHEN ((OLD.user_id, OLD.project) IS DISTINCT FROM (NEW.user_id, NEW.project))
    EXECUTE FUNCTION move_usage();

-- What was used from SINCE up to, and not at, UNTIL: whole months, the whole days around them, and
-- single uses only for the parts of days at either end.
CREATE FUNCTION usage_between(since timestamptz, until timestamptz) RETURNS SETOF usage_totals
LANGUAGE plpgsql STABLE SET timezone = 'UTC' SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    tick interval := '1 microsecond';
    days_from timestamptz := least(date_trunc('day', since - tick) + '1 day', until);
    days_to timestamptz := greatest(date_trunc('day', until), days_from);
    months_from timestamptz := least(date_trunc('month', days_from - tick) + '1 month', days_to);
    months_to timestamptz := greatest(date_trunc('month', days_to), months_from);
BEGIN
    RETURN QUERY
    SELECT * FROM usage_totals WHERE span = 'month' AND starts >= months_from AND starts < months_to
    UNION ALL
    SELECT * FROM usage_totals WHERE span = 'day'
        AND (starts >= days_from AND starts < months_from
             OR starts >= months_to AND starts < days_to)
    UNION ALL
    SELECT 'use', u.at, j.user_id, coalesce(j.project, ''), u.cluster, coalesce(u.gpu_model, ''),
           coalesce(u.allocation_id, 0), u.gpu_ms, u.idle_gpu_ms, u.amount
    FROM uses u, -- the LIMIT keeps the planner from a join that reads every job
         LATERAL (SELECT user_id, project FROM jobs WHERE id = u.job_id LIMIT 1) j
    WHERE u.at >= since AND u.at < days_from OR u.at >= days_to AND u.at < until;
END
$$;
