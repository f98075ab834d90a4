-- Adoption's helpers
--
-- They do not lie in snowflake_id_internal, where the extension's owner must be able to restore the
-- keys. That role could add a closer match for one of their calls there, which a superuser would run.

CREATE SCHEMA snowflake_id_adopt;
COMMENT ON SCHEMA snowflake_id_adopt IS 'Helpers of snowflake_adopt and its kin';
GRANT USAGE ON SCHEMA snowflake_id_adopt TO PUBLIC;
