------------------------------------------------------------------------------------------------
-- Clusters: one audit each, an identity that survives a lost right, and the names that they had

ALTER TABLE assay.cluster
  ADD audit         jsonb CHECK (jsonb_typeof(audit) = 'object'), -- finding.Audit; null before the first scan
  ADD served_until  timestamptz, -- until when a server is taken to be recording that audit
  ADD live          boolean, -- false for files; null where no scan has said
  ADD uid_from_name boolean NOT NULL DEFAULT false, -- its first scan had no UID to give
  ADD live_uid      text UNIQUE; -- the real UID of such a cluster, once read. Fingerprints keep hashing uid.

UPDATE assay.cluster c SET uid_from_name = coalesce(uid = name, false),
  live = CASE WHEN uid ~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN true ELSE (
    SELECT CASE WHEN bool_and(detail ? 'location') THEN false WHEN NOT bool_or(detail ? 'location') THEN true END
    FROM assay.open_span WHERE cluster_id = c.id) END;

-- Version 1 recorded no audit, and the policies in force show what it was. They do not show the
-- version of Pod Security, so the oldest is taken, which any scan covers.
UPDATE assay.cluster c SET audit = jsonb_strip_nulls(jsonb_build_object(
    'podSecurity', p.pod_security || ':v1.0', 'packs', p.packs, 'clusterPolicies', p.from_cluster, 'filePolicies', p.files,
    'namespaces', CASE WHEN NOT p.everywhere THEN (
      SELECT jsonb_agg(DISTINCT n) FROM assay.policy, jsonb_array_elements_text(definition -> 'namespaces') n
      WHERE cluster_id = c.id AND until IS NULL) END))
FROM (
  SELECT cluster_id, bool_or(NOT definition ? 'namespaces') AS everywhere, bool_or(source = 'cluster') AS from_cluster,
    jsonb_agg(kind || '/' || name) FILTER (WHERE source NOT IN ('cluster', 'built-in')) AS files,
    jsonb_agg(pack) FILTER (WHERE pack IS NOT NULL) AS packs,
    max(CASE WHEN kind <> 'PodSecurity' OR source IS DISTINCT FROM 'built-in' THEN NULL
      WHEN NOT definition @? '$.rules[*] ? (@.name == "runAsNonRoot")' THEN 'baseline'
      WHEN definition @? '$.rules[*] ? (@.name == "capabilities_baseline" && !exists(@.leftOut))' THEN 'namespace'
      ELSE 'restricted' END) AS pod_security
  FROM (SELECT *, definition ->> 'source' AS source FROM assay.policy WHERE until IS NULL) policies
  LEFT JOIN (VALUES ('unpinned-image', 'workloads'), ('cluster-admin-binding', 'rbac'), ('node-port', 'network'),
    ('clusterclass-patches', 'clusterclass')) one_of (member, pack) ON member = name AND source = 'built-in'
  GROUP BY cluster_id) p
WHERE p.cluster_id = c.id;

CREATE TABLE assay.former_name (
  cluster_id int NOT NULL,
  until      timestamptz NOT NULL,
  name       text COLLATE "C" NOT NULL,
  PRIMARY KEY (cluster_id, until)
);
ALTER TABLE assay.former_name ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON assay.former_name USING (cluster_id = (SELECT assay.own_cluster()));
INSERT INTO assay.former_name
SELECT id, retired_at, regexp_replace(name, '-retired-[0-9]+$', '') FROM assay.cluster WHERE retired_at IS NOT NULL;

CREATE FUNCTION assay.name_at(id int, present text, at timestamptz) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
  RETURN coalesce((SELECT name FROM assay.former_name WHERE cluster_id = id AND until > at ORDER BY until LIMIT 1), present);

-- The namespaces and teams that scans have come across, to tell a clean one from a misspelt one.
CREATE TABLE assay.seen (
  cluster_id int NOT NULL,
  kind       text NOT NULL CHECK (kind IN ('namespace', 'team')),
  name       text COLLATE "C" NOT NULL,
  since      timestamptz NOT NULL,
  PRIMARY KEY (cluster_id, kind, name)
);
ALTER TABLE assay.seen ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON assay.seen USING (cluster_id = (SELECT assay.own_cluster()));
INSERT INTO assay.seen
SELECT cluster_id, n.kind, n.name, min(since)
FROM (SELECT cluster_id, namespace, team, min(since) AS since FROM assay.state GROUP BY 1, 2, 3) s,
  LATERAL (VALUES ('namespace', namespace), ('team', team)) n (kind, name)
GROUP BY 1, 2, 3;

-- The deadlines that have been replaced, so that changing one does not rewrite what was overdue.
CREATE TABLE assay.former_deadline (
  severity smallint NOT NULL,
  until    timestamptz NOT NULL,
  within   interval, -- null where there was none
  PRIMARY KEY (severity, until)
);

------------------------------------------------------------------------------------------------
-- Scans

-- Every scan that gives a result now speaks for its cluster. The columns narrow and leading_scan stay
-- for the rows of version 1, in which one that left out a part of the audit did not.
ALTER TABLE assay.scan DROP pruning, DROP scheduled,
  ADD policies_unread  boolean NOT NULL DEFAULT false,
  ADD policies_not_run int,
  ADD swept            boolean NOT NULL DEFAULT false, -- coverage.Sweeps
  ADD teams_left_out   text[] CHECK (array_position(teams_left_out, NULL) IS NULL); -- they have a namespace that it did not read

CREATE INDEX ON assay.scan (cluster_id, started_at) WHERE status = 'failed';
CREATE INDEX ON assay.policy (cluster_id) INCLUDE (kind, name, since, until) WHERE definition ->> 'state' <> 'evaluated';

UPDATE assay.scan s SET policies_not_run = (
  SELECT count(*) FROM assay.policy WHERE cluster_id = s.cluster_id AND until IS NULL AND definition ->> 'state' <> 'evaluated')
WHERE (cluster_id, id) IN (SELECT cluster_id, scan_id FROM assay_v1.clusters);

-- Version 1 recorded a scan in which no policy ran as complete.
WITH evaluated AS MATERIALIZED (
  SELECT cluster_id, range_agg(tstzrange(since, until)) AS during FROM assay.policy WHERE definition ->> 'state' = 'evaluated' GROUP BY 1),
idle AS (
  UPDATE assay.scan s SET status = 'partial' FROM assay.cluster c LEFT JOIN evaluated e ON e.cluster_id = c.id
  WHERE c.id = s.cluster_id AND s.status <> 'failed' AND s.started_at >= c.kept_from AND (e.during @> s.started_at) IS NOT TRUE
  RETURNING s.cluster_id, s.id)
INSERT INTO assay.gap SELECT *, 'policies', 'none was evaluated, so nothing was checked' FROM idle;

ALTER TABLE assay.exception ADD outgrown int NOT NULL DEFAULT 0, ADD problem text NOT NULL DEFAULT '';

------------------------------------------------------------------------------------------------
-- Findings. Any change, of the message and the detail too, now starts a new state.

DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY '{open_span,past_state}'::text[] LOOP
    EXECUTE format($columns$
      ALTER TABLE assay.%1$I
        ADD instance        text COLLATE "C" NOT NULL DEFAULT '',
        ADD first_opened_at timestamptz CHECK (first_opened_at BETWEEN '1970-01-01Z' AND opened_at), -- where the age is older than the span
        ADD new_items       text[] CHECK (array_position(new_items, NULL) IS NULL), -- those that the state before lacked
        ADD exposure        text,
        ADD reaches         text,
        ADD urgency         int; -- priority.Urgency; null in the past states of version 1

      UPDATE assay.%1$I SET rule = split_part(rule, ':', 1), instance = substr(rule, strpos(rule, ':') + 1)
      WHERE policy_kind = 'ClusterClass' AND strpos(rule, ':') > 0;

      -- These could hold a value that was copied from the object, such as a password.
      UPDATE assay.%1$I SET detail = detail - 'patch' WHERE policy_kind = 'MutatingAdmissionPolicy' AND detail ? 'patch';

      CREATE INDEX ON assay.%1$I (since) WHERE result = 'error';
      CREATE INDEX ON assay.%1$I (since) WHERE new_items IS NOT NULL $columns$, name);
  END LOOP;
