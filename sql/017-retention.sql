-- What a job was given and what it wrote stay until their owner purges them.

-- A blob that is not lasting is on its way to someone, or was uploaded for a job that never came.
ALTER TABLE blobs ADD lasting boolean NOT NULL DEFAULT false;
UPDATE blobs SET lasting = true WHERE sealed OR key LIKE 'log/%';
CREATE INDEX blobs_passing ON blobs (key) WHERE NOT lasting;

ALTER TABLE jobs
    ADD purged_at      timestamptz, -- when its spec, log and files were erased
    ADD log_deleted_at timestamptz, -- by --keep-logs
    ADD chdir          text;        -- from the spec, so that no agent removes that folder meanwhile
ALTER TABLE groups ALTER spec DROP NOT NULL;

UPDATE jobs j SET chdir = convert_from(
    coalesce(j.spec, (SELECT nullif(spec, '') FROM groups WHERE id = group_id)), 'UTF8')::json->>'chdir'
WHERE ended_at IS NULL;

ALTER TABLE seats
    ADD folder_state   text NOT NULL DEFAULT 'there', -- or 'purged' or 'expired', as its agent found
    ADD folder_gone_at timestamptz;
CREATE INDEX attempts_ended ON attempts (agent_id, token) WHERE stage = 'ended';

-- When to ask again for results that an error kept from coming back.
ALTER TABLE fetches ADD retry_at timestamptz;
CREATE INDEX fetches_to_retry ON fetches (retry_at) WHERE retry_at IS NOT NULL;

CREATE INDEX receipts_by_age ON receipts (created_at);
