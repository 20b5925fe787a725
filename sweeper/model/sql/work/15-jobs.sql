-- What a child or a background command owes the turn that started it. That turn's own work is not done before.

CREATE TABLE jobs AS
WITH known AS (
    SELECT j.*, s.agent_id, concat_ws('/', s.agent_id, 'job', job_id) AS work_id, h.working_silence,
           taker.outcome AS taker_outcome, taker.last_at AS taker_last_at, a.busy, p.evidence AS process_evidence,
           CASE WHEN j.outcome IS NOT NULL THEN j.outcome
                WHEN p.state = 'dead' OR p.started_at > j.started_at OR restarted_at > t.last_at THEN 'died' END AS fate,
           coalesce(taker.last_at, j.ended_at, greatest(j.last_at, t.last_at)) AS since,
           j.last_at <= sweep_now() - CASE WHEN p.state IS NULL THEN h.silence ELSE h.working_silence END AS quiet,
           s.exited_at >= j.started_at AS exited,
           -- A person who goes on in that session can see for themselves. A child that is at work still owes its result.
           prompted_at > since AND (fate IS NOT NULL OR j.last_at IS NULL OR quiet) AS went_on,
           completed_at > taker.last_at AS resumed
    FROM facts.jobs j JOIN owned_sessions s USING (source, session_id)
    JOIN main.turns t ON t.agent_id = s.agent_id AND t.turn_id = j.turn_id
    LEFT JOIN main.turns taker ON taker.agent_id = s.agent_id AND taker.turn_id = j.taken_in
    JOIN main.agents a ON a.agent_id = s.agent_id JOIN thresholds h ON h.agent_id = s.agent_id
    LEFT JOIN facts.presence p ON p.session_id = coalesce(s.runs_in, j.session_id)
    LEFT JOIN (SELECT agent_id, max(earliest) AS restarted_at FROM main.restarts WHERE mishap GROUP BY ALL) r
        ON r.agent_id = s.agent_id
    LEFT JOIN (
        SELECT session_id, max(started_at) FILTER (work_id IS NOT NULL) AS prompted_at,
               max(started_at) FILTER (outcome = 'completed') AS completed_at
        FROM main.turns LEFT JOIN typed_prompts USING (agent_id, turn_id)
        WHERE session_id IN (SELECT session_id FROM facts.jobs) GROUP BY ALL
    ) later ON later.session_id = j.session_id
    -- While the turn that started it is running or lost, that says it all.
    WHERE j.taken_in IS DISTINCT FROM j.turn_id AND completed_at >= t.started_at
    QUALIFY row_number() OVER (PARTITION BY s.agent_id, job_id ORDER BY p.started_at DESC) = 1
),
staged AS (
    SELECT *, CASE kind WHEN 'command' THEN 'a background command' ELSE 'a subagent' END AS sender,
           CASE WHEN taker_outcome IN ('completed', 'stopped') OR resumed THEN 'taken'
                WHEN fate = 'stopped' OR exited THEN 'stopped'
                WHEN went_on THEN 'left'
                WHEN taker_outcome = 'open' AND (busy AND taker_last_at > sweep_now() - working_silence) THEN 'being read'
                WHEN taker_outcome IS NOT NULL THEN 'dropped'
                -- Nothing tells a command that never ends from a server.
                WHEN last_at IS NULL AND fate IS DISTINCT FROM 'ended'
                     AND coalesce(ended_at, CASE WHEN fate IS NULL THEN sweep_now() END) >= started_at + working_silence
                    THEN 'left'
                WHEN fate = 'died' THEN 'died'
                WHEN fate = 'ended' THEN CASE WHEN busy THEN 'queued' ELSE 'unheard' END
                WHEN quiet THEN 'silent'
                ELSE 'out' END AS step
    FROM known
)
SELECT work_id, agent_id, turn_id, taken_in, job_id, sender, text, started_at, since, evidence,
       coalesce(CASE WHEN step = 'died' AND outcome IS NULL THEN process_evidence END, end_evidence) AS state_evidence,
       CASE WHEN step = 'taken' THEN 'done' WHEN step IN ('stopped', 'left') THEN 'withdrawn'
            WHEN step IN ('out', 'queued', 'being read') THEN 'delegated' ELSE 'abandoned' END AS stage,
       CASE step WHEN 'taken' THEN 'a turn took in the result of ' || sender
                 WHEN 'stopped' THEN sender || ' was stopped on purpose'
                 WHEN 'left' THEN 'nobody waits for ' || sender || ' any more'
                 WHEN 'out' THEN sender || ' is still at work on it'
                 WHEN 'queued' THEN sender || ' has ended, and its result waits for the running turn'
                 WHEN 'being read' THEN 'a turn has the result of ' || sender || ', and is still running'
                 WHEN 'dropped' THEN 'the turn that had the result of ' || sender || ' did not finish'
                 WHEN 'died' THEN sender || ' was cut off, and no turn has heard of it'
                 WHEN 'unheard' THEN sender || ' has ended, and no turn has taken in its result'
                 ELSE sender || ' has gone silent, and has given no result' END AS note
FROM staged;

-- The turns that did each piece of work which seems to be done, with those that went on from a job's result
-- and had no other work.
CREATE TABLE finishing_turns AS
WITH RECURSIVE own AS (
    SELECT work_id, agent_id, first_turn_id AS turn_id FROM unstored_pieces WHERE fate = 'done'
    UNION
    SELECT message_id, d.agent_id, d.turn_id FROM main.deliveries d JOIN main.messages m USING (message_id)
    WHERE m.fate = 'done' AND m.purpose = 'work' AND m.kind <> 'result' AND NOT m.withdrawn
),
onward AS (
    FROM jobs j ANTI JOIN own o ON o.agent_id = j.agent_id AND o.turn_id = j.taken_in WHERE stage = 'done'
),
chain AS (
    FROM own UNION SELECT c.work_id, agent_id, taken_in FROM chain c JOIN onward USING (agent_id, turn_id)
)
FROM chain;

CREATE TABLE delegated AS
WITH both_sides AS (
    SELECT work_id, stage, note, since, state_evidence FROM jobs
    UNION ALL
    SELECT f.work_id, stage, note, since, state_evidence FROM finishing_turns f JOIN jobs USING (agent_id, turn_id)
    WHERE stage IN ('delegated', 'abandoned')
)
SELECT *, stage = 'abandoned' AS cut_off, CASE WHEN cut_off THEN stage END AS loss,
       CASE WHEN cut_off THEN since END AS lost_at, CASE stage WHEN 'delegated' THEN 'a job in the background' END AS waits_on
FROM both_sides QUALIFY row_number() OVER (PARTITION BY work_id ORDER BY stage, since) = 1;

INSERT INTO pieces BY NAME
SELECT work_id, 'result' AS kind, agent_id, sender, started_at AS given_at, 'job' AS fate, turn_id AS first_turn_id
FROM jobs;
