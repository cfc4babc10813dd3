-- A renewal keeps the time of day in the zone in which the expiry was given.

ALTER TABLE allocations ADD zone text;
