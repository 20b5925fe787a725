-- What the start-up hook printed is in the context of that session's next turn, as if that turn had taken it in.
-- An empty id stands for any session.
-- only if: FROM facts.sends
INSERT INTO main.markers BY NAME
SELECT agent_id, s.marker, t.turn_id, greatest(t.started_at, s.created_at) AS delivered_at, t.outcome, t.ended_at,
       t.evidence
FROM facts.sends s JOIN main.turns t USING (agent_id)
WHERE s.session_id IN (t.session_id, '') AND t.started_at >= s.created_at - INTERVAL 30 SECONDS
  AND t.last_at >= s.created_at
QUALIFY row_number() OVER (PARTITION BY send_id, item_id ORDER BY t.started_at) = 1;
