-- The jobs that an attempt's script sent to the scheduler by itself.

ALTER TABLE attempts ADD children jsonb NOT NULL DEFAULT '[]';
