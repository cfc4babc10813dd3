-- Environments that are built from a project's file.

-- The environments that each agent has built, as it last reported them.
CREATE TABLE builds (
    agent_id bigint NOT NULL REFERENCES agents,
    id       text NOT NULL,
    user_id  bigint NOT NULL REFERENCES users,
    build    jsonb NOT NULL,                 -- a struct build_view, without its log
    log      text,
    unwanted boolean NOT NULL DEFAULT false, -- `berth env rm` has named it
    PRIMARY KEY (agent_id, id)
);

-- The packages that builds of one environment have installed. The list that `pins` is the first
-- for its platform, and later builds are held to it.
CREATE TABLE version_lists (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id  bigint NOT NULL REFERENCES users,
    digest   text NOT NULL,
    platform text NOT NULL,
    packages jsonb NOT NULL,
    pins     boolean NOT NULL
);
CREATE INDEX version_lists_of_environment ON version_lists (user_id, digest, platform);
CREATE UNIQUE INDEX one_list_pins ON version_lists (user_id, digest, platform) WHERE pins;

CREATE TABLE attempt_versions (
    attempt text PRIMARY KEY REFERENCES attempts ON DELETE CASCADE,
    list_id bigint NOT NULL REFERENCES version_lists
);
