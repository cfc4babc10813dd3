-- Browsers. A row is first a one-time link, and then, under a new digest, a session.

CREATE TABLE sessions (
    digest     text PRIMARY KEY,
    token      text NOT NULL REFERENCES tokens ON DELETE CASCADE, -- it ends with that login
    read_only  boolean NOT NULL,
    signed_in  boolean NOT NULL DEFAULT false,
    expires_at timestamptz NOT NULL
);
