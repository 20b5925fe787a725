-- Restarts, turns and sessions: which turns ended, and what proves it.

CREATE TABLE recorded_turns AS
SELECT t.rowid AS turn, s.agent_id, session_id, runs_in, turn_id, position, t.started_at, ended_at, outcome,
       coalesce(t.last_at, t.ended_at, t.started_at) AS last_at
FROM facts.turns t JOIN owned_sessions s USING (source, session_id)
WHERE by_now(t.started_at)
QUALIFY row_number() OVER (PARTITION BY key_of(agent_id), key_of(turn_id) ORDER BY t.last_at DESC, source) = 1;

CREATE TABLE main.restarts AS
SELECT source || '/' || agent AS agent_id, agent, source, cause, cause IN ('watchdog', 'crash', 'respawn') AS mishap,
       earliest, latest, position, coalesce(came_back, false) AS came_back, coalesce(fresh, false) AS fresh, waited_s,
       depth, coalesce(requeued, 0) AS requeued, evidence
FROM facts.restarts r
LEFT JOIN (SELECT agent_id AS owner, max(coalesce(started_at, 'infinity')) AS newest_turn_at FROM recorded_turns
           GROUP BY ALL) ON owner = source || '/' || agent
-- One that may lie after --now is left out. The last lines of a log have no latest time, so in a copy that goes on
-- past --now they count only if the agent has begun a turn since.
WHERE by_now(earliest) AND by_now(latest)
  AND (latest IS NOT NULL
       OR agent_id NOT IN (SELECT agent_id FROM owned_sessions WHERE goes_on_until > sweep_now() + INTERVAL 1 MINUTE)
       OR coalesce(earliest, '-infinity') < newest_turn_at);

CREATE TABLE ordered_turns AS
SELECT *,
       min(started_at) OVER (PARTITION BY agent_id, session_id) AS session_started_at,
       lead(started_at) OVER in_session AS resumed_at,
       lead(turn) OVER in_session AS resumed_in
FROM recorded_turns
WINDOW in_session AS (PARTITION BY agent_id, session_id ORDER BY started_at, position);
DROP TABLE recorded_turns;

-- The turns whose own transcript does not show a proper end, with what the agent did next.
CREATE TABLE unfinished AS
WITH cut_short AS (FROM ordered_turns WHERE outcome IN ('open', 'died', 'failed')),
others AS (
    SELECT agent_id, started_at, session_started_at, turn FROM ordered_turns SEMI JOIN cut_short USING (agent_id)
),
followed AS (
    SELECT t.*, n.started_at AS next_started_at, f.started_at AS superseded_at, f.turn AS successor
    FROM cut_short t
    ASOF LEFT JOIN others n ON n.agent_id = t.agent_id AND n.started_at > t.last_at
    ASOF LEFT JOIN (FROM others WHERE started_at = session_started_at) f
        ON f.agent_id = t.agent_id AND f.started_at > t.last_at
)
SELECT t.*, sequel.evidence AS sequel_evidence,
       -- An agent that restarts itself leaves its turn open on purpose.
       EXISTS (FROM facts.leaving_tools WHERE regexp_matches(own.last_tool, pattern)) AS left_by_tool,
       -- While its CLI or one of its tools is alive, no restart, resume or newer session ends it.
       alive.turn_id IS NOT NULL AND coalesce(p.open_turn, 'died') = 'died' AND (
           alive.at_work OR t.outcome = 'died' OR coalesce(t.resumed_at, t.superseded_at) IS NOT NULL
           OR restarted_at >= t.started_at) AS runs_on,
       CASE WHEN runs_on THEN 'working'
            WHEN host.state = 'dead' OR host.started_at > t.last_at THEN 'died'
            WHEN host.state = 'working' THEN 'working'
            ELSE p.open_turn END AS seen_as,
       CASE WHEN runs_on THEN alive.evidence ELSE coalesce(host.evidence, p.evidence) END AS seen_evidence
FROM followed t JOIN facts.turns own ON own.rowid = t.turn
LEFT JOIN facts.turns sequel ON sequel.rowid = coalesce(t.resumed_in, t.successor)
LEFT JOIN (SELECT agent_id, max(earliest) AS restarted_at FROM main.restarts GROUP BY ALL) r ON r.agent_id = t.agent_id
LEFT JOIN facts.survivors alive ON alive.session_id = t.session_id AND alive.turn_id = t.turn_id
LEFT JOIN (FROM facts.presence QUALIFY row_number() OVER (PARTITION BY session_id ORDER BY started_at DESC) = 1) host
       ON host.session_id = t.runs_in AND t.outcome = 'open' AND t.resumed_at IS NULL
