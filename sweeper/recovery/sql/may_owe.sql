-- Has a row unless agent $1 surely owes nothing that a hook could hand over.
SELECT 1 FROM messages
WHERE agent_id = $1 AND purpose NOT IN ('sweeper', 'automatic')
  AND fate NOT IN ('done', 'taken_up', 'repeated', 'stopped')
UNION ALL
SELECT 1 FROM wakes WHERE agent_id = $1 AND NOT delivered AND replaced_at IS NULL
LIMIT 1;
