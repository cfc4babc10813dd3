-- A poll gets only the orders that have changed, and an order says whether somebody reads the log.
ALTER TABLE attempts
    ADD order_version      bigint NOT NULL DEFAULT 1,
    ADD log_followed_until timestamptz,
    ADD log_is_asked       boolean NOT NULL DEFAULT false,
    ADD log_current_at     timestamptz;
CREATE INDEX attempts_changed ON attempts (agent_id, order_version);
