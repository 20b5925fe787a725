-- Each occurrence of an expectation is work, and its artifact settles the wake that asked for it.
-- only if: FROM facts.occurrences

-- Where the chain broke. With no wake to follow, the agent's last turn in that time is all there is to go by.
CREATE TABLE chains AS
WITH last_turns AS (
    SELECT o.work_id, arg_max(t.turn_id, t.started_at) AS turn_id
    FROM facts.occurrences o
    JOIN main.turns t ON t.agent_id = o.agent_id AND t.started_at <= o.due_at AND t.last_at >= o.opened_at
    WHERE o.wake_id IS NULL AND o.made_at IS NULL GROUP BY ALL
)
SELECT o.*, a.agent, a.disabled_since, a.sources,
       w.state AS wake_state, w.note AS wake_note, w.evidence AS wake_evidence, t.turn_id,
       min(o.made_at) OVER later AS replaced_at, count(o.seen_at) OVER later > 0 AS outdated,
       CASE WHEN t.outcome = 'completed' THEN 'made_nothing'
            WHEN t.outcome = 'open' AND w.state IS DISTINCT FROM 'lost' THEN 'unfinished'
            WHEN t.outcome IS NOT NULL THEN 'died'
            WHEN f.outcome = 'missed' THEN 'never_fired'
            WHEN NOT f.delivered THEN 'undelivered'
            ELSE 'missing' END AS break
FROM facts.occurrences o JOIN main.agents a USING (agent_id) LEFT JOIN last_turns l USING (work_id)
LEFT JOIN main.work w ON w.work_id = o.wake_id LEFT JOIN main.wakes f ON f.wake_id = o.wake_id
LEFT JOIN main.turns t ON t.agent_id = o.agent_id AND t.turn_id = coalesce(w.last_turn_id, l.turn_id)
WINDOW later AS (PARTITION BY o.agent_id, o.name ORDER BY o.opened_at ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING);

CREATE TABLE expected_work AS
WITH closed AS (SELECT item_id AS work_id, min(closed_at) AS closed_at, arg_min(note, closed_at) AS how FROM facts.closings GROUP BY ALL),
staged AS (
    SELECT *,
           CASE WHEN made_at > due_at THEN 'late'
                WHEN made_at IS NOT NULL THEN 'done'
                WHEN closed_at IS NOT NULL THEN 'closed'
                WHEN dropped_at IS NOT NULL OR wake_state = 'withdrawn' OR disabled_since <= due_at THEN 'withdrawn'
                WHEN sweep_now() < due_at THEN 'expected'
                WHEN seen_at IS NULL THEN 'unseen'
                WHEN replaced_at IS NOT NULL THEN 'replaced'
                ELSE break END AS stage,
           CASE break WHEN 'made_nothing' THEN 'its turn completed and made nothing'
                      WHEN 'unfinished' THEN 'its turn has not ended'
                      WHEN 'died' THEN 'its turn died'
                      WHEN 'never_fired' THEN 'the wake never fired'
                      WHEN 'undelivered' THEN 'the wake was never delivered'
                      ELSE CASE WHEN sources = [] THEN 'its artifact is not there'
                                ELSE 'no turn of ' || agent || ' is seen in that time' END END AS cause
    FROM chains LEFT JOIN closed USING (work_id)
),
judged AS (
    SELECT *, CASE WHEN stage IN ('late', 'done', 'closed') THEN 'done' WHEN stage = 'withdrawn' THEN stage
                   WHEN stage IN ('expected', 'unseen') THEN 'waiting' ELSE 'lost' END AS state
    FROM staged
)
SELECT work_id, 'expectation' AS kind, agent_id, agent, name AS ref, coalesce(set_by, name) AS sender,
       (SELECT any_value(s.agent_id) FROM main.agents s WHERE set_by IN (s.agent, s.agent_id) HAVING count(*) = 1) AS sender_id,
       artifact || ', by ' || say_time(due_at) || coalesce(': ' || nullif(judged.note, ''), '') AS text,
       opened_at AS given_at, state, stage,
       coalesce(made_at, closed_at, dropped_at, CASE WHEN stage = 'expected' THEN opened_at END, least(due_at, sweep_now())) AS since,
       CASE stage WHEN 'late' THEN 'its artifact came ' || say_span(made_at - due_at) || ' late'
                  WHEN 'done' THEN 'its artifact is there'
                  WHEN 'closed' THEN how
                  WHEN 'withdrawn' THEN CASE WHEN dropped_at IS NOT NULL THEN 'it was dropped'
                                             WHEN wake_state = 'withdrawn' THEN wake_note ELSE agent || ' is disabled' END
                  WHEN 'expected' THEN 'its artifact is not there yet'
                  WHEN 'unseen' THEN coalesce(unreadable, 'no look could show whether its artifact was there in time')
                  WHEN 'replaced' THEN cause || '; the artifact of a later time came, ' || say_span(replaced_at - due_at) || ' late for this one'
                  ELSE cause END AS note,
       stage = 'expected' OR (state = 'lost' AND stage <> 'replaced' AND NOT outdated) AS awaited,
       CASE WHEN state = 'lost' THEN 'missing' END AS loss, CASE WHEN state = 'lost' THEN due_at END AS lost_at,
       state = 'lost' AS failed, state = 'lost' AS proven,
       CASE WHEN stage = 'expected' THEN artifact END AS waits_on, CASE WHEN stage = 'expected' THEN due_at END AS until,
       turn_id AS first_turn_id, turn_id AS last_turn_id,
       coalesce(wake_evidence, cite({file: CASE WHEN set_by IS NULL THEN 'config' ELSE 'ledger' END, locator: 'expect ' || name},
                                    opened_at, artifact)) AS evidence,
       CASE WHEN seen_at IS NOT NULL THEN
           cite({file: place, locator: locator}, coalesce(made_at, seen_at),
                CASE WHEN made_at IS NULL THEN 'not there at ' ELSE 'seen at ' END || say_time(seen_at)) END AS state_evidence
FROM judged;

INSERT INTO main.work BY NAME FROM expected_work;

UPDATE main.work w
SET state = 'done', stage = 'recovered', since = c.made_at, awaited = false, waits_on = NULL, until = NULL,
    note = 'the artifact of ' || c.name || ' shows that it was done'
FROM (SELECT wake_id, max(made_at) AS made_at, min(name) AS name FROM chains GROUP BY wake_id
      HAVING count(made_at) = count(*)) c  -- one of two artifacts is half of the work
WHERE w.work_id = c.wake_id AND w.state IN ('lost', 'waiting');

UPDATE main.work w
SET proven = false, doubt = 'unreadable', doubt_note = 'its artifact may be there, in a place that cannot be read'
WHERE state = 'lost' AND doubt IS NULL AND work_id IN (SELECT wake_id FROM chains WHERE unreadable IS NOT NULL);
