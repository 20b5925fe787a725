/*
id = "duplicate_delivery"
severity = "info"
meaning = "One message reached its agent more than once, so the work may have been done twice."
look_alikes = [
  "The same text sent twice: each send is a message of its own.",
  "A fork, a compaction or a quotation that repeats a prompt.",
]
advice = "Nothing needs doing, unless the work was of a kind that must not be repeated."
resolution = "It is no longer recent."

[settings]
note_for = { default = "1d", about = "How long a duplicate is shown" }
*/

CREATE TABLE doubled AS
SELECT m.agent_id, m.agent, m.message_id, m.sender, m.body, m.sent_at, m.deliveries,
       min(d.delivered_at) AS since, max(d.delivered_at) AS last_at
FROM messages m JOIN deliveries d USING (message_id) JOIN settings s ON s.agent_id = m.agent_id
WHERE d.number > 1 AND d.delivered_at > sweep_now() - s.note_for AND m.purpose NOT IN ('sweeper', 'automatic')
GROUP BY ALL;

CREATE TABLE items AS
SELECT agent_id AS key, message_id AS id, body AS text, sender, sent_at AS "time",
       'delivered ' || deliveries || ' times' AS note
FROM doubled;

CREATE TABLE findings AS
SELECT agent_id AS key, agent_id, true AS proven, min(since) AS since, max(last_at) AS last_at,
       any_value(agent) || ' got ' || counted(count(*), 'message') || ' more than once' AS title,
       'none' AS action, 'Nothing was lost.' AS reason
FROM doubled GROUP BY agent_id;

CREATE TABLE proofs AS
SELECT m.agent_id AS key, d.evidence, 'Delivery ' || d.number AS note
FROM doubled m JOIN deliveries d USING (message_id);
