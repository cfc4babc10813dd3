-- Credentials stay their owner's.

-- Where a spec has credentials, jobs.spec or groups.spec is the lab's copy without them, and the
-- exact bytes are here, encrypted.
CREATE TABLE sealed_specs (
    job_id  bigint PRIMARY KEY REFERENCES jobs, -- of a group, its first task
    user_id bigint NOT NULL REFERENCES users,
    data    text NOT NULL,
    archive text REFERENCES blobs ON DELETE SET NULL -- of its credential files
);
CREATE INDEX sealed_specs_of_user ON sealed_specs (user_id);
CREATE INDEX sealed_specs_of_archive ON sealed_specs (archive);

-- Sealing needs the server's key, so the server does it for the older jobs when it sees this.
INSERT INTO settings SELECT 'specs_to_seal', '' WHERE EXISTS (TABLE jobs);

ALTER TABLE fetches
    ADD credential_archive text REFERENCES blobs ON DELETE CASCADE,
    ADD sealed_key         text; -- to that archive
CREATE INDEX fetches_of_credential_archive ON fetches (credential_archive)
    WHERE credential_archive IS NOT NULL;

-- The archives that the server has read through, and found to hold no credential.
CREATE TABLE shareable_archives (
    key text PRIMARY KEY REFERENCES blobs ON DELETE CASCADE
);

-- An admin's invite starts a lineage, which the logins and agents that descend from it share. A
-- member's own lineage is the one that last added an agent, or a job that the lab may not see whole.
ALTER TABLE users ADD lineage text NOT NULL DEFAULT '';
ALTER TABLE tokens ADD lineage text NOT NULL DEFAULT '';
ALTER TABLE invites ADD lineage text NOT NULL DEFAULT '';
ALTER TABLE jobs ADD lineage text NOT NULL DEFAULT ''; -- of the login that sent it
UPDATE invites SET lineage = md5(digest) WHERE agent_id IS NULL AND used_at IS NULL;

CREATE INDEX jobs_private ON jobs (user_id) WHERE private;

-- The code that confirms a login of another lineage, while its member has anything to guard; or NULL.
CREATE FUNCTION unconfirmed(login tokens, member users) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN login.agent_id IS NOT NULL OR login.lineage = member.lineage THEN NULL
        WHEN EXISTS (SELECT FROM agents WHERE owner_id = member.id) -- an admin can revoke them
          OR EXISTS (SELECT FROM jobs WHERE user_id = member.id AND private)
          OR EXISTS (SELECT FROM sealed_specs WHERE user_id = member.id)
          OR EXISTS (SELECT FROM secrets JOIN jobs ON id = job_id WHERE user_id = member.id)
        THEN left(md5(login.digest), 10) END
$$;

-- Disabling a member revokes their agents, but leaves them their tokens, to confirm a login with.
DELETE FROM tokens WHERE agent_id IN (SELECT id FROM agents WHERE revoked);
UPDATE agents SET revoked = true WHERE owner_id IN (SELECT id FROM users WHERE disabled);
