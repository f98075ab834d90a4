use pgrx::prelude::*;

use super::{assert_refused, assert_true, text};

#[pg_test]
fn text_round_trips_and_sorts_like_the_id() {
    assert_eq!(text("SELECT snowflake_to_base32(38352658567418872)"), "01221H8Q1MMZR");
    assert_eq!(text("SELECT snowflake_from_base32(' o122-ih8q-lmmzr ')"), "38352658567418872");
    for base in [32, 62] {
        assert_true(&format!(
            "SELECT bool_and(snowflake_from_base{base}(encoded) = id)
                AND array_agg(id ORDER BY id) = array_agg(id ORDER BY encoded COLLATE \"C\")
             FROM (SELECT (1.1 ^ n)::bigint AS id FROM generate_series(1, 458) AS n) AS ids,
                  snowflake_to_base{base}(id) AS encoded"
        ));
    }
}

#[pg_test]
fn bad_text_is_quoted_and_shortened() {
    assert_refused(
        "SELECT snowflake_from_base62('abc_d')",
        "22P02",
        r#""abc_d" "_" is not a digit"#,
    );
    assert_refused("SELECT snowflake_from_base32('  ')", "22P02", "no digits");
    assert_refused("SELECT snowflake_from_base32('8000000000000')", "22003", "\"8000000000000\"");
    assert_refused("SELECT snowflake_from_base62(repeat('z', 100000))", "22003", "zzz...\"");
    assert_refused("SELECT snowflake_to_base62(-1)", "22003", "-1 is out of range");
}
