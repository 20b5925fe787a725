-- What traces, timelines and the status share.

CREATE OR REPLACE TEMP MACRO say_restart(cause) AS CASE cause
    WHEN 'watchdog' THEN 'a watchdog restart' WHEN 'crash' THEN 'a crash' WHEN 'respawn' THEN 'a respawn'
    WHEN 'daemon' THEN 'a restart of the daemon' WHEN 'sleep' THEN 'the agent''s going to sleep'
    WHEN 'start' THEN 'a new start' WHEN 'stop' THEN 'a stop' WHEN 'context' THEN 'a restart of its context'
    ELSE cause END;

-- How each turn ended, or stands. Nothing records the moment of a death: it lies between the turn's last sign of life
-- and whatever proves it.
CREATE OR REPLACE TEMP VIEW turn_ends AS
SELECT *,
       CASE WHEN outcome = 'completed' AND steps = 0 THEN 'empty' WHEN outcome = 'completed' THEN 'done'
            WHEN outcome = 'open' THEN 'running' ELSE outcome END AS step,
       CASE WHEN outcome = 'completed' AND steps = 0 THEN 'ended with no work and no reply'
            WHEN outcome = 'completed' THEN 'completed after ' || say_span(ended_at - started_at)
            WHEN outcome = 'failed' THEN 'failed' || coalesce(' (' || replace(error, '_', ' ') || ')', '')
            WHEN outcome = 'stopped' THEN 'was stopped on purpose'
            WHEN outcome = 'died' THEN concat(
                'was cut off',
                ' by ' || coalesce(say_restart(restart_cause),
                                   CASE seen_as WHEN 'died' THEN 'the death of its process' END),
                ' (last tool: ' || last_tool || ')')
            ELSE 'last showed life' || coalesce(' (last tool: ' || last_tool || ')', '') END AS ending,
       CASE WHEN outcome = 'died'
                THEN coalesce(restart_evidence.time, greatest(last_at, least(restart_evidence.earliest, ended_at)))
            ELSE coalesce(ended_at, last_at) END AS earliest,
       CASE WHEN outcome = 'died' AND restart_evidence.time IS NOT NULL THEN earliest
            WHEN seen_as = 'died' AND restart_cause IS NULL THEN seen_evidence.time
            ELSE greatest(earliest, ended_at) END AS latest,
       CASE WHEN outcome IN ('died', 'stopped')
                THEN coalesce(restart_evidence, sequel_evidence, seen_evidence, last_evidence)
            ELSE last_evidence END AS proof
FROM turns;

CREATE OR REPLACE TEMP VIEW own_doings AS
SELECT host, agent_id, item_id, created_at, 'resent' AS step,
       'sweeper''s try ' || number || ', by ' || route || ': ' || status || coalesce(' (' || detail || ')', '') AS text,
       cite({file: 'ledger', locator: 'actions send_id ' || send_id}, created_at, marker) AS evidence
FROM actions
UNION ALL
SELECT host, agent_id, item_id, created_at,
       CASE kind WHEN 'refusal' THEN 'held_back' WHEN 'done' THEN 'closed' ELSE kind END,
       CASE WHEN kind = 'refusal' THEN 'sweeper did not re-send it: '
            WHEN kind IN ('ask', 'nudge', 'notice') THEN 'to ' || agent || ': ' ELSE '' END || coalesce(detail, kind),
       cite({file: 'ledger', locator: 'decisions'}, created_at, detail)
FROM decisions;

-- The work that only transcripts tell of, such as a typed prompt or what a background job owes.
CREATE OR REPLACE TEMP VIEW bare_work AS
FROM work w ANTI JOIN (SELECT host, message_id AS id FROM messages UNION ALL SELECT host, wake_id FROM wakes) s
    ON s.host = w.host AND s.id = w.work_id;

-- A session's own timer has no scheduler whose word could be told: it fired, or it did not.
CREATE OR REPLACE TEMP VIEW told_wakes AS
SELECT *, outcome = 'missed' OR (source IS NULL AND NOT delivered) AS unfired FROM wakes;

-- What reached a session in no envelope that a parser knows, such as a prompt that a person typed.
-- A join on the evidence itself would hold every excerpt in memory.
CREATE OR REPLACE TEMP VIEW bare_prompts AS
FROM (FROM intakes WHERE via = 'prompt' AND turn_id IS NOT NULL AND NOT is_letter(from_marker(text))) i
ANTI JOIN (SELECT hash(host, evidence) AS place FROM deliveries UNION ALL SELECT hash(host, delivery_evidence) FROM wakes) d
    ON d.place = CASE WHEN i.evidence IS NOT NULL THEN hash(i.host, i.evidence) END;
