-- Agents are told how long their lease is, and stop acting before it ends.
CREATE FUNCTION lease_seconds() RETURNS bigint LANGUAGE sql IMMUTABLE AS 'SELECT 60::bigint';

CREATE OR REPLACE FUNCTION lease_holds(agent agents) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(agent.seen_at > now() - lease_seconds() * interval '1 second', false)
$$;
