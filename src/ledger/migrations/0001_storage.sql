-- An event's row roughly doubles when it settles. Room for that on its own page spares every index a write.
ALTER TABLE hookjet.events SET (fillfactor = 32);

-- Bodies stay in their row where they fit, which saves a TOAST row and its index entry.
ALTER TABLE hookjet.bodies ALTER COLUMN body SET STORAGE MAIN;
DO $$
BEGIN
  ALTER TABLE hookjet.bodies ALTER COLUMN body SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
  NULL; -- This server was built without lz4, and keeps its slower default.
END $$;

-- Compressing random ids gains nothing.
ALTER TABLE hookjet.claims ALTER COLUMN event_ids SET STORAGE EXTERNAL;

-- These tables turn over all the time. Truncating one would take a lock that stalls ingestion.
ALTER TABLE hookjet.claims SET (toast_tuple_target = 8160, vacuum_truncate = false);
ALTER TABLE hookjet.backlog SET (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
ALTER TABLE hookjet.quotas SET (fillfactor = 50, vacuum_truncate = false);
