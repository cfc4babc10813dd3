-- The ledger. Every amount is a whole number of millionths of the allocation's unit.

CREATE TABLE allocations (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster text NOT NULL REFERENCES clusters,
    account text NOT NULL, -- '' covers the accounts that have no allocation of their own
    unit    text NOT NULL,
    starts  timestamptz NOT NULL DEFAULT now(),
    expires timestamptz,
    granted bigint NOT NULL DEFAULT 0, -- these three are sums of the ledger, kept by its trigger
    spent   bigint NOT NULL DEFAULT 0,
    held    bigint NOT NULL DEFAULT 0 CHECK (held >= 0),
    UNIQUE (cluster, account)
);

ALTER TABLE attempts ADD FOREIGN KEY (allocation_id) REFERENCES allocations;

CREATE TABLE rates (
    cluster  text REFERENCES clusters,
    gpu      text,   -- '' is for the models that have no row
    gpu_hour bigint, -- NULL where it was never set
    cpu_hour bigint,
    PRIMARY KEY (cluster, gpu)
);

CREATE TABLE ledger (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at            timestamptz NOT NULL DEFAULT now(),
    allocation_id bigint NOT NULL REFERENCES allocations,
    kind          text NOT NULL CHECK (kind IN ('grant', 'hold', 'release', 'charge')),
    amount        bigint NOT NULL,
    user_id       bigint NOT NULL REFERENCES users, -- who granted it, or whose job it is
    job_id        bigint REFERENCES jobs,
    attempt       text REFERENCES attempts
);

CREATE FUNCTION add_to_balance() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE allocations SET
        granted = granted + CASE NEW.kind WHEN 'grant' THEN NEW.amount ELSE 0 END,
        spent = spent + CASE NEW.kind WHEN 'charge' THEN NEW.amount ELSE 0 END,
        held = held + CASE NEW.kind WHEN 'hold' THEN NEW.amount
                                    WHEN 'release' THEN -NEW.amount ELSE 0 END
    WHERE id = NEW.allocation_id;
    RETURN NULL;
END
$$;
CREATE TRIGGER keep_balance AFTER INSERT ON ledger
    FOR EACH ROW EXECUTE FUNCTION add_to_balance();

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the ledger is append-only: a correction is a new entry';
END
$$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
