-- A server speaks one protocol, so every agent that it hears can run every job.

ALTER TABLE jobs DROP protocol;
