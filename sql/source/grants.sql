-- Rights on the helpers

-- Casts, views and the planner call these on a user's behalf, whatever the default privileges are.
-- An update does not repeat this statement, so a new helper also needs a grant of its own.
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA snowflake_id_internal TO PUBLIC;

-- A caller of the first could mask parts of its own statements.
REVOKE ALL ON FUNCTION snowflake_id_internal.mask_secret(bytea) FROM PUBLIC;
REVOKE ALL ON FUNCTION snowflake_id_internal.protect_keys() FROM PUBLIC;
