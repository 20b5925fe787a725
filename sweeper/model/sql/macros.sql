-- What parsers, rules and queries share. sweep_now() and is_live() are defined for each sweep.

CREATE TYPE citation AS STRUCT(
    source VARCHAR, locator VARCHAR, "time" TIMESTAMP, earliest TIMESTAMP, latest TIMESTAMP, excerpt VARCHAR
);
CREATE TYPE origin AS STRUCT(stream VARCHAR, file VARCHAR, key VARCHAR, "column" VARCHAR, path VARCHAR);

-- Time

-- A copy is judged as of --now, so anything later is left out.
CREATE MACRO by_now(t) AS is_live() OR t IS NULL OR t <= sweep_now();
-- A time that has not come yet. The clock was wrong when it was written, or is wrong now.
CREATE MACRO is_ahead(t) AS t > sweep_now() + INTERVAL 5 MINUTES;
-- When sweeps first saw the clock right again after it was ahead. A live sweep that knows of that defines it anew.
CREATE MACRO came_back_at() AS NULL::TIMESTAMP;
-- A parser that knows the window is given a view_start() of its own. Otherwise, and in a whole build, it is NULL.
CREATE MACRO view_start() AS NULL::TIMESTAMP;
CREATE MACRO in_view(t) AS view_start() IS NULL OR t IS NULL OR t >= view_start();
-- The same for a stored number of seconds or milliseconds. This form lets a scan pass over whole runs of old rows.
CREATE MACRO epoch_in_view(s) AS view_start() IS NULL OR s >= epoch(view_start());
CREATE MACRO epoch_ms_in_view(ms) AS view_start() IS NULL OR ms >= epoch_ms(view_start());
-- Whether a row of that time was read only after that time was archived.
CREATE MACRO is_late(seen_at, t) AS
    view_start() IS NOT NULL AND seen_at > archived_at() AND seen_at < sweep_now() + INTERVAL 1 DAY AND t < window_cut();
CREATE MACRO if_by_now(t) AS CASE WHEN by_now(t) THEN t END;
-- Unix seconds, where 0 means never.
CREATE MACRO from_epoch(s) AS CASE WHEN s > 0 AND s < 1e11 THEN make_timestamp((s * 1e6)::BIGINT) END;
CREATE MACRO from_epoch_ms(ms) AS CASE WHEN ms > 0 AND ms < 1e14 THEN make_timestamp(ms::BIGINT * 1000) END;
-- A cast to TIMESTAMP alone would drop a zone offset instead of applying it.
CREATE MACRO from_iso(t) AS
    CASE WHEN t LIKE '%Z' THEN try_cast(t AS TIMESTAMP) ELSE try_cast(t AS TIMESTAMPTZ)::TIMESTAMP END;

-- Gives each line of a log its earliest and latest time, from the anchors on either side of it and from when the
-- reader saw the file grow. The table needs position, anchor, written_after and written_before. Where the two
-- disagree the anchors win: a folder that is synced from elsewhere grows long after its lines were written.
CREATE MACRO with_time_bounds(lines) AS TABLE
    WITH neighbours AS (
        SELECT position,
               last_value(anchor IGNORE NULLS) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) AS anchor_before,
               last_value(anchor IGNORE NULLS) OVER (ORDER BY position DESC ROWS UNBOUNDED PRECEDING) AS anchor_after
        FROM query_table(lines)
    )
    SELECT l.*,
           CASE WHEN anchor_before > anchor_after THEN anchor_after
                WHEN written_after > anchor_after THEN anchor_before
                ELSE greatest(anchor_before, written_after) END AS earliest,
           CASE WHEN anchor_before > anchor_after THEN anchor_before
                WHEN written_before < anchor_before THEN anchor_after
                ELSE least(anchor_after, written_before) END AS latest
    FROM query_table(lines) l JOIN neighbours USING (position);

-- Evidence

