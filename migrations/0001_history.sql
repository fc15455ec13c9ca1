-- Schema assay is private. Schema assay_v1 is the public interface: see docs/sql.md.
-- Every name is qualified, because a connection pooler does not keep a search_path.
CREATE SCHEMA IF NOT EXISTS assay; -- administrators often make a schema named after the login
CREATE SCHEMA assay_v1;

CREATE TABLE assay.migration (
  version    int PRIMARY KEY,
  applied_at timestamptz NOT NULL DEFAULT now()
);

-- Severities are stored as 1 (critical) to 5 (info), so that an index holds the worst first.
CREATE FUNCTION assay_v1.severities() RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN '{critical,high,medium,low,info}'::text[];

-- Whoever writes a cluster's history locks its row first.
CREATE TABLE assay.cluster (
  id          int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  uid         text UNIQUE, -- null from the creation of a login until its first scan
  name        text COLLATE "C" NOT NULL UNIQUE,
  login       name UNIQUE, -- the limited role that may write this cluster's rows
  last_key    uuid, -- of the last write to open_span: proves that a scanner's copy is current
  kept_from   timestamptz NOT NULL DEFAULT '-infinity',
  retired_at  timestamptz
);

-- Apart from cluster, so that it can be renewed while a commit holds that row.
CREATE TABLE assay.lease (
  cluster_id int PRIMARY KEY REFERENCES assay.cluster,
  holder     uuid,
  epoch      bigint NOT NULL DEFAULT 0,
  until      timestamptz NOT NULL DEFAULT '-infinity',
  last_at    timestamptz NOT NULL DEFAULT '-infinity',
  last_tick  timestamptz
);

-- Every unique key below starts with the cluster, so that one cluster's login cannot occupy a
-- value that another needs. The large tables have no foreign keys: checking them row by row
-- would slow a first commit, and clusters are never deleted.
CREATE TABLE assay.scan (
  id          bigint GENERATED ALWAYS AS IDENTITY,
  cluster_id  int NOT NULL,
  key         uuid NOT NULL,
  started_at  timestamptz NOT NULL,
  finished_at timestamptz NOT NULL,
  stale_at    timestamptz, -- with no later scan by then, the cluster counts as silent
  objects     int NOT NULL DEFAULT 0,
  open        int NOT NULL DEFAULT 0,
  opened      int NOT NULL DEFAULT 0,
  closed      int NOT NULL DEFAULT 0,
  scheduled   boolean NOT NULL DEFAULT false,
  pruning     boolean NOT NULL DEFAULT false, -- stood for the whole audit
  narrow      boolean NOT NULL DEFAULT false, -- left out policies or namespaces that are on record
  leading_scan boolean NOT NULL DEFAULT false, -- sets the cluster's status and gaps
  status      text NOT NULL CHECK (status IN ('complete', 'partial', 'failed')),
  error       text NOT NULL DEFAULT '',
  namespaces  text[] NOT NULL DEFAULT '{}',
  excluded    text[] NOT NULL DEFAULT '{}',
  PRIMARY KEY (cluster_id, id),
  UNIQUE (cluster_id, key)
);
CREATE INDEX ON assay.scan (cluster_id, started_at);
CREATE INDEX ON assay.scan (cluster_id, started_at) WHERE status = 'complete' AND NOT narrow;
CREATE INDEX ON assay.scan (started_at, id);

CREATE TABLE assay.gap (
  cluster_id int NOT NULL,
  scan_id    bigint NOT NULL,
  subject    text COLLATE "C" NOT NULL,
  reason     text NOT NULL,
  FOREIGN KEY (cluster_id, scan_id) REFERENCES assay.scan ON DELETE CASCADE
);
CREATE INDEX ON assay.gap (cluster_id, scan_id);

-- A span is one stretch of time in which a finding is open; it passes through one or more
-- states. This table holds the present state of each open span, and stays small however long
-- the history grows.
CREATE TABLE assay.open_span (
  opened_at         timestamptz NOT NULL,
  since             timestamptz NOT NULL, -- when this severity, result, controls, team and exception began
  cluster_id        int NOT NULL,
  severity          smallint NOT NULL CHECK (severity BETWEEN 1 AND 5),
  excepted          boolean NOT NULL,
  reopened          boolean NOT NULL,
  policy            text COLLATE "C" NOT NULL,
  namespace         text COLLATE "C" NOT NULL,
  team              text COLLATE "C" NOT NULL,
  rule              text COLLATE "C" NOT NULL,
  kind              text COLLATE "C" NOT NULL,
  name              text COLLATE "C" NOT NULL,
  fingerprint       text COLLATE "C" NOT NULL,
  message           text COLLATE "C" NOT NULL,
  policy_kind       text COLLATE "C" NOT NULL,
  api_group         text COLLATE "C" NOT NULL,
  result            text NOT NULL CHECK (result IN ('fail', 'error')),
  exception_name    text COLLATE "C",
  exception_reason  text,
  exception_owner   text,
  exception_expires timestamptz,
  detail            jsonb NOT NULL,
  digest            bigint NOT NULL DEFAULT 0, -- of message and detail, so a scanner need not read them
  exact_key         bytea, -- the identity, where the columns above could not hold it unchanged
  PRIMARY KEY (cluster_id, fingerprint),
  CHECK (since >= opened_at AND excepted = (exception_name IS NOT NULL))
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_insert_scale_factor = 0.02);
CREATE INDEX ON assay.open_span (severity, policy, rule, namespace)
  INCLUDE (cluster_id, team, excepted, opened_at, since);
