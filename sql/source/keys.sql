-- Keys for scrambled IDs

-- The table comes with the first key, and is not the extension's. Until then an owner can dump the
-- database and publications carry nothing of ours; afterwards DROP EXTENSION cannot lose the keys
-- without CASCADE. src/keys/ makes and writes it.
CREATE FUNCTION snowflake_key_create(name text, secret bytea DEFAULT NULL) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- This comes first, because any error below logs the statement, which may spell out the secret.
    PERFORM snowflake_id_internal.mask_secret(secret);

    IF name IS NULL OR length(name) NOT BETWEEN 1 AND 63 OR snowflake_id_internal.as_ascii(name) ~ '^ | $' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'invalid name for a scramble key',
            HINT = 'Give 1 to 63 characters, with no space or invisible character at either end.';
    END IF;
    IF length(secret) <> 32 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the secret of a scramble key must have 32 bytes',
            DETAIL = format('This one has %s.', length(secret)),
            HINT = 'Write 64 hexadecimal digits as decode(..., ''hex''), or leave it out for a random one.';
    END IF;

    IF NOT snowflake_id_internal.store_key(name, coalesce(secret, snowflake_id_internal.random_secret())) THEN
        RAISE duplicate_object USING MESSAGE = format('scramble key %s already exists', to_json(name)),
            HINT = 'Choose another name. A key is never replaced, since its IDs may be in use.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowflake_key_create(text, bytea) IS
    'Makes a named key for snowflake_scramble, with a random secret unless one is given';
REVOKE ALL ON FUNCTION snowflake_key_create(text, bytea) FROM PUBLIC;
