-- Work that no turn has taken in.

-- A copy cut short is no delivery. The turn that got it may still look up the rest, or may have managed without.
CREATE TABLE cut_short AS
SELECT work_id, t.session_id, t.started_at AS known_from, coalesce(t.ended_at, t.last_at) AS since, since AS failed_at,
       d.evidence AS state_evidence, t.outcome <> 'open' OR t.last_at <= sweep_now() - s.silence AS cut_off,
       t.outcome <> 'open' AS failed, t.in_doubt AS unreadable, CASE WHEN cut_off THEN 'undelivered' END AS loss,
       coalesce(loss, 'handed') AS stage, CASE WHEN cut_off THEN since END AS lost_at,
       CASE WHEN NOT cut_off THEN 'the agent to read the rest' END AS waits_on,
       'it was too long for the way that it came, and only its start reached the agent' AS note
FROM pieces p JOIN main.deliveries d ON d.message_id = work_id JOIN thresholds s ON s.agent_id = p.agent_id
JOIN main.turns t ON t.agent_id = d.agent_id AND t.turn_id = d.turn_id
WHERE p.fate = 'unseen' AND t.outcome <> 'stopped'
QUALIFY row_number() OVER (PARTITION BY work_id ORDER BY d.delivered_at DESC) = 1;

CREATE TABLE last_turn_but_one AS
SELECT agent_id, max(ended_at, 2)[2] AS ended_at
FROM main.turns JOIN roster USING (agent_id) WHERE polls AND outcome = 'completed' GROUP BY ALL;

CREATE TABLE missing AS
SELECT p.work_id, p.withdrawn, m.* EXCLUDE (withdrawn, body, evidence, origin, send_options), s.message_grace AS grace,
       a.registered, a.passive, a.busy, a.hindrance, a.blocked_since, a.transcripts_since, a.last_active_at,
       r.* EXCLUDE (message_id), coalesce(r.read_at, m.sent_at) AS reached_at,
       greatest(reached_at, m.due_at) AS ready_at,
       -- One turn may end within the pause that a fleet leaves between two looks.
       m.unread AND coalesce(l.ended_at > ready_at + grace, false) AS left_by_turns,
       d.deaf_since, d.deaf_evidence,
       d.deaf_since IS NOT NULL AND ((m.unread AND NOT (a.ready AND is_live())) OR r.read_at >= d.deaf_since) AS deaf,
       coalesce(m.handover IN ('failed', 'dropped'), false) AS refused,
       -- A queue may hold a row through an idle spell on purpose, and drain it when the running turn ends.
       i.idle OR (m.held IS NULL AND coalesce(ready_at <= i.passed_by, false)) AS overlooked,
       -- A silent turn that does have a message in hand is a stall, or waits on a person.
       m.held IS NOT NULL AND coalesce(a.busy_at <= sweep_now() - s.queue_silence, false) AND a.blocked_since IS NULL
           AND m.agent_id NOT IN (SELECT agent_id FROM main.messages WHERE fate = 'running') AS jammed,
       NOT m.untraced AND g.since IS NOT NULL AS in_gap,
       in_gap OR (NOT (m.untraced AND m.unread) AND coalesce(a.unreadable_at >= m.sent_at, false)) AS unreadable,
       c.owner_gone, c.frees_at, coalesce(c.claimed_at <= sweep_now() - s.take_over_after, false) AS claim_overdue,
       h.sure AS taken_over, w.kind AS awaits
FROM (FROM pieces ANTI JOIN cut_short USING (work_id)) p JOIN main.messages m ON m.message_id = p.work_id
JOIN main.agents a ON a.agent_id = m.agent_id JOIN thresholds s ON s.agent_id = m.agent_id
JOIN idleness i ON i.agent_id = m.agent_id AND i.grace = s.message_grace
LEFT JOIN printings r ON r.message_id = m.message_id LEFT JOIN deafness d ON d.agent_id = m.agent_id
LEFT JOIN last_turn_but_one l ON l.agent_id = m.agent_id
LEFT JOIN main.transcript_gaps g ON g.agent_id = m.agent_id AND coalesce(r.read_at, m.sent_at) > g.since
    AND coalesce(r.read_at, m.sent_at) <= g.until
LEFT JOIN main.claims c ON c.message_id = m.message_id AND c.released_at IS NULL
LEFT JOIN facts.holds h ON h.item_id = m.message_id AND m.withdrawn
LEFT JOIN open_waits w ON w.agent_id = m.agent_id
WHERE p.fate IN ('unseen', 'withdrawn') OR (p.held IS NOT NULL AND p.fate NOT IN ('done', 'delivered'))
QUALIFY row_number() OVER (PARTITION BY p.work_id ORDER BY c.claimed_at DESC) = 1;