LEFT JOIN facts.presence p
       ON p.agent_id = t.agent_id AND p.session_id = t.session_id AND p.open_turn IS NOT NULL AND t.outcome = 'open'
           AND t.resumed_at IS NULL;

-- The fleet's restarts that may lie between a turn's last sign of life and the agent's next turn.
CREATE TABLE restarts_in_gap AS
SELECT t.agent_id, t.turn_id, r.cause, r.mishap, r.position, r.evidence,
       least(r.latest, t.next_started_at) AS happened_by,
       greatest(r.earliest, t.last_at) AS happened_after,
       coalesce(r.earliest = r.latest, false) AS exact,
       -- Surely after the turn began. Or a newer session followed, and this is not just the start of the turn's own.
       coalesce(r.earliest >= t.started_at AND r.cause <> 'start', false)
           OR (t.superseded_at IS NOT NULL AND (r.mishap OR coalesce(r.earliest > t.session_started_at, false)))
               AS proves
FROM unfinished t JOIN main.restarts r USING (agent_id)
WHERE t.outcome <> 'failed'
  AND coalesce(r.latest, 'infinity') >= t.last_at - INTERVAL 2 SECONDS  -- a dying process may write a last line
  -- The fleet notes a restart once it is over, which can be after the new process took its first prompt.
  AND coalesce(r.earliest, '-infinity') <= coalesce(t.next_started_at + INTERVAL 5 SECONDS, 'infinity');

CREATE TABLE cut_by_fleet AS
SELECT * FROM restarts_in_gap
WHERE proves OR cause IN ('stop', 'context', 'watchdog', 'crash')
QUALIFY row_number() OVER (
    PARTITION BY agent_id, turn_id
    ORDER BY (cause IN ('stop', 'context') AND exact) DESC, (mishap AND proves) DESC, mishap DESC,
             cause IN ('stop', 'context') DESC, position
) = 1;

CREATE TABLE verdicts AS
SELECT t.turn, t.next_started_at, t.superseded_at, t.seen_as, t.seen_evidence,
       t.outcome = 'died' OR t.resumed_at IS NOT NULL OR coalesce(c.proves OR t.seen_as = 'died', false) AS cut_off,
       CASE WHEN t.outcome = 'failed' THEN 'failed'
            WHEN (t.left_by_tool OR c.cause IN ('stop', 'context')) AND (cut_off OR t.superseded_at IS NOT NULL)
                THEN 'stopped'
            -- A CLI that runs on outweighs the fleet's word of a restart: it is still doing the work.
            WHEN t.seen_as IN ('working', 'waiting') THEN 'open'
            WHEN cut_off THEN 'died'
            WHEN t.seen_as = 'stopped' THEN 'stopped'
            ELSE 'open' END AS verdict,
       CASE WHEN verdict IN ('died', 'stopped') THEN c.cause END AS restart_cause,
       CASE WHEN verdict <> 'open' THEN
           coalesce(least(t.ended_at, t.resumed_at, CASE WHEN c.proves THEN c.happened_by END), c.happened_after,
                    t.last_at)
       END AS ended_at,
       CASE WHEN t.outcome = 'open' THEN t.sequel_evidence END AS proof,
       CASE WHEN verdict IN ('died', 'stopped') THEN c.evidence END AS restart_evidence
FROM unfinished t LEFT JOIN cut_by_fleet c USING (agent_id, turn_id);

CREATE TABLE main.turns AS
SELECT agent_id, a.agent, t.source, t.session_id, t.turn_id, t.started_at, o.last_at,
       CASE WHEN v.verdict IS NULL THEN coalesce(t.ended_at, o.last_at) ELSE v.ended_at END AS ended_at,
       coalesce(v.verdict, t.outcome) AS outcome, t.error, v.restart_cause, v.next_started_at, v.superseded_at,
       coalesce(t.in_doubt, false) AS in_doubt, t.last_tool, coalesce(t.pending_jobs, 0) AS pending_jobs, t.tokens,
       t.steps, coalesce(t.unanswered, false) AS unanswered, coalesce(t.tools, []) AS tools,
       t.evidence, t.end_evidence AS last_evidence,
       coalesce(t.sequel_evidence, v.proof) AS sequel_evidence, v.restart_evidence,
       v.seen_as, v.seen_evidence
FROM facts.turns t JOIN ordered_turns o ON o.turn = t.rowid JOIN roster a USING (agent_id)
LEFT JOIN verdicts v USING (turn);

CREATE TABLE main.sessions AS
SELECT agent_id, a.agent, s.source, s.system, s.session_id, s.working_dir, s.version, s.continues, s.started_at,
       s.last_at, s.unreadable_at, s.evidence
FROM owned_sessions s JOIN roster a USING (agent_id);
