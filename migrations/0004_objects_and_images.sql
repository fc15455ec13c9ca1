-- The objects that scans read, and the images in them. A row holds over [since, until), and until is
-- 'infinity' while it still does, so that one index serves the present and the past.

-- What the cluster served and the scan read: stored.Catalog. No row holds while objects are not stored.
CREATE TABLE assay.catalog (
  cluster_id int NOT NULL,
  since      timestamptz NOT NULL CHECK (since BETWEEN '1970-01-01Z' AND '9000-01-01Z'),
  until      timestamptz NOT NULL DEFAULT 'infinity',
  catalog    jsonb NOT NULL,
  PRIMARY KEY (cluster_id, until)
);

-- The columns are those of stored.Record.
CREATE TABLE assay.object (
  since      timestamptz NOT NULL,
  until      timestamptz NOT NULL DEFAULT 'infinity',
  cluster_id int NOT NULL,
  replicas   int NOT NULL CHECK (replicas > 0),
  digest     uuid NOT NULL,
  kind       text COLLATE "C" NOT NULL,
  version    text COLLATE "C" NOT NULL,
  namespace  text COLLATE "C" NOT NULL,
  name       text COLLATE "C" NOT NULL,
  body       bytea NOT NULL
);
ALTER TABLE assay.object ALTER body SET STORAGE EXTERNAL; -- it is compressed already
CREATE INDEX ON assay.object (cluster_id, until, kind);
CREATE INDEX ON assay.object (cluster_id, since, kind);

CREATE TABLE assay.image (
  id          bigint GENERATED ALWAYS AS IDENTITY,
  since       timestamptz NOT NULL,
  until       timestamptz NOT NULL DEFAULT 'infinity',
  first_seen  timestamptz NOT NULL CHECK (first_seen BETWEEN '1970-01-01Z' AND '9000-01-01Z'),
  last_seen   timestamptz CHECK (last_seen BETWEEN '1970-01-01Z' AND '9000-01-01Z'), -- null while it is in use
  cluster_id  int NOT NULL,
  continued   boolean NOT NULL DEFAULT false, -- by a row that has its digest or its new team
  image       text COLLATE "C" NOT NULL,
  digest      text COLLATE "C" NOT NULL,
  api_version text COLLATE "C" NOT NULL,
  kind        text COLLATE "C" NOT NULL,
  namespace   text COLLATE "C" NOT NULL,
  name        text COLLATE "C" NOT NULL,
  container   text COLLATE "C" NOT NULL,
  team        text COLLATE "C" NOT NULL
);
CREATE INDEX ON assay.image (cluster_id, until);

DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY '{catalog,object,image}'::text[] LOOP
    EXECUTE format('ALTER TABLE assay.%I ENABLE ROW LEVEL SECURITY', name);
    EXECUTE format('CREATE POLICY own ON assay.%I USING (cluster_id = (SELECT assay.own_cluster()))', name);
  END LOOP;
END $$;

-- These two are here for assay's own commands and pages, which use a reader's login. Their contents may change.
CREATE VIEW assay_v1.stored_catalogs AS SELECT * FROM assay.catalog;
CREATE VIEW assay_v1.stored_objects AS SELECT * FROM assay.object;

CREATE VIEW assay_v1.image_states AS
SELECT c.name AS cluster, i.image, i.digest, i.api_version, i.kind, i.namespace, i.name, i.container, i.team, i.first_seen,
  coalesce(i.last_seen, c.scanned_at) AS last_seen, i.last_seen IS NULL AS in_use, i.cluster_id, i.since, i.until, i.continued
FROM assay.image i JOIN (
  SELECT id, name, (SELECT max(started_at) FROM assay.scan WHERE cluster_id = c.id AND leading_scan) AS scanned_at FROM assay.cluster c OFFSET 0
) c ON c.id = i.cluster_id;

CREATE VIEW assay_v1.images AS
SELECT cluster, image, digest, api_version, kind, namespace, name, container, team, first_seen, last_seen, in_use, cluster_id
FROM assay_v1.image_states WHERE NOT continued;

CREATE FUNCTION assay_v1.images_at(at timestamptz) RETURNS SETOF assay_v1.images LANGUAGE sql STABLE PARALLEL SAFE AS $$
  SELECT c.cluster, i.image, i.digest, i.api_version, i.kind, i.namespace, i.name, i.container, i.team, i.first_seen,
    c.scanned_at, true, i.cluster_id
  FROM assay_v1.clusters_at($1) c JOIN assay_v1.image_states i ON i.cluster_id = c.cluster_id AND i.since <= c.scanned_at AND i.until > c.scanned_at
  WHERE c.retired_at IS NULL
$$;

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
      GRANT SELECT, INSERT, UPDATE, DELETE ON assay.catalog, assay.object, assay.image TO %1$I;
      GRANT EXECUTE ON FUNCTION assay.own_cluster, assay.register, assay.identify, assay.claim_silences, assay.readable_census TO %1$I $grants$, scanner);
  END LOOP;
END $$;

SELECT assay.grant_access();