-- What the turns around each one show.
CREATE TABLE surroundings AS
WITH traced AS (FROM missing WHERE NOT untraced AND NOT withdrawn AND reached_at >= transcripts_since - INTERVAL 1 DAY),
ahead AS (
    SELECT work_id, bool_or(t.outcome = 'stopped') AS behind_a_stop,
           arg_min({turn_id: t.turn_id, ended_at: t.ended_at,
                    evidence: coalesce(t.restart_evidence, t.sequel_evidence, t.last_evidence)}, t.started_at)
               FILTER (t.outcome = 'died') AS dead_turn
    FROM traced m JOIN (FROM main.turns WHERE outcome IN ('died', 'stopped')) t USING (agent_id)
    WHERE t.turn_id = m.queued_turn_id OR m.reached_at BETWEEN t.started_at AND t.ended_at
    GROUP BY ALL
),
-- One session ran on both sides of it, so its transcript has no gap to hide in.
worked AS (
    SELECT agent_id, e.started_at, max(t.started_at) AS worked_at
    FROM main.turns t JOIN main.sessions e USING (agent_id, session_id) WHERE t.outcome = 'completed' GROUP BY ALL
)
SELECT work_id, coalesce(behind_a_stop, false) AS behind_a_stop, dead_turn,
       coalesce(m.covered, EXISTS (
           FROM worked w WHERE w.agent_id = m.agent_id AND w.started_at <= m.sent_at AND w.worked_at > m.sent_at
       )) AS passed_over,
       -- The session's queue died with it, and the fleet has not replayed the work ahead: both go in one re-send.
       NOT m.unread AND EXISTS (FROM pieces p WHERE p.agent_id = m.agent_id AND p.last_turn_id = dead_turn.turn_id
                                  AND p.fate = 'died') AS went_with_it
FROM traced m LEFT JOIN ahead USING (work_id);