END $$;

-- Version 1 did not record whether a template broke the rule. Until a scan sees that it does, a
-- finding that had pods needs a pod to show it fixed. The digest makes the next scan write each anew.
-- Checks have changed since, so the first pass proves no fix: no policy has the revision -1.
-- The urgency is that of a finding with no exposure and no path.
UPDATE assay.open_span SET urgency = CASE WHEN severity <= 2 THEN 100000 ELSE 0 END + 6 - severity, digest = 0,
  detail = CASE WHEN detail ? 'pods' THEN detail || '{"awaitsPod": true}' ELSE detail END || '{"revision": -1}';
ALTER TABLE assay.open_span ALTER urgency SET NOT NULL;

-- Counts, trends and times to fix read the first two of these indexes alone.
DO $$
DECLARE
  old regclass;
BEGIN
  FOR old IN SELECT indexrelid FROM pg_index WHERE indrelid IN ('assay.open_span'::regclass, 'assay.past_state'::regclass) AND indnatts > indnkeyatts LOOP
    EXECUTE format('DROP INDEX %s', old);
  END LOOP;
END $$;
CREATE INDEX ON assay.open_span (team, severity, policy, policy_kind, namespace)
  INCLUDE (rule, cluster_id, excepted, opened_at, since, first_opened_at, exception_expires);
-- What a question filters by is in the key, where it is tested before the rest of the entry is unpacked.
CREATE INDEX ON assay.past_state (until, since, cluster_id, severity, team, policy)
  INCLUDE (excepted, opened_at, close_reason, namespace, first_opened_at, exception_expires, policy_kind);
-- A page in the order of a name sorts all the rows that tie in its index.
DROP INDEX assay.open_span_namespace_idx, assay.open_span_policy_idx, assay.open_span_team_idx;
CREATE INDEX ON assay.open_span (severity, policy, rule, namespace);
CREATE INDEX ON assay.open_span (policy, rule, severity, namespace);
CREATE INDEX ON assay.open_span (namespace, name, kind, cluster_id);
CREATE INDEX ON assay.open_span (urgency, cluster_id);
-- The fleet's percentiles are found by counting along these two. The later columns spare a look at the table.
CREATE INDEX ON assay.open_span (coalesce(first_opened_at, opened_at), severity, excepted, since, opened_at, first_opened_at);
CREATE INDEX ON assay.past_state (severity, (until - coalesce(first_opened_at, opened_at)), until)
  INCLUDE (opened_at, first_opened_at) WHERE close_reason = 'fixed';
CREATE INDEX ON assay.open_span (first_opened_at) WHERE first_opened_at IS NOT NULL;
CREATE INDEX ON assay.open_span (exception_expires) INCLUDE (since, cluster_id, severity) WHERE exception_expires IS NOT NULL;
CREATE INDEX ON assay.past_state (until) WHERE exception_expires < until;

-- What each row of running totals added to the one before. A fleet's trend sums these in one pass.
ALTER TABLE assay.tally ADD open_step int NOT NULL DEFAULT 0, ADD excepted_step int NOT NULL DEFAULT 0,
  ADD opened_step int NOT NULL DEFAULT 0, ADD closed_step int NOT NULL DEFAULT 0;
UPDATE assay.tally t SET (open_step, excepted_step, opened_step, closed_step) =
  (t.open - b.open, t.excepted - b.excepted, t.opened - b.opened, t.closed - b.closed)
FROM (
  SELECT cluster_id, severity, at, lag(open, 1, 0) OVER w AS open, lag(excepted, 1, 0) OVER w AS excepted,
    lag(opened, 1, 0) OVER w AS opened, lag(closed, 1, 0) OVER w AS closed
  FROM assay.tally WINDOW w AS (PARTITION BY cluster_id, severity ORDER BY at)) b
WHERE (b.cluster_id, b.severity, b.at) = (t.cluster_id, t.severity, t.at);
CREATE INDEX ON assay.tally (at);

-- The steps of each day in UTC, up to and at the midnight that ends it. A long trend then costs the same however often clusters scan.
CREATE TABLE assay.daily_tally (
  at            timestamptz NOT NULL,
  cluster_id    int NOT NULL,
  open_step     int NOT NULL,
  excepted_step int NOT NULL,
  opened_step   int NOT NULL,
  closed_step   int NOT NULL,
  severity      smallint NOT NULL,
  PRIMARY KEY (cluster_id, at, severity)
);
CREATE INDEX ON assay.daily_tally (at);
ALTER TABLE assay.daily_tally ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON assay.daily_tally USING (cluster_id = (SELECT assay.own_cluster()));
INSERT INTO assay.daily_tally
SELECT date_trunc('day', at + interval '24 hours -1 microsecond', 'UTC'), cluster_id,
  sum(open_step), sum(excepted_step), sum(opened_step), sum(closed_step), severity
FROM assay.tally GROUP BY 1, cluster_id, severity ORDER BY 1;

-- The planner cannot tell from "until IS NULL" which table to skip. From the constant "ended" it can.
-- The needless WHERE has the past planned on its own. Otherwise Postgres costs a sort of a few past states
-- as one of the whole table, and sorts every open finding for a page that an index has in order.
CREATE OR REPLACE VIEW assay.state AS
SELECT NULL::timestamptz AS until, opened_at, since, cluster_id, severity, excepted, reopened, policy, namespace,
  team, rule, kind, name, fingerprint, message, policy_kind, api_group, result, exception_name, exception_reason,
  exception_owner, exception_expires, detail, NULL::text COLLATE "C" AS close_reason,
  instance, first_opened_at, new_items, exposure, reaches, urgency, false AS ended
FROM assay.open_span
UNION ALL
SELECT until, opened_at, since, cluster_id, severity, excepted, reopened, policy, namespace,
  team, rule, kind, name, fingerprint, message, policy_kind, api_group, result, exception_name, exception_reason,
  exception_owner, exception_expires, detail, close_reason,
  instance, first_opened_at, new_items, exposure, reaches, coalesce(urgency, CASE WHEN severity <= 2 THEN 100000 ELSE 0 END + 6 - severity), true
FROM assay.past_state WHERE until IS NOT NULL;

-- The stretches in which a state still names an exception that has expired, since no scan has run.
CREATE VIEW assay.lapse AS
SELECT greatest(since, exception_expires) AS since, NULL::timestamptz AS until, exception_expires, cluster_id, severity, policy_kind, policy, namespace, team
FROM assay.open_span WHERE exception_expires IS NOT NULL
UNION ALL
SELECT greatest(since, exception_expires), until, exception_expires, cluster_id, severity, policy_kind, policy, namespace, team
FROM assay.past_state WHERE exception_expires < until;

------------------------------------------------------------------------------------------------
-- The public schema. Views are replaced in place, so that users' own views on them keep working.

CREATE VIEW assay_v1.roster AS SELECT id AS cluster_id, name AS cluster, nullif(kept_from, '-infinity') AS kept_from FROM assay.cluster;

CREATE VIEW assay_v1.former_names AS SELECT cluster_id, name AS cluster, until FROM assay.former_name;

