-- pg_dump --inserts --no-owner --no-privileges of what version 0.1 recorded, on Postgres 15. See upgrade_test.go.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA assay;
CREATE SCHEMA assay_v1;
CREATE FUNCTION assay.claim_silences(destination text) RETURNS TABLE(cluster text, scanned_at timestamp with time zone, error text)
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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
CREATE FUNCTION assay.cohorts(points timestamp with time zone[], clusters text[]) RETURNS TABLE(first_kept timestamp with time zone, names text[], first_scan timestamp with time zone)
    LANGUAGE sql STABLE
    AS $$
  SELECT (SELECT min(points[i + 1]) FROM generate_subscripts(points, 1) i WHERE points[i] >= c.kept_from), array_agg(c.name),
    min((SELECT min(started_at) FROM assay.scan WHERE cluster_id = c.id AND status <> 'failed'))
  FROM assay.cluster c WHERE clusters IS NULL OR c.name = ANY (clusters) GROUP BY 1
$$;
CREATE FUNCTION assay.grant_access() RETURNS void
    LANGUAGE plpgsql
    AS $_$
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
END $_$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE assay.cluster (
    id integer NOT NULL,
    uid text,
    name text NOT NULL COLLATE pg_catalog."C",
    login name,
    last_key uuid,
    kept_from timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    retired_at timestamp with time zone,
    CONSTRAINT cluster_check CHECK (((LEAST(retired_at, NULLIF(kept_from, '-infinity'::timestamp with time zone)) >= '1970-01-01 00:00:00+00'::timestamp with time zone) AND (GREATEST(retired_at, NULLIF(kept_from, '-infinity'::timestamp with time zone)) < '9000-01-01 00:00:00+00'::timestamp with time zone)))
);
CREATE FUNCTION assay.own_cluster() RETURNS integer
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    RETURN (SELECT cluster.id FROM assay.cluster WHERE (cluster.login = SESSION_USER));
CREATE FUNCTION assay.points(first timestamp with time zone, last timestamp with time zone, step interval) RETURNS timestamp with time zone[]
    LANGUAGE plpgsql STABLE
    SET "TimeZone" TO 'UTC'
    AS $$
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
CREATE FUNCTION assay.readable_census(counts jsonb) RETURNS boolean
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
  SELECT coalesce(bool_and(key ~ '^[0-9]{1,18}$'
    AND value::text ~ '^[{]"n": [[]-?[0-9]{1,9}(, -?[0-9]{1,9})+[]](, "at": "[2-8][0-9]{3}-[-0-9T:.]+Z")?[}]$'
    AND isfinite(coalesce((value ->> 'at')::timestamptz, 'epoch'))), true)
  FROM jsonb_each(counts)
$_$;
CREATE FUNCTION assay.register(cluster_uid text, wanted text, renaming boolean, OUT id integer, OUT name text) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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
CREATE FUNCTION assay.slice(by text, clusters text[], namespaces text[], policies text[], severities text[], teams text[], OUT grouping_key text, OUT label text, OUT filter text) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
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
CREATE FUNCTION assay_v1.clusters_at(at timestamp with time zone) RETURNS TABLE(cluster text, uid text, status text, stale boolean, scan_id bigint, scanned_at timestamp with time zone, last_complete_at timestamp with time zone, gaps bigint, failed_at timestamp with time zone, error text, first_scanned_at timestamp with time zone, kept_from timestamp with time zone, retired_at timestamp with time zone, cluster_id integer)
    LANGUAGE sql STABLE SECURITY DEFINER ROWS 20 PARALLEL SAFE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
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
$_$;
CREATE FUNCTION assay_v1.exceptions_at(at timestamp with time zone) RETURNS TABLE(cluster text, name text, reason text, owner text, expires_at timestamp with time zone, source text, matched integer, cluster_id integer)
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
  SELECT c.name, e.name, e.reason, e.owner, e.expires_at, e.source, e.matched, c.id
  FROM assay.cluster c JOIN assay.exception e ON e.cluster_id = c.id
  WHERE c.kept_from <= $1 AND e.since <= $1 AND (e.until IS NULL OR e.until > $1)
