-- Scrambled public IDs

CREATE FUNCTION snowflake_key_create(name text, secret bytea DEFAULT NULL) RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_key_create_wrapper';
COMMENT ON FUNCTION snowflake_key_create(text, bytea) IS
    'Makes a named key for snowflake_scramble, with a random secret unless one is given';
REVOKE ALL ON FUNCTION snowflake_key_create(text, bytea) FROM PUBLIC;

CREATE FUNCTION snowflake_scramble(id bigint, key text) RETURNS bigint
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_scramble_wrapper';
COMMENT ON FUNCTION snowflake_scramble(bigint, text) IS
    'The public form of an ID under the named key';
REVOKE ALL ON FUNCTION snowflake_scramble(bigint, text) FROM PUBLIC;

CREATE FUNCTION snowflake_unscramble(id bigint, key text) RETURNS bigint
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_unscramble_wrapper';
COMMENT ON FUNCTION snowflake_unscramble(bigint, text) IS 'The ID behind a public form';
REVOKE ALL ON FUNCTION snowflake_unscramble(bigint, text) FROM PUBLIC;

CREATE FUNCTION snowflake_key_secret(name text) RETURNS bytea
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_key_secret_wrapper';
COMMENT ON FUNCTION snowflake_key_secret(text) IS 'A key''s secret, which only the keys'' owner may read';
REVOKE ALL ON FUNCTION snowflake_key_secret(text) FROM PUBLIC;

CREATE FUNCTION snowflake_id_internal.protect_keys() RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'protect_keys_wrapper';
COMMENT ON FUNCTION snowflake_id_internal.protect_keys() IS 'Wraps the secrets that are stored bare, and counts them';

CREATE FUNCTION snowflake_id_internal.wrap_secret(name text, stored bytea, wrapping_key bytea) RETURNS bytea
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'wrap_secret_wrapper';
COMMENT ON FUNCTION snowflake_id_internal.wrap_secret(text, bytea, bytea) IS 'A stored secret, wrapped if it was bare';
GRANT EXECUTE ON FUNCTION snowflake_id_internal.wrap_secret(text, bytea, bytea) TO PUBLIC;

-- The snowflake_key_create of a database that is not yet updated calls these two.
CREATE FUNCTION snowflake_id_internal.random_secret() RETURNS bytea
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'random_secret_wrapper';
COMMENT ON FUNCTION snowflake_id_internal.random_secret() IS 'A new secret for a key';

CREATE FUNCTION snowflake_id_internal.mask_secret(secret bytea) RETURNS void
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'mask_secret_wrapper';
COMMENT ON FUNCTION snowflake_id_internal.mask_secret(bytea) IS
    'Masks a secret in the statement that an error would log';
