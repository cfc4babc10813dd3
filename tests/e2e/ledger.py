"""What must hold of the ledger at any moment: AUDIT lists what does not."""
from lab import until

# In one statement, and so of one moment.
AUDIT = """
WITH holds AS (SELECT attempt AS attempt_id, sum(CASE kind WHEN 'hold' THEN amount ELSE -amount END)
               FROM ledger WHERE kind IN ('hold', 'release') GROUP BY attempt)
SELECT 'the hold of ' || attempt_id || ' outlives it, or is not what the ledger says'
FROM attempts t LEFT JOIN holds USING (attempt_id)
WHERE allocation_id IS NOT NULL
  AND coalesce(sum, 0) <> CASE stage WHEN 'ended' THEN 0 ELSE held END
UNION ALL
SELECT 'allocation ' || id || ' is not the sum of its parts' FROM allocations a
WHERE (granted, spent, spent, held) <> (
    (SELECT sum(amount) FROM ledger WHERE allocation_id = a.id AND kind = 'grant'),
    (SELECT coalesce(sum(amount), 0) FROM ledger WHERE allocation_id = a.id AND kind = 'charge'),
    (SELECT coalesce(sum(amount), 0) FROM uses WHERE allocation_id = a.id),
    (SELECT coalesce(sum(held), 0) FROM attempts WHERE allocation_id = a.id AND stage <> 'ended'))
"""


def await_records(lab):
    """Waits until every attempt that ran has ended, and has its scheduler's record of each run."""
    lacking = ("SELECT attempt_id FROM attempts t"
               " WHERE (SELECT count(*) FROM runs WHERE attempt = attempt_id)"
               " > CASE stage WHEN 'ended' THEN jsonb_array_length(records) ELSE 0 END")
    until(lambda: lab.server.sql(lacking).stdout == "", "the scheduler's records")
