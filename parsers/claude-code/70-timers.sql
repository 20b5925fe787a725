-- A session's own timers: each fire, and each that was due and never came.
-- only if: SELECT 1 FROM intakes WHERE author = 'timer' UNION ALL SELECT 1 FROM raw_rows WHERE timer_prompt IS NOT NULL

-- A cron line names no zone, so a fire is judged by the longest time that can lie between two.
CREATE MACRO longest_gap(fields) AS CASE
    WHEN len(fields) <> 5 OR fields[3] <> '*' OR fields[4] <> '*' THEN NULL
    WHEN fields[5] <> '*' THEN INTERVAL 169 HOURS
    WHEN regexp_full_match(fields[2], '\*/\d\d?') THEN to_hours(fields[2][3:]::INTEGER + 1)
    WHEN fields[2] <> '*' THEN INTERVAL 25 HOURS
    WHEN regexp_full_match(fields[1], '\*(/[1-9]\d?)?') THEN to_minutes(coalesce(try_cast(fields[1][3:] AS INTEGER), 1))
    ELSE INTERVAL 1 HOUR END;

-- A session has one wake-up at a time: the next call replaces it, or stops it.
CREATE TABLE timers AS
WITH calls AS (
    SELECT file_id, tool_id, tool, uuid, timer_prompt AS prompt, cron, target, place, from_iso(timestamp) AS ts
    FROM raw_rows WHERE tool IN ('CronCreate', 'CronDelete', 'ScheduleWakeup') AND by_now(ts)
)
SELECT session_id, prompt, c.ts, c.place, c.cron, r.due IS NOT NULL OR r.timer IS NOT NULL AS made,
       CASE WHEN c.tool = 'CronCreate' THEN r.timer ELSE 'wake-up of ' || left(session_id, 8) END AS timer_id,
       from_epoch_ms(r.due) AS first_due,
       CASE WHEN r.recurring THEN longest_gap(string_split_regex(trim(c.cron), '\s+')) END AS gap,
       least(c.ts + to_milliseconds(coalesce(r.max_age, 2.592e8)::BIGINT),  -- older versions end one after three days
             (SELECT min(d.ts) FROM calls d WHERE d.target = r.timer),
             lead(c.ts) OVER (PARTITION BY session_id, timer_id ORDER BY c.ts)) AS ends_at
FROM calls c JOIN session_files USING (file_id)
JOIN (FROM raw_rows WHERE type = 'user' AND tool_id IN (SELECT tool_id FROM calls)) r USING (file_id, tool_id)
WHERE c.tool <> 'CronDelete'
QUALIFY row_number() OVER (PARTITION BY c.uuid ORDER BY file_id) = 1;

CREATE TABLE fires AS
WITH marked AS (SELECT uuid AS intake_id, any_value(timer) AS timer FROM raw_rows WHERE timer IS NOT NULL GROUP BY ALL)
SELECT session_id, i.text AS prompt, taken_at, i.evidence,
       coalesce((SELECT arg_max(timer_id, (timer_id = timer, ts)) FROM timers t
                 WHERE t.timer_id = timer OR (t.session_id = i.session_id AND t.ts < taken_at
                                              AND (t.prompt = i.text OR t.cron IS NULL))),
                timer, left(md5(i.text), 8)) AS timer_id
FROM intakes i LEFT JOIN marked USING (intake_id) WHERE author = 'timer' AND via = 'prompt' AND i.text IS NOT NULL;

-- A fire can be a quarter of an hour late. A wake-up is called off by any turn that begins before it.
CREATE TABLE overdue AS
WITH awaited AS (
    SELECT t.*, CASE WHEN f.taken_at > t.ts THEN f.taken_at END AS fired_at,
           coalesce(CASE WHEN fired_at IS NULL THEN first_due END, coalesce(fired_at, t.ts) + gap) AS due_at,
           least(ends_at, sweep_now(), CASE WHEN exited_at > t.ts THEN exited_at END,
                 list_min(list_filter(shutdowns, lambda shut: shut > greatest(t.ts, f.taken_at)))) - INTERVAL 15 MINUTES AS judged_to,
           s.last_at
    FROM timers t JOIN sessions s USING (session_id)
    LEFT JOIN (SELECT timer_id, max(taken_at) AS taken_at FROM fires GROUP BY ALL) f USING (timer_id)
    LEFT JOIN (SELECT session_id, list(ts) AS shutdowns FROM steps JOIN session_files USING (file_id)
               WHERE kind = 'shutdown' GROUP BY ALL) USING (session_id)
    WHERE made
)
SELECT *, unnest(CASE WHEN gap IS NULL THEN [due_at] ELSE generate_series(due_at, judged_to, gap)[:100] END) AS missed_at
FROM awaited a
WHERE due_at <= judged_to
  AND (cron IS NOT NULL OR NOT EXISTS (FROM turns t WHERE t.session_id = a.session_id AND t.started_at BETWEEN a.ts AND due_at));

-- A timer may be due days after its session's last row.
INSERT INTO whole_files
SELECT place.file FROM timers WHERE made AND ends_at > sweep_now() - INTERVAL 1 DAY
UNION SELECT place.file FROM overdue;

CREATE TABLE wakes AS
SELECT session_id, timer_id AS schedule_id, 'timer ' || timer_id AS schedule, prompt, taken_at AS fired_at,
       'delivered' AS outcome, evidence
FROM fires
UNION ALL BY NAME
SELECT session_id, timer_id AS schedule_id, 'timer ' || timer_id AS schedule, prompt, missed_at AS fired_at,
       gap IS NULL AS one_shot, 'pending' AS outcome, last_at < missed_at AS in_doubt,
       cite(place, ts, concat_ws(': ', cron, prompt)) AS evidence
FROM overdue;
