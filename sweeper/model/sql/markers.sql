-- Where sweeper's own markers turned up. Only this confirms a re-send.
CREATE TABLE main.markers AS
WITH marked AS (SELECT *, unnest(markers) AS marker FROM stored WHERE markers IS NOT NULL),
seen AS (
    SELECT agent_id, unnest(markers_in(text)) AS marker, i.turn_id, i.taken_at, evidence
    FROM intakes i JOIN facts.intakes f ON f.rowid = intake WHERE i.via <> 'queue' AND may_be_marked
    UNION ALL
    SELECT agent_id, marker, d.turn_id, taken_at, evidence
    FROM by_receipt d JOIN marked USING (agent_id, message_id) JOIN facts.deliveries r ON r.rowid = receipt
)
SELECT agent_id, marker, turn_id, taken_at AS delivered_at, t.outcome, t.ended_at, s.evidence
FROM seen s LEFT JOIN main.turns t USING (agent_id, turn_id)
QUALIFY row_number() OVER (PARTITION BY agent_id, marker, turn_id ORDER BY taken_at) = 1
UNION ALL
SELECT agent_id, marker, NULL, m.handed_at, CASE m.handover WHEN 'finished' THEN 'completed' ELSE 'open' END,
       CASE m.handover WHEN 'finished' THEN m.handed_at END, coalesce(f.handover_evidence, f.evidence)
FROM marked m JOIN roster USING (agent_id) ANTI JOIN seen USING (agent_id, marker)
JOIN facts.messages f ON f.rowid = stored_row
WHERE gives_receipts AND m.handover IN ('handed', 'finished') AND m.handed_at IS NOT NULL;
