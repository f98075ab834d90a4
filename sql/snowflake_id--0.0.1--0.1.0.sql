\echo Use "ALTER EXTENSION snowflake_id UPDATE" to load this file. \quit

-- A new installation runs this too, after the script of 0.0.1.

-- Clusters
--
-- The functions that change the coordinator are not STRICT: a null would look like success.

CREATE FUNCTION snowflake_cluster_init(first_time boolean) RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_cluster_init_wrapper';
COMMENT ON FUNCTION snowflake_cluster_init(boolean) IS
    'Creates the cluster''s record in the coordinator; false if it was there';
REVOKE ALL ON FUNCTION snowflake_cluster_init(boolean) FROM PUBLIC;

CREATE FUNCTION snowflake_cluster_release(region integer, machine integer, force boolean DEFAULT false)
    RETURNS boolean
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_cluster_release_wrapper';
COMMENT ON FUNCTION snowflake_cluster_release(integer, integer, boolean) IS
    'Frees the slot of a dead server; false if nobody held it';
REVOKE ALL ON FUNCTION snowflake_cluster_release(integer, integer, boolean) FROM PUBLIC;

CREATE FUNCTION snowflake_id_internal.nodes() RETURNS TABLE (
    region integer, machine integer, host text, port integer,
    granted_until timestamptz, is_this_node boolean
) LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED ROWS 30 AS 'MODULE_PATHNAME', 'nodes_wrapper';
COMMENT ON FUNCTION snowflake_id_internal.nodes() IS 'The rows behind snowflake_nodes';

CREATE VIEW snowflake_nodes AS
    SELECT region, machine, host, port, granted_until, is_this_node FROM snowflake_id_internal.nodes();
COMMENT ON VIEW snowflake_nodes IS 'The coordinator''s slots';

CREATE FUNCTION snowflake_id_internal.lease()
    RETURNS TABLE (lease_state text, lease_until timestamptz, lease_error text)
    LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED ROWS 1 AS 'MODULE_PATHNAME', 'lease_wrapper';
COMMENT ON FUNCTION snowflake_id_internal.lease() IS 'The lease''s columns of snowflake_status';

CREATE OR REPLACE VIEW snowflake_status AS
    SELECT state, reason, hint, can_issue, region, machine, on_spare, layout, runs_out_at,
           last_id, horizon, ids_issued, full_ticks, clock_steps_back, clock_leaps_forward,
           waited_micros OPERATOR(pg_catalog.*) interval '1 microsecond' AS time_waited, refusals,
           lease_state, lease_until, lease_error
    FROM snowflake_id_internal.status(), snowflake_id_internal.lease();

-- Segments

CREATE FUNCTION snowflake_segment_create(name text, start bigint DEFAULT 1, step bigint DEFAULT 10000)
    RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_segment_create_wrapper';
COMMENT ON FUNCTION snowflake_segment_create(text, bigint, bigint) IS
    'Creates a counter in the coordinator, from which each server reserves step values at a time';
REVOKE ALL ON FUNCTION snowflake_segment_create(text, bigint, bigint) FROM PUBLIC;

CREATE FUNCTION snowflake_segment_next(name text) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'snowflake_segment_next_wrapper';
COMMENT ON FUNCTION snowflake_segment_next(text) IS 'A value of the segment that is new in the whole cluster';

CREATE FUNCTION snowflake_id_internal.segments() RETURNS TABLE (
    name bytea, step bigint, next_unreserved bigint, values_held bigint, reserved_below bigint
) LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED ROWS 30 AS 'MODULE_PATHNAME', 'segments_wrapper';
COMMENT ON FUNCTION snowflake_id_internal.segments() IS 'The rows behind snowflake_segments';

CREATE FUNCTION snowflake_id_internal.segment_name(utf8 bytea) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN convert_from(utf8, 'UTF8');
EXCEPTION WHEN untranslatable_character THEN
    RETURN encode(utf8, 'escape');
END
$$;
COMMENT ON FUNCTION snowflake_id_internal.segment_name(bytea) IS
    'A name in this database''s encoding, or escaped if that lacks its characters';

CREATE VIEW snowflake_segments AS
    SELECT snowflake_id_internal.segment_name(name) AS name,
           step, next_unreserved, values_held, reserved_below
    FROM snowflake_id_internal.segments();
COMMENT ON VIEW snowflake_segments IS 'The coordinator''s counters, and this server''s share of each';

GRANT SELECT ON snowflake_nodes, snowflake_segments TO PUBLIC;
GRANT EXECUTE ON FUNCTION
    snowflake_id_internal.nodes(), snowflake_id_internal.lease(), snowflake_id_internal.segments(),
    snowflake_id_internal.segment_name(bytea)
    TO PUBLIC;