CREATE INDEX ON assay.open_span (opened_at);
CREATE INDEX ON assay.open_span (namespace);
CREATE INDEX ON assay.open_span (policy);
CREATE INDEX ON assay.open_span (team);
CREATE INDEX ON assay.open_span (cluster_id, exception_name) WHERE excepted;

-- Every state that has ended, over [since, until). The last state of a span has a close_reason.
-- Rows are never updated.
CREATE TABLE assay.past_state (
  until        timestamptz NOT NULL,
  LIKE assay.open_span INCLUDING CONSTRAINTS,
  close_reason text COLLATE "C" CHECK (close_reason IN ('fixed', 'deleted', 'policy_removed', 'out_of_scope')),
  CHECK (until > since)
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_insert_scale_factor = 0.005);
ALTER TABLE assay.past_state DROP COLUMN digest, DROP COLUMN exact_key;
CREATE INDEX ON assay.past_state (cluster_id, fingerprint);
-- Trends and times to fix read this index alone, which is why the table is vacuumed early.
CREATE INDEX ON assay.past_state (until, since, cluster_id)
  INCLUDE (opened_at, severity, excepted, close_reason, policy, namespace, team);
CREATE INDEX ON assay.past_state (namespace, until);

-- Running totals, a row for each scan and severity that changed.
CREATE TABLE assay.tally (
  cluster_id int NOT NULL,
  severity   smallint NOT NULL,
  at         timestamptz NOT NULL,
  open       bigint NOT NULL,
  excepted   bigint NOT NULL,
  opened     bigint NOT NULL,
  closed     bigint NOT NULL,
  PRIMARY KEY (cluster_id, severity, at) INCLUDE (open, excepted, opened, closed)
);

-- The policies in force over [since, until), a new row when anything but a count changes.
CREATE TABLE assay.policy (
  cluster_id int NOT NULL,
  id         bigint GENERATED ALWAYS AS IDENTITY,
  since      timestamptz NOT NULL,
  until      timestamptz,
  kind       text COLLATE "C" NOT NULL,
  name       text COLLATE "C" NOT NULL,
  digest     bigint NOT NULL,
  definition jsonb NOT NULL,
  PRIMARY KEY (cluster_id, id)
);
CREATE INDEX ON assay.policy (cluster_id, until);

-- What the policies counted. Counts move with every pod, so one compact row holds them all:
-- {"<policy id>": {"n": [matched, failed, judged by each rule...], "at": <time>}}.
-- "at" is present where the latest scan left the policy out, and is when it was last judged.
CREATE TABLE assay.census (
  cluster_id int NOT NULL,
  at         timestamptz NOT NULL,
  counts     jsonb NOT NULL,
  PRIMARY KEY (cluster_id, at)
);

-- The exceptions that were loaded over [since, until).
CREATE TABLE assay.exception (
  cluster_id int NOT NULL,
  id         bigint GENERATED ALWAYS AS IDENTITY,
  since      timestamptz NOT NULL,
  until      timestamptz,
  name       text COLLATE "C" NOT NULL,
  reason     text NOT NULL,
  owner      text NOT NULL,
  expires_at timestamptz,
  source     text NOT NULL,
  matched    int NOT NULL,
  PRIMARY KEY (cluster_id, id)
);
CREATE INDEX ON assay.exception (cluster_id, until);

-- In hours, so that a deadline does not depend on the session's time zone.
CREATE TABLE assay.deadline (
  severity smallint PRIMARY KEY CHECK (severity BETWEEN 1 AND 5),
  within   interval NOT NULL CHECK (within > '0')
);
INSERT INTO assay.deadline VALUES (1, '168h'), (2, '720h'), (3, '2160h'), (4, '4320h');

-- How far the digests for each sink have told a cluster's news.
CREATE TABLE assay.sink (
  cluster_id  int NOT NULL,
  name        text NOT NULL,
  notified_at timestamptz NOT NULL,
  PRIMARY KEY (cluster_id, name)
);

