-- The database as it is today, by subject. The server never runs this file: it applies the numbered
-- migrations beside it. tests/e2e/test_schema.py fails unless both give the same database, so a new
-- migration needs the same change here.
--
-- Amounts of credit and of GPU-hours are whole millionths. Triggers keep sums, guard the
-- append-only tables, note events and dropped objects, and wake waiting servers. Decisions about
-- jobs and credits are the work of server/core/.
--
--   1. The database itself      5. Files
--   2. Members and agents       6. Credits
--   3. Jobs                     7. Notifications
--   4. Attempts                 8. Restores

SET check_function_bodies = off; -- a function may read a table of a later subject


---------------------------------------------------------------------------------------------------
-- 1. The database itself

CREATE TABLE migrations (
    number     bigint PRIMARY KEY,
    name       text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE settings (
    name  text PRIMARY KEY,
    value text NOT NULL
);

CREATE FUNCTION milliseconds(moment timestamptz) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT round(extract(epoch FROM moment) * 1000)::bigint
$$;


---------------------------------------------------------------------------------------------------
-- 2. Members and agents
--
-- Of invites, tokens and sessions, only digests are stored.
--
-- An admin's invite starts a lineage, which the logins and agents that descend from it share. An
-- admin can invite anyone anew. So while a member has anything to protect, a login of another
-- lineage than theirs can only read, until they confirm it.

CREATE TABLE users (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text NOT NULL,
    admin      boolean NOT NULL DEFAULT false,
    disabled   boolean NOT NULL DEFAULT false,
    lineage    text NOT NULL DEFAULT '', -- that last added an agent, a private job or a credential
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX users_name ON users (lower(name));

CREATE TABLE clusters (
    name text PRIMARY KEY
);
CREATE UNIQUE INDEX clusters_name ON clusters (lower(name));

CREATE TABLE agents (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster      text NOT NULL REFERENCES clusters,
    owner_id     bigint NOT NULL REFERENCES users,
    shared       boolean NOT NULL,               -- an admin lets it serve other members
    joined       boolean NOT NULL DEFAULT false,
    revoked      boolean NOT NULL DEFAULT false,
    created_at   timestamptz NOT NULL DEFAULT now(),

    version      bigint NOT NULL DEFAULT 1,      -- of its orders
    instance     text,                           -- the running copy that has the lease
    host         text,
    seen_at      timestamptz,                    -- its last poll, which renews the lease
    hung_up      boolean NOT NULL DEFAULT false, -- that poll's connection broke
    polls        bigint NOT NULL DEFAULT 0,      -- an agent that counts more shows a rollback

    survey       jsonb,
    surveyed_at  timestamptz,
    states_rates boolean GENERATED ALWAYS AS (survey->'rates' <> '[]') STORED
);
CREATE INDEX agents_of_owner ON agents (owner_id);
CREATE INDEX agents_shared ON agents (id) WHERE shared;
CREATE INDEX agents_of_cluster ON agents (cluster);
CREATE INDEX agents_with_rates ON agents (cluster) WHERE states_rates;

-- What each agent tells the lab about its cluster, for `berth connect`.
CREATE TABLE site_reports (
    agent_id   bigint PRIMARY KEY REFERENCES agents,
    cluster_id text,
    profile    text
);

CREATE FUNCTION lease_seconds() RETURNS bigint LANGUAGE sql IMMUTABLE AS 'SELECT 60::bigint';

CREATE FUNCTION lease_holds(agent agents) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(agent.seen_at > now() - lease_seconds() * interval '1 second', false)
$$;

CREATE FUNCTION online(agent agents) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT lease_holds(agent) AND NOT agent.hung_up AND NOT agent.revoked
$$;

-- Other agents hear at once of a new agent, so that they can name it to a backup that lacks it.
CREATE FUNCTION announce_agent() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    told bigint;
BEGIN
    FOR told IN UPDATE agents SET version = version + 1
        WHERE id <> NEW.id AND joined AND NOT revoked
          AND (owner_id = NEW.owner_id OR shared OR NEW.shared) RETURNING id
    LOOP
        PERFORM pg_notify('berth', 'agent/' || told);
    END LOOP;
    RETURN NULL;
END
$$;
CREATE TRIGGER announce_agent AFTER UPDATE OF joined ON agents FOR EACH ROW
    WHEN (NEW.joined AND NOT OLD.joined) EXECUTE FUNCTION announce_agent();

-- In both tables, a row with an agent_id is for that agent, and user_id is the agent's owner.
CREATE TABLE invites (
    digest     text PRIMARY KEY,
    user_id    bigint NOT NULL REFERENCES users,
    agent_id   bigint REFERENCES agents,
    lineage    text NOT NULL DEFAULT '',
    expires_at timestamptz NOT NULL,
    used_at    timestamptz
);

CREATE TABLE tokens (
    digest     text PRIMARY KEY,
    user_id    bigint NOT NULL REFERENCES users,
    agent_id   bigint REFERENCES agents,
    lineage    text NOT NULL DEFAULT '',
    created_at timestamptz NOT NULL DEFAULT now()
);

-- A browser's row is first a one-time link, and then, under a new digest, a session.
CREATE TABLE sessions (
    digest     text PRIMARY KEY,
    token      text NOT NULL REFERENCES tokens ON DELETE CASCADE, -- the login that it ends with
    read_only  boolean NOT NULL,
    signed_in  boolean NOT NULL DEFAULT false,
    expires_at timestamptz NOT NULL
);

-- The code that confirms a login of another lineage; NULL if the member has nothing to protect.
-- It is in PL/pgSQL, which keeps its plans: every request calls it.
CREATE FUNCTION unconfirmed(login tokens, member users) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF login.agent_id IS NOT NULL OR login.lineage = member.lineage THEN
        RETURN NULL;
    END IF;
    RETURN CASE
        WHEN EXISTS (SELECT FROM agents WHERE owner_id = member.id) -- an admin can revoke them
          OR EXISTS (SELECT FROM jobs WHERE user_id = member.id AND private)
          OR EXISTS (SELECT FROM sealed_specs WHERE user_id = member.id)
          OR EXISTS (SELECT FROM data_sets WHERE user_id = member.id)
          OR EXISTS (SELECT FROM secrets JOIN jobs ON id = job_id WHERE user_id = member.id)
        THEN left(md5(login.digest), 10) END;
END
$$;

-- Wakes the long polls of a member and of their agents, which then authenticate again.
CREATE FUNCTION tell_of_revocation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'users' THEN
        PERFORM pg_notify('berth', 'user/' || OLD.id);
    ELSIF TG_TABLE_NAME = 'tokens' THEN
        PERFORM pg_notify('berth', 'user/' || OLD.user_id);
    ELSE
        PERFORM pg_notify('berth', 'user/' || user_id) FROM tokens WHERE digest = OLD.token;
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER revoked AFTER UPDATE OF disabled ON users
    FOR EACH ROW WHEN (NEW.disabled) EXECUTE FUNCTION tell_of_revocation();
CREATE TRIGGER revoked AFTER DELETE ON tokens FOR EACH ROW EXECUTE FUNCTION tell_of_revocation();
CREATE TRIGGER revoked AFTER DELETE ON sessions FOR EACH ROW EXECUTE FUNCTION tell_of_revocation();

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
CREATE INDEX receipts_by_age ON receipts (created_at);

CREATE TABLE audit (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at       timestamptz NOT NULL DEFAULT clock_timestamp(),
    user_id  bigint REFERENCES users, -- NULL for a command on the server's machine
    via      text NOT NULL,
    address  text,
    action   text NOT NULL,
    target   text,
    owner_id bigint REFERENCES users, -- the member on whose behalf it was done, if another
    details  text
);

CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the audit log is append-only';
END
$$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_audit_change();


---------------------------------------------------------------------------------------------------
-- 3. Jobs
--
-- Only server/jobs/apply.c changes a row of jobs. A direct job, which was sent to a scheduler
-- without Berth, is a row with no spec and no attempts.

-- An array or a sweep. Its tasks are rows of jobs.
CREATE TABLE groups (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id bigint NOT NULL REFERENCES users,
    name    text NOT NULL,
    spec    bytea,           -- once for all its tasks; NULL once purged, '' if a restore lost it
    pack    bigint NOT NULL, -- how many tasks run side by side in one attempt
    at_once bigint NOT NULL, -- how many tasks may be under way; 0 for no limit
    lead_id bigint,          -- its first task, which has the secrets and signature of all
    reason  text             -- why its pooled tasks wait
);

-- What a search looks through in a job that is private to another member.
-- It is in PL/pgSQL, since an SQL function would be parsed again for each INSERT.
CREATE FUNCTION open_words(name text, project text, tags jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN lower(name || E'\n' || coalesce(project, '') || E'\n'
                 || translate(tags::text, '["],', ''));
END
$$;

CREATE TABLE jobs (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id        bigint NOT NULL REFERENCES users,
    origin         text NOT NULL DEFAULT 'berth',  -- or 'direct'
    lineage        text NOT NULL DEFAULT '',       -- of the login that sent it
    recovered      boolean NOT NULL DEFAULT false, -- known only from an agent's journal; no spec

    -- A task of a group.
    group_id       bigint REFERENCES groups,
    task           bigint,                         -- its index among the spec's tasks, from 0
    label          text,                           -- its array index, or its values of a sweep
    leads          boolean NOT NULL DEFAULT false, -- it is the group's first task
    pooled         boolean NOT NULL DEFAULT false, -- any attempt of the group may take it

    -- The spec as it was sent, or without its credentials if sealed_specs has it; NULL for a task.
    -- The other columns here are read from the spec.
    spec           bytea,
    name           text NOT NULL,
    project        text,
    tags           jsonb NOT NULL,
    command        text,                           -- its start, for searches
    private        boolean NOT NULL DEFAULT false, -- only its owner sees its script, log and files
    resources      jsonb NOT NULL,
    clusters       jsonb NOT NULL,
    needs          jsonb NOT NULL DEFAULT '{}',
    policy         jsonb NOT NULL DEFAULT '{}',
    patterns       jsonb NOT NULL DEFAULT '[]',    -- of the files to bring back
    chdir          text,                           -- no agent removes this folder meanwhile
    signer         text,                           -- the key that signed the spec
    words          text GENERATED ALWAYS AS (open_words(name, project, tags) || E'\n'
                       || lower(coalesce(command, '') || E'\n' || coalesce(label, ''))) STORED,

    -- Its files: a tree, or the tar archive in the blob "snapshot".
    tree_id        bigint,
    snapshot       text,
    start          text,                           -- the folder in there that the job starts in
    code_bytes     bigint NOT NULL DEFAULT 0,
    code_files     bigint NOT NULL DEFAULT 0,
    code_time_ns   bigint NOT NULL DEFAULT 0,      -- of the newest file
    in_place       boolean NOT NULL DEFAULT false, -- it runs in a user's folder, not in a copy
    pinned_cluster text,                           -- it must go on in that cluster's pinned_folder
    pinned_folder  text,

    -- What keeps it from placement.
    held           boolean NOT NULL DEFAULT false, -- by `berth hold`
    blocked        boolean NOT NULL DEFAULT false, -- until earlier jobs end and list their files
    task_policy    jsonb,                          -- what a task waits for beyond `policy`
    awaits         bigint,                         -- one such job; placement skips it meanwhile
    listed_try     bigint,                         -- the try for which its inputs were listed
    inputs         jsonb,                          -- how large those are, and on which clusters
    -- Single jobs of one request class ask for the same, and have had no attempt. While the oldest
    -- cannot be placed, nor can the others, so placement looks only at the oldest.
    request_class  text,

    -- Its state.
    state          text NOT NULL DEFAULT 'waiting',
    permit         text,                           -- the id of the one attempt that may run it
    reason         text,                           -- a sentence, or the code of a cause of failure
    detail         text,                           -- for a cause: the log's line that shows it,
    advice         text,                           -- and what to try next
    exit_code      bigint,
    cancelled_by   text,
    retries        bigint NOT NULL DEFAULT 0,
    resumes        bigint NOT NULL DEFAULT 0,
    outgrown_gb    bigint NOT NULL DEFAULT 0,      -- the largest GPU that it ran out of memory on

    -- Where it is, or last ran.
    cluster        text,
    scheduler_id   text,
    gpu_model      text,
    allocation_id  bigint,
    peak_mem_mib   bigint,
    cpu_efficiency bigint,                         -- percent

    -- Not now(): a submission may have waited for the lock, and the history is in this order.
    submitted_at   timestamptz NOT NULL DEFAULT statement_timestamp(),
    updated_at     timestamptz,                    -- what an offer declined before no longer counts
    started_at     timestamptz,
    idle_since     timestamptz,                    -- it runs, and has long left all its GPUs idle
    ended_at       timestamptz,
    log_deleted_at timestamptz,                    -- by --keep-logs
    purged_at      timestamptz                     -- when its spec, log and files were erased
);
ALTER TABLE groups ADD FOREIGN KEY (lead_id) REFERENCES jobs;

-- For placement.
CREATE INDEX jobs_unstarted ON jobs (request_class, id)
    WHERE state IN ('waiting', 'queued') AND NOT pooled AND origin = 'berth';
CREATE INDEX jobs_pooled ON jobs (group_id, id) WHERE state IN ('waiting', 'queued') AND pooled;
CREATE INDEX jobs_unpooled ON jobs (group_id)
    WHERE state = 'waiting' AND NOT pooled AND group_id IS NOT NULL;
CREATE INDEX jobs_of_group ON jobs (group_id, state, id) WHERE group_id IS NOT NULL;
CREATE INDEX jobs_unfinished_of_user ON jobs (user_id, id) WHERE ended_at IS NULL;

-- For the history, whose pages cost the same however long it is. With the columns after "id", a
-- search for several fields reads only the rows that have them all.
CREATE INDEX history ON jobs (submitted_at, id);
CREATE INDEX history_of_user ON jobs (user_id, submitted_at, id, state, cluster, gpu_model);
CREATE INDEX history_of_cluster ON jobs (cluster, submitted_at, id) WHERE cluster IS NOT NULL;
CREATE INDEX history_of_project ON jobs (lower(project), submitted_at, id);
CREATE INDEX history_of_gpu ON jobs (gpu_model, submitted_at, id, cluster)
    WHERE gpu_model IS NOT NULL;
CREATE INDEX history_of_state ON jobs (state, submitted_at, id) WHERE state <> 'succeeded';
CREATE INDEX history_of_origin ON jobs (origin, submitted_at, id);
CREATE INDEX history_of_group ON jobs (group_id, submitted_at, id) WHERE group_id IS NOT NULL;
CREATE INDEX history_of_singles ON jobs (submitted_at, id) WHERE group_id IS NULL;
CREATE INDEX history_of_leads ON jobs (submitted_at, id) WHERE leads;
CREATE INDEX jobs_by_tag ON jobs USING gin (tags) WHERE tags <> '[]';
CREATE INDEX jobs_by_end ON jobs (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX jobs_private ON jobs (user_id) WHERE private;

-- Time is divided into periods of three lengths: 18 hours, 12 days and 194 days. A period's key is
-- its number times 4, plus 0, 1 or 2 for its length. This calls no function of the lab's own, since
-- a restore builds indexes without a search path.
CREATE FUNCTION periods_of(at timestamptz) RETURNS int[] LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY[floor(date_part('epoch', at - to_timestamp(0)) / 2 ^ 16)::int * 4,
                 floor(date_part('epoch', at - to_timestamp(0)) / 2 ^ 20)::int * 4 + 1,
                 floor(date_part('epoch', at - to_timestamp(0)) / 2 ^ 24)::int * 4 + 2]
$$;

-- A few periods that together cover the time from SINCE to UNTIL: short ones until a longer one
-- starts, and so on. "low | 60" is the last of the 16 periods that make up one longer period.
CREATE FUNCTION periods_between(since timestamptz, until timestamptz) RETURNS int[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT array_agg(key)
    FROM unnest(periods_of(since), periods_of(until)) WITH ORDINALITY bounds (low, high, length),
        generate_series(CASE length WHEN 1 THEN low ELSE low + 4 END,
                        CASE length WHEN 3 THEN high ELSE least(low | 60, high) END, 4) key
$$;

-- For searches. From a large sample, the planner can tell whether a word is common, and so is found
-- soonest by reading the history in order of time. With periods, the index finds a word in a part
-- of the history.
ALTER TABLE jobs ALTER words SET STATISTICS 1000;
DO $$
BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    CREATE INDEX jobs_by_words ON jobs USING gin (words gin_trgm_ops, periods_of(submitted_at));
EXCEPTION WHEN OTHERS THEN
    NULL; -- this PostgreSQL lacks it, or may not load it: a search then reads the table
END
$$;

-- The number that a scheduler's id starts with: 14 for "14_2", "14+0" and "14[2].server".
CREATE FUNCTION scheduler_number(id text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT split_part(translate(id, '_+[', '...'), '.', 1)
$$;
CREATE INDEX jobs_by_scheduler_number ON jobs (scheduler_number(scheduler_id))
    WHERE scheduler_id IS NOT NULL;

-- Whether a job has one word of a search, as server/store/search.c has read that word. Every job
-- has the word NULL. The planner inlines this, and each alternative has an index, unless the search
-- has marked the word as too common to look up.
CREATE FUNCTION has_word(job jobs, word jsonb, reader bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT word IS NULL
        OR CASE WHEN word ? 'unindexed' THEN job.words || '' ELSE job.words END
            LIKE word->>'pattern' AND (NOT job.private OR job.user_id = reader
            OR open_words(job.name, job.project, job.tags) LIKE word->>'pattern')
        OR job.id = (word->>'id')::bigint
        OR job.group_id = (word->>'group_id')::bigint
        OR job.user_id = (word->>'user_id')::bigint
        OR job.cluster = word->>'cluster'
        OR job.state = word->>'state'
        OR job.gpu_model = word->>'gpu_model'
        OR scheduler_number(job.scheduler_id) = word->>'number' AND word->>'text' IN
            (word->>'number', split_part(job.scheduler_id, '.', 1), lower(job.scheduler_id))
$$;

CREATE FUNCTION oldest_of_class(class text) RETURNS SETOF jobs LANGUAGE sql STABLE AS $$
    SELECT * FROM jobs WHERE request_class = class
    AND state IN ('waiting', 'queued') AND NOT pooled AND origin = 'berth' ORDER BY id LIMIT 1
$$;

CREATE FUNCTION task_counts(of_group bigint) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_object_agg(coalesce(state, 'total'), count)
    FROM (SELECT state, count(*) FROM jobs WHERE group_id = of_group GROUP BY ROLLUP (state)) counts
$$;

-- The next three have a row for a job, or for a group's first task.

-- The values of --secret, encrypted. A row goes when its job, or its group, has ended.
CREATE TABLE secrets (
    job_id bigint PRIMARY KEY REFERENCES jobs,
    data   bytea NOT NULL
);

-- The exact bytes of a spec that has credentials, encrypted.
CREATE TABLE sealed_specs (
    job_id  bigint PRIMARY KEY REFERENCES jobs,
    user_id bigint NOT NULL REFERENCES users,
    data    text NOT NULL,
    archive text -- the blob with the job's credential files
);
CREATE INDEX sealed_specs_of_user ON sealed_specs (user_id);
CREATE INDEX sealed_specs_of_archive ON sealed_specs (archive);

-- Agents check signatures for themselves; the server only carries them.
CREATE TABLE signatures (
    job_id    bigint PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    nonce     text NOT NULL UNIQUE, -- or one member could use up the runs of another's job
    signature jsonb NOT NULL
);

-- The job job_id takes files from the job lead_id. Both are as link_id() gives them.
CREATE TABLE follows (
    job_id    bigint NOT NULL REFERENCES jobs,
    lead_id   bigint NOT NULL REFERENCES jobs,
    task_id   bigint REFERENCES jobs, -- only from this job or task; NULL for all of a group's tasks
    patterns  jsonb NOT NULL,         -- only these files
    continues boolean NOT NULL        -- the later job's outputs include the earlier job's
);
CREATE INDEX follows_of_job ON follows (job_id);
CREATE INDEX follows_of_lead ON follows (lead_id);

-- A task stands in `follows` as its group's first task, unless it has links of its own.
CREATE FUNCTION link_id(job bigint) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN task_policy IS NULL THEN coalesce(lead_id, j.id) ELSE j.id END
    FROM jobs j LEFT JOIN groups g ON g.id = group_id WHERE j.id = job
$$;

-- The unfinished jobs, and the jobs whose folders those have or will take files from.
CREATE VIEW needed_jobs AS
WITH RECURSIVE unfinished AS (SELECT j.id, coalesce(lead_id, j.id) AS lead_id, policy
                              FROM jobs j LEFT JOIN groups g ON g.id = group_id
                              WHERE ended_at IS NULL),
chain AS (SELECT lead_id, task_id FROM follows
          WHERE job_id IN (SELECT lead_id FROM unfinished UNION SELECT id FROM unfinished)
          UNION SELECT f.lead_id, f.task_id FROM follows f JOIN chain c ON f.job_id = c.lead_id)
SELECT id FROM unfinished
UNION SELECT lead_id FROM unfinished -- a group's attempts use its first task's snapshot
UNION SELECT (policy->>'from')::bigint FROM unfinished WHERE policy ? 'from'
UNION SELECT task_id FROM chain WHERE task_id IS NOT NULL
UNION SELECT j.id FROM chain JOIN jobs l ON l.id = lead_id JOIN jobs j ON j.group_id = l.group_id
      WHERE task_id IS NULL;

-- How many jobs are in each state: the sum of these rows. A change only adds rows, so it waits for
-- no lock, and the server folds the rows together now and then.
CREATE TABLE job_counts (
    cluster text,
    state   text NOT NULL,
    jobs    bigint NOT NULL
);

CREATE FUNCTION count_jobs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO job_counts
    SELECT cluster, state, count(*) * TG_ARGV[0]::bigint FROM changed GROUP BY cluster, state;
    RETURN NULL;
END
$$;
CREATE TRIGGER count_added AFTER INSERT ON jobs REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_jobs('1');
CREATE TRIGGER count_removed AFTER DELETE ON jobs REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_jobs('-1');

CREATE FUNCTION count_moved_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO job_counts VALUES (OLD.cluster, OLD.state, -1), (NEW.cluster, NEW.state, 1);
    RETURN NULL;
END
$$;
CREATE TRIGGER count_moved AFTER UPDATE OF cluster, state ON jobs FOR EACH ROW
    WHEN (OLD.cluster IS DISTINCT FROM NEW.cluster OR OLD.state <> NEW.state)
    EXECUTE FUNCTION count_moved_job();


---------------------------------------------------------------------------------------------------
-- 4. Attempts, and what ran on the clusters

-- One entry in a scheduler's queue.
CREATE TABLE attempts (
    attempt_id     text PRIMARY KEY,
    job_id         bigint NOT NULL REFERENCES jobs, -- for a group's attempt, the group's first task
    group_id       bigint REFERENCES groups,
    agent_id       bigint NOT NULL REFERENCES agents,
    created_at     timestamptz NOT NULL,
    ended_at       timestamptz,

    -- As it was placed. If it could get the nodes of several offers, a report says which it got.
    offer          jsonb NOT NULL,
    shape          jsonb NOT NULL,
    rival          boolean NOT NULL DEFAULT false,  -- it was placed without a permit
    exclusive      boolean NOT NULL DEFAULT true,   -- no rival may race for its jobs
    expected_now   boolean NOT NULL DEFAULT false,  -- it was expected to start at once

    -- Its state.
    want           text NOT NULL,                   -- what the server orders: run, withdraw or stop
    handed_over    boolean NOT NULL,                -- its agent may have heard of it
    stage          text NOT NULL,
    outcome        text NOT NULL,
    arrived        boolean NOT NULL DEFAULT false,  -- its wrapper has come to the gate
    scheduler_id   text,
    folder         text,
    reason         text,
    cause          text,                            -- of its failure
    time_s         bigint,                          -- the scheduler's limit, if not the shape's
    children       jsonb NOT NULL DEFAULT '[]',     -- the jobs that its script submitted

    -- Its price, which is fixed at placement so that a new rate changes no old charge.
    allocation_id  bigint,                          -- NULL if unmetered
    tariff         jsonb,                           -- NULL to charge hourly_price for every hour
    hourly_price   bigint NOT NULL,
    held           bigint NOT NULL,
    charged        bigint NOT NULL,
    charged_gpu_ms bigint NOT NULL DEFAULT 0,
    used_ms        bigint NOT NULL,                 -- the time that has been charged
    gate_ms        bigint NOT NULL DEFAULT 0,       -- how long a rival waited on its nodes
    records        jsonb,                           -- the scheduler's; NULL if older than those

    -- Its order.
    order_version      bigint NOT NULL DEFAULT 1,      -- agents.version at the order's last change
    log_followed_until timestamptz,                    -- the agent sends the log as it grows
    log_is_asked       boolean NOT NULL DEFAULT false, -- a reader waits for the rest of the log
    log_current_at     timestamptz                     -- when the agent last answered such a reader
);
CREATE INDEX attempts_of_job ON attempts (job_id);
CREATE INDEX attempts_changed ON attempts (agent_id, order_version);
CREATE INDEX attempts_live ON attempts (agent_id) WHERE stage <> 'ended';
CREATE INDEX attempts_of_group ON attempts (group_id, outcome, agent_id, (offer->>'name'), ended_at)
    WHERE group_id IS NOT NULL;
CREATE INDEX attempts_by_scheduler_id ON attempts (scheduler_id);
CREATE INDEX attempts_ended ON attempts (agent_id, attempt_id) WHERE stage = 'ended';
-- With runs_open, for the attempts that a survey may have missed.
CREATE INDEX attempts_unseen ON attempts (agent_id)
    WHERE stage = 'assigned' OR stage = 'queued' AND reason IS NULL;

-- An attempt was given a job's permit. Only --pack fills more than seat 0.
CREATE TABLE seats (
    attempt         text REFERENCES attempts,
    number          bigint,
    job_id          bigint NOT NULL REFERENCES jobs,
    stop            boolean NOT NULL,              -- the job is being cancelled
    outcome         text NOT NULL,                 -- 'none' until the job has left the seat
    cause           text,                          -- of the job's failure here
    ended_at        timestamptz,
    folder          text,                          -- NULL for the attempt's
    folder_state    text NOT NULL DEFAULT 'there', -- or how its agent found the folder gone
    folder_gone_at  timestamptz,
    written_bytes   bigint,                        -- NULL until the agent has measured them
    inherited_bytes bigint,                        -- that the job took from earlier jobs
    PRIMARY KEY (attempt, number)
);
CREATE INDEX seats_of_job ON seats (job_id);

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

-- One execution of an attempt's script. A requeue by the scheduler makes a second.
CREATE TABLE runs (
    attempt    text REFERENCES attempts,
    number     bigint,
    job_id     bigint NOT NULL REFERENCES jobs,
    node       text,
    started_at timestamptz NOT NULL,
    ended_at   timestamptz,
    PRIMARY KEY (attempt, job_id, number)
);
CREATE INDEX runs_open ON runs (started_at) WHERE ended_at IS NULL;

-- The latest GPU samples of one job in one run. They may come before the report of that run.
CREATE TABLE gpu_records (
    job_id  bigint REFERENCES jobs,
    attempt text REFERENCES attempts,
    run     bigint,
    record  jsonb NOT NULL,
    PRIMARY KEY (job_id, attempt, run)
);

-- What the server has read of a job's metrics, over all of its tries.
CREATE TABLE job_metrics (
    job_id     bigint PRIMARY KEY REFERENCES jobs,
    summary    text NOT NULL DEFAULT '{}',  -- the last values; jsonb would lose their order
    positions  jsonb NOT NULL DEFAULT '{}', -- in each attempt's file, by the attempt's id
    skipped    bigint NOT NULL DEFAULT 0,   -- lines that could not be read
    is_cut     boolean NOT NULL DEFAULT false, -- the job wrote more than the server takes
    updated_at timestamptz
);

CREATE TABLE curves (
    job_id bigint REFERENCES job_metrics ON DELETE CASCADE,
    name   text,
    curve  text NOT NULL, -- as server/curves/curve.h writes it
    PRIMARY KEY (job_id, name)
);

-- A job that ended without success, and its owner's latest rerun of it or of such a rerun.
CREATE TABLE reruns (
    job_id    bigint PRIMARY KEY REFERENCES jobs,
    redone_by bigint NOT NULL REFERENCES jobs
);
CREATE INDEX reruns_by_later_job ON reruns (redone_by);

-- The runs of direct jobs. The key stores each once, whichever agents report it.
CREATE TABLE direct_runs (
    cluster       text REFERENCES clusters,
    scheduler_id  text,
    submitted_at  timestamptz,                       -- by the cluster's clock
    number        bigint,
    job_id        bigint NOT NULL REFERENCES jobs,
    run           jsonb NOT NULL,                    -- all that has been reported
    agent_id      bigint NOT NULL REFERENCES agents, -- that last reported the run
    listings      bigint,                            -- of that agent since; NULL once it is final
    charged_s     bigint NOT NULL,                   -- the part of its time that is in `uses`
    allocation_id bigint,                            -- NULL while none pays for the run
    tariff        jsonb,                             -- as when that allocation was first charged
    PRIMARY KEY (cluster, scheduler_id, submitted_at, number)
);
CREATE INDEX direct_runs_of_job ON direct_runs (job_id);
CREATE INDEX direct_runs_open ON direct_runs (agent_id) WHERE listings IS NOT NULL;

-- Which period of its scheduler's accounting an agent has read.
CREATE TABLE imports (
    agent_id bigint PRIMARY KEY REFERENCES agents,
    folders  text, -- the digest of its map from folders to members; a new map reads all again
    since    timestamptz NOT NULL,
    until    timestamptz NOT NULL
);


---------------------------------------------------------------------------------------------------
-- 5. Files
--
-- Contents are objects in the object store: a folder or a bucket. What is "lasting" is in backups,
-- and stays until its owner purges it, or --keep-files or --keep-logs says. All else is on its way
-- to someone, and goes after a day.

-- Each object that the store should have. A dropped one keeps its row until the store has erased
-- it.
CREATE TABLE objects (
    key        text COLLATE "C" PRIMARY KEY,
    lasting    boolean NOT NULL,
    dropped_at timestamptz,
    dropped_by xid8 -- tells a backup whether its dump can still refer to the object
);
CREATE INDEX objects_dropped ON objects (lasting) WHERE dropped_at IS NOT NULL;

-- For AFTER DELETE on a table whose column "object" is the only reference to an object.
CREATE FUNCTION drop_object() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE objects SET dropped_at = clock_timestamp(), dropped_by = pg_current_xact_id()
    WHERE key = OLD.object COLLATE "C";
    RETURN NULL;
END
$$;

-- Which store is this database's: one row. server/store/object_mark.h explains the mark.
CREATE TABLE object_store (
    id           text NOT NULL,             -- the folder in the store that has the objects
    location     text NOT NULL,             -- as a server last knew it; only for errors
    mark         bigint NOT NULL DEFAULT 0, -- 0 until the store has been written to
    marked_at    timestamptz,               -- NULL asks for a new mark now
    sweep_from   timestamptz NOT NULL DEFAULT 'epoch', -- no older object is swept
    sweep_at     timestamptz NOT NULL DEFAULT now() + '1 hour',
    sweep_folder bigint NOT NULL DEFAULT 0, -- with sweep_after, where the sweep goes on
    sweep_after  text NOT NULL DEFAULT ''
);
CREATE UNIQUE INDEX object_store_is_one ON object_store ((true));

-- A log ("log/ATTEMPT_ID", with ".SEAT" after it for a pack's later seats) or a tar archive
-- ("archive/DIGEST"). It only ever grows at its end.
CREATE TABLE blobs (
    key     text PRIMARY KEY,
    user_id bigint REFERENCES users,            -- whose quota an archive counts against
    size    bigint NOT NULL DEFAULT 0,
    sealed  boolean NOT NULL DEFAULT false,     -- whole, and found to match its digest
    lasting boolean NOT NULL DEFAULT false,
    moved   boolean NOT NULL DEFAULT false,     -- all of its chunks are in the store
    used_at timestamptz NOT NULL DEFAULT now()  -- its age counts from then
);
CREATE INDEX blobs_passing ON blobs (key) WHERE NOT lasting;
CREATE INDEX blobs_to_move ON blobs (key) WHERE lasting AND NOT moved;
ALTER TABLE jobs ADD FOREIGN KEY (snapshot) REFERENCES blobs ON DELETE SET NULL;
CREATE INDEX jobs_of_snapshot ON jobs (snapshot) WHERE snapshot IS NOT NULL;
ALTER TABLE sealed_specs ADD FOREIGN KEY (archive) REFERENCES blobs ON DELETE SET NULL;

-- A chunk arrives in "data". Once its blob is finished, or its log has 1 MiB here, it moves to an
-- object, compressed with zstd.
CREATE TABLE chunks (
    blob   text REFERENCES blobs ON DELETE CASCADE,
    start  bigint,
    data   bytea,
    object text,
    PRIMARY KEY (blob, start)
);
ALTER TABLE chunks ALTER data SET STORAGE EXTERNAL; -- archives are compressed already
CREATE TRIGGER drop_object AFTER DELETE ON chunks
    FOR EACH ROW WHEN (OLD.object IS NOT NULL) EXECUTE FUNCTION drop_object();

-- The archives that the server has read through, and found to hold no credential.
CREATE TABLE shareable_archives (
    key text PRIMARY KEY REFERENCES blobs ON DELETE CASCADE
);

-- A request to an agent about the folder of one seat. One about the agent's cache is filed under
-- the member's last seat there.
CREATE TABLE fetches (
    id                 bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind               text NOT NULL DEFAULT 'results', -- see enum fetch_kind
    attempt            text REFERENCES attempts,        -- NULL for the kind 'data'
    seat               bigint NOT NULL DEFAULT 0,
    patterns           jsonb NOT NULL,
    created_at         timestamptz NOT NULL DEFAULT now(),

    -- The answer.
    result             jsonb,       -- NULL until the agent has answered
    retry_at           timestamptz, -- when to ask again for results that an error kept back
    tree_id            bigint,
    packed             text REFERENCES blobs ON DELETE SET NULL, -- that tree as a tar archive
    archive            text REFERENCES blobs ON DELETE CASCADE,  -- results that have no tree
    credential_archive text REFERENCES blobs ON DELETE CASCADE,
    sealed_key         text,        -- to the credential archive

    -- A list of outputs is made for one later job or group, which takes those files.
    for_job            bigint REFERENCES jobs,
    for_group          bigint REFERENCES groups,
    is_direct          boolean NOT NULL DEFAULT false, -- the later job names this job itself
    is_own             boolean NOT NULL DEFAULT false, -- the later job goes on from this job or run

    -- The kind 'data' is about no seat, but about a path that was added as a data set.
    data_agent         bigint REFERENCES agents,
    data_listing       jsonb
);
CREATE INDEX fetches_of_data ON fetches (data_agent) WHERE data_agent IS NOT NULL;
CREATE INDEX fetches_of_attempt ON fetches (attempt);
CREATE INDEX fetches_of_archive ON fetches (archive);
CREATE INDEX fetches_open ON fetches (id) WHERE result IS NULL;
CREATE INDEX fetches_to_retry ON fetches (retry_at) WHERE retry_at IS NOT NULL;
CREATE INDEX fetches_of_credential_archive ON fetches (credential_archive)
    WHERE credential_archive IS NOT NULL;
CREATE INDEX fetches_for_job ON fetches (for_job) WHERE for_job IS NOT NULL;
CREATE INDEX fetches_for_group ON fetches (for_group) WHERE for_group IS NOT NULL;
CREATE INDEX fetches_of_packed ON fetches (packed) WHERE packed IS NOT NULL;
CREATE INDEX fetches_passing ON fetches (created_at) WHERE kind <> 'results';
CREATE INDEX fetches_of_tree ON fetches (tree_id) WHERE tree_id IS NOT NULL;

-- A piece or tree is either one member's, and lasts; or it passes through for one fetch, and is
-- encrypted. A digest names it only within that scope, so knowing a digest gives access to nothing.
CREATE TABLE pieces (
    id       bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    user_id  bigint REFERENCES users,
    fetch_id bigint REFERENCES fetches ON DELETE CASCADE,
    scope    bigint NOT NULL GENERATED ALWAYS AS (coalesce(user_id, -fetch_id)) STORED,
    digest   text COLLATE "C" NOT NULL,
    object   text NOT NULL,
    size     bigint NOT NULL,                -- before compression
    stored   bigint NOT NULL,                -- after it
    damaged  boolean NOT NULL DEFAULT false, -- so the next upload replaces the piece
    check_at timestamptz,                    -- when the piece goes, unless a tree has it
    UNIQUE (scope, digest)
);
CREATE INDEX pieces_of_fetch ON pieces (fetch_id) WHERE fetch_id IS NOT NULL;
CREATE INDEX pieces_to_check ON pieces (check_at) WHERE check_at IS NOT NULL;
CREATE TRIGGER drop_object AFTER DELETE ON pieces FOR EACH ROW EXECUTE FUNCTION drop_object();

-- A tree gets its row only when all of its pieces are there.
CREATE TABLE trees (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id   bigint REFERENCES users,
    fetch_id  bigint REFERENCES fetches ON DELETE CASCADE,
    scope     bigint NOT NULL GENERATED ALWAYS AS (coalesce(user_id, -fetch_id)) STORED,
    digest    text COLLATE "C" NOT NULL,
    pieces    bigint[] NOT NULL,
    files     bigint NOT NULL,
    bytes     bigint NOT NULL,
    newest_ns bigint NOT NULL,                -- the latest time of a file
    damaged   boolean NOT NULL DEFAULT false, -- one of its pieces is
    lasting   boolean NOT NULL DEFAULT false, -- a job has the tree
    used_at   timestamptz NOT NULL DEFAULT now(),
    UNIQUE (digest, scope)
);
CREATE INDEX trees_of_piece ON trees USING gin (pieces);
CREATE INDEX trees_of_fetch ON trees (fetch_id) WHERE fetch_id IS NOT NULL;
CREATE INDEX trees_passing ON trees (used_at) WHERE NOT lasting;
ALTER TABLE jobs ADD FOREIGN KEY (tree_id) REFERENCES trees ON DELETE SET NULL;
CREATE INDEX jobs_of_tree ON jobs (tree_id) WHERE tree_id IS NOT NULL;
ALTER TABLE fetches ADD FOREIGN KEY (tree_id) REFERENCES trees ON DELETE CASCADE;

CREATE FUNCTION check_pieces() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pieces SET check_at = now() WHERE id = ANY (OLD.pieces);
    RETURN NULL;
END
$$;
CREATE TRIGGER check_pieces AFTER DELETE ON trees
    FOR EACH ROW WHEN (OLD.user_id IS NOT NULL) EXECUTE FUNCTION check_pieces();

-- The pieces of a list of outputs that another cluster's agent waits for.
CREATE TABLE wants (
    fetch_id bigint REFERENCES fetches ON DELETE CASCADE,
    digest   text COLLATE "C",
    agent_id bigint REFERENCES agents,
    position bigint NOT NULL, -- in the order in which the agent will ask for them
    PRIMARY KEY (fetch_id, digest, agent_id)
);

-- What each member's files take at the server.
CREATE TABLE stored (
    user_id bigint PRIMARY KEY REFERENCES users,
    bytes   bigint NOT NULL
);

CREATE FUNCTION count_stored() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stored VALUES (OLD.user_id, coalesce(NEW.size, 0) - OLD.size)
    ON CONFLICT (user_id) DO UPDATE SET bytes = stored.bytes + excluded.bytes;
    RETURN NULL;
END
$$;
-- Deferred, so that a member's row is not locked while a large archive is checked.
CREATE CONSTRAINT TRIGGER keep_stored AFTER UPDATE OF size OR DELETE ON blobs INITIALLY DEFERRED
    FOR EACH ROW WHEN (OLD.user_id IS NOT NULL) EXECUTE FUNCTION count_stored();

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


---------------------------------------------------------------------------------------------------
-- 6. Credits

CREATE TABLE allocations (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster      text NOT NULL REFERENCES clusters,
    account      text NOT NULL,             -- '' covers the accounts without an allocation
    unit         text NOT NULL,
    overdraft    bigint NOT NULL DEFAULT 0, -- how far below zero jobs may be placed

    -- The current period. When it expires, renew_amount is granted in the name of renew_by.
    starts       timestamptz NOT NULL DEFAULT now(),
    expires      timestamptz,
    renew        text CHECK (renew IN ('month', 'quarter', 'year')),
    renew_amount bigint,
    renew_by     bigint REFERENCES users,
    zone         text,                      -- in which a renewal keeps the expiry's time of day
    renewed_at   timestamptz,               -- when the period before ended

    -- Sums of the ledger, which its trigger keeps.
    granted      bigint NOT NULL DEFAULT 0,
    spent        bigint NOT NULL DEFAULT 0,
    held         bigint NOT NULL DEFAULT 0 CHECK (held >= 0),
    -- What the earlier periods were granted and did not write off, which is also what they paid.
    -- The current period's figures are `granted` and `spent` less this.
    settled      bigint NOT NULL DEFAULT 0,
    UNIQUE (cluster, account)
);
ALTER TABLE jobs ADD FOREIGN KEY (allocation_id) REFERENCES allocations;
ALTER TABLE attempts ADD FOREIGN KEY (allocation_id) REFERENCES allocations;
ALTER TABLE direct_runs ADD FOREIGN KEY (allocation_id) REFERENCES allocations;

-- An allocation's earlier periods.
CREATE TABLE periods (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    allocation_id bigint NOT NULL REFERENCES allocations,
    starts        timestamptz NOT NULL,
    ends          timestamptz NOT NULL, -- at its expiry, or when the next began if that was later
    closed_by     bigint NOT NULL REFERENCES users,
    unused        bigint NOT NULL       -- what is written off; if negative, the debt carried over
);
CREATE INDEX periods_of_allocation ON periods (allocation_id, ends);

CREATE TABLE ledger (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at            timestamptz NOT NULL DEFAULT now(),
    allocation_id bigint NOT NULL REFERENCES allocations,
    kind          text NOT NULL CHECK (kind IN ('grant', 'hold', 'release', 'charge')),
    amount        bigint NOT NULL,
    user_id       bigint NOT NULL REFERENCES users, -- who granted it, or whose job it is
    job_id        bigint REFERENCES jobs,
    attempt       text REFERENCES attempts,
    note          text
);
CREATE INDEX ledger_without_job ON ledger (allocation_id, at) WHERE job_id IS NULL;
CREATE INDEX ledger_by_time ON ledger (allocation_id, kind, at) WHERE kind IN ('grant', 'charge');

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

-- A grant can be dated back, to before direct jobs that no allocation covered. This is how far the
-- search for such jobs has come.
CREATE TABLE back_charges (
    allocation_id bigint PRIMARY KEY REFERENCES allocations,
    starts        timestamptz NOT NULL, -- the allocation's; a change restarts the search
    job_id        bigint NOT NULL       -- the last job that has been looked at
);

-- The rates that admins have set. A figure is NULL where it was never set.
CREATE TABLE rates (
    cluster     text REFERENCES clusters,
    gpu         text,   -- '' is for the models that have no row
    gpu_hour    bigint,
    cpu_hour    bigint,
    cpu_divisor bigint, -- cpu_hour is the price of this many CPUs
    gb_hour     bigint,
    node_cpus   bigint,
    combine     text,
    whole_nodes text,
    rounding    text,
    PRIMARY KEY (cluster, gpu)
);

-- The first rates that a profile stated for a cluster; see server/core/credits/stated_rates.h.
CREATE TABLE kept_rates (
    cluster text PRIMARY KEY REFERENCES clusters,
    user_id bigint NOT NULL REFERENCES users,
    rates   jsonb NOT NULL
);

-- What each agent last read of the site's own balances.
CREATE TABLE balance_reports (
    agent_id bigint PRIMARY KEY REFERENCES agents,
    balances jsonb NOT NULL,
    read_at  timestamptz,
    problem  text -- of a later try, which left the balances as they were
);

CREATE TABLE budgets (
    user_id   bigint REFERENCES users,
    project   text,
    per       text NOT NULL CHECK (per IN ('total', 'month')),
    gpu_hours bigint NOT NULL,
    CHECK ((user_id IS NULL) <> (project IS NULL))
);
CREATE UNIQUE INDEX budgets_key
    ON budgets (coalesce(user_id, 0), lower(coalesce(project, '')), per);

-- What jobs have used, metered or not: a row for each job's share of a span of time on nodes. It is
-- written with the ledger's charge, and a job's GPU-hours and cost are the sums of its rows.
CREATE TABLE uses (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at            timestamptz NOT NULL DEFAULT now(), -- when the span ended
    span_ms       bigint NOT NULL DEFAULT 0,
    job_id        bigint NOT NULL REFERENCES jobs,
    attempt       text REFERENCES attempts,
    cluster       text NOT NULL,
    gpu_model     text,
    gpu_ms        bigint NOT NULL,                    -- GPUs times milliseconds
    idle_gpu_ms   bigint NOT NULL DEFAULT 0,          -- the part of gpu_ms that was idle
    allocation_id bigint REFERENCES allocations,      -- NULL if unmetered
    amount        bigint NOT NULL
);
CREATE INDEX uses_of_job ON uses (job_id);
CREATE INDEX uses_by_time ON uses (at);

-- How much of a use of GPU_MS that is about to be added was idle. The tasks of a pack are charged
-- only a share of a GPU, so the same fraction of the job's uses is idle as of its samples; but
-- never more than was measured, as on one node of several. A correction can take idle time back.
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

-- Two sums of `uses`, which its triggers keep, so that no reader's work grows with the number of
-- jobs. Days and months are UTC's. In the keys, '' and 0 stand for NULL.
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

-- Adds the rows in `changed` to both sums, times the trigger's argument.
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
CREATE TRIGGER total_inserted AFTER INSERT ON uses REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION total_uses('1');
CREATE TRIGGER total_deleted AFTER DELETE ON uses REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION total_uses('-1');
CREATE TRIGGER total_before_update AFTER UPDATE ON uses REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION total_uses('-1');
CREATE TRIGGER total_after_update AFTER UPDATE ON uses REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION total_uses('1');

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


---------------------------------------------------------------------------------------------------
-- 7. Notifications

-- A webhook, or a member's mail address.
CREATE TABLE receivers (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text,                               -- NULL for a mail address
    user_id      bigint REFERENCES users,            -- NULL for a webhook of the whole lab
    address      text NOT NULL,                      -- a webhook's is a secret, and encrypted
    shown        text NOT NULL,                      -- the part of the address that is no secret
    about        jsonb NOT NULL DEFAULT '["jobs", "idle", "credits", "agents"]',
    leased_until timestamptz,                        -- a server is sending to the receiver
    due_at       timestamptz NOT NULL DEFAULT now(), -- nothing is sent to it before then
    failures     bigint NOT NULL DEFAULT 0,          -- in a row
    problem      text,
    delivered    bigint NOT NULL DEFAULT 0,
    delivered_at timestamptz
);
CREATE UNIQUE INDEX receivers_name ON receivers (lower(name));
CREATE UNIQUE INDEX receivers_mailbox ON receivers (user_id) WHERE name IS NULL;

-- A message goes only when its receiver has taken it, or has been removed.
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

-- A job or group has started, is idle or has ended. A trigger adds the row, so it commits with its
-- cause. The row stays once its message is in the outbox, so that no event is sent twice.
CREATE TABLE job_events (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job_id   bigint NOT NULL REFERENCES jobs ON DELETE CASCADE, -- of a group, the first such task
    group_id bigint,
    kind     text NOT NULL,
    enqueued boolean NOT NULL DEFAULT false,
    UNIQUE (job_id, kind),
    UNIQUE (group_id, kind)
);
CREATE INDEX job_events_to_enqueue ON job_events (id) WHERE NOT enqueued;

CREATE FUNCTION add_job_event() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO job_events (job_id, group_id, kind) VALUES (NEW.id, NEW.group_id, TG_ARGV[0])
    ON CONFLICT DO NOTHING;
    PERFORM pg_notify('berth', 'job_events');
    RETURN NULL;
END
$$;
-- These fire in the order of their names.
CREATE TRIGGER event_1_start AFTER UPDATE OF started_at ON jobs FOR EACH ROW
    WHEN (OLD.started_at IS NULL AND NEW.started_at IS NOT NULL AND NEW.policy->'notify' ? 'start')
    EXECUTE FUNCTION add_job_event('start');
CREATE TRIGGER event_2_idle AFTER UPDATE OF idle_since ON jobs FOR EACH ROW
    WHEN (OLD.idle_since IS NULL AND NEW.idle_since IS NOT NULL)
    EXECUTE FUNCTION add_job_event('idle');
CREATE TRIGGER event_3_end AFTER UPDATE OF ended_at ON jobs FOR EACH ROW
    WHEN (OLD.ended_at IS NULL AND NEW.ended_at IS NOT NULL AND NEW.policy ? 'notify')
    EXECUTE FUNCTION add_job_event('end');

-- The last alert about each thing, such as "agent/3/silent". One episode causes one message.
CREATE TABLE alerts (
    key       text PRIMARY KEY,
    episode   text NOT NULL,
    raised_at timestamptz NOT NULL DEFAULT now()
);


---------------------------------------------------------------------------------------------------
-- 8. Restores
--
-- Each restore starts an epoch. A job from before it gets no permit until every agent that may have
-- run the job has replayed its journal.

CREATE TABLE epochs (
    restored_at timestamptz PRIMARY KEY,
    since       timestamptz NOT NULL, -- what happened after this is not in the backup
    first_job   bigint NOT NULL       -- no job that is submitted in this epoch has a lower id
);

-- The agents that may have run jobs since the backup. The backup need not know them.
CREATE TABLE recovering_agents (
    agent_id   bigint PRIMARY KEY,
    cluster    text NOT NULL,
    owner      text NOT NULL,
    shared     boolean NOT NULL,
    must_reach timestamptz,                -- its journal must go back to this; or NULL
    state      text NOT NULL DEFAULT 'awaited'
        CHECK (state IN ('awaited', 'unable', 'answered', 'released', 'given_up')),
    problem    text,
    settled_by text,                       -- the admin who went on without its answer
    taken_back bigint NOT NULL DEFAULT 0,  -- how many attempts its journal has put back
    unmatched  jsonb NOT NULL DEFAULT '[]' -- the first few attempts that could not be put back
);

-- The agents that have not answered, each with the jobs that it may have run.
CREATE VIEW jobs_awaiting_replay AS
SELECT j.id AS job_id, w.agent_id, w.cluster, w.state, w.settled_by
FROM jobs j JOIN recovering_agents w ON w.state IN ('awaited', 'unable', 'given_up')
    AND (w.shared OR w.owner = (SELECT name FROM users WHERE id = j.user_id))
    AND (j.clusters = '[]' OR j.clusters ? w.cluster)
WHERE j.recovered OR j.id < (SELECT max(first_job) FROM epochs);
