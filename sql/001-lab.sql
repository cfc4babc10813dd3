-- Members, their agents, and the secrets that stand for them. Only digests of secrets are kept.

CREATE TABLE settings (
    name  text PRIMARY KEY,
    value text NOT NULL
);

CREATE TABLE users (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text NOT NULL,
    admin      boolean NOT NULL DEFAULT false,
    disabled   boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX users_name ON users (lower(name));

CREATE TABLE clusters (
    name text PRIMARY KEY
);
CREATE UNIQUE INDEX clusters_name ON clusters (lower(name));

CREATE TABLE agents (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster     text NOT NULL REFERENCES clusters,
    owner_id    bigint NOT NULL REFERENCES users,
    shared      boolean NOT NULL,               -- an admin lets it serve others
    joined      boolean NOT NULL DEFAULT false,
    revoked     boolean NOT NULL DEFAULT false,
    version     bigint NOT NULL DEFAULT 1,      -- of its orders
    instance    text,                           -- the copy that holds the lease
    host        text,
    seen_at     timestamptz,                    -- its last poll, which renews the lease
    hung_up     boolean NOT NULL DEFAULT false, -- that poll's connection broke
    survey      jsonb,
    surveyed_at timestamptz,
    created_at  timestamptz NOT NULL DEFAULT now()
);

CREATE FUNCTION lease_holds(agent agents) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(agent.seen_at > now() - interval '60 seconds', false)
$$;

CREATE FUNCTION online(agent agents) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT lease_holds(agent) AND NOT agent.hung_up AND NOT agent.revoked
$$;

-- In both, a row with an agent_id is for that agent, and user_id is its owner.
CREATE TABLE invites (
    digest     text PRIMARY KEY,
    user_id    bigint NOT NULL REFERENCES users,
    agent_id   bigint REFERENCES agents,
    expires_at timestamptz NOT NULL,
    used_at    timestamptz
);

CREATE TABLE tokens (
    digest     text PRIMARY KEY,
    user_id    bigint NOT NULL REFERENCES users,
    agent_id   bigint REFERENCES agents,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- The answers to requests that carried an idempotency key.
CREATE TABLE receipts (
    user_id    bigint REFERENCES users,
    key        text,
    request    text NOT NULL, -- its digest
    status     bigint NOT NULL,
    answer     bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, key)
);
