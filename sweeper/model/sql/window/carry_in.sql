-- Trims the facts to the window, and adds what was carried forward. A row of `late_evidence` calls for a whole build.

-- A fact from before the cut is new or has changed, or something from then has gone on since. Or a log's files are
-- numbered anew, so that the positions of archived restarts no longer compare with those of new ones.
INSERT INTO facts.late_evidence
SELECT NULL FROM recent.dates ANTI JOIN carried.dates USING (digest)
WHERE begun_at < window_cut() OR id IN (SELECT id FROM carried.dates)
UNION ALL SELECT source FROM facts.messages WHERE sent_at < window_cut() AND handed_at > judged_at()
UNION ALL SELECT source FROM facts.turns WHERE started_at < window_cut() AND last_at > judged_at()
UNION ALL SELECT source FROM facts.files f JOIN carried.generations c USING (source, stream, file_id)
          WHERE f.generation <> c.generation;

DELETE FROM facts.messages WHERE sent_at < window_start();
DELETE FROM facts.deliveries WHERE delivered_at < window_start();
DELETE FROM facts.jobs WHERE started_at < window_start();
DELETE FROM facts.log_events WHERE latest < window_start();
DELETE FROM facts.intakes WHERE taken_at < window_start();
DELETE FROM facts.turns WHERE started_at < window_start();
DELETE FROM facts.restarts WHERE latest < window_start();
DELETE FROM facts.wakes WHERE fired_at < window_start();
INSERT INTO facts.intakes FROM carried.intakes;
INSERT INTO facts.turns FROM carried.turns;
INSERT INTO facts.restarts FROM carried.restarts;
INSERT INTO facts.wakes FROM carried.wakes;

-- Of a session that began before the window, a parser sees only the end.
UPDATE facts.sessions s
SET started_at = c.started_at, evidence = c.evidence, continues = c.continues,
    working_dir = coalesce(c.working_dir, s.working_dir), version = coalesce(s.version, c.version),
    agent = coalesce(s.agent, c.agent), role = coalesce(s.role, c.role), runs_in = coalesce(s.runs_in, c.runs_in),
    last_at = greatest(s.last_at, c.last_at), exited_at = greatest(s.exited_at, c.exited_at),
    unreadable_at = greatest(s.unreadable_at, c.unreadable_at)
FROM carried.sessions c WHERE c.source = s.source AND c.session_id = s.session_id;
INSERT INTO facts.sessions FROM carried.sessions ANTI JOIN facts.sessions USING (source, session_id);

-- A turn was archived with no end, and its session has woken.
INSERT INTO facts.late_evidence
SELECT source FROM (
    SELECT source, session_id FROM facts.turns WHERE started_at <= judged_at() GROUP BY ALL
    HAVING arg_max(outcome, started_at) = 'open' AND max(started_at) < window_cut()
) JOIN facts.sessions USING (source, session_id)
WHERE last_at > judged_at();
