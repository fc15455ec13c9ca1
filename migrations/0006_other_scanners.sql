-- How far other scanners' reports covered each cluster, and what they said of each image.

ALTER TABLE assay.scan
  ADD intake        jsonb CHECK (jsonb_typeof(intake) = 'object'), -- finding.Intake
  ADD workloads     int, -- null where no vulnerability reports are taken in
  ADD reported      int, -- the workloads whose images all have a current report
  ADD images_digest bigint; -- the sum of the digests in image_report, so that a rescan need not read them

-- One container's image over [since, until). The counts outlast a report that has gone.
CREATE TABLE assay.image_report (
  since       timestamptz NOT NULL,
  until       timestamptz NOT NULL DEFAULT 'infinity',
  identity    bigint NOT NULL, -- a hash of the workload, container and image
  digest      bigint NOT NULL, -- a hash of all that the scan said
  cluster_id  int NOT NULL,
  critical    int,
  high        int,
  medium      int,
  low         int,
  unknown     int,
  injected    boolean NOT NULL,
  api_version text COLLATE "C" NOT NULL,
  kind        text COLLATE "C" NOT NULL,
  namespace   text COLLATE "C" NOT NULL,
  name        text COLLATE "C" NOT NULL,
  container   text COLLATE "C" NOT NULL,
  image       text COLLATE "C" NOT NULL,
  team        text COLLATE "C" NOT NULL,
  reason      text NOT NULL -- why there is no current report; empty where there is one
);
CREATE INDEX ON assay.image_report (cluster_id, until);
CREATE INDEX ON assay.image_report (cluster_id, namespace, name, container, until);
ALTER TABLE assay.image_report ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON assay.image_report USING (cluster_id = (SELECT assay.own_cluster()));

CREATE VIEW assay_v1.report_coverage AS
SELECT c.name AS cluster, s.started_at AS scanned_at, s.workloads, s.reported, s.intake AS detail, s.id AS scan_id, s.cluster_id
FROM assay.scan s LEFT JOIN assay.cluster c ON c.id = s.cluster_id WHERE s.intake IS NOT NULL;

CREATE VIEW assay_v1.image_reports AS
SELECT c.name AS cluster, r.image, r.api_version, r.kind, r.namespace, r.name, r.container, r.team, r.injected,
  r.reason = '' AS is_current, r.reason, r.critical, r.high, r.medium, r.low, r.unknown, r.since, r.until, r.cluster_id
FROM assay.image_report r LEFT JOIN assay.cluster c ON c.id = r.cluster_id;

CREATE FUNCTION assay_v1.image_reports_at(at timestamptz) RETURNS SETOF assay_v1.image_reports LANGUAGE sql STABLE PARALLEL SAFE AS $$
  SELECT c.cluster, r.image, r.api_version, r.kind, r.namespace, r.name, r.container, r.team, r.injected,
    r.is_current, r.reason, r.critical, r.high, r.medium, r.low, r.unknown, r.since, r.until, r.cluster_id
  FROM assay_v1.clusters_at($1) c JOIN assay_v1.image_reports r ON r.cluster_id = c.cluster_id AND r.since <= c.scanned_at AND r.until > c.scanned_at
  WHERE c.retired_at IS NULL
$$;

-- Each image gains the counts that held when it was last seen. Postgres leaves the look-up out of a
-- query that needs none of them.
DO $$
DECLARE
  counts CONSTANT text := $c$
    r.critical, r.high, r.medium, r.low, r.unknown, r.is_current AS report_is_current$c$;
  report CONSTANT text := $r$
    LEFT JOIN LATERAL (
      SELECT DISTINCT ON (cluster_id) * FROM assay_v1.image_reports r
      WHERE (r.cluster_id, r.namespace, r.name, r.container, r.kind, r.image) = (i.cluster_id, i.namespace, i.name, i.container, i.kind, i.image)
        AND r.since <= %1$s AND r.until > %1$s) r ON r.cluster_id = i.cluster_id$r$;
BEGIN
  EXECUTE format($view$
    CREATE OR REPLACE VIEW assay_v1.images AS
    SELECT i.cluster, i.image, i.digest, i.api_version, i.kind, i.namespace, i.name, i.container, i.team, i.first_seen,
      i.last_seen, i.in_use, i.cluster_id, %s
    FROM assay_v1.image_states i %s WHERE NOT i.continued$view$, counts, format(report, 'i.last_seen'));
  EXECUTE format($function$
    CREATE OR REPLACE FUNCTION assay_v1.images_at(at timestamptz) RETURNS SETOF assay_v1.images LANGUAGE sql STABLE PARALLEL SAFE AS $body$
      SELECT c.cluster, i.image, i.digest, i.api_version, i.kind, i.namespace, i.name, i.container, i.team, i.first_seen,
        c.scanned_at, true, i.cluster_id, %s
      FROM assay_v1.clusters_at($1) c JOIN assay_v1.image_states i ON i.cluster_id = c.cluster_id AND i.since <= c.scanned_at AND i.until > c.scanned_at
      %s WHERE c.retired_at IS NULL
    $body$ $function$, counts, format(report, 'c.scanned_at'));
END $$;

CREATE OR REPLACE FUNCTION assay.grant_access() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  -- One grant to all of them, since each grant rewrites a table's whole list of rights.
  scanners CONSTANT text := (SELECT string_agg(quote_ident(login), ', ') FROM assay.cluster JOIN pg_catalog.pg_roles ON rolname = login);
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
  IF scanners IS NOT NULL THEN
    EXECUTE format($grants$
      GRANT USAGE ON SCHEMA assay, assay_v1 TO %1$s;
      GRANT SELECT ON assay_v1.version, assay.deadline, assay.former_name TO %1$s;
      GRANT SELECT, UPDATE (last_key, kept_from, retired_at, audit, served_until) ON assay.cluster TO %1$s;
      GRANT SELECT, UPDATE ON assay.lease TO %1$s;
      GRANT SELECT, INSERT, DELETE ON assay.scan, assay.gap, assay.past_state, assay.tally, assay.census, assay.notice, assay.seen TO %1$s;
      GRANT SELECT, INSERT, UPDATE, DELETE ON assay.open_span, assay.policy, assay.exception, assay.sink, assay.outbox TO %1$s;
      GRANT SELECT, INSERT, UPDATE, DELETE ON assay.catalog, assay.object, assay.image, assay.image_report, assay.daily_tally TO %1$s;
      GRANT EXECUTE ON FUNCTION assay.own_cluster, assay.register, assay.identify, assay.claim_silences, assay.readable_census TO %1$s $grants$, scanners);
  END IF;
END $$;

SELECT assay.grant_access();
