SELECT agent, kind, ref, claimed_at,
  owner_gone, frees_at, released_at
FROM claims
WHERE claim_id IN (
  $claims)
ORDER BY claimed_at
