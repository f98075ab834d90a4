\echo Use "ALTER EXTENSION snowflake_id UPDATE" to load this file. \quit

\changes

\ir drop-moved-helpers.sql

-- snowflake_key_create runs as its owner, who must be the owner of its helpers. In 0.2.0 that could be
-- the extension's owner, who was then able to replace it.
DO $$
DECLARE
    callers_path CONSTANT text := pg_catalog.current_setting('search_path');
    owner regrole;
    handed_over oid[];
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    SELECT extowner INTO owner FROM pg_extension JOIN pg_roles ON pg_roles.oid = extowner
    WHERE extname = 'snowflake_id' AND NOT rolsuper;
    handed_over := ARRAY(
        SELECT oid FROM pg_proc
        WHERE oid IN ('@extschema@.snowflake_key_create(text, bytea)'::regprocedure,
                      'snowflake_id_internal.mask_secret(bytea)'::regprocedure)
          AND (pg_get_userbyid(proowner) <> current_user OR owner IS NOT NULL));
    IF cardinality(handed_over) > 0 THEN
        ALTER FUNCTION @extschema@.snowflake_key_create(text, bytea) OWNER TO CURRENT_USER;
        ALTER FUNCTION snowflake_id_internal.mask_secret(bytea) OWNER TO CURRENT_USER;
        REVOKE ALL ON FUNCTION @extschema@.snowflake_key_create(text, bytea), snowflake_id_internal.mask_secret(bytea)
            FROM PUBLIC;
    END IF;
    IF owner IS NOT NULL THEN
        EXECUTE format($sql$
            GRANT EXECUTE ON FUNCTION @extschema@.snowflake_key_create(text, bytea), @extschema@.snowflake_key_secret(text)
                TO %1$s WITH GRANT OPTION;
            REVOKE ALL ON FUNCTION snowflake_id_internal.mask_secret(bytea) FROM %1$s;
        $sql$, owner);
        IF (SELECT relowner <> owner FROM pg_class WHERE oid = '@extschema@.snowflake_backends'::regclass) THEN
            EXECUTE format('REVOKE UPDATE ON @extschema@.snowflake_backends FROM %s', owner);
        END IF;
    END IF;
    -- Those statements have recorded the users' own grants as the extension's, which dumps leave out.
    UPDATE pg_init_privs SET initprivs = ARRAY(
        SELECT item FROM unnest(initprivs) AS item, aclexplode(ARRAY[item]) WHERE grantee IN (proowner, owner))
    FROM pg_proc WHERE (classoid, objoid) = (pg_proc.tableoid, pg_proc.oid) AND objoid = ANY (handed_over);
    PERFORM set_config('search_path', callers_path, true);
END
$$;

SELECT snowflake_id_internal.protect_keys();