$_$;
CREATE FUNCTION assay_v1.severities() RETURNS text[]
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN '{critical,high,medium,low,info}'::text[];
CREATE TABLE assay.deadline (
    severity smallint NOT NULL,
    within interval NOT NULL,
    CONSTRAINT deadline_severity_check CHECK (((severity >= 1) AND (severity <= 5))),
    CONSTRAINT deadline_within_check CHECK ((within > '00:00:00'::interval))
);
CREATE TABLE assay.open_span (
    opened_at timestamp with time zone NOT NULL,
    since timestamp with time zone NOT NULL,
    cluster_id integer NOT NULL,
    severity smallint NOT NULL,
    excepted boolean NOT NULL,
    reopened boolean NOT NULL,
    policy text NOT NULL COLLATE pg_catalog."C",
    namespace text NOT NULL COLLATE pg_catalog."C",
    team text NOT NULL COLLATE pg_catalog."C",
    rule text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    fingerprint text NOT NULL COLLATE pg_catalog."C",
    message text NOT NULL COLLATE pg_catalog."C",
    policy_kind text NOT NULL COLLATE pg_catalog."C",
    api_group text NOT NULL COLLATE pg_catalog."C",
    result text NOT NULL,
    exception_name text COLLATE pg_catalog."C",
    exception_reason text,
    exception_owner text,
    exception_expires timestamp with time zone,
    detail jsonb NOT NULL,
    digest bigint DEFAULT 0 NOT NULL,
    exact_key bytea,
    CONSTRAINT open_span_check CHECK (((since >= opened_at) AND (excepted = (exception_name IS NOT NULL)))),
    CONSTRAINT open_span_check1 CHECK (((LEAST(opened_at, since) >= '1970-01-01 00:00:00+00'::timestamp with time zone) AND (GREATEST(opened_at, since) < '9000-01-01 00:00:00+00'::timestamp with time zone))),
    CONSTRAINT open_span_detail_check CHECK ((jsonb_typeof(detail) = 'object'::text)),
    CONSTRAINT open_span_exception_expires_check CHECK (((exception_expires >= '0001-01-01 00:00:00+00'::timestamp with time zone) AND (exception_expires < '10000-01-01 00:00:00+00'::timestamp with time zone))),
    CONSTRAINT open_span_result_check CHECK ((result = ANY (ARRAY['fail'::text, 'error'::text]))),
    CONSTRAINT open_span_severity_check CHECK (((severity >= 1) AND (severity <= 5)))
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_insert_scale_factor='0.02');
CREATE TABLE assay.past_state (
    until timestamp with time zone NOT NULL,
    opened_at timestamp with time zone NOT NULL,
    since timestamp with time zone NOT NULL,
    cluster_id integer NOT NULL,
    severity smallint NOT NULL,
    excepted boolean NOT NULL,
    reopened boolean NOT NULL,
    policy text NOT NULL COLLATE pg_catalog."C",
    namespace text NOT NULL COLLATE pg_catalog."C",
    team text NOT NULL COLLATE pg_catalog."C",
    rule text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    fingerprint text NOT NULL COLLATE pg_catalog."C",
    message text NOT NULL COLLATE pg_catalog."C",
    policy_kind text NOT NULL COLLATE pg_catalog."C",
    api_group text NOT NULL COLLATE pg_catalog."C",
    result text NOT NULL,
    exception_name text COLLATE pg_catalog."C",
    exception_reason text,
    exception_owner text,
    exception_expires timestamp with time zone,
    detail jsonb NOT NULL,
    close_reason text COLLATE pg_catalog."C",
    CONSTRAINT open_span_check CHECK (((since >= opened_at) AND (excepted = (exception_name IS NOT NULL)))),
    CONSTRAINT open_span_result_check CHECK ((result = ANY (ARRAY['fail'::text, 'error'::text]))),
    CONSTRAINT open_span_severity_check CHECK (((severity >= 1) AND (severity <= 5))),
    CONSTRAINT past_state_check CHECK ((until > since)),
    CONSTRAINT past_state_check1 CHECK (((LEAST(opened_at, until) >= '1970-01-01 00:00:00+00'::timestamp with time zone) AND (GREATEST(opened_at, until) < '9000-01-01 00:00:00+00'::timestamp with time zone))),
    CONSTRAINT past_state_close_reason_check CHECK ((close_reason = ANY (ARRAY['fixed'::text, 'deleted'::text, 'policy_removed'::text, 'out_of_scope'::text]))),
    CONSTRAINT past_state_detail_check CHECK ((jsonb_typeof(detail) = 'object'::text)),
    CONSTRAINT past_state_exception_expires_check CHECK (((exception_expires >= '0001-01-01 00:00:00+00'::timestamp with time zone) AND (exception_expires < '10000-01-01 00:00:00+00'::timestamp with time zone)))
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_insert_scale_factor='0.005');
CREATE VIEW assay.state AS
 SELECT NULL::timestamp with time zone AS until,
    open_span.opened_at,
    open_span.since,
    open_span.cluster_id,
    open_span.severity,
    open_span.excepted,
    open_span.reopened,
    open_span.policy,
    open_span.namespace,
    open_span.team,
    open_span.rule,
    open_span.kind,
    open_span.name,
    open_span.fingerprint,
    open_span.message,
    open_span.policy_kind,
    open_span.api_group,
    open_span.result,
    open_span.exception_name,
    open_span.exception_reason,
    open_span.exception_owner,
    open_span.exception_expires,
    open_span.detail,
    (NULL::text COLLATE "C") AS close_reason
   FROM assay.open_span
UNION ALL
 SELECT past_state.until,
    past_state.opened_at,
    past_state.since,
    past_state.cluster_id,
    past_state.severity,
    past_state.excepted,
    past_state.reopened,
    past_state.policy,
    past_state.namespace,
    past_state.team,
    past_state.rule,
    past_state.kind,
    past_state.name,
    past_state.fingerprint,
    past_state.message,
    past_state.policy_kind,
    past_state.api_group,
    past_state.result,
    past_state.exception_name,
    past_state.exception_reason,
    past_state.exception_owner,
    past_state.exception_expires,
    past_state.detail,
    past_state.close_reason
   FROM assay.past_state;
CREATE VIEW assay_v1.finding_states AS
 SELECT s.fingerprint,
    c.name AS cluster,
    s.policy,
    s.rule,
    (assay_v1.severities())[s.severity] AS severity,
    s.result,
    s.api_group,
    s.kind,
    s.namespace,
    s.name,
    s.team,
    s.message,
    s.excepted,
    s.opened_at,
        CASE
            WHEN ((s.until IS NULL) OR (s.close_reason IS NOT NULL)) THEN s.until
            ELSE ( SELECT e.until
               FROM assay.past_state e
              WHERE ((e.cluster_id = s.cluster_id) AND (e.fingerprint = s.fingerprint) AND (e.opened_at = s.opened_at) AND (e.close_reason IS NOT NULL))
             LIMIT 1)
        END AS closed_at,
        CASE
            WHEN ((s.until IS NULL) OR (s.close_reason IS NOT NULL)) THEN s.close_reason
            ELSE ( SELECT e.close_reason
               FROM assay.past_state e
              WHERE ((e.cluster_id = s.cluster_id) AND (e.fingerprint = s.fingerprint) AND (e.opened_at = s.opened_at) AND (e.close_reason IS NOT NULL))
             LIMIT 1)
        END AS close_reason,
    s.policy_kind,
    s.reopened,
    (s.opened_at + d.within) AS due_at,
    s.exception_name,
    s.exception_reason,
    s.exception_owner,
    s.exception_expires,
    s.detail,
    s.cluster_id,
    s.severity AS severity_order,
    s.since,
    s.until
   FROM ((assay.state s
     LEFT JOIN assay.cluster c ON ((c.id = s.cluster_id)))
     LEFT JOIN assay.deadline d ON ((d.severity = s.severity)));
CREATE FUNCTION assay_v1.findings_at(at timestamp with time zone) RETURNS SETOF assay_v1.finding_states
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $_$
  SELECT * FROM assay_v1.finding_states s WHERE s.since <= $1 AND (s.until IS NULL OR s.until > $1)
    AND s.cluster_id <> ALL (ARRAY(SELECT cluster_id FROM assay_v1.clusters WHERE kept_from > $1))
