SELECT kind, sender, agent, given_at,
  state, note, doubt,
  left(text, 60) AS text
FROM work
WHERE work_id IN (
  $messages)
ORDER BY given_at
