-- Data sets.

ALTER TABLE fetches ALTER attempt DROP NOT NULL,
    ADD data_agent bigint REFERENCES agents,
    ADD data_listing jsonb;
CREATE INDEX fetches_of_data ON fetches (data_agent) WHERE data_agent IS NOT NULL;

-- A set keeps its row when its versions are removed, so that no version's number is used twice.
CREATE TABLE data_sets (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id      bigint NOT NULL REFERENCES users,
    name         text NOT NULL,
    shared       boolean NOT NULL DEFAULT false, -- the lab may use it
    clusters     jsonb NOT NULL DEFAULT '[]',    -- it is copied only to these; empty for any
    last_version bigint NOT NULL DEFAULT 0,
    UNIQUE (name, user_id)
);
CREATE INDEX data_sets_of_user ON data_sets (user_id);

CREATE TABLE data_versions (
    reference     text PRIMARY KEY,               -- as jobs name it: "ada/digits:3"
    set_id        bigint NOT NULL REFERENCES data_sets,
    version       bigint NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    used_at       timestamptz NOT NULL DEFAULT now(), -- by a job, or as the set's newest version
    removed       boolean NOT NULL DEFAULT false, -- it stays only for the jobs that have it

    -- Its contents; NULL for an added version that has not been listed.
    tree          text,
    file          text,
    files         bigint,
    bytes         bigint,
    -- The bytes that this push and all earlier ones brought. The difference between two versions
    -- estimates what a copy of one lacks of the other.
    pushed_bytes  bigint,

    -- If it was pushed.
    tree_id       bigint REFERENCES trees,
    signer        text,
    signature     text,

    -- If it was added.
    places        jsonb NOT NULL DEFAULT '[]',
    check_id      bigint REFERENCES fetches,      -- which looks at the place that it added
    listing_id    bigint REFERENCES fetches,      -- which copies are made from, if they may be
    UNIQUE (set_id, version)
);
CREATE INDEX data_versions_by_tree ON data_versions (tree);
CREATE INDEX data_versions_of_tree ON data_versions (tree_id) WHERE tree_id IS NOT NULL;
CREATE INDEX data_versions_of_check ON data_versions (check_id) WHERE check_id IS NOT NULL;
CREATE INDEX data_versions_of_listing ON data_versions (listing_id) WHERE listing_id IS NOT NULL;

-- The copies that agents have reported.
CREATE TABLE data_copies (
    agent_id      bigint REFERENCES agents,
    tree          text,
    missing_bytes bigint,                        -- NULL if the agent cannot say
    unwanted      boolean NOT NULL DEFAULT false, -- the agent is to remove it
    PRIMARY KEY (agent_id, tree)
);
CREATE INDEX data_copies_of_tree ON data_copies (tree);

-- As lab_agent_serves() in the code.
CREATE FUNCTION agent_serves(agent agents, member users) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT NOT agent.revoked AND (agent.shared OR agent.owner_id = member.id)
        AND agent.survey->'serves' ?| ARRAY[member.name, 'all']
$$;

-- Each version, with the columns of struct data_version.
CREATE VIEW data_details AS
SELECT v.*, s.user_id, u.name AS owner, s.name, s.shared, s.clusters AS "only",
    v.version = (SELECT max(version) FROM data_versions WHERE set_id = s.id AND NOT removed)
        AS is_newest,
    v.used_at + interval '30 days' AS old_until,
    f.id AS "fetch", a.cluster AS source, f.result->>'problem' AS problem,
    CASE WHEN v.tree_id IS NOT NULL THEN 'ready'
         WHEN f.id IS NULL THEN 'forbidden'
         WHEN NOT agent_serves(a, u) THEN 'revoked'
         WHEN a.survey->'keeps_outputs' = 'true' THEN 'kept'
         WHEN f.result IS NULL THEN 'unlisted'
         WHEN f.result->>'problem' IS NOT NULL THEN 'failed'
         ELSE 'ready' END AS supply
FROM data_versions v JOIN data_sets s ON s.id = set_id JOIN users u ON u.id = s.user_id
LEFT JOIN fetches f ON f.id = listing_id LEFT JOIN agents a ON a.id = data_agent;

-- The data sets that unfinished jobs name.
CREATE VIEW needed_data AS
SELECT DISTINCT jsonb_array_elements_text(needs->'data') AS reference
FROM jobs WHERE ended_at IS NULL;

-- A member who has data sets has something to protect.
CREATE OR REPLACE FUNCTION unconfirmed(login tokens, member users) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN login.agent_id IS NOT NULL OR login.lineage = member.lineage THEN NULL
        WHEN EXISTS (SELECT FROM agents WHERE owner_id = member.id) -- an admin can revoke them
          OR EXISTS (SELECT FROM jobs WHERE user_id = member.id AND private)
          OR EXISTS (SELECT FROM sealed_specs WHERE user_id = member.id)
          OR EXISTS (SELECT FROM data_sets WHERE user_id = member.id)
          OR EXISTS (SELECT FROM secrets JOIN jobs ON id = job_id WHERE user_id = member.id)
        THEN left(md5(login.digest), 10) END
$$;