-- Messages that wait for delivery. The cluster is the one whose scanner sends them, since
-- another scanner's sink of the same name may lead elsewhere; it is null for a server that
-- scans none.
CREATE TABLE assay.outbox (
  cluster_id int,
  id         bigint GENERATED ALWAYS AS IDENTITY,
  sink       text NOT NULL,
  route      text, -- a hash of the sink and its destination, on news that is for that destination alone
  payload    jsonb NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  next_at    timestamptz NOT NULL DEFAULT now(),
  attempts   int NOT NULL DEFAULT 0,
  refused    boolean NOT NULL DEFAULT false, -- by its receiver, so that later ones may pass it
  UNIQUE (cluster_id, id),
  CHECK (cluster_id IS NOT NULL OR route IS NOT NULL)
);

-- Warnings that were given, and must not be given again.
CREATE TABLE assay.notice (
  cluster_id int NOT NULL,
  key        text NOT NULL,
  at         timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (cluster_id, key)
);

------------------------------------------------------------------------------------------------
-- The public schema

CREATE VIEW assay_v1.version AS SELECT max(version) AS version FROM assay.migration;

CREATE VIEW assay_v1.deadlines AS
SELECT (assay_v1.severities())[n] AS severity, justify_hours(d.within) AS within, n::smallint AS severity_order
FROM generate_series(1, 5) n LEFT JOIN assay.deadline d ON d.severity = n;

CREATE VIEW assay.state AS
SELECT NULL::timestamptz AS until, opened_at, since, cluster_id, severity, excepted, reopened, policy, namespace,
  team, rule, kind, name, fingerprint, message, policy_kind, api_group, result, exception_name, exception_reason,
  exception_owner, exception_expires, detail, NULL::text COLLATE "C" AS close_reason
FROM assay.open_span
UNION ALL
SELECT * FROM assay.past_state;

-- The three views of findings share their columns. Their joins are outer ones, which Postgres
-- drops from a query that does not need them.
DO $$
DECLARE
  shape CONSTANT text := $view$
    CREATE VIEW assay_v1.%I AS
    SELECT s.fingerprint, c.name AS cluster, s.policy, s.rule, (assay_v1.severities())[s.severity] AS severity,
      s.result, s.api_group, s.kind, s.namespace, s.name, s.team, s.message, s.excepted, s.opened_at,
      %s AS closed_at, %s AS close_reason, s.policy_kind, s.reopened, s.opened_at + d.within AS due_at,
      s.exception_name, s.exception_reason, s.exception_owner, s.exception_expires, s.detail,
      s.cluster_id, s.severity AS severity_order %s
    FROM assay.%I s
    LEFT JOIN assay.cluster c ON c.id = s.cluster_id
    LEFT JOIN assay.deadline d ON d.severity = s.severity %s $view$;
  -- A state that gave way to another learns how its span ended from the span's last state.
  ending CONSTANT text := $ending$
    CASE WHEN s.until IS NULL OR s.close_reason IS NOT NULL THEN s.%1$I ELSE (
      SELECT e.%1$I FROM assay.past_state e
      WHERE e.cluster_id = s.cluster_id AND e.fingerprint = s.fingerprint AND e.opened_at = s.opened_at
        AND e.close_reason IS NOT NULL LIMIT 1) END $ending$;
BEGIN
  EXECUTE format(shape, 'open_findings', 'NULL::timestamptz', 'NULL::text COLLATE "C"', '', 'open_span', '');
  EXECUTE format(shape, 'findings', 's.until', 's.close_reason', '', 'state',
    'WHERE s.until IS NULL OR s.close_reason IS NOT NULL');
  EXECUTE format(shape, 'finding_states', format(ending, 'until'), format(ending, 'close_reason'),
    ', s.since, s.until', 'state', '');
END $$;

-- Every opening and closing, with the state that the finding had then.
CREATE VIEW assay_v1.changes AS
SELECT CASE WHEN reopened THEN 'reopened' ELSE 'opened' END AS change, since AS at, *
FROM assay_v1.finding_states WHERE since = opened_at
UNION ALL
SELECT 'closed', until, * FROM assay_v1.finding_states WHERE until = closed_at;

CREATE VIEW assay_v1.scans AS
SELECT s.id, c.name AS cluster, s.started_at, s.finished_at, s.status, s.objects, s.open, s.opened, s.closed,
  s.error, s.namespaces, s.excluded, s.narrow, s.cluster_id
FROM assay.scan s LEFT JOIN assay.cluster c ON c.id = s.cluster_id;

CREATE VIEW assay_v1.gaps AS
SELECT g.scan_id, c.name AS cluster, g.subject, g.reason, g.cluster_id
FROM assay.gap g LEFT JOIN assay.cluster c ON c.id = g.cluster_id;

