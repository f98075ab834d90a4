-- What lastval reads after a statement that took an ID. src/lastval.rs explains it.

CREATE SEQUENCE snowflake_id_internal.last_inserted MINVALUE -9223372036854775808 START 0 CYCLE;
COMMENT ON SEQUENCE snowflake_id_internal.last_inserted IS 'Carries the last inserted ID to lastval';
GRANT SELECT ON SEQUENCE snowflake_id_internal.last_inserted TO PUBLIC;
