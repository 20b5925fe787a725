SELECT source, path, problems, notes,
  last_event_at
FROM sources
WHERE source IN (
  $sources)
