-- A rollout is made with its header, so one with no whole line was emptied before sweeper first read it. A file that is
-- only seconds old may be about to get that line.
INSERT INTO problems BY NAME
SELECT file || ': is empty or zeroed, so lost work there would go unseen; restore it, or move it away' AS problem
FROM raw_rows
WHERE bad AND line = 0 AND present
  AND coalesce(written_before > sweep_now() - INTERVAL 7 DAYS AND abs(epoch(sweep_now() - written_before)) > 5, true);
