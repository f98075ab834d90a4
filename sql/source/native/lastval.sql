-- What lastval reads after a statement that took an ID. src/lastval/ explains it.

CREATE SEQUENCE snowflake_id_internal.last_inserted MINVALUE -9223372036854775808 CYCLE;
COMMENT ON SEQUENCE snowflake_id_internal.last_inserted IS 'Carries the last inserted ID to lastval';
GRANT SELECT ON SEQUENCE snowflake_id_internal.last_inserted TO PUBLIC;

-- Otherwise an insert into a temporary or unlogged table would wait for the WAL when it commits.
DO $$
BEGIN
    IF pg_catalog.current_setting('server_version_num')::integer OPERATOR(pg_catalog.>=) 150000 THEN
        EXECUTE 'ALTER SEQUENCE snowflake_id_internal.last_inserted SET UNLOGGED';
    END IF;
END
$$;
