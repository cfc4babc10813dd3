-- Content and finished logs are objects in a store: a folder or a bucket.

-- Each object that the store should have. A dropped one keeps its row until the store has erased it.
CREATE TABLE objects (
    key        text COLLATE "C" PRIMARY KEY,
    lasting    boolean NOT NULL, -- it belongs in backups
    dropped_at timestamptz
);
CREATE INDEX objects_dropped ON objects (lasting) WHERE dropped_at IS NOT NULL;

-- For AFTER DELETE on a table whose column "object" is the only reference to an object.
CREATE FUNCTION drop_object() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE objects SET dropped_at = clock_timestamp() WHERE key = OLD.object COLLATE "C";
    RETURN NULL;
END
$$;
