SELECT sender, m.agent, sent_at, fate,
  d.delivered_at, t.outcome AS its_turn,
  left(body, 60) AS body
FROM messages m
LEFT JOIN deliveries d USING (message_id)
LEFT JOIN turns t ON t.turn_id = d.turn_id
  AND t.agent_id = d.agent_id
WHERE message_id IN (
  $messages)
ORDER BY sent_at, d.delivered_at
