-- An agent that has had more answers than this says shows that the database has gone back in time.

ALTER TABLE agents ADD polls bigint NOT NULL DEFAULT 0;
