-- Gives a row if the model can change with no file changing. $1 is the look-back, and $2 the items of open incidents.

SELECT 'work' FROM work
WHERE awaited AND since > sweep_now() - $1 AND NOT (state = 'lost' AND list_contains($2::VARCHAR[], work_id))
-- No source's file changes when an artifact comes.
UNION ALL SELECT 'artifact' FROM work WHERE kind = 'expectation' AND awaited AND since > sweep_now() - $1
UNION ALL SELECT 'daemon' FROM facts.daemons
LIMIT 1;