CREATE FUNCTION assay_v1.deadlines_at(at timestamptz) RETURNS SETOF assay_v1.deadlines
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp ROWS 5 AS $$
  SELECT (assay_v1.severities())[n], CASE WHEN f.severity IS NULL THEN d.within ELSE f.within END, n::smallint
  FROM generate_series(1, 5) n LEFT JOIN assay.deadline d ON d.severity = n
  LEFT JOIN LATERAL (SELECT * FROM assay.former_deadline WHERE severity = n AND until > $1 ORDER BY until LIMIT 1) f ON true
$$;

CREATE VIEW assay_v1.seen AS SELECT cluster_id, kind, name, since FROM assay.seen;

DO $$
DECLARE
  -- An exception ends at its expiry, whether or not a scan has run since. %1$s is the moment asked about.
  exception CONSTANT text := $e$CASE WHEN s.exception_expires IS NULL OR s.exception_expires > %1$s THEN s.%2$I END AS %2$I$e$;
  excepted CONSTANT text := '(s.excepted AND (s.exception_expires IS NULL OR s.exception_expires > %s))';
  shape CONSTANT text := $view$
    CREATE OR REPLACE VIEW assay_v1.%1$I AS
    SELECT s.fingerprint, c.name AS cluster, s.policy, s.rule, (assay_v1.severities())[s.severity] AS severity,
      s.result, s.api_group, s.kind, s.namespace, s.name, s.team, s.message, %3$s AS excepted, s.opened_at,
      %5$s AS closed_at, %6$s AS close_reason, s.policy_kind, s.reopened, coalesce(s.first_opened_at, s.opened_at) + d.within AS due_at,
      %4$s, s.detail, s.cluster_id, s.severity AS severity_order %7$s,
      s.instance, coalesce(s.first_opened_at, s.opened_at) AS first_opened_at,
      coalesce(NOT %8$s AND %9$s, false) AS overdue,
      ARRAY(SELECT jsonb_array_elements_text(s.detail -> 'items') WHERE jsonb_typeof(s.detail -> 'items') = 'array') AS items,
      s.new_items, s.exposure, s.reaches, s.urgency,
      CASE s.policy_kind WHEN 'VulnerabilityReport' THEN 'vulnerabilities' ELSE 'configuration' END AS category %11$s
    FROM assay.%2$I s
    LEFT JOIN assay.cluster c ON c.id = s.cluster_id
    LEFT JOIN assay.deadline d ON d.severity = s.severity %10$s $view$;
  -- A state that gave way to another learns how its span ended from the span's last state.
  ending CONSTANT text := $ending$
    CASE WHEN s.until IS NULL OR s.close_reason IS NOT NULL THEN s.%1$I ELSE (
      SELECT e.%1$I FROM assay.past_state e
      WHERE e.cluster_id = s.cluster_id AND e.fingerprint = s.fingerprint AND e.opened_at = s.opened_at
        AND e.close_reason IS NOT NULL LIMIT 1) END $ending$;
  exception_columns CONSTANT text[] := '{exception_name,exception_reason,exception_owner,exception_expires}';
  last_moment CONSTANT text := 'coalesce(s.until, now())';
  asked CONSTANT text := 'CASE WHEN isfinite($1) THEN $1 ELSE now() END';
  -- At one moment, the oldest age that each severity allows is worked out once, and not for every row.
  late_now CONSTANT text := $l$coalesce(s.first_opened_at, s.opened_at)
    < (ARRAY(SELECT now() - within FROM generate_series(1, 5) n LEFT JOIN assay.deadline ON severity = n ORDER BY n))[s.severity]$l$;
  late_at_last CONSTANT text := 'coalesce(s.first_opened_at, s.opened_at) + d.within < ' || last_moment;
  late_when_asked CONSTANT text := format(
    's.first_opened_at < (ARRAY(SELECT %s - within FROM assay_v1.deadlines_at($1) ORDER BY severity_order))[s.severity_order]', asked);
  due CONSTANT text := '(s.first_opened_at + (ARRAY(SELECT within FROM assay_v1.deadlines_at($1) ORDER BY severity_order))[s.severity_order])';
  v record;
BEGIN
  FOR v IN SELECT * FROM (VALUES
    ('open_findings', 'open_span', 'now()', 'now()', late_now, 'NULL::timestamptz', 'NULL::text COLLATE "C"', '', ''),
    ('findings', 'state', last_moment, last_moment, late_at_last, 's.until', 's.close_reason', '', 'WHERE s.until IS NULL OR s.close_reason IS NOT NULL'),
    ('finding_states', 'state', 's.since', last_moment, late_at_last, format(ending, 'until'), format(ending, 'close_reason'), ', s.since, s.until', '')
  ) views (name, source, excepted_at, overdue_at, late, closed_at, close_reason, more, condition) LOOP
    EXECUTE format(shape, v.name, v.source, format(excepted, v.excepted_at),
      (SELECT string_agg(format(exception, v.excepted_at, c), ', ' ORDER BY n) FROM unnest(exception_columns) WITH ORDINALITY u (c, n)),
      v.closed_at, v.close_reason, v.more, format(excepted, v.overdue_at), v.late, v.condition,
      CASE v.name WHEN 'finding_states' THEN ', s.ended' END);
  END LOOP;

  -- A plain SQL function, so that the caller's conditions reach the indexes. Where retention has
  -- passed the moment, it gives none of a cluster's findings, and not just those that are left.
  EXECUTE format($function$
    CREATE OR REPLACE FUNCTION assay_v1.findings_at(at timestamptz) RETURNS SETOF assay_v1.finding_states
    LANGUAGE sql STABLE PARALLEL SAFE AS $body$
      SELECT s.fingerprint,
        coalesce((SELECT jsonb_object_agg(cluster_id, cluster ORDER BY until DESC) FROM assay_v1.former_names WHERE until > $1) ->> s.cluster_id::text, s.cluster),
        s.policy, s.rule, s.severity, s.result, s.api_group, s.kind, s.namespace, s.name, s.team, s.message, %1$s, s.opened_at,
        s.closed_at, s.close_reason, s.policy_kind, s.reopened, %4$s, %2$s, s.detail, s.cluster_id, s.severity_order, s.since, s.until,
        s.instance, s.first_opened_at, coalesce(NOT %1$s AND %3$s, false), s.items, s.new_items, s.exposure, s.reaches, s.urgency, s.category, s.ended
      FROM assay_v1.finding_states s WHERE s.since <= $1 AND (NOT s.ended OR s.until > $1)
        AND s.cluster_id <> ALL (ARRAY(SELECT cluster_id FROM assay_v1.roster WHERE kept_from > $1))
    $body$ $function$,
    format(excepted, asked),
    (SELECT string_agg(format(exception, asked, c), ', ' ORDER BY n) FROM unnest(exception_columns) WITH ORDINALITY u (c, n)), late_when_asked, due);
END $$;

-- Every opening, closing and gain of an item, with the state that the finding had then.
CREATE OR REPLACE VIEW assay_v1.changes AS
SELECT CASE WHEN reopened THEN 'reopened' ELSE 'opened' END AS change, since AS at, *
FROM assay_v1.finding_states WHERE since = opened_at
UNION ALL
SELECT 'grew', since, * FROM assay_v1.finding_states WHERE new_items IS NOT NULL
UNION ALL
SELECT 'closed', until, * FROM assay_v1.finding_states WHERE until = closed_at;

