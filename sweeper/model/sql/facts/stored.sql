-- Those of the markers in $1 that are in any message of a fleet's store or queue, delivered or not.
SELECT DISTINCT marker FROM (SELECT unnest($1) AS marker) JOIN facts.messages ON contains(body, marker);