CREATE TABLE undelivered AS
WITH known AS (
    SELECT *,
           -- Why its absence from the transcripts shows nothing.
           CASE WHEN NOT registered THEN agent || ' is not one of the fleet''s agents, so nothing records what it takes in'
                WHEN transcripts_since IS NULL THEN 'no transcript of ' || agent || ' was found'
                WHEN untraced THEN 'this fleet''s messages need not show in a transcript, and none does'
                WHEN excuse IS NOT NULL THEN excuse
                WHEN reached_at < transcripts_since - INTERVAL 5 MINUTES AND NOT (refused AND unread)
                    THEN 'the transcripts of ' || agent || ' begin later'
                WHEN in_gap AND NOT refused AND dead_turn IS NULL
                    THEN 'the agent was at work then, and its transcript is missing' END AS blind_spot,
           CASE WHEN NOT registered OR fate <> 'unseen' THEN false
                WHEN passive AND unread THEN left_by_turns
                WHEN blind_spot IS NULL AND went_with_it THEN true
                WHEN ready_at > sweep_now() - grace THEN false
                WHEN untraced THEN refused OR (unread AND (overlooked OR jammed))
                -- With no transcript, only the fleet's own word of failure counts.
                WHEN transcripts_since IS NULL THEN refused AND (unread OR coalesce(last_active_at < sent_at, true))
                ELSE blind_spot IS NULL AND (overlooked OR (refused AND NOT unread)) END AS late
    FROM missing LEFT JOIN surroundings USING (work_id)
),
staged AS (
    SELECT *,
           CASE WHEN taken_over IS NOT NULL THEN 'orphaned'
                WHEN withdrawn OR fate = 'withdrawn' THEN 'withdrawn'
                WHEN waits_for IS NOT NULL THEN 'held'
                WHEN held = 'claimed' THEN CASE WHEN owner_gone IS NULL THEN 'claimed' ELSE 'orphaned' END
                WHEN late THEN CASE WHEN unread THEN 'stranded' ELSE 'undelivered' END
                WHEN unread THEN 'queued'
                WHEN handover = 'finished' AND blind_spot IS NOT NULL THEN 'received'
                WHEN blind_spot IS NOT NULL AND NOT (refused AND ready_at > sweep_now() - grace) THEN 'unseen'
                WHEN busy THEN 'queued'
                ELSE 'handed' END AS stage,
           CASE WHEN stage IN ('stranded', 'undelivered') OR taken_over IS NOT NULL
                     OR (stage = 'orphaned' AND claim_overdue AND fate = 'unseen') THEN stage END AS loss
    FROM known
)
SELECT work_id, stage, loss, loss IS NOT NULL AS cut_off, unreadable, coalesce(dead_turn.ended_at, ready_at) AS since,
       CASE WHEN loss IS NOT NULL THEN since END AS lost_at,
       coalesce(cause_evidence, dead_turn.evidence, CASE WHEN deaf THEN deaf_evidence END, handover_evidence)
           AS state_evidence,
       stage = 'received' AS answered, session_id, known_from,
       -- A sender hears nothing of a failed delivery, so what it writes in the next moments belongs with this.
       greatest(ready_at + grace, dead_turn.ended_at) AS failed_at,
       CASE WHEN loss IS NULL THEN false
            WHEN stage = 'orphaned' THEN coalesce(taken_over, true)
            WHEN untraced THEN NOT in_doubt
            ELSE NOT in_doubt AND transcripts_since IS NOT NULL AND NOT coalesce(behind_a_stop OR unsure, false)
                 AND coalesce(refused OR dead_turn IS NOT NULL OR (passed_over AND NOT unread), false) END AS failed,
       CASE WHEN stage = 'queued' AND hindrance IN ('disabled', 'stopped') THEN 'a person to start ' || agent
            WHEN stage = 'queued' AND passive THEN 'a look at the inbox'
            WHEN stage = 'queued' AND blocked_since IS NOT NULL THEN 'a person'
            WHEN stage = 'queued' AND busy THEN 'the running turn'
            WHEN stage = 'queued' THEN 'the fleet to deliver it'
            WHEN stage = 'handed' THEN 'a turn to take it in'
            WHEN stage = 'held' THEN waits_for
            WHEN held = 'claimed' AND loss IS NULL THEN 'the claim on it' END AS waits_on,
       CASE WHEN stage = 'held' AND due_at > sweep_now() THEN due_at WHEN loss IS NULL THEN frees_at END AS until,
       CASE WHEN taken_over IS NOT NULL THEN 'sweeper took it out of the fleet''s queue, and no turn has had it yet'
            WHEN stage = 'withdrawn' THEN 'it was cancelled, or its agent put away, before a turn took it'
            WHEN stage = 'held' THEN 'it is waiting for ' || waits_for
            WHEN stage = 'claimed' THEN 'it is claimed, and has not been sent'
            WHEN stage = 'orphaned' THEN 'its claim is orphaned: ' || owner_gone
            WHEN stage = 'received'
                THEN 'the fleet''s records show that it was read, and then a turn''s end or an answer'
            WHEN stage = 'unseen'
                THEN CASE WHEN handover = 'handed' THEN 'the fleet says that it handed it over, but '
                          ELSE 'the fleet stored it, but ' END || blind_spot
            WHEN waits_on = 'a person'
                THEN 'it is queued behind a turn that is waiting on a person''s ' || coalesce(awaits, 'answer')
            WHEN waits_on = 'the running turn' THEN 'it is queued behind a turn that is still running'
            WHEN stage = 'queued' THEN 'it is unread, and waits for ' || waits_on
            WHEN stage = 'handed' THEN 'no turn has taken it in yet'
            WHEN deaf AND cause IS NULL
                THEN CASE WHEN unread THEN 'it is unread' ELSE 'it was marked as read, and never shown' END
                     || '; the session''s Monitor expired at ' || say_time(deaf_since) || ', and was not started again'
            WHEN handover_note IS NOT NULL THEN handover_note
            WHEN cause IS NOT NULL THEN cause
            WHEN unread THEN 'it is still unread in the inbox'
            WHEN handover = 'failed' THEN 'the fleet stored it and failed to hand it over'
            WHEN handover = 'dropped' THEN 'the session dropped it'
            WHEN dead_turn IS NOT NULL THEN 'it was queued behind a turn that died, and was never shown'
            ELSE 'it was marked as read, and never shown' END AS note
FROM staged;

