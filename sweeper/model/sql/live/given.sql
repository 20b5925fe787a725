-- Those of the sessions $1 that began with a prompt from their fleet: its orientation, a message or a wake.
WITH openings AS (
    SELECT session_id, claimant, taken_at, i.rowid AS intake
    FROM facts.intakes i JOIN claimed_sessions USING (source, session_id)
    WHERE via = 'prompt' AND session_id IN (SELECT unnest($1)) AND session_id NOT IN (SELECT session_id FROM carried.sessions)
    QUALIFY row_number() OVER (PARTITION BY session_id ORDER BY taken_at) <= 3
),
prompts AS (SELECT o.*, text FROM openings o JOIN facts.intakes i ON i.rowid = o.intake),
sent AS (
    SELECT source || '/' || agent AS claimant, body, coalesce(handed_at, sent_at) AS sent_at FROM facts.messages
    UNION ALL SELECT source || '/' || agent, prompt, fired_at FROM facts.wakes
)
SELECT session_id FROM prompts, facts.own_prompts WHERE regexp_matches(text, pattern)
UNION
SELECT session_id FROM prompts JOIN sent USING (claimant)
WHERE sent_at BETWEEN taken_at - INTERVAL 10 MINUTES AND taken_at + INTERVAL 1 MINUTE AND body <> ''
  AND holds_lines(as_lines(text), as_lines(body));
