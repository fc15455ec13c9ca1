-- A session lives in its cookie. Those that were signed out of are listed here until they would have expired.
CREATE TABLE assay.ended_session (
  id       uuid PRIMARY KEY,
  ended_at timestamptz NOT NULL DEFAULT now()
);

CREATE VIEW assay_v1.ended_sessions AS SELECT id, ended_at FROM assay.ended_session;

-- The one write that a reader's login may make. It can end only a session whose random ID it knows,
-- and cannot fill the disk. A day is longer than any session lasts.
CREATE FUNCTION assay_v1.end_session(id uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  DELETE FROM assay.ended_session WHERE ended_at < now() - interval '24 hours';
  IF (SELECT count(*) FROM assay.ended_session) >= 100000 THEN
    RAISE program_limit_exceeded USING MESSAGE = '100,000 sessions were ended within a day, and no more are recorded';
  END IF;
  INSERT INTO assay.ended_session VALUES ($1) ON CONFLICT DO NOTHING;
END $$;

SELECT assay.grant_access();
