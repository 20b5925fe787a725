-- The sources themselves: what was read, and what could not be.

CREATE VIEW main.log_events AS
SELECT source || '/' || agent AS agent_id, agent, source, position, event, earliest, latest, text, evidence
FROM facts.log_events WHERE by_now(earliest) AND by_now(latest);

CREATE TABLE main.sources AS
WITH troubles AS (
    SELECT source, list({problem: problem, evidence: evidence} ORDER BY problem) AS problems FROM facts.problems
    GROUP BY ALL
),
activity AS (
    SELECT source, max(t) AS last_event_at FROM (
        SELECT source, sent_at AS t FROM main.messages
        UNION ALL SELECT source, last_at FROM main.turns
        UNION ALL SELECT source, fired_at FROM main.wakes WHERE outcome IS DISTINCT FROM 'missed'
        UNION ALL SELECT source, last_event_at FROM carried.sources
    ) GROUP BY ALL
)
SELECT source, kind, path, era, last_event_at, coalesce(problems, []) AS problems, coalesce(notes, []) AS notes
FROM facts.sources
LEFT JOIN (SELECT source, say_names(list(era)) AS era FROM facts.eras GROUP BY ALL) USING (source)
LEFT JOIN (SELECT source, list(note ORDER BY note) AS notes FROM facts.notes GROUP BY ALL) USING (source)
LEFT JOIN troubles USING (source) LEFT JOIN activity USING (source);

CREATE TABLE main.files AS
SELECT source, stream, path, present, modified_at, lines, known_lines, bad_lines, recent_lines, recent_bad_lines,
       last_bad_line
FROM facts.files WHERE lines IS NOT NULL;

CREATE VIEW main.intakes AS
WITH first_copies AS (
    SELECT arg_min(i.rowid, source) AS intake
    FROM facts.intakes i JOIN main.sessions s USING (source, session_id)
    WHERE by_now(taken_at) AND text IS NOT NULL GROUP BY key_of(agent_id), key_of(intake_id)
)
SELECT s.agent_id, s.agent, source, session_id, i.turn_id, i.taken_at, i.via, i.tool, i.text, i.evidence
FROM facts.intakes i JOIN main.sessions s USING (source, session_id) SEMI JOIN first_copies ON intake = i.rowid;

CREATE VIEW main.expectations AS FROM facts.expectations;
CREATE VIEW main.occurrences AS
SELECT work_id, name, agent_id, artifact, wake_id, opened_at, due_at, seen_at, made_at FROM facts.occurrences;
