-- What sweeper did, and declined to do, about an incident or its items. One message may have carried several items.

SELECT min(created_at) AS "time", 'resend' AS kind, route, status, min(detail) AS detail,
       list(item_id ORDER BY item_id) AS item_ids
FROM actions WHERE host = $host AND (incident_id = $incident_id OR list_contains($items, item_id))
GROUP BY send_id, route, status
UNION ALL
SELECT created_at, kind, route, status, detail,
       coalesce(list(item_id ORDER BY item_id) FILTER (item_id IS NOT NULL), [])
FROM decisions WHERE host = $host AND (incident_id = $incident_id OR list_contains($items, item_id))
GROUP BY created_at, kind, route, status, detail
ORDER BY "time", kind;