$_$;
CREATE FUNCTION assay_v1.policies_at(at timestamp with time zone) RETURNS TABLE(cluster text, policy_kind text, policy text, state text, reason text, source text, partial boolean, namespaces text[], matched integer, failed integer, rules jsonb, since timestamp with time zone, judged_at timestamp with time zone, passed_over text[], cluster_id integer)
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    AS $_$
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
$_$;
CREATE FUNCTION assay_v1.rules_at(at timestamp with time zone) RETURNS TABLE(cluster text, policy_kind text, policy text, rule text, severity text, state text, reason text, description text, remediation text, controls text[], judged integer, partial boolean, namespaces text[], judged_at timestamp with time zone)
    LANGUAGE sql STABLE
    AS $_$
  SELECT p.cluster, p.policy_kind, p.policy, r.name, r.severity, r.state, coalesce(r.reason, ''),
    coalesce(r.description, ''), coalesce(r.remediation, ''), coalesce(r.controls, '{}'), r.judged,
    p.partial, p.namespaces, p.judged_at
  FROM assay_v1.policies_at($1) p, jsonb_to_recordset(p.rules)
    r (name text, severity text, state text, reason text, description text, remediation text, controls text[], judged int)
$_$;
CREATE FUNCTION assay_v1.time_to_fix("from" timestamp with time zone, "to" timestamp with time zone, by text DEFAULT 'severity'::text, clusters text[] DEFAULT NULL::text[], namespaces text[] DEFAULT NULL::text[], policies text[] DEFAULT NULL::text[], severities text[] DEFAULT NULL::text[], teams text[] DEFAULT NULL::text[]) RETURNS TABLE(key text, fixed bigint, median interval, p90 interval, open bigint, open_median interval, open_p90 interval, overdue bigint)
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    SET work_mem TO '64MB'
    AS $_$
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
END $_$;
CREATE FUNCTION assay_v1.trend("from" timestamp with time zone, "to" timestamp with time zone, step interval, clusters text[] DEFAULT NULL::text[]) RETURNS TABLE("time" timestamp with time zone, cluster text, severity text, open bigint, opened bigint, closed bigint, excepted bigint)
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    AS $_$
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
$_$;
CREATE FUNCTION assay_v1.trend_by(dim text, "from" timestamp with time zone, "to" timestamp with time zone) RETURNS TABLE("time" timestamp with time zone, key text, open bigint, opened bigint, closed bigint, excepted bigint)
    LANGUAGE sql STABLE
    AS $_$
  SELECT * FROM assay_v1.trend_slice(
    date_trunc('day', $2, 'UTC'), date_trunc('day', $3 + interval '24 hours -1 microsecond', 'UTC'), '1 day', "by" => $1)
