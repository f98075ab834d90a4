-- Rights on adoption's helpers, which all run with their caller's rights

GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA snowflake_id_adopt TO PUBLIC;
