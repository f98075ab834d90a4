-- What snowflake_adopt needs from the library

CREATE FUNCTION snowflake_id_internal.layout_above(id bigint) RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'layout_above_wrapper';
COMMENT ON FUNCTION snowflake_id_internal.layout_above(bigint) IS
    'A layout like this database''s whose new IDs lie above the given one';

CREATE FUNCTION snowflake_id_internal.read_from(relation regclass, query text) RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'read_from_wrapper';
COMMENT ON FUNCTION snowflake_id_internal.read_from(regclass, text) IS
    'The one text that a query of a relation gives. The library runs a superuser''s as the relation''s owner';
GRANT EXECUTE ON FUNCTION snowflake_id_internal.read_from(regclass, text) TO PUBLIC;
