\ir ../drop-moved-helpers.sql

DO $$
BEGIN
    IF pg_catalog.to_regproc('snowflake_id_sql.examine') IS NOT NULL THEN
        -- Whoever holds the gate may be about to call these.
        LOCK TABLE snowflake_id_sql.gate IN SHARE UPDATE EXCLUSIVE MODE;
        DROP FUNCTION snowflake_id_sql.examine, snowflake_id_sql.node_bits;
    END IF;
END
$$;