CREATE TABLE missed_wakes AS
WITH known AS (
    SELECT p.work_id, p.replaced_at, p.miss, w.* EXCLUDE (replaced_at), a.disabled_since,
           coalesce(a.unreadable_at >= w.fired_at, false) AS unreadable,
           coalesce(u.witnessed, false) AS witnessed, w.outcome IN ('handed', 'pending') AS unconfirmed,
           p.miss = 'no_receipt' AS at_once,
           w.fired_at > sweep_now() - i.grace AS young, i.idle OR coalesce(w.fired_at <= i.passed_by, false) AS overlooked,
           -- The prompt was handed to the session, or may have been, so it can be waiting behind a turn. So can the
           -- fire that is to replace a dropped one.
           NOT at_once AND coalesce(
               w.outcome IN ('handed', 'pending', 'abandoned') OR (w.outcome = 'dropped' AND w.next_fired_at IS NOT NULL)
               OR (w.outcome = 'failed' AND w.failure IN ('timeout', 'no_receipt')), false) AS may_be_queued,
           -- If any turn began just then, the prompt was only edited since.
           coalesce(n.started_at <= w.fired_at + INTERVAL 1 MINUTE, false) AS turn_followed,
           u.wake_id IS NULL OR w.outcome IS NULL OR (w.outcome = 'missed' AND NOT is_live()) AS out_of_sight
    FROM pieces p JOIN main.wakes w ON w.wake_id = p.work_id LEFT JOIN main.undelivered_wakes u ON u.wake_id = p.work_id
    JOIN main.agents a ON a.agent_id = p.agent_id JOIN thresholds s ON s.agent_id = p.agent_id
    JOIN idleness i ON i.agent_id = p.agent_id
        AND i.grace = CASE p.miss WHEN 'no_receipt' THEN s.instant_grace ELSE s.wake_grace END
    ASOF LEFT JOIN main.turns n ON n.agent_id = p.agent_id AND n.started_at >= w.fired_at - INTERVAL 1 SECOND
    WHERE p.fate = 'unseen'
)
SELECT work_id, fired_at AS since, fired_at AS failed_at, outcome_evidence AS state_evidence, unreadable,
       -- A hand-over shows no fault by itself.
       CASE WHEN out_of_sight THEN 'unseen'
            WHEN young THEN 'handed'
            WHEN unconfirmed AND (NOT witnessed OR prompt IS NULL OR turn_followed OR replaced_at IS NOT NULL)
                THEN 'unseen'
            WHEN may_be_queued AND NOT overlooked AND replaced_at IS NULL THEN 'queued'
            ELSE 'undelivered' END AS arrival,
       CASE WHEN withdrawn OR disabled_since IS NOT NULL THEN 'withdrawn' ELSE arrival END AS stage,
       CASE WHEN arrival = 'undelivered' THEN miss END AS loss, stage = 'undelivered' AS cut_off,
       CASE WHEN loss IS NOT NULL THEN fired_at END AS lost_at,
       loss IS NOT NULL AND CASE WHEN outcome = 'missed' THEN NOT in_doubt
                                 ELSE NOT unconfirmed AND (witnessed OR failure IS NOT DISTINCT FROM 'skipped') END
           AS failed,
       CASE stage WHEN 'handed' THEN 'a turn to take it in' WHEN 'queued' THEN 'the running turn' END AS waits_on,
       CASE WHEN withdrawn THEN 'it was withdrawn'
            WHEN stage = 'withdrawn' THEN 'the agent is disabled'
            WHEN stage = 'handed' THEN 'it has only just fired'
            WHEN stage = 'queued' THEN 'it may be queued behind a turn'
            WHEN stage = 'unseen' AND outcome = 'missed'
                THEN 'it was due, and no fire is recorded, but the copy may be older than that'
            WHEN stage = 'unseen' THEN 'it fired, and no transcript shows whether it arrived'
            WHEN at_once THEN 'the wake failed at once, with no receipt'
            WHEN outcome = 'missed' THEN 'it was due, and the scheduler never fired it'
            WHEN outcome = 'handed' THEN 'it was handed to the session, and never appeared there'
            WHEN outcome = 'pending' AND source IS NULL THEN 'it was due, and the session''s timer never fired'
            WHEN outcome = 'pending' THEN 'it is still pending, though the agent has been idle'
            WHEN outcome = 'dropped' THEN 'the scheduler dropped it undelivered'
            WHEN outcome = 'parked' THEN 'the scheduler parked it after its replays failed'
            WHEN outcome = 'abandoned' THEN 'the scheduler gave up waiting for a receipt'
            WHEN failure = 'timeout' THEN 'the wait for its receipt timed out'
            WHEN failure = 'skipped' THEN 'it was skipped, since the agent had no session'
            WHEN failure = 'canceled' THEN 'its delivery was canceled'
            ELSE 'its delivery failed' END AS note
FROM known;