-- The scanner decides a scan's status and gaps. What the clock and later failures add is decided here.
CREATE FUNCTION assay_v1.coverage_at(at timestamptz)
RETURNS TABLE (cluster text, uid text, status text, stale boolean, scan_id bigint, scanned_at timestamptz,
  last_complete_at timestamptz, gaps bigint, failed_at timestamptz, error text, first_scanned_at timestamptz,
  kept_from timestamptz, retired_at timestamptz, cluster_id int,
  health text, present_name text, namespaces text[], excluded text[], policies_not_run int, policies_unread boolean,
  teams_left_out text[], swept boolean)
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp ROWS 20 AS $$
  SELECT CASE $1 WHEN 'infinity' THEN c.name ELSE assay.name_at(c.id, c.name, $1) END, c.uid, s.status, k.stale, s.id, s.started_at,
    CASE WHEN s.status = 'complete' AND NOT s.narrow THEN s.started_at ELSE (
      SELECT max(started_at) FROM assay.scan WHERE cluster_id = c.id AND started_at <= $1 AND status = 'complete' AND NOT narrow) END,
    (SELECT count(*) FROM assay.gap WHERE cluster_id = c.id AND scan_id = s.id),
    f.started_at, f.error,
    (SELECT min(started_at) FROM assay.scan WHERE cluster_id = c.id AND status <> 'failed'),
    nullif(c.kept_from, '-infinity'), k.retired_at, c.id,
    CASE WHEN k.retired_at IS NOT NULL THEN 'retired' WHEN f.started_at IS NOT NULL THEN 'failing'
      WHEN s.status IS NULL THEN 'unscanned' WHEN k.stale THEN 'silent' ELSE s.status END,
    c.name, coalesce(s.namespaces, '{}'), coalesce(s.excluded, '{}'), s.policies_not_run, coalesce(s.policies_unread, false),
    coalesce(s.teams_left_out, '{}'), coalesce(s.swept, false)
  FROM assay.cluster c
  LEFT JOIN LATERAL (SELECT * FROM assay.scan WHERE cluster_id = c.id AND started_at <= $1 AND leading_scan
    AND c.kept_from <= $1 ORDER BY started_at DESC LIMIT 1) s ON true
  LEFT JOIN LATERAL (SELECT * FROM assay.scan WHERE cluster_id = c.id AND status = 'failed'
    AND started_at <= $1 AND started_at > coalesce(s.started_at, '-infinity')
    ORDER BY started_at DESC LIMIT 1) f ON true,
  LATERAL (SELECT CASE WHEN c.retired_at <= $1 THEN c.retired_at END AS retired_at,
    coalesce(c.retired_at > $1, true) AND coalesce(s.stale_at < CASE WHEN isfinite($1) THEN $1 ELSE now() END, true) AS stale) k
$$;

CREATE OR REPLACE FUNCTION assay_v1.clusters_at(at timestamptz)
RETURNS TABLE (cluster text, uid text, status text, stale boolean, scan_id bigint, scanned_at timestamptz,
  last_complete_at timestamptz, gaps bigint, failed_at timestamptz, error text, first_scanned_at timestamptz,
  kept_from timestamptz, retired_at timestamptz, cluster_id int)
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp ROWS 20 AS $$
  SELECT cluster, uid, status, stale, scan_id, scanned_at, last_complete_at, gaps, failed_at, error, first_scanned_at, kept_from, retired_at, cluster_id
  FROM assay_v1.coverage_at($1)
$$;

CREATE VIEW assay_v1.coverage AS SELECT * FROM assay_v1.coverage_at('infinity');

-- A policy that a scan of version 1 left out, in whole or in part, counts as partial.
CREATE FUNCTION assay_v1.policies_in(at timestamptz, cluster_ids int[], policies text[] DEFAULT NULL)
RETURNS TABLE (cluster text, policy_kind text, policy text, state text, reason text, source text, partial boolean,
  namespaces text[], matched int, failed int, rules jsonb, since timestamptz, judged_at timestamptz,
  passed_over text[], cluster_id int)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
  SELECT s.name, p.kind, p.name, p.definition ->> 'state', coalesce(p.definition ->> 'reason', ''), coalesce(p.definition ->> 'source', ''),
    p.definition ? 'partial' OR (p.judged_at < s.result_at) IS TRUE OR p.definition @? '$.rules[*].leftOut',
    ARRAY(SELECT jsonb_array_elements_text(p.definition -> 'namespaces')), (p.n -> 0)::int, (p.n -> 1)::int,
    (SELECT coalesce(jsonb_agg(jsonb_set(r.rule, '{judged}', coalesce(p.n -> (r.i::int + 1), '0'))), '[]')
      FROM jsonb_array_elements(p.definition -> 'rules') WITH ORDINALITY r (rule, i)),
    p.since, coalesce(p.judged_at, s.at), ARRAY(SELECT jsonb_array_elements_text(p.definition -> 'passedOver')), c.id
  FROM assay.cluster c,
    -- Joining the counts to an empty object unpacks them once, and not for each policy.
    LATERAL (SELECT assay.name_at(c.id, c.name, $1) AS name,
      (SELECT max(started_at) FROM assay.scan WHERE cluster_id = c.id AND started_at <= $1 AND status <> 'failed') AS at,
      (SELECT max(started_at) FROM assay.scan WHERE cluster_id = c.id AND started_at <= $1 AND leading_scan) AS result_at,
      (SELECT counts FROM assay.census k WHERE k.cluster_id = c.id AND k.at <= $1 ORDER BY k.at DESC LIMIT 1) || '{}' AS counts OFFSET 0) s,
    LATERAL (SELECT kind, name, since, definition, s.counts -> id::text -> 'n' AS n, (s.counts -> id::text ->> 'at')::timestamptz AS judged_at
      FROM assay.policy WHERE cluster_id = c.id AND (until IS NULL OR until > $1)
        AND ($3 IS NULL OR name = ANY ($3) OR kind || '/' || name = ANY ($3)) AND s.counts ? id::text OFFSET 0) p
  WHERE c.kept_from <= $1 AND c.id = ANY ($2)
$$;

CREATE OR REPLACE FUNCTION assay_v1.policies_at(at timestamptz)
RETURNS TABLE (cluster text, policy_kind text, policy text, state text, reason text, source text, partial boolean,
  namespaces text[], matched int, failed int, rules jsonb, since timestamptz, judged_at timestamptz,
  passed_over text[], cluster_id int)
LANGUAGE sql STABLE AS $$
  SELECT * FROM assay_v1.policies_in($1, ARRAY(SELECT cluster_id FROM assay_v1.roster))
$$;

CREATE VIEW assay_v1.policies_not_run AS
SELECT cluster_id, kind AS policy_kind, name AS policy, since, until FROM assay.policy WHERE definition ->> 'state' <> 'evaluated';

-- A function cannot gain columns or parameters. The old one stays, out of sight, only where a user's view needs it.
ALTER FUNCTION assay_v1.exceptions_at SET SCHEMA assay;
ALTER FUNCTION assay_v1.trend_slice SET SCHEMA assay;
ALTER FUNCTION assay_v1.time_to_fix SET SCHEMA assay;

