-- Notifications, and the running counts behind /metrics.

-- A webhook, or a member's mailbox.
CREATE TABLE receivers (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text,                     -- NULL for a mailbox
    user_id      bigint REFERENCES users,  -- NULL for a webhook of the whole lab
    address      text NOT NULL,            -- a webhook's is a secret
    shown        text NOT NULL,            -- the part of it that is not
    about        jsonb NOT NULL DEFAULT '["jobs", "idle", "credits", "agents"]',
    leased_until timestamptz,              -- a server is sending to it
    due_at       timestamptz NOT NULL DEFAULT now(), -- it is left alone until then
    failures     bigint NOT NULL DEFAULT 0,          -- in a row
    problem      text,
    delivered    bigint NOT NULL DEFAULT 0,
    delivered_at timestamptz
);
CREATE UNIQUE INDEX receivers_name ON receivers (lower(name));
CREATE UNIQUE INDEX receivers_mailbox ON receivers (user_id) WHERE name IS NULL;

-- A row goes only when its receiver has taken it, or has been removed.
CREATE TABLE outbox (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    receiver_id bigint NOT NULL REFERENCES receivers ON DELETE CASCADE,
    headline    text NOT NULL,
    name        text,
    body        text NOT NULL,
    refusals    bigint NOT NULL DEFAULT 0, -- of this very message, which lets the others pass it
    created_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX outbox_order ON outbox (receiver_id, refusals, id);

-- Something has happened to a job or a group. A trigger writes it, so it commits with its cause,
-- whichever statement that is. It is then put into words for the outbox, and stays as the memory
-- that it has been told.
CREATE TABLE notices (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job_id   bigint NOT NULL REFERENCES jobs ON DELETE CASCADE, -- of a group, the first to get there
    group_id bigint,
    moment   text NOT NULL,
    told     boolean NOT NULL DEFAULT false,
    UNIQUE (job_id, moment),
    UNIQUE (group_id, moment)
);
CREATE INDEX notices_untold ON notices (id) WHERE NOT told;

CREATE FUNCTION add_notice() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO notices (job_id, group_id, moment) VALUES (NEW.id, NEW.group_id, TG_ARGV[0])
    ON CONFLICT DO NOTHING;
    PERFORM pg_notify('berth', 'notices');
    RETURN NULL;
END
$$;
-- These fire in the order of their names.
CREATE TRIGGER notice_1_start AFTER UPDATE OF started_at ON jobs FOR EACH ROW
    WHEN (OLD.started_at IS NULL AND NEW.started_at IS NOT NULL AND NEW.policy->'notify' ? 'start')
    EXECUTE FUNCTION add_notice('start');
CREATE TRIGGER notice_2_idle AFTER UPDATE OF idle_since ON jobs FOR EACH ROW
    WHEN (OLD.idle_since IS NULL AND NEW.idle_since IS NOT NULL)
    EXECUTE FUNCTION add_notice('idle');
CREATE TRIGGER notice_3_end AFTER UPDATE OF ended_at ON jobs FOR EACH ROW
    WHEN (OLD.ended_at IS NULL AND NEW.ended_at IS NOT NULL AND NEW.policy ? 'notify')
    EXECUTE FUNCTION add_notice('end');

-- The last alert about each thing, such as "agent/3/silent". The same episode is told only once.
CREATE TABLE alerts (
    key       text PRIMARY KEY,
    episode   text NOT NULL,
    raised_at timestamptz NOT NULL DEFAULT now()
);

-- How many jobs are in each state: the sum of these rows. A change only ever adds rows, so it
-- waits for no lock, and the server folds them together now and then.
CREATE TABLE tallies (
    cluster text,
    state   text NOT NULL,
    jobs    bigint NOT NULL
);

CREATE FUNCTION tally_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tallies
    SELECT cluster, state, count(*) * TG_ARGV[0]::bigint FROM changed GROUP BY cluster, state;
    RETURN NULL;
END
$$;
CREATE TRIGGER tally_added AFTER INSERT ON jobs REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION tally_rows('1');
CREATE TRIGGER tally_removed AFTER DELETE ON jobs REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION tally_rows('-1');

CREATE FUNCTION tally_move() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tallies VALUES (OLD.cluster, OLD.state, -1), (NEW.cluster, NEW.state, 1);
    RETURN NULL;
END
$$;
CREATE TRIGGER tally_moved AFTER UPDATE OF cluster, state ON jobs FOR EACH ROW
    WHEN (OLD.cluster IS DISTINCT FROM NEW.cluster OR OLD.state <> NEW.state)
    EXECUTE FUNCTION tally_move();

INSERT INTO tallies SELECT cluster, state, count(*) FROM jobs GROUP BY cluster, state;
