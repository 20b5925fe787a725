-- Finds one kind of header in what sessions took in. Run once for each envelope; $sender, $stamp and $ref number its
-- groups.
INSERT INTO headers BY NAME
WITH texts AS (
    SELECT * REPLACE (CASE WHEN via = 'tool' THEN unwrap_once(unwrap_once(text)) ELSE text END AS text)
    FROM intakes
    WHERE CASE WHEN $tool IS NULL THEN via <> 'tool' ELSE via = 'tool' AND regexp_matches(tool, $tool) END
),
found AS (
    SELECT *, regexp_extract_all(text, $header) AS heads, regexp_split_to_array(text, $header) AS gaps,
           regexp_extract_all(text, $header, $sender) AS senders,
           CASE WHEN $stamp > 0 THEN regexp_extract_all(text, $header, $stamp) END AS stamps,
           CASE WHEN $ref > 0 THEN regexp_extract_all(text, $header, $ref) END AS refs
    FROM texts WHERE regexp_matches(text, $header)
),
each_header AS (
    SELECT * EXCLUDE (heads, gaps, senders, stamps, refs), unnest(range(1, len(heads) + 1)) AS n, unnest(heads) AS head,
           unnest(gaps[:len(heads)]) AS gap, unnest(senders) AS sender, unnest(stamps) AS stamp, unnest(refs) AS ref
    FROM found
)
SELECT agent_id, intake_id, turn_id, taken_at, via, evidence, text, sender, ref,
       from_iso(stamp) AS stamp,
       sum(length(gap) + length(head)) OVER (PARTITION BY agent_id, intake_id ORDER BY n) AS ends,
       ends - length(head) AS starts,
       -- On the first line, though perhaps behind a half-typed draft.
       n = 1 AND NOT contains(ltrim(gap, e' \n'), e'\n') AS opens
FROM each_header;