CREATE FUNCTION assay_v1.clusters_at(at timestamptz)
RETURNS TABLE (cluster text, uid text, status text, stale boolean, scan_id bigint, scanned_at timestamptz,
  last_complete_at timestamptz, gaps bigint, failed_at timestamptz, error text, first_scanned_at timestamptz,
  kept_from timestamptz, retired_at timestamptz, cluster_id int)
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp ROWS 20 AS $$
  SELECT c.name, c.uid, s.status,
    coalesce(c.retired_at > $1, true) AND coalesce(s.stale_at < CASE WHEN isfinite($1) THEN $1 ELSE now() END, true),
    s.id, s.started_at,
    (SELECT max(started_at) FROM assay.scan
      WHERE cluster_id = c.id AND started_at <= $1 AND status = 'complete' AND NOT narrow),
    (SELECT count(*) FROM assay.gap WHERE cluster_id = c.id AND scan_id = s.id),
    f.started_at, f.error,
    (SELECT min(started_at) FROM assay.scan WHERE cluster_id = c.id AND status <> 'failed'),
    nullif(c.kept_from, '-infinity'), CASE WHEN c.retired_at <= $1 THEN c.retired_at END, c.id
  FROM assay.cluster c
  LEFT JOIN LATERAL (SELECT * FROM assay.scan WHERE cluster_id = c.id AND started_at <= $1 AND leading_scan
    AND c.kept_from <= $1 ORDER BY started_at DESC LIMIT 1) s ON true
  LEFT JOIN LATERAL (SELECT * FROM assay.scan WHERE cluster_id = c.id AND status = 'failed'
    AND started_at <= $1 AND started_at > coalesce(s.started_at, '-infinity')
    ORDER BY started_at DESC LIMIT 1) f ON true
$$;
CREATE VIEW assay_v1.clusters AS SELECT * FROM assay_v1.clusters_at('infinity');

-- A plain SQL function, so that the caller's conditions reach the indexes. Where retention has
-- passed the moment, it gives none of a cluster's findings, and not just those that are left.
CREATE FUNCTION assay_v1.findings_at(at timestamptz) RETURNS SETOF assay_v1.finding_states
LANGUAGE sql STABLE PARALLEL SAFE AS $$
  SELECT * FROM assay_v1.finding_states s WHERE s.since <= $1 AND (s.until IS NULL OR s.until > $1)
    AND s.cluster_id <> ALL (ARRAY(SELECT cluster_id FROM assay_v1.clusters WHERE kept_from > $1))
$$;

CREATE FUNCTION assay_v1.policies_at(at timestamptz)
RETURNS TABLE (cluster text, policy_kind text, policy text, state text, reason text, source text, partial boolean,
  namespaces text[], matched int, failed int, rules jsonb, since timestamptz, judged_at timestamptz,
  passed_over text[], cluster_id int)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
  WITH latest AS MATERIALIZED (
    SELECT c.id AS cluster_id, c.name, n.key::bigint AS id, n.value -> 'n' AS n,
      coalesce((n.value ->> 'at')::timestamptz, s.at) AS judged_at
    FROM assay.cluster c,
      LATERAL (SELECT max(started_at) AS at FROM assay.scan
        WHERE cluster_id = c.id AND started_at <= $1 AND status <> 'failed') s,
      jsonb_each((SELECT counts FROM assay.census k WHERE k.cluster_id = c.id AND k.at <= $1 ORDER BY k.at DESC LIMIT 1)) n
    WHERE c.kept_from <= $1)
  SELECT l.name, p.kind, p.name, p.definition ->> 'state', coalesce(p.definition ->> 'reason', ''),
    coalesce(p.definition ->> 'source', ''), p.definition ? 'partial',
    ARRAY(SELECT jsonb_array_elements_text(p.definition -> 'namespaces')), (l.n -> 0)::int, (l.n -> 1)::int,
    (SELECT coalesce(jsonb_agg(jsonb_set(r.rule, '{judged}', coalesce(l.n -> (r.i::int + 1), '0')) ORDER BY r.i), '[]')
      FROM jsonb_array_elements(p.definition -> 'rules') WITH ORDINALITY r (rule, i)),
    p.since, l.judged_at, ARRAY(SELECT jsonb_array_elements_text(p.definition -> 'passedOver')), p.cluster_id
  FROM latest l JOIN assay.policy p USING (cluster_id, id)
$$;
CREATE VIEW assay_v1.policies AS SELECT * FROM assay_v1.policies_at('infinity');

CREATE FUNCTION assay_v1.rules_at(at timestamptz)
RETURNS TABLE (cluster text, policy_kind text, policy text, rule text, severity text, state text, reason text,
  description text, remediation text, controls text[], judged int, partial boolean, namespaces text[],
  judged_at timestamptz)
LANGUAGE sql STABLE AS $$
  SELECT p.cluster, p.policy_kind, p.policy, r.name, r.severity, r.state, coalesce(r.reason, ''),
    coalesce(r.description, ''), coalesce(r.remediation, ''), coalesce(r.controls, '{}'), r.judged,
    p.partial, p.namespaces, p.judged_at
  FROM assay_v1.policies_at($1) p, jsonb_to_recordset(p.rules)
    r (name text, severity text, state text, reason text, description text, remediation text, controls text[], judged int)
$$;

