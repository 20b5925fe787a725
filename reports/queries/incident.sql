SELECT rule, status, since, title,
  facts, evidence
FROM incidents
WHERE incident_id = $incident
