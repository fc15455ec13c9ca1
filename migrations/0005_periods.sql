-- What a report on a period needs to know of the scans, rules, exceptions and deadlines within it.

-- A result stands until it is stale, or until the next takes its place.
CREATE FUNCTION assay_v1.breaks("from" timestamptz, "to" timestamptz, clusters text[] DEFAULT NULL)
RETURNS TABLE (cluster text, cluster_id int, since timestamptz, until timestamptz)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
  SELECT c.name, c.id, lower(break), upper(break)
  FROM assay.cluster c,
    LATERAL (
      SELECT range_agg(tstzrange(started_at, greatest(started_at, least(stale_at, next_at)))) * tstzmultirange(tstzrange(c.kept_from, NULL)) AS standing
      FROM (
        SELECT started_at, coalesce(stale_at, started_at) AS stale_at, lead(started_at) OVER (ORDER BY started_at) AS next_at
        FROM assay.scan WHERE cluster_id = c.id AND leading_scan AND started_at <= $2) results
      WHERE next_at IS NULL OR next_at > $1) s,
    unnest(tstzmultirange(tstzrange($1, greatest($1, least($2, c.retired_at)))) - coalesce(s.standing, '{}')) break
  WHERE $3 IS NULL OR c.name = ANY ($3)
$$;

-- The rule '*' stands for its policy as a whole.
CREATE FUNCTION assay_v1.rule_lapses("from" timestamptz, "to" timestamptz, clusters text[] DEFAULT NULL)
RETURNS TABLE (cluster text, cluster_id int, policy_kind text, policy text, rule text, since timestamptz, until timestamptz)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
  SELECT r.cluster, r.cluster_id, r.kind, r.name, r.rule, lower(lapse), upper(lapse)
  FROM (
    SELECT c.name AS cluster, p.cluster_id, p.kind, p.name, rule ->> 'name' AS rule,
      range_agg(tstzrange(p.since, p.until)) FILTER (
        WHERE p.definition ->> 'state' = 'evaluated' AND NOT p.definition ? 'partial' AND rule ->> 'state' = 'evaluated' AND NOT rule ? 'leftOut') AS in_full
    FROM assay.cluster c JOIN assay.policy p ON p.cluster_id = c.id,
      jsonb_array_elements(jsonb_path_query_array(p.definition, '$.rules[*]') || '{"name": "*", "state": "evaluated"}') rule
    WHERE ($3 IS NULL OR c.name = ANY ($3)) AND p.since <= $2 AND (p.until IS NULL OR p.until > $1)
    GROUP BY 1, 2, 3, 4, 5) r,
    unnest(tstzmultirange(tstzrange($1, greatest($1, $2))) - coalesce(r.in_full, '{}')) lapse
$$;

-- A row of assay.exception also ends when only its count changes, so neighbours are joined.
CREATE VIEW assay_v1.exception_terms AS
SELECT c.name AS cluster, e.cluster_id, e.name, e.reason, e.owner, e.expires_at, lower(term) AS since, upper(term) AS until
FROM (
  SELECT cluster_id, name, reason, owner, expires_at, range_agg(tstzrange(since, least(until, expires_at))) AS in_force
  FROM assay.exception WHERE problem = '' AND since < coalesce(least(until, expires_at), 'infinity') GROUP BY 1, 2, 3, 4, 5) e
  LEFT JOIN assay.cluster c ON c.id = e.cluster_id, unnest(e.in_force) term;

CREATE VIEW assay_v1.former_deadlines AS
SELECT (assay_v1.severities())[severity] AS severity, justify_hours(within) AS within, until FROM assay.former_deadline;

SELECT assay.grant_access();