CREATE MACRO cite(place, t, excerpt) AS CASE WHEN place IS NOT NULL THEN
    {source: place.file, locator: place.locator, "time": t, earliest: NULL, latest: NULL,
     excerpt: left(coalesce(excerpt, ''), 400)}::citation END;
CREATE MACRO cite_between(place, earliest, latest, excerpt) AS
    {source: place.file, locator: place.locator, "time": CASE WHEN earliest = latest THEN earliest END,
     earliest: earliest, latest: latest, excerpt: left(excerpt, 400)}::citation;

-- Text

-- Terminals alter white space and drop control characters, so texts are compared without either. Some fleets spell a
-- line break as \n, and a tab as \t.
-- Each match of a pattern is slow, so plain spaces go first.
CREATE MACRO squash(text) AS regexp_replace(replace(text, ' ', ''), '(?:[\x00-\x1f\x7f\x{a0}]|\\[nt])+', '', 'g');
-- A CLI may say where it has cut a text. These take a squashed one.
CREATE MACRO before_cut(text) AS
    regexp_replace(text, '(?:\.\.\.\(truncated\)|(?:…|\.\.\.)\[?\d+(?:tokens|chars|characters|lines)truncated).*', '');
CREATE MACRO says_cut(text) AS contains(text, 'truncated') AND before_cut(text) <> text;
-- Stands for a text where it is only compared. Sorting and joining numbers is far quicker.
-- DuckDB hashes eight bytes at a time and hardly mixes the last of each, so 'Run job0 on box0.' and 'Run job7 on box5.'
-- have one hash. In the shifted copy those bytes are mixed well.
CREATE MACRO key_of(text) AS CASE WHEN text IS NOT NULL THEN hash(text, '    ' || text) END;
-- For a command that a person is to paste.
CREATE MACRO shell_word(text) AS '''' || replace(text, '''', '''\''''') || '''';
-- The same, keeping line breaks and with one at each end, to find a text only as whole lines of another.
CREATE MACRO as_lines(text) AS
    regexp_replace(
        e'\n' || regexp_replace(replace(text, ' ', ''), '[\x00-\x09\x0b\x0c\x0e-\x1f\x7f\x{a0}]+', '', 'g') || e'\n',
        '[\r\n]{2,}|\r', e'\n', 'g');
-- Whether one such text holds another: as whole lines, after a label, or anywhere if it is long enough to be sure.
CREATE MACRO holds_lines(whole, part) AS
    contains(whole, part) OR contains(whole, ':' || part[2:])
    OR (length(part) > 40 AND contains(whole, trim(part, e'\n')));
-- A tool's text, out of the JSON that an MCP server and then a CLI may each have wrapped it in.
CREATE MACRO unwrap_once(text) AS coalesce(
    try(list_filter(
        json_extract_string(regexp_extract(text, '(?sm)^\s*(?:\{\s*"|\[\s*\{).*'),
                            ['$.result', '$[0].text', '$.content[0].text', '$.output']),
        lambda found: found IS NOT NULL)[1]),
    text);

-- A call as `turns.tools` names it. A skill's script, such as agmsg's inbox.sh, is given with its command, but only if
-- that runs nothing else: `inbox.sh && make deploy` must not pass for reading an inbox.
CREATE MACRO tool_call(tool, command) AS CASE
    WHEN regexp_full_match(command, '\s*((ba)?sh +)?["'']?[^\s;&|]*/scripts/[^\s;&|]+\.sh["'']?( .*)?\s*')
        AND NOT regexp_matches(regexp_replace(command, '"[^"$`]*"|''[^'']*''|\$\(pwd\)|2>&1', '', 'g'), '[;&|`(]')
        THEN tool || ' ' || trim(command, e' \n')
    ELSE tool END;

