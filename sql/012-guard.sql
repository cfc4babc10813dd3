-- The audit log, the space that each member's files take, and news of revocations.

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

-- An archive counts against whoever brought it first. Logs and older archives are nobody's.
ALTER TABLE blobs ADD user_id bigint REFERENCES users;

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

-- This wakes the long polls of a member and their agents, which then authenticate again.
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
