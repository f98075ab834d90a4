\echo Use "CREATE EXTENSION snowflake_id" to load this file. \quit

-- Calls and operators are qualified throughout: a superuser runs this with the target schema on the
-- search path, where another role may have put a closer match.

-- What the database remembers
--
-- A schema of its own keeps these out of reach of "GRANT ALL ON ALL SEQUENCES IN SCHEMA public" and
-- of scripts that reset sequences. They are not rows, because an extension's table would break FOR
-- ALL TABLES subscriptions and data-only restores. All may read them, or an owner's pg_dump fails.

CREATE SCHEMA snowflake_id_internal;
COMMENT ON SCHEMA snowflake_id_internal IS 'State and helpers of the snowflake_id extension';
GRANT USAGE ON SCHEMA snowflake_id_internal TO PUBLIC;

DO $$
DECLARE
    lowest CONSTANT bigint := '-9223372036854775808';
    name text;
    purpose text;
BEGIN
    FOR name, purpose IN
        SELECT pg_catalog.format('horizon_%s', n), 'Bound on the IDs of one node number'
        FROM pg_catalog.generate_series(1, 8) AS n
        UNION ALL VALUES
            ('horizon_floor', 'Bound on the IDs of every node number'),
            ('layout_epoch', 'Epoch of the IDs issued here, in Unix milliseconds'),
            ('layout_shape', 'Fields and tick of the IDs issued here')
    LOOP
        name := pg_catalog.format('snowflake_id_internal.%I', name);
        EXECUTE pg_catalog.format('CREATE SEQUENCE %s MINVALUE %s START 0', name, lowest);
        EXECUTE pg_catalog.format('COMMENT ON SEQUENCE %s IS %L', name, purpose);
        EXECUTE pg_catalog.format('GRANT SELECT ON SEQUENCE %s TO PUBLIC', name);
        PERFORM pg_catalog.pg_extension_config_dump(name::regclass, '');
    END LOOP;
END
$$;

-- Taking IDs

CREATE FUNCTION snowflake_next() RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_next_wrapper';
COMMENT ON FUNCTION snowflake_next() IS 'A new ID';

CREATE FUNCTION snowflake_next_batch(n bigint) RETURNS SETOF bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_next_batch_wrapper';
COMMENT ON FUNCTION snowflake_next_batch(bigint) IS 'n new IDs, in rising order';

CREATE FUNCTION snowflake_last() RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'snowflake_last_wrapper';
COMMENT ON FUNCTION snowflake_last() IS 'The last ID that this session took';

-- Reading IDs

CREATE FUNCTION snowflake_decode(
    id bigint,
    OUT created_at timestamptz, OUT region integer, OUT machine integer, OUT sequence integer
) LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_decode_wrapper';
COMMENT ON FUNCTION snowflake_decode(bigint) IS 'The fields of an ID of this database''s layout';

CREATE FUNCTION snowflake_decode(
    id bigint, layout text,
    OUT created_at timestamptz, OUT region integer, OUT machine integer, OUT sequence integer
) LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_decode_in_wrapper';
COMMENT ON FUNCTION snowflake_decode(bigint, text) IS 'The fields of an ID of the given layout';

CREATE FUNCTION snowflake_time(id bigint) RETURNS timestamptz
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_time_wrapper';
COMMENT ON FUNCTION snowflake_time(bigint) IS 'The time of an ID of this database''s layout';

CREATE FUNCTION snowflake_time(id bigint, layout text) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_time_in_wrapper';
COMMENT ON FUNCTION snowflake_time(bigint, text) IS 'The time of an ID of the given layout';

-- Other kinds of key

CREATE FUNCTION uuid_v4_opaque() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_v4_opaque_wrapper';
COMMENT ON FUNCTION uuid_v4_opaque() IS 'A random UUID, which reveals nothing';

-- Administration

CREATE FUNCTION snowflake_advance(id bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_advance_wrapper';
COMMENT ON FUNCTION snowflake_advance(bigint) IS
    'Makes this database issue only IDs of a later tick than the given one';
REVOKE ALL ON FUNCTION snowflake_advance(bigint) FROM PUBLIC;

CREATE FUNCTION snowflake_accept_layout() RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE
    AS 'MODULE_PATHNAME', 'snowflake_accept_layout_wrapper';
COMMENT ON FUNCTION snowflake_accept_layout() IS
    'Lets this database go on under the server''s layout, if new IDs will lie above the old ones';
REVOKE ALL ON FUNCTION snowflake_accept_layout() FROM PUBLIC;

-- Monitoring

CREATE FUNCTION snowflake_id_internal.status() RETURNS TABLE (
    state text, reason text, hint text, can_issue boolean,
    region integer, machine integer, on_spare boolean, layout text, runs_out_at timestamptz,
    last_id bigint, horizon bigint, ids_issued bigint, full_ticks bigint,
    clock_steps_back bigint, clock_leaps_forward bigint, waited_micros bigint, refusals bigint
) LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED ROWS 1 AS 'MODULE_PATHNAME', 'status_wrapper';
COMMENT ON FUNCTION snowflake_id_internal.status() IS 'The row behind snowflake_status';

CREATE VIEW snowflake_status AS
    SELECT state, reason, hint, can_issue, region, machine, on_spare, layout, runs_out_at,
           last_id, horizon, ids_issued, full_ticks, clock_steps_back, clock_leaps_forward,
           waited_micros OPERATOR(pg_catalog.*) interval '1 microsecond' AS time_waited, refusals
    FROM snowflake_id_internal.status();
COMMENT ON VIEW snowflake_status IS 'Whether this database can get IDs, and the server''s counts';

CREATE FUNCTION snowflake_id_internal.backends() RETURNS TABLE (
    pid integer, last_id bigint, ids_issued bigint, full_ticks bigint,
    waited_micros bigint, refusals bigint
) LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED ROWS 100 AS 'MODULE_PATHNAME', 'backends_wrapper';
COMMENT ON FUNCTION snowflake_id_internal.backends() IS 'The rows behind snowflake_backends';

CREATE VIEW snowflake_backends AS
    SELECT pid, last_id, ids_issued, full_ticks,
           waited_micros OPERATOR(pg_catalog.*) interval '1 microsecond' AS time_waited, refusals
    FROM snowflake_id_internal.backends();
COMMENT ON VIEW snowflake_backends IS 'One row for each session that has taken an ID';

GRANT SELECT ON snowflake_status, snowflake_backends TO PUBLIC;
