-- IDs as text

CREATE FUNCTION snowflake_from_decimal(encoded text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_from_decimal_wrapper';
COMMENT ON FUNCTION snowflake_from_decimal(text) IS 'An ID from decimal digits, as people paste them';

CREATE FUNCTION snowflake_to_base62(id bigint) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_to_base62_wrapper';
COMMENT ON FUNCTION snowflake_to_base62(bigint) IS 'An ID as 11 digits of base 62';

CREATE FUNCTION snowflake_from_base62(encoded text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_from_base62_wrapper';
COMMENT ON FUNCTION snowflake_from_base62(text) IS 'An ID from base 62';

CREATE FUNCTION snowflake_to_base32(id bigint) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_to_base32_wrapper';
COMMENT ON FUNCTION snowflake_to_base32(bigint) IS 'An ID as 13 digits of Crockford base 32';

CREATE FUNCTION snowflake_from_base32(encoded text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_from_base32_wrapper';
COMMENT ON FUNCTION snowflake_from_base32(text) IS 'An ID from Crockford base 32';