-- What stands for a piece of work in the marker of sweeper's own message: [sweeper-<ref>-<try>].
CREATE MACRO marker_ref(id) AS left(md5(id), 12);
CREATE MACRO markers_in(text) AS regexp_extract_all(text, '\[(sweeper-[0-9a-f]{12}-[0-9]+)\]', 1);
CREATE MACRO ref_in(marker) AS substr(marker, 9, 12);
CREATE MACRO from_marker(text) AS regexp_extract(text, '(?s)\[sweeper-[0-9a-f]{12}-[0-9]+\] .*');
-- These know the wording of recovery/message.py, and that of earlier releases. A letter holds re-sends or notices, and
-- may have a pointer to its whole text in front.
CREATE MACRO past_pointer(text) AS
    regexp_replace(text, '(?s)^\[sweeper-\S+\] This message may reach you cut short\..*?(\[sweeper-)', '\1');
CREATE MACRO is_resend(text) AS regexp_matches(text, '^\[sweeper-\S+\] (Item \d+ of \d+\. )?sweeper is re-sending ');
CREATE MACRO is_notice(text) AS regexp_matches(text, '(?s)^\[sweeper-\S+\] .*sweeper, which looks for lost work\.');
CREATE MACRO is_letter(text) AS is_resend(past_pointer(text)) OR is_notice(text);
-- Each re-send or notice of a letter, from its marker on. A marker that one of them quotes opens no item.
CREATE MACRO items_in(text) AS string_split(
    regexp_replace(
        replace(past_pointer(text), chr(1), ''),
        CASE WHEN is_resend(past_pointer(text))
             THEN '(?:\n|\\n)(\[sweeper-[0-9a-f]{12}-[0-9]+\] Item \d+ of \d+\. sweeper is re-sending )'
             ELSE '(?:\n|\\n)(\[sweeper-[0-9a-f]{12}-1\] )' END,
        chr(1) || '\1', 'g'),
    chr(1));
CREATE MACRO markers_of(items) AS list_transform(items, lambda item: markers_in(item)[1]);

-- Wording

CREATE MACRO counted(n, noun) AS n || ' ' || noun || CASE WHEN n = 1 THEN '' ELSE 's' END;
CREATE MACRO say_time(t) AS strftime(t, '%Y-%m-%d %H:%M UTC');
CREATE MACRO say_seconds(s) AS CASE
    WHEN s < 120 THEN greatest(s, 0)::BIGINT || ' s'
    WHEN s < 7200 THEN floor(s / 60)::BIGINT || ' min'
    WHEN s < 172800 THEN floor(s / 3600)::BIGINT || ' h'
    ELSE floor(s / 86400)::BIGINT || ' days' END;
CREATE MACRO say_span(span) AS say_seconds(epoch(span));
-- 3, 4, 5 and 9 as "3-5, 9".
CREATE MACRO say_ranges(ids) AS nullif(array_to_string(list_transform(
    list_sort(list_distinct(list_transform(ids, lambda id: {number: try_cast(id AS BIGINT), id: id}))),
    lambda one: CASE
        WHEN NOT coalesce(list_contains(ids, (one.number - 1)::VARCHAR), false) THEN ', ' || one.id
        WHEN NOT list_contains(ids, (one.number + 1)::VARCHAR) THEN '-' || one.id END), '')[3:], '');
CREATE MACRO say_names(names) AS array_to_string(list_sort(list_distinct(names)), ', ');
-- For a title, which must fit a phone: two names of many, and a cause's first clause with its UUIDs cut short.
CREATE MACRO say_few(names) AS CASE WHEN len(list_distinct(names)) <= 3 THEN say_names(names)
    ELSE say_names(list_sort(list_distinct(names))[:2]) || ' and ' || (len(list_distinct(names)) - 2) || ' more' END;
CREATE MACRO say_clipped(text) AS CASE WHEN length(text) <= 72 THEN text ELSE regexp_replace(left(text, 71), ',? \S*$', '') || '…' END;
CREATE MACRO say_briefly(text) AS say_clipped(regexp_replace(
    regexp_replace(text, '(?s)(; |, because |\n).*', ''), '([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}', '\1', 'g'));
-- A name in a command that a person reads.
CREATE MACRO say_word(text) AS CASE WHEN regexp_full_match(text, '\w[\w./-]*') THEN text ELSE shell_word(text) END;
