-- Content and finished logs are objects in a store: a folder or a bucket.

-- Each object that the store should have. A dropped one keeps its row until the store has erased it.
CREATE TABLE objects (
    key        text COLLATE "C" PRIMARY KEY,
    lasting    boolean NOT NULL, -- it belongs in backups
    dropped_at timestamptz,
    dropped_by xid8              -- tells a backup whether its dump can still refer to the object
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

-- Which store is this database's: one row, which the server adds. store/object_mark.h explains it.
CREATE TABLE object_store (
    id           text NOT NULL,             -- the folder in the store that has the objects
    location     text NOT NULL,             -- as a server last knew it; only for errors
    mark         bigint NOT NULL DEFAULT 0, -- 0 until the store has been written to
    marked_at    timestamptz,               -- NULL asks for a new mark now
    sweep_from   timestamptz NOT NULL DEFAULT 'epoch', -- no older object is swept
    sweep_at     timestamptz NOT NULL DEFAULT now() + '1 hour',
    sweep_folder bigint NOT NULL DEFAULT 0, -- where the sweep stands
    sweep_after  text NOT NULL DEFAULT ''
);
CREATE UNIQUE INDEX object_store_is_one ON object_store ((true));

-- A chunk arrives in "data". Once its blob is finished, it moves to an object, compressed with zstd.
ALTER TABLE chunks ALTER data DROP NOT NULL, ADD object text;
CREATE TRIGGER drop_object AFTER DELETE ON chunks
    FOR EACH ROW WHEN (OLD.object IS NOT NULL) EXECUTE FUNCTION drop_object();

ALTER TABLE blobs ADD moved boolean NOT NULL DEFAULT false; -- no chunk of it has data
CREATE INDEX blobs_to_move ON blobs (key) WHERE lasting AND NOT moved;
