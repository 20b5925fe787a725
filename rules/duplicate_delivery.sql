/*
id = "duplicate_delivery"
severity = "info"
meaning = """
One message or wake reached its agent more than once, so the work may have been done twice. It is a warning where sweeper re-sent a wake and the fleet replayed it too.
"""
look_alikes = [
  "The same text sent twice: each send is a message of its own.",
  "A fork, a compaction or a quotation that repeats a prompt.",
  "A wake that came twice because the first turn to have it died.",
]
advice = "Nothing needs doing, unless the work was of a kind that must not be repeated."
resolution = "It is no longer recent."

[display]
pictures = ["repeats"]

[settings]
note_for = { default = "1d", about = "How long a duplicate is shown" }
*/

-- 1. A message that the fleet delivered more than once.
CREATE TABLE doubled AS
SELECT m.agent_id, m.agent, m.message_id, m.sender, m.body, m.sent_at, m.deliveries,
       min(d.delivered_at) AS since, max(d.delivered_at) AS last_at
FROM messages m JOIN deliveries d USING (message_id) JOIN settings s ON s.agent_id = m.agent_id
WHERE d.number > 1 AND d.delivered_at > sweep_now() - s.note_for AND m.purpose NOT IN ('sweeper', 'automatic')
GROUP BY ALL;

-- 2. A wake that sweeper re-sent and the fleet replayed too. If either turn died, the second was needed.
-- A re-send holds the wake's prompt, so its own turn shows a replay only if the fleet says that it made one.
CREATE TABLE replayed AS
WITH both_ways AS (
    SELECT w.*, w.agent_id || ' (re-sent)' AS key, k.delivered_at AS resent_at, k.evidence AS resend_evidence,
           w.turn_id IS NOT NULL AND NOT bool_or(w.turn_id = k.turn_id) OVER (PARTITION BY wake_id) AS seen_apart,
           k.outcome AS resent_outcome
    FROM wakes w JOIN markers k ON k.agent_id = w.agent_id AND ref_in(k.marker) = marker_ref(w.wake_id)
)
SELECT w.*, CASE WHEN seen_apart THEN delivery_evidence ELSE outcome_evidence END AS replay_evidence,
       greatest(resent_at, w.delivered_at, outcome_evidence.time, outcome_evidence.earliest) AS doubled_at
FROM both_ways w JOIN settings s USING (agent_id)
LEFT JOIN turns t ON t.agent_id = w.agent_id AND t.turn_id = w.turn_id AND seen_apart
WHERE (seen_apart OR (w.outcome = 'delivered' AND w.failure IS NOT NULL))
  AND coalesce(t.outcome, '') NOT IN ('died', 'failed') AND coalesce(resent_outcome, '') NOT IN ('died', 'failed')
  AND doubled_at > sweep_now() - s.note_for
QUALIFY row_number() OVER (PARTITION BY wake_id ORDER BY resent_at) = 1;

CREATE TABLE items AS
SELECT agent_id AS key, message_id AS id, body AS text, sender, sent_at AS "time",
       'delivered ' || deliveries || ' times' AS note
FROM doubled
UNION ALL BY NAME
SELECT key, wake_id AS id, 'wake' AS kind, prompt AS text, schedule AS sender, fired_at AS "time",
       'sweeper re-sent it, and the fleet replayed it too' AS note
FROM replayed;

CREATE TABLE findings AS
SELECT agent_id AS key, agent_id, true AS proven, min(since) AS since, max(last_at) AS last_at,
       any_value(agent) || ' got ' || counted(count(*), 'message') || ' more than once' AS title,
       'none' AS action, 'Nothing was lost.' AS reason
FROM doubled GROUP BY agent_id
UNION ALL BY NAME
SELECT key, agent_id, true AS proven, 'warning' AS severity, min(doubled_at) AS since, max(doubled_at) AS last_at,
       any_value(agent) || ' got ' || counted(count(*), 'scheduled wake') || ' twice, from sweeper and from the fleet'
           AS title,
       'notify' AS action, 'Check that doing the work twice did no harm.' AS reason
FROM replayed GROUP BY key, agent_id;

CREATE TABLE proofs AS
SELECT m.agent_id AS key, d.evidence, 'Delivery ' || d.number AS note
FROM doubled m JOIN deliveries d USING (message_id)
UNION ALL SELECT key, resend_evidence, 'sweeper re-sent it' FROM replayed
UNION ALL SELECT key, replay_evidence, 'The fleet replayed it' FROM replayed;