$_$;
CREATE FUNCTION assay_v1.trend_slice("from" timestamp with time zone, "to" timestamp with time zone, step interval, policies text[] DEFAULT NULL::text[], namespaces text[] DEFAULT NULL::text[], teams text[] DEFAULT NULL::text[], by text DEFAULT NULL::text, clusters text[] DEFAULT NULL::text[], severities text[] DEFAULT NULL::text[]) RETURNS TABLE("time" timestamp with time zone, key text, open bigint, opened bigint, closed bigint, excepted bigint)
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    SET work_mem TO '64MB'
    SET "TimeZone" TO 'UTC'
    AS $_$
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
END $_$;
CREATE TABLE assay.census (
    cluster_id integer NOT NULL,
    at timestamp with time zone NOT NULL,
    counts jsonb NOT NULL,
    CONSTRAINT census_counts_check CHECK (assay.readable_census(counts))
);
ALTER TABLE assay.cluster ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME assay.cluster_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE assay.exception (
    cluster_id integer NOT NULL,
    id bigint NOT NULL,
    since timestamp with time zone NOT NULL,
    until timestamp with time zone,
    name text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    owner text NOT NULL,
    expires_at timestamp with time zone,
    source text NOT NULL,
    matched integer NOT NULL,
    CONSTRAINT exception_expires_at_check CHECK (((expires_at >= '0001-01-01 00:00:00+00'::timestamp with time zone) AND (expires_at < '10000-01-01 00:00:00+00'::timestamp with time zone))),
    CONSTRAINT exception_since_check CHECK (((LEAST(since) >= '1970-01-01 00:00:00+00'::timestamp with time zone) AND (GREATEST(since) < '9000-01-01 00:00:00+00'::timestamp with time zone)))
);
ALTER TABLE assay.exception ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME assay.exception_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE assay.gap (
    cluster_id integer NOT NULL,
    scan_id bigint NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL
);
CREATE TABLE assay.lease (
    cluster_id integer NOT NULL,
    holder uuid,
    epoch bigint DEFAULT 0 NOT NULL,
    until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    last_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    last_tick timestamp with time zone
);
CREATE TABLE assay.migration (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE assay.notice (
    cluster_id integer NOT NULL,
    key text NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE assay.outbox (
    cluster_id integer,
    id bigint NOT NULL,
    sink text NOT NULL,
    route text,
    payload jsonb NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    next_at timestamp with time zone DEFAULT now() NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    refused boolean DEFAULT false NOT NULL,
    CONSTRAINT outbox_check CHECK (((cluster_id IS NOT NULL) OR (route IS NOT NULL)))
);
ALTER TABLE assay.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME assay.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE assay.policy (
    cluster_id integer NOT NULL,
    id bigint NOT NULL,
    since timestamp with time zone NOT NULL,
    until timestamp with time zone,
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    digest bigint NOT NULL,
    definition jsonb NOT NULL,
    CONSTRAINT policy_definition_check CHECK (((NOT (jsonb_typeof((definition -> 'state'::text)) IS DISTINCT FROM 'string'::text)) AND (jsonb_typeof((definition -> 'namespaces'::text)) = 'array'::text) AND (jsonb_typeof((definition -> 'rules'::text)) = 'array'::text) AND (NOT (definition @? 'strict $."namespaces"[*]?(@.type() != "string")'::jsonpath)) AND (NOT (definition @? 'strict $."rules"[*]?(@.type() != "object" || @."controls".type() != "array")'::jsonpath)) AND (NOT (definition @? 'strict $."rules"[*]?(exists (@."controls"[*]?(@.type() != "string")))'::jsonpath)))),
    CONSTRAINT policy_since_check CHECK (((LEAST(since) >= '1970-01-01 00:00:00+00'::timestamp with time zone) AND (GREATEST(since) < '9000-01-01 00:00:00+00'::timestamp with time zone)))
);
ALTER TABLE assay.policy ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME assay.policy_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE assay.scan (
    id bigint NOT NULL,
    cluster_id integer NOT NULL,
    key uuid NOT NULL,
    started_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone NOT NULL,
    stale_at timestamp with time zone,
    objects integer DEFAULT 0 NOT NULL,
    open integer DEFAULT 0 NOT NULL,
    opened integer DEFAULT 0 NOT NULL,
    closed integer DEFAULT 0 NOT NULL,
    scheduled boolean DEFAULT false NOT NULL,
    pruning boolean DEFAULT false NOT NULL,
    narrow boolean DEFAULT false NOT NULL,
    leading_scan boolean DEFAULT false NOT NULL,
    status text NOT NULL,
    error text DEFAULT ''::text NOT NULL,
    namespaces text[] DEFAULT '{}'::text[] NOT NULL,
    excluded text[] DEFAULT '{}'::text[] NOT NULL,
    CONSTRAINT scan_check CHECK (((array_position(namespaces, NULL::text) IS NULL) AND (array_position(excluded, NULL::text) IS NULL))),
    CONSTRAINT scan_check1 CHECK (((LEAST(started_at, finished_at, stale_at) >= '1970-01-01 00:00:00+00'::timestamp with time zone) AND (GREATEST(started_at, finished_at, stale_at) < '9000-01-01 00:00:00+00'::timestamp with time zone))),
    CONSTRAINT scan_status_check CHECK ((status = ANY (ARRAY['complete'::text, 'partial'::text, 'failed'::text])))
);
ALTER TABLE assay.scan ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME assay.scan_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE assay.sink (
    cluster_id integer NOT NULL,
    name text NOT NULL,
    notified_at timestamp with time zone NOT NULL
);
CREATE TABLE assay.tally (
    cluster_id integer NOT NULL,
    severity smallint NOT NULL,
    at timestamp with time zone NOT NULL,
    open bigint NOT NULL,
    excepted bigint NOT NULL,
    opened bigint NOT NULL,
    closed bigint NOT NULL,
    CONSTRAINT tally_check CHECK ((GREATEST(abs(open), abs(excepted), abs(opened), abs(closed)) < '1000000000000'::bigint))
);
CREATE VIEW assay_v1.changes AS
 SELECT
        CASE
            WHEN finding_states.reopened THEN 'reopened'::text
            ELSE 'opened'::text
        END AS change,
    finding_states.since AS at,
    finding_states.fingerprint,
    finding_states.cluster,
    finding_states.policy,
    finding_states.rule,
    finding_states.severity,
    finding_states.result,
    finding_states.api_group,
    finding_states.kind,
    finding_states.namespace,
    finding_states.name,
    finding_states.team,
    finding_states.message,
    finding_states.excepted,
    finding_states.opened_at,
    finding_states.closed_at,
    finding_states.close_reason,
    finding_states.policy_kind,
    finding_states.reopened,
    finding_states.due_at,
    finding_states.exception_name,
    finding_states.exception_reason,
    finding_states.exception_owner,
    finding_states.exception_expires,
    finding_states.detail,
    finding_states.cluster_id,
    finding_states.severity_order,
    finding_states.since,
    finding_states.until
   FROM assay_v1.finding_states
  WHERE (finding_states.since = finding_states.opened_at)
UNION ALL
 SELECT 'closed'::text AS change,
    finding_states.until AS at,
    finding_states.fingerprint,
    finding_states.cluster,
    finding_states.policy,
    finding_states.rule,
    finding_states.severity,
    finding_states.result,
    finding_states.api_group,
    finding_states.kind,
    finding_states.namespace,
    finding_states.name,
    finding_states.team,
    finding_states.message,
    finding_states.excepted,
    finding_states.opened_at,
    finding_states.closed_at,
    finding_states.close_reason,
    finding_states.policy_kind,
    finding_states.reopened,
    finding_states.due_at,
    finding_states.exception_name,
    finding_states.exception_reason,
    finding_states.exception_owner,
    finding_states.exception_expires,
    finding_states.detail,
    finding_states.cluster_id,
    finding_states.severity_order,
    finding_states.since,
    finding_states.until
   FROM assay_v1.finding_states
  WHERE (finding_states.until = finding_states.closed_at);
CREATE VIEW assay_v1.clusters AS
 SELECT clusters_at.cluster,
    clusters_at.uid,
    clusters_at.status,
    clusters_at.stale,
    clusters_at.scan_id,
    clusters_at.scanned_at,
    clusters_at.last_complete_at,
    clusters_at.gaps,
    clusters_at.failed_at,
    clusters_at.error,
    clusters_at.first_scanned_at,
    clusters_at.kept_from,
    clusters_at.retired_at,
    clusters_at.cluster_id
   FROM assay_v1.clusters_at('infinity'::timestamp with time zone) clusters_at(cluster, uid, status, stale, scan_id, scanned_at, last_complete_at, gaps, failed_at, error, first_scanned_at, kept_from, retired_at, cluster_id);
CREATE VIEW assay_v1.deadlines AS
 SELECT (assay_v1.severities())[n.n] AS severity,
    justify_hours(d.within) AS within,
    (n.n)::smallint AS severity_order
   FROM (generate_series(1, 5) n(n)
     LEFT JOIN assay.deadline d ON ((d.severity = n.n)));
CREATE VIEW assay_v1.exceptions AS
 SELECT exceptions_at.cluster,
    exceptions_at.name,
    exceptions_at.reason,
    exceptions_at.owner,
    exceptions_at.expires_at,
    exceptions_at.source,
    exceptions_at.matched,
    exceptions_at.cluster_id
   FROM assay_v1.exceptions_at('infinity'::timestamp with time zone) exceptions_at(cluster, name, reason, owner, expires_at, source, matched, cluster_id);
CREATE VIEW assay_v1.findings AS
 SELECT s.fingerprint,
    c.name AS cluster,
    s.policy,
    s.rule,
    (assay_v1.severities())[s.severity] AS severity,
    s.result,
    s.api_group,
    s.kind,
    s.namespace,
    s.name,
    s.team,
    s.message,
    s.excepted,
    s.opened_at,
    s.until AS closed_at,
    s.close_reason,
    s.policy_kind,
    s.reopened,
    (s.opened_at + d.within) AS due_at,
    s.exception_name,
    s.exception_reason,
    s.exception_owner,
    s.exception_expires,
    s.detail,
    s.cluster_id,
    s.severity AS severity_order
   FROM ((assay.state s
     LEFT JOIN assay.cluster c ON ((c.id = s.cluster_id)))
     LEFT JOIN assay.deadline d ON ((d.severity = s.severity)))
  WHERE ((s.until IS NULL) OR (s.close_reason IS NOT NULL));
CREATE VIEW assay_v1.gaps AS
 SELECT g.scan_id,
    c.name AS cluster,
    g.subject,
    g.reason,
    g.cluster_id
   FROM (assay.gap g
     LEFT JOIN assay.cluster c ON ((c.id = g.cluster_id)));
CREATE VIEW assay_v1.open_findings AS
 SELECT s.fingerprint,
    c.name AS cluster,
    s.policy,
    s.rule,
    (assay_v1.severities())[s.severity] AS severity,
    s.result,
    s.api_group,
    s.kind,
    s.namespace,
    s.name,
    s.team,
    s.message,
    s.excepted,
    s.opened_at,
    NULL::timestamp with time zone AS closed_at,
    (NULL::text COLLATE "C") AS close_reason,
    s.policy_kind,
    s.reopened,
    (s.opened_at + d.within) AS due_at,
    s.exception_name,
    s.exception_reason,
    s.exception_owner,
    s.exception_expires,
    s.detail,
    s.cluster_id,
    s.severity AS severity_order
   FROM ((assay.open_span s
     LEFT JOIN assay.cluster c ON ((c.id = s.cluster_id)))
     LEFT JOIN assay.deadline d ON ((d.severity = s.severity)));
CREATE VIEW assay_v1.policies AS
 SELECT policies_at.cluster,
    policies_at.policy_kind,
    policies_at.policy,
    policies_at.state,
    policies_at.reason,
    policies_at.source,
    policies_at.partial,
    policies_at.namespaces,
    policies_at.matched,
    policies_at.failed,
    policies_at.rules,
    policies_at.since,
    policies_at.judged_at,
    policies_at.passed_over,
    policies_at.cluster_id
   FROM assay_v1.policies_at('infinity'::timestamp with time zone) policies_at(cluster, policy_kind, policy, state, reason, source, partial, namespaces, matched, failed, rules, since, judged_at, passed_over, cluster_id);
CREATE VIEW assay_v1.scans AS
 SELECT s.id,
    c.name AS cluster,
    s.started_at,
    s.finished_at,
    s.status,
    s.objects,
    s.open,
    s.opened,
    s.closed,
    s.error,
    s.namespaces,
    s.excluded,
    s.narrow,
    s.cluster_id
   FROM (assay.scan s
     LEFT JOIN assay.cluster c ON ((c.id = s.cluster_id)));
CREATE VIEW assay_v1.version AS
 SELECT max(migration.version) AS version
   FROM assay.migration;
INSERT INTO assay.census VALUES (1, '2027-01-04 17:15:48.829677+00', '{"1": {"n": [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}, "2": {"n": [1, 1, 1, 1]}, "3": {"n": [1, 1, 1]}, "4": {"n": [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}}');
INSERT INTO assay.census VALUES (2, '2027-01-04 17:15:49.024484+00', '{}');
INSERT INTO assay.cluster OVERRIDING SYSTEM VALUE VALUES (1, 'prod', 'prod', NULL, '20a69a63-269f-43a2-8b2f-6db9708d14e2', '-infinity', NULL);
INSERT INTO assay.cluster OVERRIDING SYSTEM VALUE VALUES (2, 'idle', 'idle', NULL, '9e31e873-01be-458d-8887-fa2603e7c816', '-infinity', NULL);
INSERT INTO assay.deadline VALUES (1, '168:00:00');
INSERT INTO assay.deadline VALUES (2, '720:00:00');
INSERT INTO assay.deadline VALUES (3, '2160:00:00');
INSERT INTO assay.deadline VALUES (4, '4320:00:00');
INSERT INTO assay.exception OVERRIDING SYSTEM VALUE VALUES (1, 1, '2027-01-04 17:15:48.829677+00', NULL, 'no-tier', 'It has no tier.', '', NULL, 'policies.yaml:24', 1);
INSERT INTO assay.lease VALUES (1, NULL, 1, '-infinity', '2027-01-04 17:15:48.829677+00', NULL);
INSERT INTO assay.lease VALUES (2, NULL, 1, '-infinity', '2027-01-04 17:15:49.024484+00', NULL);
INSERT INTO assay.migration VALUES (1, '2027-01-04 17:15:48.716762+00');
INSERT INTO assay.open_span VALUES ('2027-01-04 17:15:48.829677+00', '2027-01-04 17:15:48.829677+00', 1, 1, false, false, 'pod-security', 'shop', '', 'privileged', 'Deployment', 'cart', '6bdee0d489450ab470fc14272b4cb298', 'container "app" must not set securityContext.privileged=true', 'PodSecurity', 'apps', 'fail', NULL, NULL, NULL, NULL, '{"patch": [{"op": "replace", "path": "/spec/template/spec/containers/0/securityContext/privileged", "value": false}], "controls": ["pod-security:baseline/privileged", "cis:5.2.2", "nsa:privileged-containers"], "location": {"file": "objects.yaml", "line": 1}, "apiVersion": "apps/v1", "remediation": "Remove securityContext.privileged, and add only the capabilities that the container needs."}', 6708311675996086036, NULL);
INSERT INTO assay.open_span VALUES ('2027-01-04 17:15:48.829677+00', '2027-01-04 17:15:48.829677+00', 1, 3, false, false, 'clusterclass-patches', 'fleet', '', 'path:spec.patches["first"].definitions[0].jsonPatches[0].path', 'ClusterClass', 'small', 'a3bebede96a5f9c300bfd7557ed02dc1', 'spec.patches[0].definitions[0].jsonPatches[0].path: "/x" does not start with /spec/', 'ClusterClass', 'cluster.x-k8s.io', 'fail', NULL, NULL, NULL, NULL, '{"field": "spec.patches[0].definitions[0].jsonPatches[0].path", "location": {"file": "objects.yaml", "line": 10}, "apiVersion": "cluster.x-k8s.io/v1beta2", "remediation": "Start the path with /spec/. Add to a list with 0 or -, and replace or remove a list as a whole."}', -5042192527603210816, NULL);
INSERT INTO assay.open_span VALUES ('2027-01-04 17:15:48.829677+00', '2027-01-04 17:15:48.829677+00', 1, 3, false, false, 'clusterclass-patches', 'fleet', '', 'selector:spec.patches["first"].definitions[0].selector', 'ClusterClass', 'small', '590421ecb0ee40a473684ddd5bde1075', 'spec.patches[0].definitions[0].selector: matchResources selects nothing', 'ClusterClass', 'cluster.x-k8s.io', 'fail', NULL, NULL, NULL, NULL, '{"field": "spec.patches[0].definitions[0].selector", "location": {"file": "objects.yaml", "line": 10}, "apiVersion": "cluster.x-k8s.io/v1beta2", "remediation": "Give the selector the apiVersion and kind of a template reference, and name the place of that reference in matchResources."}', 9200652881196453437, NULL);
INSERT INTO assay.open_span VALUES ('2027-01-04 17:15:48.829677+00', '2027-01-04 17:15:48.829677+00', 1, 3, false, false, 'labelled', 'shop', '', 'validation-03622bae', 'Deployment', 'cart', '7835662a621dc7a5909e87423b6e4f94', '`// The owner is who gets paged. has(object.metadata.labels.owner)` could not be evaluated: no such key: labels', 'ValidatingAdmissionPolicy', 'apps', 'error', NULL, NULL, NULL, NULL, '{"location": {"file": "objects.yaml", "line": 1}, "apiVersion": "apps/v1"}', -1793429560367655917, NULL);
INSERT INTO assay.open_span VALUES ('2027-01-04 17:15:48.829677+00', '2027-01-04 17:15:48.829677+00', 1, 3, true, false, 'labelled', 'shop', '', 'validation-4ebc32f2', 'Deployment', 'cart', '86f611d0d1f3c946dcb4ad619ec98462', '`// This one is excepted by the name that version 0.1 gave it. has(object.metadata.labels.tier)` could not be evaluated: no such key: labels', 'ValidatingAdmissionPolicy', 'apps', 'error', 'no-tier', 'It has no tier.', '', NULL, '{"location": {"file": "objects.yaml", "line": 1}, "apiVersion": "apps/v1"}', 6787196739569206137, NULL);
INSERT INTO assay.open_span VALUES ('2027-01-04 17:15:48.829677+00', '2027-01-04 17:15:48.829677+00', 1, 3, false, false, 'paused', 'shop', '', 'drift', 'Deployment', 'cart', '358ef50169b3c54ba69f8aee07e2cc5d', 'the policy would change the object: add /spec/paused', 'MutatingAdmissionPolicy', 'apps', 'fail', NULL, NULL, NULL, NULL, '{"patch": [{"op": "add", "path": "/spec/paused", "value": true}], "location": {"file": "objects.yaml", "line": 1}, "apiVersion": "apps/v1", "remediation": "Apply the patch, or create the object again so that admission mutates it."}', -105426436714937945, NULL);
INSERT INTO assay.policy OVERRIDING SYSTEM VALUE VALUES (1, 1, '2027-01-04 17:15:48.829677+00', NULL, 'ClusterClass', 'clusterclass-patches', -1785485297211895875, '{"kind": "ClusterClass", "name": "clusterclass-patches", "rules": [{"name": "well-formed", "state": "evaluated", "judged": 0, "severity": "medium", "description": "The fields that patches depend on have the types that the CRD gives them.", "remediation": "Give the field the type that the message names."}, {"name": "patch-name", "state": "evaluated", "judged": 0, "severity": "medium", "description": "Every patch has a name of its own.", "remediation": "Give the patch a unique name other than \"inline\"."}, {"name": "patch-source", "state": "evaluated", "judged": 0, "severity": "medium", "description": "A patch is either defined inline or comes from a runtime extension.", "remediation": "Set exactly one of definitions and external, and name an extension in external."}, {"name": "template", "state": "evaluated", "judged": 0, "severity": "medium", "description": "enabledIf and valueFrom.template are Go templates that use only repeatable functions.", "remediation": "Correct the template. Functions such as now, env and randAlpha are not available."}, {"name": "selector", "state": "evaluated", "judged": 0, "severity": "medium", "description": "Every selector matches a template that the class refers to.", "remediation": "Give the selector the apiVersion and kind of a template reference, and name the place of that reference in matchResources."}, {"name": "operation", "state": "evaluated", "judged": 0, "severity": "medium", "description": "JSON patches only add, replace and remove.", "remediation": "Use add, replace or remove."}, {"name": "path", "state": "evaluated", "judged": 0, "severity": "medium", "description": "JSON patches stay inside spec, and do not depend on positions in a list.", "remediation": "Start the path with /spec/. Add to a list with 0 or -, and replace or remove a list as a whole."}, {"name": "value", "state": "evaluated", "judged": 0, "severity": "medium", "description": "An add or a replace has exactly one source for its value.", "remediation": "Set exactly one of value, valueFrom.template and valueFrom.variable."}, {"name": "variable", "state": "evaluated", "judged": 0, "severity": "medium", "description": "valueFrom.variable names a variable that exists.", "remediation": "Declare the variable in spec.variables, or correct its name."}], "state": "evaluated", "failed": 0, "source": "built-in", "matched": 0}');
INSERT INTO assay.policy OVERRIDING SYSTEM VALUE VALUES (1, 2, '2027-01-04 17:15:48.829677+00', NULL, 'ValidatingAdmissionPolicy', 'labelled', -5688340318221440013, '{"kind": "ValidatingAdmissionPolicy", "name": "labelled", "rules": [{"name": "validation-03622bae", "state": "evaluated", "judged": 0, "severity": "medium", "description": "Must hold: `// The owner is who gets paged. has(object.metadata.labels.owner)`"}, {"name": "validation-4ebc32f2", "state": "evaluated", "judged": 0, "severity": "medium", "description": "Must hold: `// This one is excepted by the name that version 0.1 gave it. has(object.metadata.labels.tier)`"}], "state": "evaluated", "failed": 0, "source": "policies.yaml:1", "matched": 0}');
INSERT INTO assay.policy OVERRIDING SYSTEM VALUE VALUES (1, 3, '2027-01-04 17:15:48.829677+00', NULL, 'MutatingAdmissionPolicy', 'paused', 9189896694820935247, '{"kind": "MutatingAdmissionPolicy", "name": "paused", "rules": [{"name": "drift", "state": "evaluated", "judged": 0, "severity": "medium", "description": "The object lacks what the policy adds to new objects.", "remediation": "Apply the patch, or create the object again so that admission mutates it."}], "state": "evaluated", "failed": 0, "source": "policies.yaml:15", "matched": 0}');
INSERT INTO assay.policy OVERRIDING SYSTEM VALUE VALUES (1, 4, '2027-01-04 17:15:48.829677+00', NULL, 'PodSecurity', 'pod-security', -431092536342242545, '{"kind": "PodSecurity", "name": "pod-security", "rules": [{"name": "privileged", "state": "evaluated", "judged": 0, "caution": "The container loses the node''s devices and most capabilities.", "controls": ["pod-security:baseline/privileged", "cis:5.2.2", "nsa:privileged-containers"], "severity": "critical", "description": "A privileged container has all of the node''s devices and capabilities.", "remediation": "Remove securityContext.privileged, and add only the capabilities that the container needs."}, {"name": "windowsHostProcess", "state": "evaluated", "judged": 0, "controls": ["pod-security:baseline/windowsHostProcess", "cis:5.2.10", "nsa:privileged-containers"], "severity": "critical", "description": "A HostProcess container runs as a process of the Windows node.", "remediation": "Remove securityContext.windowsOptions.hostProcess."}, {"name": "hostNamespaces", "state": "evaluated", "judged": 0, "caution": "The pod gets its own address, and no longer sees the node''s processes.", "controls": ["pod-security:baseline/hostNamespaces", "cis:5.2.3", "cis:5.2.4", "cis:5.2.5", "nsa:host-namespaces"], "severity": "high", "description": "A pod in the node''s namespaces sees its processes, memory or traffic.", "remediation": "Remove hostNetwork, hostPID and hostIPC."}, {"name": "hostPathVolumes", "state": "evaluated", "judged": 0, "controls": ["pod-security:baseline/hostPathVolumes", "cis:5.2.11", "nsa:host-paths"], "severity": "high", "description": "A hostPath volume opens the node''s file system to the pod.", "remediation": "Use a persistent volume claim, a ConfigMap or an emptyDir in place of hostPath."}, {"name": "capabilities_baseline", "state": "evaluated", "judged": 0, "caution": "A process that uses one of these capabilities will be refused.", "controls": ["pod-security:baseline/capabilities_baseline", "cis:5.2.8", "cis:5.2.9"], "severity": "high", "description": "Added capabilities give a container powers over the node''s kernel.", "remediation": "Remove the named capabilities from securityContext.capabilities.add."}, {"name": "hostPorts", "state": "evaluated", "judged": 0, "caution": "Clients that use the node''s port lose the pod.", "controls": ["pod-security:baseline/hostPorts", "cis:5.2.12"], "severity": "medium", "description": "A host port takes traffic on the node, past Services and their policies.", "remediation": "Remove hostPort, and reach the pod through a Service."}, {"name": "hostProbesAndHostLifecycle", "state": "evaluated", "judged": 0, "caution": "Probes and hooks go to the pod''s own address.", "controls": ["pod-security:baseline/hostProbesAndHostLifecycle"], "severity": "medium", "description": "A probe or hook that names a host makes the kubelet call it.", "remediation": "Remove host from probes and lifecycle handlers."}, {"name": "appArmorProfile", "state": "evaluated", "judged": 0, "caution": "AppArmor may refuse what the process does today.", "controls": ["pod-security:baseline/appArmorProfile", "nsa:security-services"], "severity": "medium", "description": "Turning AppArmor off removes a layer of confinement.", "remediation": "Use the AppArmor profile RuntimeDefault or Localhost."}, {"name": "seLinuxOptions", "state": "evaluated", "judged": 0, "controls": ["pod-security:baseline/seLinuxOptions", "nsa:security-services"], "severity": "medium", "description": "A custom SELinux user, role or type can escape confinement.", "remediation": "Remove user and role from seLinuxOptions, and use a container type."}, {"name": "procMount", "state": "evaluated", "judged": 0, "caution": "Tools that build containers may need an unmasked /proc.", "controls": ["pod-security:baseline/procMount"], "severity": "medium", "description": "An unmasked /proc exposes the node''s kernel settings.", "remediation": "Remove securityContext.procMount."}, {"name": "seccompProfile_baseline", "state": "evaluated", "judged": 0, "caution": "The runtime''s profile refuses some rare system calls.", "controls": ["pod-security:baseline/seccompProfile_baseline", "cis:5.6.2", "nsa:security-services"], "severity": "medium", "description": "An unconfined container may make any system call.", "remediation": "Set seccompProfile.type to RuntimeDefault or Localhost."}, {"name": "sysctls", "state": "evaluated", "judged": 0, "controls": ["pod-security:baseline/sysctls"], "severity": "medium", "description": "An unsafe sysctl changes the kernel for every pod on the node.", "remediation": "Remove the named sysctls, or set them on the node."}], "state": "evaluated", "failed": 0, "source": "built-in", "matched": 0}');
INSERT INTO assay.scan OVERRIDING SYSTEM VALUE VALUES (1, 1, '20a69a63-269f-43a2-8b2f-6db9708d14e2', '2027-01-04 17:15:48.829677+00', '2027-01-04 17:15:48.949691+00', '2027-01-05 19:15:48.949691+00', 2, 6, 6, 0, false, false, false, true, 'complete', '', '{}', '{}');
INSERT INTO assay.scan OVERRIDING SYSTEM VALUE VALUES (2, 2, '9e31e873-01be-458d-8887-fa2603e7c816', '2027-01-04 17:15:49.024484+00', '2027-01-04 17:15:49.02962+00', '2027-01-05 19:15:49.02962+00', 2, 0, 0, 0, false, false, false, true, 'complete', '', '{}', '{}');
INSERT INTO assay.tally VALUES (1, 1, '2027-01-04 17:15:48.829677+00', 1, 0, 1, 0);
INSERT INTO assay.tally VALUES (1, 3, '2027-01-04 17:15:48.829677+00', 5, 1, 5, 0);
SELECT pg_catalog.setval('assay.cluster_id_seq', 2, true);
SELECT pg_catalog.setval('assay.exception_id_seq', 1, true);
SELECT pg_catalog.setval('assay.outbox_id_seq', 1, false);
SELECT pg_catalog.setval('assay.policy_id_seq', 4, true);
SELECT pg_catalog.setval('assay.scan_id_seq', 2, true);
ALTER TABLE ONLY assay.census
    ADD CONSTRAINT census_pkey PRIMARY KEY (cluster_id, at);
ALTER TABLE ONLY assay.cluster
    ADD CONSTRAINT cluster_login_key UNIQUE (login);
ALTER TABLE ONLY assay.cluster
    ADD CONSTRAINT cluster_name_key UNIQUE (name);
ALTER TABLE ONLY assay.cluster
    ADD CONSTRAINT cluster_pkey PRIMARY KEY (id);
ALTER TABLE ONLY assay.cluster
    ADD CONSTRAINT cluster_uid_key UNIQUE (uid);
ALTER TABLE ONLY assay.deadline
    ADD CONSTRAINT deadline_pkey PRIMARY KEY (severity);
ALTER TABLE ONLY assay.exception
    ADD CONSTRAINT exception_pkey PRIMARY KEY (cluster_id, id);
ALTER TABLE ONLY assay.lease
    ADD CONSTRAINT lease_pkey PRIMARY KEY (cluster_id);
ALTER TABLE ONLY assay.migration
    ADD CONSTRAINT migration_pkey PRIMARY KEY (version);
ALTER TABLE ONLY assay.notice
    ADD CONSTRAINT notice_pkey PRIMARY KEY (cluster_id, key);
ALTER TABLE ONLY assay.open_span
    ADD CONSTRAINT open_span_pkey PRIMARY KEY (cluster_id, fingerprint);
ALTER TABLE ONLY assay.outbox
    ADD CONSTRAINT outbox_cluster_id_id_key UNIQUE (cluster_id, id);
ALTER TABLE ONLY assay.policy
    ADD CONSTRAINT policy_pkey PRIMARY KEY (cluster_id, id);
ALTER TABLE ONLY assay.scan
    ADD CONSTRAINT scan_cluster_id_key_key UNIQUE (cluster_id, key);
ALTER TABLE ONLY assay.scan
    ADD CONSTRAINT scan_pkey PRIMARY KEY (cluster_id, id);
ALTER TABLE ONLY assay.sink
    ADD CONSTRAINT sink_pkey PRIMARY KEY (cluster_id, name);
ALTER TABLE ONLY assay.tally
    ADD CONSTRAINT tally_pkey PRIMARY KEY (cluster_id, severity, at) INCLUDE (open, excepted, opened, closed);
CREATE INDEX exception_cluster_id_until_idx ON assay.exception USING btree (cluster_id, until);
CREATE INDEX gap_cluster_id_scan_id_idx ON assay.gap USING btree (cluster_id, scan_id);
CREATE INDEX open_span_cluster_id_exception_name_idx ON assay.open_span USING btree (cluster_id, exception_name) WHERE excepted;
CREATE INDEX open_span_namespace_idx ON assay.open_span USING btree (namespace);
CREATE INDEX open_span_opened_at_idx ON assay.open_span USING btree (opened_at);
CREATE INDEX open_span_policy_idx ON assay.open_span USING btree (policy);
CREATE INDEX open_span_severity_policy_rule_namespace_cluster_id_team_ex_idx ON assay.open_span USING btree (severity, policy, rule, namespace) INCLUDE (cluster_id, team, excepted, opened_at, since);
CREATE INDEX open_span_team_idx ON assay.open_span USING btree (team);
CREATE INDEX past_state_cluster_id_fingerprint_idx ON assay.past_state USING btree (cluster_id, fingerprint);
CREATE INDEX past_state_namespace_until_idx ON assay.past_state USING btree (namespace, until);
CREATE INDEX past_state_until_since_cluster_id_opened_at_severity_except_idx ON assay.past_state USING btree (until, since, cluster_id) INCLUDE (opened_at, severity, excepted, close_reason, policy, namespace, team);
CREATE INDEX policy_cluster_id_until_idx ON assay.policy USING btree (cluster_id, until);
CREATE INDEX scan_cluster_id_started_at_idx ON assay.scan USING btree (cluster_id, started_at);
CREATE INDEX scan_cluster_id_started_at_idx1 ON assay.scan USING btree (cluster_id, started_at) WHERE ((status = 'complete'::text) AND (NOT narrow));
CREATE INDEX scan_started_at_id_idx ON assay.scan USING btree (started_at, id);
ALTER TABLE ONLY assay.gap
    ADD CONSTRAINT gap_cluster_id_scan_id_fkey FOREIGN KEY (cluster_id, scan_id) REFERENCES assay.scan(cluster_id, id) ON DELETE CASCADE;
ALTER TABLE ONLY assay.lease
    ADD CONSTRAINT lease_cluster_id_fkey FOREIGN KEY (cluster_id) REFERENCES assay.cluster(id);
ALTER TABLE assay.census ENABLE ROW LEVEL SECURITY;
ALTER TABLE assay.cluster ENABLE ROW LEVEL SECURITY;
ALTER TABLE assay.exception ENABLE ROW LEVEL SECURITY;
ALTER TABLE assay.gap ENABLE ROW LEVEL SECURITY;
ALTER TABLE assay.lease ENABLE ROW LEVEL SECURITY;
ALTER TABLE assay.notice ENABLE ROW LEVEL SECURITY;
ALTER TABLE assay.open_span ENABLE ROW LEVEL SECURITY;
ALTER TABLE assay.outbox ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON assay.census USING ((cluster_id = ( SELECT assay.own_cluster() AS own_cluster)));
CREATE POLICY own ON assay.cluster USING ((login = SESSION_USER));
CREATE POLICY own ON assay.exception USING ((cluster_id = ( SELECT assay.own_cluster() AS own_cluster)));
CREATE POLICY own ON assay.gap USING ((cluster_id = ( SELECT assay.own_cluster() AS own_cluster)));
CREATE POLICY own ON assay.lease USING ((cluster_id = ( SELECT assay.own_cluster() AS own_cluster)));
CREATE POLICY own ON assay.notice USING ((cluster_id = ( SELECT assay.own_cluster() AS own_cluster)));
CREATE POLICY own ON assay.open_span USING ((cluster_id = ( SELECT assay.own_cluster() AS own_cluster)));
CREATE POLICY own ON assay.outbox USING ((cluster_id = ( SELECT assay.own_cluster() AS own_cluster)));
CREATE POLICY own ON assay.past_state USING ((cluster_id = ( SELECT assay.own_cluster() AS own_cluster)));
CREATE POLICY own ON assay.policy USING ((cluster_id = ( SELECT assay.own_cluster() AS own_cluster)));
CREATE POLICY own ON assay.scan USING ((cluster_id = ( SELECT assay.own_cluster() AS own_cluster)));
CREATE POLICY own ON assay.sink USING ((cluster_id = ( SELECT assay.own_cluster() AS own_cluster)));
CREATE POLICY own ON assay.tally USING ((cluster_id = ( SELECT assay.own_cluster() AS own_cluster)));
ALTER TABLE assay.past_state ENABLE ROW LEVEL SECURITY;
ALTER TABLE assay.policy ENABLE ROW LEVEL SECURITY;
ALTER TABLE assay.scan ENABLE ROW LEVEL SECURITY;
ALTER TABLE assay.sink ENABLE ROW LEVEL SECURITY;
ALTER TABLE assay.tally ENABLE ROW LEVEL SECURITY;
