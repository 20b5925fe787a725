-- Every fire of a schedule, and whether its prompt reached the agent.

-- A session's own timer belongs to no fleet. If the session has shown no life since a fire was due, that fire counts only
-- where its process is seen, alive or killed: a timer ends with a CLI that is closed.
CREATE TABLE fires AS
SELECT r.agent_id, r.agent, CASE WHEN session_id IS NULL THEN source END AS source,
       concat_ws('/', r.agent_id, 'wake', coalesce(schedule_id, schedule), strftime(fired_at, '%Y%m%dT%H%M')) AS wake_id,
       r.agent_id || '/' || coalesce(schedule_id, schedule) AS series, w.* EXCLUDE (source, agent)
FROM facts.wakes w LEFT JOIN session_agents USING (source, session_id)
JOIN roster r ON r.agent_id = coalesce(session_agent, source || '/' || w.agent)
WHERE by_now(fired_at)
  AND (session_id IS NULL OR in_doubt IS NOT TRUE OR session_id IN (SELECT session_id FROM facts.presence))
QUALIFY row_number() OVER (PARTITION BY wake_id ORDER BY outcome = 'missed', fired_at) = 1;

-- A wake arrives as its bare prompt, perhaps merged with other prompts. A message that quotes the prompt is no wake.
CREATE TABLE prompt_sightings AS
WITH prompts AS (
    SELECT DISTINCT agent_id, series, as_lines(prompt) AS lines FROM (SELECT DISTINCT agent_id, series, prompt FROM fires)
    WHERE squash(prompt) <> ''
),
found AS (
    SELECT p.series, p.lines, i.intake, i.turn_id, i.taken_at FROM prompts p JOIN intake_lines i USING (agent_id)
    WHERE contains(i.lines, p.lines) OR ends_with(i.lines, p.lines[2:])
       OR (length(p.lines) > 40 AND contains(i.lines, trim(p.lines, e'\n')))
),
quoting AS (
    SELECT intake, as_lines(string_agg(body, e'\n')) AS lines
    FROM by_header SEMI JOIN found USING (intake) JOIN main.messages USING (message_id) GROUP BY intake
)
SELECT series, intake, turn_id, taken_at FROM found f LEFT JOIN quoting q USING (intake)
WHERE NOT coalesce(contains(q.lines, trim(f.lines, e'\n')), false);

-- It belongs to the newest fire before it: one run of the prompt does the work of all those that were waiting.
CREATE TABLE arrivals AS
SELECT wake_id, delivered_at, a.turn_id, evidence
FROM (
    SELECT wake_id, min(taken_at) AS delivered_at, arg_min(turn_id, taken_at) AS turn_id,
           arg_min(intake, taken_at) AS intake
    FROM prompt_sightings s ASOF JOIN fires f ON f.series = s.series AND f.fired_at <= s.taken_at + INTERVAL 2 SECONDS
    GROUP BY ALL
) a JOIN facts.intakes i ON i.rowid = intake;

CREATE TABLE resends AS
SELECT wake_id, CASE WHEN bool_or(t.outcome = 'completed') THEN 'completed' ELSE arg_max(t.outcome, t.started_at) END
           AS outcome
FROM fires f JOIN main.markers k ON k.agent_id = f.agent_id AND ref_in(k.marker) = marker_ref(f.wake_id)
JOIN main.turns t ON t.agent_id = k.agent_id AND t.turn_id = k.turn_id
GROUP BY ALL;

CREATE TABLE main.wakes AS
SELECT agent_id, agent, source, wake_id, series, schedule_id, schedule, prompt, fired_at,
       coalesce(one_shot, false) AS one_shot, coalesce(withdrawn, false) AS withdrawn, f.outcome, failure, failed_at,
       coalesce(in_doubt, false) AS in_doubt,
       a.delivered_at IS NOT NULL OR f.outcome IS NOT DISTINCT FROM 'delivered' AS delivered,
       a.delivered_at, a.turn_id,
       lead(fired_at) OVER in_series AS next_fired_at,
       min(fired_at) FILTER (a.delivered_at IS NOT NULL OR f.outcome = 'delivered')
           OVER (in_series ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) AS replaced_at,
       r.outcome AS resend_outcome, replay_row, replay_fix, origin, f.evidence, outcome_evidence,
       a.evidence AS delivery_evidence
FROM fires f LEFT JOIN arrivals a USING (wake_id) LEFT JOIN resends r USING (wake_id)
WINDOW in_series AS (PARTITION BY series ORDER BY fired_at);