CREATE FUNCTION assay_v1.exceptions_at(at timestamptz)
RETURNS TABLE (cluster text, name text, reason text, owner text, expires_at timestamptz, source text, matched int,
  cluster_id int, outgrown int, problem text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT assay.name_at(c.id, c.name, $1), e.name, e.reason, e.owner, e.expires_at, e.source, e.matched, c.id, e.outgrown, e.problem
  FROM assay.cluster c JOIN assay.exception e ON e.cluster_id = c.id
  WHERE c.kept_from <= $1 AND e.since <= $1 AND (e.until IS NULL OR e.until > $1)
$$;

CREATE OR REPLACE VIEW assay_v1.exceptions AS SELECT * FROM assay_v1.exceptions_at('infinity');

DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY '{exceptions_at,trend_slice,time_to_fix,slice}'::text[] LOOP
    BEGIN
      EXECUTE format('DROP FUNCTION assay.%I', name);
    EXCEPTION WHEN dependent_objects_still_exist THEN
      NULL;
    END;
  END LOOP;
END $$;

-- Trends and times to fix end an exception when it expires, and tell apart policies of one name.
CREATE OR REPLACE FUNCTION assay_v1.trend("from" timestamptz, "to" timestamptz, step interval, clusters text[] DEFAULT NULL)
RETURNS TABLE ("time" timestamptz, cluster text, severity text, open bigint, opened bigint, closed bigint, excepted bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
  WITH lapsed AS MATERIALIZED (
    SELECT cluster_id, severity, p AS at, sum(n)::bigint AS n
    FROM (SELECT cluster_id, severity, since, until, count(*) AS n FROM assay.lapse WHERE exception_expires <= $2 GROUP BY 1, 2, 3, 4) l
    JOIN unnest(assay.points($1, $2, $3)) p ON l.since <= p AND (l.until IS NULL OR p < l.until) GROUP BY 1, 2, 3)
  SELECT t.at, c.name, (assay_v1.severities())[level], t.open, t.opened, t.closed, t.excepted - coalesce(lapsed.n, 0)
  FROM (SELECT assay.points($1, $2, $3) OFFSET 0) series (points) CROSS JOIN assay.cluster c CROSS JOIN generate_series(1, 5) level
    CROSS JOIN LATERAL (
      SELECT p.at, lag(p.at) OVER () AS previous, coalesce(y.open, 0) AS open, coalesce(y.excepted, 0) AS excepted,
        coalesce(y.opened, 0) - coalesce(lag(y.opened) OVER (), 0) AS opened,
        coalesce(y.closed, 0) - coalesce(lag(y.closed) OVER (), 0) AS closed
      FROM unnest(points) p (at)
      LEFT JOIN LATERAL (SELECT * FROM assay.tally y WHERE y.cluster_id = c.id AND y.severity = level AND y.at <= p.at
        ORDER BY y.at DESC LIMIT 1) y ON true) t
    LEFT JOIN lapsed ON (lapsed.cluster_id, lapsed.severity, lapsed.at) = (c.id, level, t.at)
  WHERE ($4 IS NULL OR c.name = ANY ($4)) AND t.previous >= c.kept_from
$$;

-- Each cluster is counted at a moment of its own, which lets a list's total stand still with its pages.
CREATE FUNCTION assay_v1.totals(cluster_ids int[], moments timestamptz[]) RETURNS TABLE (severity text, open bigint, excepted bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
  WITH asked AS MATERIALIZED (
    SELECT id, at, CASE WHEN isfinite(at) THEN at ELSE now() END AS clock
    FROM unnest($1, $2) a (id, at) JOIN assay.cluster USING (id) WHERE kept_from <= at)
  SELECT (assay_v1.severities())[severity], sum(open)::bigint, sum(excepted)::bigint FROM (
    SELECT t.* FROM asked, generate_series(1, 5) level, LATERAL (
      SELECT severity, open, excepted FROM assay.tally WHERE cluster_id = id AND severity = level AND at <= asked.at ORDER BY at DESC LIMIT 1) t
    UNION ALL
    SELECT severity, 0, -1 FROM asked JOIN assay.lapse l ON cluster_id = id AND since <= at AND exception_expires <= clock AND (until IS NULL OR until > at)
    WHERE exception_expires <= (SELECT max(clock) FROM asked) AND (until IS NULL OR until > (SELECT min(at) FROM asked))) counted
  GROUP BY severity
$$;

CREATE OR REPLACE FUNCTION assay.cohorts(points timestamptz[], clusters text[])
RETURNS TABLE (first_kept timestamptz, names text[], first_scan timestamptz) LANGUAGE sql STABLE AS $$
  SELECT points[width_bucket(c.kept_from - interval '1 microsecond', points) + 2], array_agg(c.name),
    min((SELECT min(started_at) FROM assay.scan WHERE cluster_id = c.id AND status <> 'failed'))
  FROM assay.cluster c WHERE clusters IS NULL OR c.name = ANY (clusters) GROUP BY 1
$$;

CREATE FUNCTION assay.slice("by" text, clusters text[], namespaces text[], policies text[], severities text[], teams text[],
  category text DEFAULT NULL, OUT grouping_key text, OUT label text, OUT filter text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
  qualified CONSTANT text := $q$(policy_kind || '/' || policy)$q$;
  is_vulnerability CONSTANT text := $v$(policy = 'vulnerabilities' AND policy_kind = 'VulnerabilityReport')$v$;
  shared text[];
BEGIN
  IF "by" NOT IN ('severity', 'cluster', 'namespace', 'policy', 'team', 'category') THEN
    RAISE invalid_parameter_value USING MESSAGE = 'group by severity, cluster, namespace, policy, team, category, or NULL';
  ELSIF category NOT IN ('configuration', 'vulnerabilities') THEN
    RAISE invalid_parameter_value USING MESSAGE = 'the category is configuration, vulnerabilities, or NULL';
  END IF;
  grouping_key := CASE WHEN "by" IS NULL THEN '0' WHEN "by" = 'cluster' THEN 'cluster_id'
    WHEN "by" = 'category' THEN format($c$CASE WHEN %s THEN 'vulnerabilities' ELSE 'configuration' END$c$, is_vulnerability) ELSE "by" END;
  IF "by" = 'policy' THEN
    shared := ARRAY(SELECT name FROM assay.policy GROUP BY name HAVING min(kind) <> max(kind));
  END IF;
  IF cardinality(shared) > 0 THEN
    grouping_key := format('CASE WHEN policy = ANY (%L) THEN %s ELSE policy END', shared, qualified);
  END IF;
  label := CASE WHEN "by" IS NULL THEN '''all'''
    WHEN "by" = 'cluster' THEN '(SELECT name FROM assay.cluster WHERE id = k)'
    WHEN "by" = 'severity' THEN '(assay_v1.severities())[k]'
    ELSE 'k' END || '::text COLLATE "default"';
  filter := concat_ws(' AND ', 'true',
    CASE WHEN clusters IS NOT NULL THEN
      format('cluster_id = ANY (%L)', ARRAY(SELECT id FROM assay.cluster WHERE name = ANY (clusters))) END,
    CASE WHEN severities IS NOT NULL THEN
      format('severity = ANY (%L)', ARRAY(SELECT array_position(assay_v1.severities(), s) FROM unnest(severities) s)) END,
    'namespace = ANY (' || quote_literal(namespaces) || ')',
    CASE WHEN array_to_string(policies, ',') ~ '(^|,)[A-Z][^,]*/' THEN format('(policy = ANY (%L) OR %s = ANY (%1$L))', policies, qualified)
      ELSE 'policy = ANY (' || quote_literal(policies) || ')' END,
    CASE category WHEN 'vulnerabilities' THEN is_vulnerability WHEN 'configuration' THEN 'NOT ' || is_vulnerability END,
    'team = ANY (' || quote_literal(teams) || ')');
END $$;

CREATE FUNCTION assay_v1.trend_slice("from" timestamptz, "to" timestamptz, step interval,
  policies text[] DEFAULT NULL, namespaces text[] DEFAULT NULL, teams text[] DEFAULT NULL,
  "by" text DEFAULT NULL, clusters text[] DEFAULT NULL, severities text[] DEFAULT NULL, category text DEFAULT NULL)
RETURNS TABLE ("time" timestamptz, key text, open bigint, opened bigint, closed bigint, excepted bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET work_mem = '64MB' SET timezone = 'UTC' AS $$
DECLARE
  points CONSTANT timestamptz[] := assay.points("from", "to", step);
  -- A change at the very moment of a point belongs to that point.
  edges CONSTANT timestamptz[] := ARRAY(SELECT p + interval '1 microsecond' FROM unnest(points) p);
  slice record := assay.slice("by", clusters, namespaces, policies, severities, teams, category);
  cohorts int;
  members int;
  first_kept timestamptz;
  start timestamptz;
  whole_days_until timestamptz;
  changes text;
  -- Rounding millions of times down to their period is far cheaper than looking each one up.
  bin CONSTANT text := CASE WHEN date_trunc('month', step) = '0' THEN 'date_bin($6, greatest(%s, $3), $7)' ELSE '%s' END;
BEGIN
  SELECT count(*), sum(cardinality(c.names)), min(c.first_kept) INTO cohorts, members, first_kept FROM assay.cohorts(points, clusters) c;
  -- A cluster joins the sums where its history starts, so that a short one hides no other's.
  IF cohorts > 1 THEN
    RETURN QUERY
      SELECT t.time, t.key, sum(t.open)::bigint, sum(t.opened)::bigint, sum(t.closed)::bigint, sum(t.excepted)::bigint
      FROM assay.cohorts(points, clusters) c, assay_v1.trend_slice("from", "to", step, policies, namespaces, teams, "by", c.names, severities, category) t
      WHERE t.time >= c.first_scan GROUP BY 1, 2;
    RETURN;
  END IF;
  IF coalesce(namespaces, policies, teams) IS NOT NULL OR category IS NOT NULL OR "by" NOT IN ('cluster', 'severity') THEN
    -- Each state adds one in the period where it begins, and takes one away where it ends.
    changes := $states$
      SELECT %1$s AS k, %4$s AS at, count(*) AS open, count(*) FILTER (WHERE excepted) AS excepted,
        count(*) FILTER (WHERE since = opened_at) AS opened, 0::bigint AS closed
      FROM assay.open_span WHERE since <= $4 AND %3$s GROUP BY 2, 1
      UNION ALL
      SELECT %1$s, %4$s, count(*), count(*) FILTER (WHERE excepted), count(*) FILTER (WHERE since = opened_at), 0::bigint
      FROM assay.past_state WHERE until > $3 AND since <= $4 AND %3$s GROUP BY 2, 1
      UNION ALL
      SELECT %1$s, %5$s, -count(*), -count(*) FILTER (WHERE excepted), 0::bigint, count(close_reason)
      FROM assay.past_state WHERE until > $3 AND until <= $4 AND %3$s GROUP BY 2, 1 $states$;
  ELSIF members * cardinality(points) > 10000 OR members > 100 THEN
    -- With this many totals to look up, it is quicker to look up the first ones and add the steps.
    start := points[array_position(points, first_kept) - 1];
    -- The sums of whole days serve where no point but the last cuts a day in two.
    SELECT CASE WHEN bool_and(p = date_trunc('day', p)) THEN date_trunc('day', "to") ELSE start END INTO whole_days_until
    FROM unnest(trim_array(points, 1)) p;
    changes := $steps$
      SELECT %1$s AS k, $8 AS at, coalesce(sum(open), 0)::bigint AS open, coalesce(sum(excepted), 0)::bigint AS excepted,
        0::bigint AS opened, 0::bigint AS closed
      FROM (SELECT id AS cluster_id, severity::smallint FROM assay.cluster, generate_series(1, 5) severity) c LEFT JOIN LATERAL (
        SELECT open, excepted FROM assay.tally t WHERE (t.cluster_id, t.severity) = (c.cluster_id, c.severity) AND at <= $8 ORDER BY at DESC LIMIT 1) t ON true
      WHERE %3$s GROUP BY 1
      UNION ALL
      SELECT %1$s, at, sum(open_step), sum(excepted_step), sum(opened_step), sum(closed_step)
      FROM assay.daily_tally WHERE at > $8 AND at <= $9 AND %3$s GROUP BY 2, 1
      UNION ALL
      SELECT %1$s, %6$s, sum(open_step), sum(excepted_step), sum(opened_step), sum(closed_step)
      FROM assay.tally WHERE at > $9 AND at <= $4 AND %3$s GROUP BY 2, 1 $steps$;
  ELSE
    RETURN QUERY
      SELECT t.time, CASE "by" WHEN 'cluster' THEN t.cluster WHEN 'severity' THEN t.severity ELSE 'all' END,
        sum(t.open)::bigint, sum(t.opened)::bigint, sum(t.closed)::bigint, sum(t.excepted)::bigint
      FROM assay_v1.trend("from", "to", step, clusters) t
      WHERE t.time >= first_kept AND (severities IS NULL OR t.severity = ANY (severities))
      GROUP BY 1, 2;
    RETURN;
  END IF;
  RETURN QUERY EXECUTE format('WITH change AS MATERIALIZED (' || changes || $query$),
    -- This stands apart, since beside the scans above it keeps Postgres from running them in parallel.
    lapsed AS MATERIALIZED (
      SELECT %1$s AS k, %4$s AS at, -count(*) AS excepted FROM assay.lapse
      WHERE exception_expires <= $4 AND (until IS NULL OR until > $3) AND since <= $4 AND %3$s GROUP BY 2, 1
      UNION ALL
      SELECT %1$s, %5$s, count(*) FROM assay.lapse WHERE until > $3 AND until <= $4 AND %3$s GROUP BY 2, 1),
    period AS (
      SELECT k, n, sum(open) AS open, sum(excepted) AS excepted, sum(opened)::bigint AS opened, sum(closed)::bigint AS closed
      FROM (
        SELECT k, width_bucket(at, $2) AS n, open, excepted, opened, closed FROM change
        UNION ALL
        SELECT k, width_bucket(at, $2), 0, excepted, 0, 0 FROM lapsed
        UNION ALL
        SELECT k, generate_series(0, cardinality($1) - 1), 0, 0, 0, 0 FROM change GROUP BY k) filled
      GROUP BY k, n)
    SELECT * FROM (
      SELECT $1[n + 1] AS at, %2$s, (sum(open) OVER running)::bigint, opened, closed, (sum(excepted) OVER running)::bigint
      FROM period WINDOW running AS (PARTITION BY k ORDER BY n ROWS UNBOUNDED PRECEDING)) series
    WHERE at >= $5 $query$, slice.grouping_key, slice.label, slice.filter, format(bin, 'since'), format(bin, 'until'), format(bin, 'at'))
  USING points, edges, points[1], "to", first_kept, step, edges[1] - step, start, whole_days_until;
END $$;

CREATE FUNCTION assay.to_interval(seconds numeric) RETURNS interval LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN justify_hours(round(seconds * 1e6) * interval '1us');

-- The median and the 90th percentile of some microseconds, as percentile_cont gives them. It would
-- sort them as floats, which takes twice as long, so this picks the neighbours of each and interpolates.
CREATE FUNCTION assay.median_and_p90(microseconds bigint[]) RETURNS interval[] LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT ARRAY[assay.to_interval((v[1] + (v[2] - v[1]) * mod(median, 1)) * 1e-6), assay.to_interval((v[3] + (v[4] - v[3]) * mod(p90, 1)) * 1e-6)]
  FROM cardinality($1) n, LATERAL (VALUES (0.5 * (n - 1), 0.9 * (n - 1))) place (median, p90), LATERAL (
    SELECT percentile_disc(ARRAY(SELECT (i + 0.5) / n FROM unnest(ARRAY[floor(median), ceil(median), floor(p90), ceil(p90)]) i)::float8[])
      WITHIN GROUP (ORDER BY value) FROM (SELECT unnest($1)) list (value)) neighbours (v)
$$;

-- The seconds of the time or interval that lies a share of the way along the n rows of an ordered query,
-- interpolated as percentile_cont does. The other arguments are the query's parameters.
CREATE FUNCTION assay.part_way(query text, share numeric, n bigint, "from" timestamptz, "to" timestamptz, level int, more timestamptz[])
RETURNS numeric LANGUAGE plpgsql STABLE AS $$
DECLARE
  place CONSTANT numeric := share * (n - 1);
  neighbours numeric[];
BEGIN
  IF n > 0 THEN
    EXECUTE format('SELECT ARRAY(SELECT extract(epoch FROM value) FROM (%s OFFSET %s LIMIT 2) pair (value))', query, floor(place))
    INTO neighbours USING "from", "to", level, more;
  END IF;
  RETURN neighbours[1] + coalesce(neighbours[2] - neighbours[1], 0) * mod(place, 1);
END $$;

-- time_to_fix for the whole fleet by severity. Indexes have these rows in order, so nothing is sorted,
-- and only the rows up to each percentile are read.
CREATE FUNCTION assay.fleet_time_to_fix("from" timestamptz, "to" timestamptz, severities text[])
RETURNS TABLE (key text, fixed bigint, median interval, p90 interval,
  open bigint, open_median interval, open_p90 interval, overdue bigint)
LANGUAGE plpgsql STABLE SET max_parallel_workers_per_gather = 0 AS $$
#variable_conflict use_column
DECLARE
  fixes CONSTANT text := $fixes$
    SELECT until - coalesce(first_opened_at, opened_at) FROM assay.past_state
    WHERE close_reason = 'fixed' AND severity = $3 AND until > $1 AND until <= $2 $fixes$;
  starts CONSTANT text := $starts$
    (SELECT coalesce(first_opened_at, opened_at) AS start FROM assay.open_span WHERE severity = $3 AND NOT excepted AND since <= $2 ORDER BY 1)
    UNION ALL
    (SELECT unnest($4) ORDER BY 1) $starts$;
  ending CONSTANT numeric := extract(epoch FROM "to");
  g record;
BEGIN
  FOR g IN
    SELECT d.severity, d.severity_order AS level, "to" - d.within AS due, coalesce(t.open - t.excepted, 0) AS open, others.starts AS more
    FROM assay_v1.deadlines_at("to") d
    LEFT JOIN assay_v1.totals(ARRAY(SELECT id FROM assay.cluster), ARRAY(SELECT "to" FROM assay.cluster)) t USING (severity)
    -- What counted as open at that moment, and is not among the present states without an exception.
    LEFT JOIN (
      SELECT severity AS level, array_agg(coalesce(first_opened_at, opened_at)) AS starts FROM assay.state
      WHERE since <= "to" AND (ended AND until > "to" AND NOT excepted OR (NOT ended OR until > "to") AND exception_expires <= "to")
      GROUP BY 1) others ON others.level = d.severity_order
    WHERE severities IS NULL OR d.severity = ANY (severities)
  LOOP
    key := g.severity;
    open := g.open;
    overdue := 0;
    EXECUTE format('SELECT count(*) FROM (%s) fixes', fixes) INTO fixed USING "from", "to", g.level;
    CONTINUE WHEN fixed = 0 AND open = 0;
    IF g.due IS NOT NULL THEN
      EXECUTE format('SELECT $6 - count(*) FROM (%s) starts WHERE start >= $5', starts) INTO overdue USING "from", "to", g.level, g.more, g.due, open;
    END IF;
    median := assay.to_interval(assay.part_way(fixes || 'ORDER BY 1', 0.5, fixed, "from", "to", g.level, NULL));
    p90 := assay.to_interval(assay.part_way(fixes || 'ORDER BY 1 DESC', 0.1, fixed, "from", "to", g.level, NULL));
    open_median := assay.to_interval(ending - assay.part_way(starts || 'ORDER BY 1', 0.5, open, "from", "to", g.level, g.more));
    open_p90 := assay.to_interval(ending - assay.part_way(starts || 'ORDER BY 1', 0.1, open, "from", "to", g.level, g.more));
    RETURN NEXT;
  END LOOP;
END $$;

CREATE FUNCTION assay_v1.time_to_fix("from" timestamptz, "to" timestamptz, "by" text DEFAULT 'severity',
  clusters text[] DEFAULT NULL, namespaces text[] DEFAULT NULL, policies text[] DEFAULT NULL,
  severities text[] DEFAULT NULL, teams text[] DEFAULT NULL, category text DEFAULT NULL)
RETURNS TABLE (key text, fixed bigint, median interval, p90 interval,
  open bigint, open_median interval, open_p90 interval, overdue bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET work_mem = '256MB' AS $$
DECLARE
  slice record := assay.slice("by", clusters, namespaces, policies, severities, teams, category);
  due CONSTANT timestamptz[] := ARRAY(SELECT "to" - within FROM assay_v1.deadlines_at("to") ORDER BY severity_order);
  forgotten CONSTANT int[] := ARRAY(SELECT id FROM assay.cluster WHERE kept_from > "to");
BEGIN
  IF "by" = 'severity' AND coalesce(clusters, namespaces, policies, teams) IS NULL AND category IS NULL
    AND forgotten = '{}' AND "from" <= "to" AND isfinite("to") THEN
    RETURN QUERY SELECT * FROM assay.fleet_time_to_fix("from", "to", severities);
    RETURN;
  END IF;
  RETURN QUERY EXECUTE format($query$
    WITH half AS MATERIALIZED (
      SELECT true AS fixed, %1$s AS k, count(*) AS n, 0::bigint AS overdue,
        assay.median_and_p90(array_agg((date_part('epoch', until - coalesce(first_opened_at, opened_at)) * 1e6)::bigint)) AS p
      FROM assay.past_state WHERE until > $1 AND until <= $2 AND close_reason = 'fixed' AND %3$s GROUP BY 2
      UNION ALL
      SELECT false, %1$s, count(*), count(*) FILTER (WHERE coalesce(first_opened_at, opened_at) < $3[severity]),
        assay.median_and_p90(array_agg((date_part('epoch', $2 - coalesce(first_opened_at, opened_at)) * 1e6)::bigint))
      FROM assay.state WHERE since <= $2 AND (NOT ended OR until > $2) AND (NOT excepted OR exception_expires <= $2) AND %3$s
        AND cluster_id <> ALL ($4) GROUP BY 2)
    SELECT %2$s, coalesce(f.n, 0), f.p[1], f.p[2], coalesce(o.n, 0), o.p[1], o.p[2], coalesce(o.overdue, 0)
    FROM (SELECT * FROM half WHERE fixed) f FULL JOIN (SELECT * FROM half WHERE NOT fixed) o USING (k)
    WHERE $1 <= $2 $query$, slice.grouping_key, slice.label, slice.filter)
  USING "from", "to", due, forgotten;
END $$;

------------------------------------------------------------------------------------------------
-- Scanners

-- A scanner of version 1 would rewrite past messages, and close findings that only stand still.
CREATE OR REPLACE FUNCTION assay.register(cluster_uid text, wanted text, renaming boolean, OUT id int, OUT name text)
LANGUAGE plpgsql AS $$
BEGIN
  RAISE feature_not_supported USING MESSAGE = 'this database has been upgraded, and this scanner is too old to record in it: upgrade assay here too';
END $$;

-- The wanted name, or where another cluster has it, that name with the start of this one's UID.
CREATE FUNCTION assay.free_name(wanted text, cluster_uid text) RETURNS text LANGUAGE sql AS $$
  SELECT pg_advisory_xact_lock(hashtext('assay cluster names'));
  SELECT candidate
  FROM unnest(ARRAY[wanted, wanted || '-' || left(split_part(cluster_uid, ':', 1), 8), wanted || '-' || md5(cluster_uid)]) WITH ORDINALITY c (candidate, n)
  WHERE NOT EXISTS (SELECT FROM assay.cluster WHERE name = candidate AND uid IS DISTINCT FROM cluster_uid)
  ORDER BY n LIMIT 1
$$;

-- Gives a cluster another name from a moment on. Answers about earlier ones keep the old name.
CREATE FUNCTION assay.rename(renamed int, wanted text, at timestamptz) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  known assay.cluster;
  choice text;
BEGIN
  SELECT * INTO known FROM assay.cluster WHERE id = renamed;
  choice := assay.free_name(wanted, known.uid);
  IF choice <> known.name THEN
    INSERT INTO assay.former_name VALUES (renamed, at, known.name) ON CONFLICT DO NOTHING;
    UPDATE assay.cluster SET name = choice WHERE id = renamed;
  END IF;
  RETURN choice;
END $$;

-- Finds or adds a cluster. The UID is null for files, and where the scanner may not read it: the name
-- that the user gave then identifies the cluster. A limited login gets its own cluster or an error.
CREATE FUNCTION assay.identify(given_uid text, wanted text, named boolean, is_live boolean,
  OUT id int, OUT name text, OUT uid text, OUT may_rename boolean)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
  is_owner CONSTANT boolean := pg_has_role(session_user, current_user, 'MEMBER');
  -- Files and a live cluster can be given one name, and must not share an identity.
  other_uid CONSTANT text := CASE WHEN is_live THEN 'live:' ELSE 'files:' END || wanted;
  new_uid text;
  candidates assay.cluster[];
  known assay.cluster;
BEGIN
  IF given_uid IS NULL THEN
    -- A cluster that wanted a name which was taken has the one that free_name gave it.
    candidates := ARRAY(SELECT c FROM assay.cluster c
      WHERE uid IS NOT NULL AND coalesce(live, is_live) = is_live AND (is_owner OR login = session_user)
        AND (uid IN (wanted, other_uid) OR is_live AND name IN (wanted, wanted || '-' || left(split_part(uid, ':', 1), 8), wanted || '-' || md5(uid)))
      ORDER BY retired_at IS NOT NULL, name = wanted DESC);
    IF is_live AND (candidates[2]).id IS NOT NULL AND (candidates[2]).retired_at IS NULL THEN
      RAISE invalid_parameter_value USING MESSAGE = format(
        'the clusters %s and %s were both given the name %s, and this one''s UID cannot be read: let assay read the namespace kube-system, or pass --cluster-uid',
        (candidates[1]).name, (candidates[2]).name, wanted);
    END IF;
    known := candidates[1];
  ELSE
    SELECT * INTO known FROM assay.cluster WHERE given_uid IN (uid, live_uid);
    IF known.id IS NULL AND named AND is_live THEN
      UPDATE assay.cluster SET live_uid = given_uid
      WHERE uid IN (wanted, other_uid) AND live AND uid_from_name AND live_uid IS NULL AND (is_owner OR login = session_user) RETURNING * INTO known;
    END IF;
  END IF;

  IF known.id IS NULL THEN
    new_uid := coalesce(given_uid, (SELECT other_uid FROM assay.cluster WHERE uid = wanted AND live <> is_live OR name = wanted AND uid <> wanted LIMIT 1), wanted);
    -- A scanner's login holds a row without a UID until its cluster's first scan, which the owner may run too.
    UPDATE assay.cluster SET uid = new_uid, live = is_live, uid_from_name = given_uid IS NULL
    WHERE CASE WHEN is_owner THEN uid IS NULL AND name = wanted AND named AND is_live ELSE login = session_user AND (uid IS NULL OR uid = new_uid) END
      AND NOT EXISTS (SELECT FROM assay.cluster other WHERE other.uid = new_uid AND other.id <> cluster.id)
    RETURNING * INTO known;
    IF is_owner AND known.id IS NULL THEN
      INSERT INTO assay.cluster (uid, name, live, uid_from_name) VALUES (new_uid, assay.free_name(wanted, new_uid), is_live, given_uid IS NULL)
      ON CONFLICT (uid) DO UPDATE SET uid = excluded.uid RETURNING * INTO known;
    END IF;
  END IF;

  IF NOT is_owner AND known.login IS DISTINCT FROM session_user THEN
    RAISE insufficient_privilege USING MESSAGE = format(
      'the login %s is not for the cluster with UID %s: make one with "assay login scanner"', session_user, coalesce(given_uid, wanted));
  ELSIF known.live <> is_live THEN
    RAISE invalid_parameter_value USING MESSAGE = format('the UID %s is on record for %s, and files never share a history with a live cluster',
      known.uid, CASE WHEN known.live THEN 'a live cluster' ELSE 'files' END);
  ELSIF known.live IS NULL THEN
    UPDATE assay.cluster SET live = is_live WHERE id = known.id;
  END IF;
  IF is_owner AND known.retired_at IS NOT NULL THEN
    known.name := assay.rename(known.id, wanted, clock_timestamp());
  END IF;
  IF NOT EXISTS (SELECT FROM assay.lease WHERE cluster_id = known.id) THEN
    INSERT INTO assay.lease (cluster_id) VALUES (known.id) ON CONFLICT DO NOTHING;
  END IF;
  id := known.id;
  name := known.name;
  uid := known.uid;
  may_rename := is_owner;
END $$;

CREATE OR REPLACE FUNCTION assay.grant_access() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  scanner name;
BEGIN
  REVOKE ALL ON ALL FUNCTIONS IN SCHEMA assay, assay_v1 FROM PUBLIC;
  IF to_regrole('assay_reader') IS NULL THEN
    BEGIN
      CREATE ROLE assay_reader;
    EXCEPTION WHEN duplicate_object OR unique_violation OR insufficient_privilege THEN
      NULL; -- roles belong to the whole server: another database made it, or an administrator has to
    END;
  END IF;
  IF to_regrole('assay_reader') IS NOT NULL THEN
    GRANT USAGE ON SCHEMA assay_v1 TO assay_reader;
    GRANT SELECT ON ALL TABLES IN SCHEMA assay_v1 TO assay_reader;
    GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA assay_v1 TO assay_reader;
  END IF;
  FOR scanner IN SELECT login FROM assay.cluster JOIN pg_catalog.pg_roles ON rolname = login LOOP
    EXECUTE format($grants$
      GRANT USAGE ON SCHEMA assay, assay_v1 TO %1$I;
      GRANT SELECT ON assay_v1.version, assay.deadline, assay.former_name TO %1$I;
      GRANT SELECT, UPDATE (last_key, kept_from, retired_at, audit, served_until) ON assay.cluster TO %1$I;
      GRANT SELECT, UPDATE ON assay.lease TO %1$I;
      GRANT SELECT, INSERT, DELETE ON assay.scan, assay.gap, assay.past_state, assay.tally, assay.census, assay.notice, assay.seen TO %1$I;
      GRANT SELECT, INSERT, UPDATE, DELETE ON assay.open_span, assay.policy, assay.exception, assay.sink, assay.outbox TO %1$I;
      GRANT EXECUTE ON FUNCTION assay.own_cluster, assay.register, assay.identify, assay.claim_silences, assay.readable_census TO %1$I $grants$, scanner);
  END LOOP;
END $$;

SELECT assay.grant_access();
