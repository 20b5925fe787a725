-- Each piece of work, of whatever kind, and the turns that had it. `fate` is as in `messages`, and `miss` is the
-- kind of loss if it did not arrive.
-- `thresholds` has each agent's settings; detect/settings.py says which.

-- What a person or a script put to a session itself: not a fleet's message, wake or orientation, and not sweeper's.
CREATE TABLE typed_prompts AS
WITH explained AS (
    SELECT intake FROM headers UNION SELECT intake FROM by_body UNION SELECT intake FROM prompt_sightings
)
SELECT concat_ws('/', i.agent_id, 'turn', i.turn_id) AS work_id, i.agent_id, i.turn_id, i.taken_at, intake,
       CASE WHEN length(f.text) >= 15 THEN key_of(f.text) END AS text_key  -- `yes` means something else each time
FROM (FROM intakes SEMI JOIN intake_lines USING (intake) ANTI JOIN explained USING (intake)) i
JOIN facts.intakes f ON f.rowid = intake
WHERE f.author = 'user' AND i.turn_id IS NOT NULL
  AND NOT EXISTS (FROM facts.own_prompts WHERE regexp_matches(f.text, pattern))
QUALIFY row_number() OVER (PARTITION BY work_id ORDER BY i.taken_at, i.intake_id) = 1;

-- Wakes and typed prompts have no store that could repeat them. Only sweeper does.
CREATE TABLE unstored_pieces AS
WITH given AS (
    SELECT wake_id AS work_id, 'wake' AS kind, agent_id, schedule AS sender, series, fired_at AS given_at, turn_id,
           delivered, withdrawn, failure = 'no_receipt' AND failed_at <= fired_at + s.instant AS failed_at_once
    FROM main.wakes JOIN thresholds s USING (agent_id) WHERE fired_at >= coalesce(window_start(), '-infinity')
    UNION ALL
    SELECT work_id, 'prompt', agent_id, 'user', NULL, taken_at, turn_id, true, false, false FROM typed_prompts
),
turns_of AS (
    SELECT work_id, agent_id, turn_id, true AS own FROM given
    UNION ALL
    SELECT p.work_id, p.agent_id, again.turn_id, false
    FROM (FROM typed_prompts SEMI JOIN (FROM main.turns WHERE outcome NOT IN ('completed', 'stopped'))
          USING (agent_id, turn_id)) p
    ASOF JOIN (FROM typed_prompts SEMI JOIN (FROM main.turns WHERE outcome = 'completed') USING (agent_id, turn_id)) again
        ON again.agent_id = p.agent_id AND again.text_key = p.text_key AND again.taken_at > p.taken_at
    UNION ALL
    SELECT work_id, g.agent_id, k.turn_id, false
    FROM given g JOIN main.markers k ON k.agent_id = g.agent_id AND ref_in(k.marker) = marker_ref(work_id)
    WHERE k.delivered_at >= g.given_at
),
had AS (
    SELECT work_id, arg_min(turn_id, started_at) AS first_turn_id, arg_max(turn_id, started_at) AS last_turn_id,
           arg_max(outcome, started_at) AS last_outcome, min(ended_at) FILTER (outcome = 'completed') AS done_at,
           bool_or(own AND outcome = 'completed') AS done_at_once,
           count(*) FILTER (outcome IN ('died', 'failed')) AS deaths
    FROM turns_of JOIN main.turns USING (agent_id, turn_id) GROUP BY ALL
)
SELECT work_id, kind, agent_id, sender, given_at, withdrawn, delivered, first_turn_id, last_turn_id, done_at,
       coalesce(deaths, 0) AS deaths, CASE WHEN failed_at_once THEN 'no_receipt' ELSE 'undelivered' END AS miss,
       CASE WHEN done_at_once THEN 'done'
            WHEN done_at IS NOT NULL THEN 'taken_up'
            WHEN last_outcome = 'open' THEN 'running'
            WHEN last_outcome = 'stopped' THEN 'stopped'
            WHEN last_outcome IS NOT NULL THEN 'died'
            WHEN delivered THEN 'delivered'
            ELSE 'unseen' END AS fate,
       -- One run of a schedule's prompt does the work of all the fires before it.
       min(given_at) FILTER (delivered OR done_at IS NOT NULL) OVER later_fires AS replaced_at,
       count(*) OVER later_fires > 0 AS outdated
FROM given LEFT JOIN had USING (work_id)
WINDOW later_fires AS (
    PARTITION BY coalesce(series, work_id) ORDER BY given_at ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING);

CREATE TABLE pieces AS
WITH taken_over AS (SELECT marker_ref(item_id) AS ref FROM facts.holds UNION SELECT ref_in(marker) FROM main.markers)
SELECT message_id AS work_id, kind, agent_id, sender, sender_id, sent_at AS given_at, fate, done_at, first_turn_id,
       last_turn_id, deaths, retry_at, deliveries > 0 AS delivered, 'undelivered' AS miss, held, unread,
       -- A queue row that sweeper deleted, in order to send it, looks like one that was cancelled.
       CASE WHEN withdrawn THEN NOT (untraced AND deliveries = 0 AND marker_ref(message_id) IN (FROM taken_over))
            ELSE false END AS withdrawn
FROM main.messages
-- A fleet leaves an announcement in the inbox on purpose.
WHERE purpose IN ('work', 'reply') OR (purpose = 'announcement' AND deliveries > 0)
UNION ALL BY NAME
FROM unstored_pieces;

-- Busy is judged over time. Whatever was due by `passed_by` has had an idle spell in which to arrive. After a dead
-- turn, or before a new session, the agent may have been down and not idle.
CREATE TABLE idleness AS
WITH spells AS (
    SELECT agent_id, started_at, outcome,
           max(coalesce(ended_at, last_at)) OVER (in_order ROWS UNBOUNDED PRECEDING) AS idle_from,
           lead(started_at) OVER in_order AS idle_to, lead(session_id) OVER in_order = session_id AS stayed_up
    FROM main.turns WINDOW in_order AS (PARTITION BY agent_id ORDER BY started_at)
),
graces AS (SELECT agent_id, unnest(list_distinct([message_grace, wake_grace, instant_grace])) AS grace FROM thresholds)
SELECT agent_id, grace, NOT a.busy AND coalesce(a.idle_since, '-infinity') <= sweep_now() - grace AS idle,
       max(CASE WHEN stayed_up THEN idle_to - grace ELSE started_at END)
           FILTER (outcome IN ('completed', 'stopped') AND idle_from <= idle_to - grace) AS passed_by
FROM graces JOIN main.agents a USING (agent_id) LEFT JOIN spells USING (agent_id)
GROUP BY ALL;

-- 25-printed.sql fills these in.
CREATE TABLE printings (
    message_id VARCHAR, read_at TIMESTAMP, covered BOOLEAN, unsure BOOLEAN, excuse VARCHAR, session_id VARCHAR,
    known_from TIMESTAMP, cause VARCHAR, cause_evidence citation
);
CREATE TABLE deafness (agent_id VARCHAR, deaf_since TIMESTAMP, deaf_evidence citation);