CREATE FUNCTION assay_v1.exceptions_at(at timestamptz)
RETURNS TABLE (cluster text, name text, reason text, owner text, expires_at timestamptz, source text, matched int,
  cluster_id int)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT c.name, e.name, e.reason, e.owner, e.expires_at, e.source, e.matched, c.id
  FROM assay.cluster c JOIN assay.exception e ON e.cluster_id = c.id
  WHERE c.kept_from <= $1 AND e.since <= $1 AND (e.until IS NULL OR e.until > $1)
$$;
CREATE VIEW assay_v1.exceptions AS SELECT * FROM assay_v1.exceptions_at('infinity');

-- The moments of a trend: one step before the start, every step from the start, and the end.
CREATE FUNCTION assay.points(first timestamptz, last timestamptz, step interval) RETURNS timestamptz[]
LANGUAGE plpgsql STABLE SET timezone = 'UTC' AS $$
BEGIN
  IF (step > '0' AND first <= last AND isfinite(first) AND isfinite(last)) IS NOT TRUE THEN
    RAISE invalid_parameter_value USING MESSAGE = 'a trend needs a step above zero, and a start that is not after its end';
  ELSIF extract(epoch FROM last - first) / extract(epoch FROM step) > 10000 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'a trend has at most 10,000 points: use a longer step';
  END IF;
  RETURN ARRAY(
    SELECT first + n * step
    FROM generate_series(-1, (1.1 * extract(epoch FROM last - first) / extract(epoch FROM step))::int + 1) n
    WHERE first + n * step < last ORDER BY n) || last;
END $$;

-- A point is left out where retention has removed part of the period that it sums up.
CREATE FUNCTION assay_v1.trend("from" timestamptz, "to" timestamptz, step interval, clusters text[] DEFAULT NULL)
RETURNS TABLE ("time" timestamptz, cluster text, severity text, open bigint, opened bigint, closed bigint, excepted bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
  SELECT t.at, c.name, (assay_v1.severities())[level], t.open, t.opened, t.closed, t.excepted
  FROM (SELECT assay.points($1, $2, $3) OFFSET 0) series (points), assay.cluster c, generate_series(1, 5) level,
    LATERAL (
      SELECT p.at, lag(p.at) OVER () AS previous, coalesce(y.open, 0) AS open, coalesce(y.excepted, 0) AS excepted,
        coalesce(y.opened, 0) - coalesce(lag(y.opened) OVER (), 0) AS opened,
        coalesce(y.closed, 0) - coalesce(lag(y.closed) OVER (), 0) AS closed
      FROM unnest(points) p (at)
      LEFT JOIN LATERAL (SELECT * FROM assay.tally y WHERE y.cluster_id = c.id AND y.severity = level AND y.at <= p.at
        ORDER BY y.at DESC LIMIT 1) y ON true) t
  WHERE ($4 IS NULL OR c.name = ANY ($4)) AND t.previous >= c.kept_from
$$;

-- The SQL that groups and filters assay.open_span or assay.past_state. Values are quoted here,
-- and spelled out so that the planner can weigh them.
CREATE FUNCTION assay.slice("by" text, clusters text[], namespaces text[], policies text[], severities text[], teams text[],
  OUT grouping_key text, OUT label text, OUT filter text)
LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF "by" NOT IN ('severity', 'cluster', 'namespace', 'policy', 'team') THEN
    RAISE invalid_parameter_value USING MESSAGE = 'group by severity, cluster, namespace, policy, team, or NULL';
  END IF;
  grouping_key := CASE WHEN "by" IS NULL THEN '0' WHEN "by" = 'cluster' THEN 'cluster_id' ELSE "by" END;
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
    'policy = ANY (' || quote_literal(policies) || ')',
    'team = ANY (' || quote_literal(teams) || ')');
END $$;

-- The clusters, grouped by the first point whose period their history still covers.
CREATE FUNCTION assay.cohorts(points timestamptz[], clusters text[])
RETURNS TABLE (first_kept timestamptz, names text[], first_scan timestamptz) LANGUAGE sql STABLE AS $$
  SELECT (SELECT min(points[i + 1]) FROM generate_subscripts(points, 1) i WHERE points[i] >= c.kept_from), array_agg(c.name),
    min((SELECT min(started_at) FROM assay.scan WHERE cluster_id = c.id AND status <> 'failed'))
  FROM assay.cluster c WHERE clusters IS NULL OR c.name = ANY (clusters) GROUP BY 1
$$;

CREATE FUNCTION assay_v1.trend_slice("from" timestamptz, "to" timestamptz, step interval,
  policies text[] DEFAULT NULL, namespaces text[] DEFAULT NULL, teams text[] DEFAULT NULL,
  "by" text DEFAULT NULL, clusters text[] DEFAULT NULL, severities text[] DEFAULT NULL)
