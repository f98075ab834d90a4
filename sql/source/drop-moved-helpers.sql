-- Adoption's helpers lay in snowflake_id_internal until 0.3.0.
DO $$
DECLARE
    helper pg_catalog.regprocedure;
BEGIN
    FOR helper IN
        SELECT old.oid FROM pg_catalog.pg_proc AS old JOIN pg_catalog.pg_proc AS new
            ON (old.proname, old.proargtypes) OPERATOR(pg_catalog.=) (new.proname, new.proargtypes)
        WHERE old.pronamespace OPERATOR(pg_catalog.=) 'snowflake_id_internal'::pg_catalog.regnamespace::pg_catalog.oid
          AND new.pronamespace OPERATOR(pg_catalog.=) 'snowflake_id_adopt'::pg_catalog.regnamespace::pg_catalog.oid
    LOOP
        EXECUTE pg_catalog.format('DROP FUNCTION %s', helper);
    END LOOP;
END
$$;