RETURNS TABLE ("time" timestamptz, key text, open bigint, opened bigint, closed bigint, excepted bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET work_mem = '64MB' SET timezone = 'UTC' AS $$
DECLARE
  points CONSTANT timestamptz[] := assay.points("from", "to", step);
  -- A change at the very moment of a point belongs to that point.
  edges CONSTANT timestamptz[] := ARRAY(SELECT p + interval '1 microsecond' FROM unnest(points) p);
  slice record := assay.slice("by", clusters, namespaces, policies, severities, teams);
  cohorts int;
  first_kept timestamptz;
  -- Rounding millions of times down to their period is far cheaper than looking each one up.
  bin CONSTANT text := CASE WHEN date_trunc('month', step) = '0' THEN 'date_bin($6, greatest(%s, $3), $7)' ELSE '%s' END;
BEGIN
  SELECT count(*), min(c.first_kept) INTO cohorts, first_kept FROM assay.cohorts(points, clusters) c;
  -- A cluster joins the sums where its history starts, so that a short one hides no other's.
  IF cohorts > 1 THEN
    RETURN QUERY
      SELECT t.time, t.key, sum(t.open)::bigint, sum(t.opened)::bigint, sum(t.closed)::bigint, sum(t.excepted)::bigint
      FROM assay.cohorts(points, clusters) c, assay_v1.trend_slice("from", "to", step, policies, namespaces, teams, "by", c.names, severities) t
      WHERE t.time >= c.first_scan GROUP BY 1, 2;
    RETURN;
  END IF;
  IF coalesce(namespaces, policies, teams) IS NULL AND coalesce("by", 'cluster') IN ('cluster', 'severity') THEN
    RETURN QUERY
      SELECT t.time, CASE "by" WHEN 'cluster' THEN t.cluster WHEN 'severity' THEN t.severity ELSE 'all' END,
        sum(t.open)::bigint, sum(t.opened)::bigint, sum(t.closed)::bigint, sum(t.excepted)::bigint
      FROM assay_v1.trend("from", "to", step, clusters) t
      WHERE t.time >= first_kept AND (severities IS NULL OR t.severity = ANY (severities))
      GROUP BY 1, 2;
    RETURN;
  END IF;
  -- Each state adds one in the period where it begins, and takes one away where it ends.
  RETURN QUERY EXECUTE format($query$
    WITH change AS MATERIALIZED (
      SELECT %1$s AS k, %4$s AS at, count(*) AS open, count(*) FILTER (WHERE excepted) AS excepted,
        count(*) FILTER (WHERE since = opened_at) AS opened, 0::bigint AS closed
      FROM assay.open_span WHERE since <= $4 AND %3$s GROUP BY 2, 1
      UNION ALL
      SELECT %1$s, %4$s, count(*), count(*) FILTER (WHERE excepted), count(*) FILTER (WHERE since = opened_at), 0::bigint
      FROM assay.past_state WHERE until > $3 AND since <= $4 AND %3$s GROUP BY 2, 1
      UNION ALL
      SELECT %1$s, %5$s, -count(*), -count(*) FILTER (WHERE excepted), 0::bigint, count(close_reason)
      FROM assay.past_state WHERE until > $3 AND until <= $4 AND %3$s GROUP BY 2, 1),
    period AS (
      SELECT k, n, sum(open::int)::int AS open, sum(excepted::int)::int AS excepted, sum(opened::int) AS opened, sum(closed::int) AS closed
      FROM (
        SELECT k, width_bucket(at, $2) AS n, open, excepted, opened, closed FROM change
        UNION ALL
        SELECT k, generate_series(0, cardinality($1) - 1), 0, 0, 0, 0 FROM change GROUP BY k) filled
      GROUP BY k, n)
    SELECT * FROM (
      SELECT $1[n + 1] AS at, %2$s, sum(open) OVER running, opened, closed, sum(excepted) OVER running
      FROM period WINDOW running AS (PARTITION BY k ORDER BY n ROWS UNBOUNDED PRECEDING)) series
    WHERE at >= $5 $query$, slice.grouping_key, slice.label, slice.filter, format(bin, 'since'), format(bin, 'until'))
  USING points, edges, points[1], "to", first_kept, step, edges[1] - step;
END $$;

CREATE FUNCTION assay_v1.trend_by(dim text, "from" timestamptz, "to" timestamptz)
RETURNS TABLE ("time" timestamptz, key text, open bigint, opened bigint, closed bigint, excepted bigint)
LANGUAGE sql STABLE AS $$
  SELECT * FROM assay_v1.trend_slice(
    date_trunc('day', $2, 'UTC'), date_trunc('day', $3 + interval '24 hours -1 microsecond', 'UTC'), '1 day', "by" => $1)
$$;

CREATE FUNCTION assay_v1.time_to_fix("from" timestamptz, "to" timestamptz, "by" text DEFAULT 'severity',
  clusters text[] DEFAULT NULL, namespaces text[] DEFAULT NULL, policies text[] DEFAULT NULL,
  severities text[] DEFAULT NULL, teams text[] DEFAULT NULL)
RETURNS TABLE (key text, fixed bigint, median interval, p90 interval,
  open bigint, open_median interval, open_p90 interval, overdue bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET work_mem = '64MB' AS $$
DECLARE
  slice record := assay.slice("by", clusters, namespaces, policies, severities, teams);
  due CONSTANT timestamptz[] := ARRAY(
    SELECT "to" - d.within FROM generate_series(1, 5) n LEFT JOIN assay.deadline d ON d.severity = n ORDER BY n);
BEGIN
  RETURN QUERY EXECUTE format($query$
    SELECT %2$s, coalesce(f.n, 0), justify_hours(f.p[1] * interval '1s'), justify_hours(f.p[2] * interval '1s'),
      coalesce(o.n, 0), justify_hours(o.p[1] * interval '1s'), justify_hours(o.p[2] * interval '1s'), coalesce(o.overdue, 0)
    FROM (
      SELECT %1$s AS k, count(*) AS n,
        percentile_cont('{0.5,0.9}'::float8[]) WITHIN GROUP (ORDER BY date_part('epoch', until - opened_at)) AS p
      FROM assay.past_state WHERE until > $1 AND until <= $2 AND close_reason = 'fixed' AND %3$s GROUP BY 1) f
    FULL JOIN (
      SELECT %1$s AS k, count(*) AS n, count(*) FILTER (WHERE opened_at < $3[severity]) AS overdue,
        percentile_cont('{0.5,0.9}'::float8[]) WITHIN GROUP (ORDER BY date_part('epoch', $2 - opened_at)) AS p
      FROM assay.state WHERE since <= $2 AND (until IS NULL OR until > $2) AND NOT excepted AND %3$s
        AND cluster_id <> ALL ($4) GROUP BY 1) o
    USING (k) WHERE $1 <= $2 $query$, slice.grouping_key, slice.label, slice.filter)
  USING "from", "to", due, ARRAY(SELECT id FROM assay.cluster WHERE kept_from > "to");
END $$;

------------------------------------------------------------------------------------------------
-- Scanners with a limited login. The owner of the tables is not bound by row security.

CREATE FUNCTION assay.own_cluster() RETURNS int
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
  RETURN (SELECT id FROM assay.cluster WHERE login = session_user);

ALTER TABLE assay.cluster ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON assay.cluster USING (login = session_user);
DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY '{lease,scan,gap,open_span,past_state,tally,policy,census,exception,sink,outbox,notice}'::text[] LOOP
    EXECUTE format('ALTER TABLE assay.%I ENABLE ROW LEVEL SECURITY', name);
    EXECUTE format('CREATE POLICY own ON assay.%I USING (cluster_id = (SELECT assay.own_cluster()))', name);
  END LOOP;
END $$;

-- The rows of all clusters are read together, so no login may store a value that a reader would
-- fail on: a time that JSON cannot hold, a total that overflows a sum, or JSON of another shape.
CREATE FUNCTION assay.readable_census(counts jsonb) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT coalesce(bool_and(key ~ '^[0-9]{1,18}$'
    AND value::text ~ '^[{]"n": [[]-?[0-9]{1,9}(, -?[0-9]{1,9})+[]](, "at": "[2-8][0-9]{3}-[-0-9T:.]+Z")?[}]$'
    AND isfinite(coalesce((value ->> 'at')::timestamptz, 'epoch'))), true)
  FROM jsonb_each(counts)
$$;
ALTER TABLE assay.census ADD CHECK (assay.readable_census(counts));
ALTER TABLE assay.policy ADD CHECK (
  jsonb_typeof(definition -> 'state') IS NOT DISTINCT FROM 'string'
  AND jsonb_typeof(definition -> 'namespaces') = 'array' AND jsonb_typeof(definition -> 'rules') = 'array'
  AND NOT definition @? 'strict $.namespaces[*] ? (@.type() != "string")'
  AND NOT definition @? 'strict $.rules[*] ? (@.type() != "object" || @.controls.type() != "array")'
  AND NOT definition @? 'strict $.rules[*] ? (exists (@.controls[*] ? (@.type() != "string")))');
ALTER TABLE assay.scan ADD CHECK (array_position(namespaces, NULL) IS NULL AND array_position(excluded, NULL) IS NULL);
ALTER TABLE assay.tally ADD CHECK (greatest(abs(open), abs(excepted), abs(opened), abs(closed)) < 1000000000000);
ALTER TABLE assay.open_span ADD CHECK (jsonb_typeof(detail) = 'object');
ALTER TABLE assay.past_state ADD CHECK (jsonb_typeof(detail) = 'object');
DO $$
DECLARE
  name text;
  stamps text;
  expiry text;
BEGIN
  FOR name, stamps, expiry IN VALUES
    ('cluster', 'retired_at, nullif(kept_from, ''-infinity'')', NULL), ('scan', 'started_at, finished_at, stale_at', NULL),
    ('open_span', 'opened_at, since', 'exception_expires'), ('past_state', 'opened_at, until', 'exception_expires'),
    ('policy', 'since', NULL), ('exception', 'since', 'expires_at')
  LOOP
    EXECUTE format('ALTER TABLE assay.%I ADD CHECK (least(%2$s) >= ''1970-01-01Z'' AND greatest(%2$s) < ''9000-01-01Z'')', name, stamps);
    IF expiry IS NOT NULL THEN
      EXECUTE format('ALTER TABLE assay.%I ADD CHECK (%2$I >= ''0001-01-01Z'' AND %2$I < ''10000-01-01Z'')', name, expiry);
    END IF;
  END LOOP;
END $$;

-- Finds or adds the cluster with this UID. A limited login gets its own cluster or an error.
CREATE FUNCTION assay.register(cluster_uid text, wanted text, renaming boolean, OUT id int, OUT name text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
  known assay.cluster;
  choice text;
BEGIN
  SELECT * INTO known FROM assay.cluster WHERE uid = cluster_uid;
  IF NOT pg_has_role(session_user, current_user, 'MEMBER') THEN
    IF known.id IS NULL THEN
      UPDATE assay.cluster SET uid = cluster_uid
      WHERE login = session_user AND (uid IS NULL OR uid = cluster_uid) RETURNING * INTO known;
    END IF;
    IF known.login IS DISTINCT FROM session_user THEN
      RAISE insufficient_privilege USING MESSAGE = format(
        'the login %s is not for the cluster with UID %s: make one with "assay login scanner"', session_user, cluster_uid);
    END IF;
  ELSIF known.id IS NULL OR known.retired_at IS NOT NULL OR (renaming AND known.name <> wanted) THEN
    PERFORM pg_advisory_xact_lock(hashtext('assay cluster names'));
    SELECT candidate INTO choice
    FROM unnest(ARRAY[wanted, wanted || '-' || left(cluster_uid, 8), wanted || '-' || md5(cluster_uid)]) WITH ORDINALITY c (candidate, n)
    WHERE NOT EXISTS (SELECT FROM assay.cluster WHERE name = candidate AND uid IS DISTINCT FROM cluster_uid)
    ORDER BY n LIMIT 1;
    IF choice IS DISTINCT FROM known.name THEN
      INSERT INTO assay.cluster (uid, name) VALUES (cluster_uid, choice)
      ON CONFLICT (uid) DO UPDATE SET name = excluded.name RETURNING * INTO known;
    END IF;
  END IF;
  IF NOT EXISTS (SELECT FROM assay.lease WHERE cluster_id = known.id) THEN
    INSERT INTO assay.lease (cluster_id) VALUES (known.id) ON CONFLICT DO NOTHING;
  END IF;
  id := known.id;
  name := known.name;
END $$;

-- The clusters that have gone silent and that this destination has not been told about. It
-- notes them as told, and shows a limited login no more of the others than a name and a time.
CREATE FUNCTION assay.claim_silences(destination text) RETURNS TABLE (cluster text, scanned_at timestamptz, error text)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  WITH silent AS (
    SELECT * FROM assay_v1.clusters WHERE stale AND scan_id IS NOT NULL AND retired_at IS NULL
      AND (assay.own_cluster() IS NOT NULL OR pg_has_role(session_user, current_user, 'MEMBER'))),
  claimed AS (
    INSERT INTO assay.notice (cluster_id, key)
    SELECT cluster_id, format('silent %s %s', scan_id, md5(destination)) FROM silent
    ON CONFLICT DO NOTHING RETURNING cluster_id)
  SELECT cluster, scanned_at, CASE WHEN cluster_id = coalesce(assay.own_cluster(), cluster_id) THEN error END
  FROM silent JOIN claimed USING (cluster_id)
$$;

-- Gives assay_reader and the scanners' logins their rights. It can be run again at any time.
CREATE FUNCTION assay.grant_access() RETURNS void LANGUAGE plpgsql AS $$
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
      GRANT SELECT ON assay_v1.version, assay.deadline TO %1$I;
      GRANT SELECT, UPDATE (last_key, kept_from, retired_at) ON assay.cluster TO %1$I;
      GRANT SELECT, UPDATE ON assay.lease TO %1$I;
      GRANT SELECT, INSERT, DELETE ON assay.scan, assay.gap, assay.past_state, assay.tally, assay.census, assay.notice TO %1$I;
      GRANT SELECT, INSERT, UPDATE, DELETE ON assay.open_span, assay.policy, assay.exception, assay.sink, assay.outbox TO %1$I;
      GRANT EXECUTE ON FUNCTION assay.own_cluster, assay.register, assay.claim_silences, assay.readable_census TO %1$I $grants$, scanner);
  END LOOP;
END $$;

SELECT assay.grant_access();
