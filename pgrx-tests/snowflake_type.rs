use pgrx::prelude::*;

use super::{assert_true, plan, run, text};

#[pg_test]
fn is_a_string_in_json() {
    run(
        "CREATE TABLE posts (id snowflake, replies snowflake[]); INSERT INTO posts VALUES (1161380288898609914, '{7}')",
    );
    let json = r#"{"id":"1161380288898609914","replies":["7"]}"#;
    assert_eq!(text("SELECT to_json(posts) FROM posts"), json);
    assert_eq!(text("SELECT to_jsonb(posts) FROM posts").replace(' ', ""), json);
    assert_eq!(text("SELECT json_agg(posts) FROM posts"), format!("[{json}]"));
    assert_true(&format!("SELECT json_populate_record(NULL::posts, '{json}') = posts FROM posts"));
}

#[pg_test]
fn compares_exactly_and_mixes_with_integers() {
    run(
        "CREATE TABLE pair AS SELECT 1161380288898609914::snowflake AS a, '1161380288898609915'::snowflake AS b",
    );
    for condition in [
        "a <> b AND a < b AND b - a = 1",
        "a = 1161380288898609914 AND a = '1161380288898609914' AND a <> 1 AND a > 1::smallint",
        "a IN (1, 1161380288898609914) AND a NOT IN ('1', '1161380288898609915') AND b = ANY (ARRAY[a, b])",
        "coalesce(NULL, a, 0) = a AND greatest(a, b, 1) = b AND a % 10 = 4 AND a >> 22 = b >> 22",
        "a::numeric::snowflake = a AND a::text::snowflake = a AND 7::snowflake::int = 7 AND a::float8 > 0",
        "snowflake_time(a) = snowflake_time(a::bigint)",
        "(SELECT count(*) = 3 FROM (SELECT a UNION SELECT b UNION SELECT a UNION SELECT 1) AS all_of)",
    ] {
        assert_true(&format!("SELECT {condition} FROM pair"));
    }
    assert_eq!(
        text("SELECT (max(a), sum(b - a), count(DISTINCT a)) FROM pair"),
        "(1161380288898609914,1,1)"
    );
}

#[pg_test]
fn serves_as_a_key_beside_bigint() {
    run("CREATE TABLE parent (id snowflake PRIMARY KEY DEFAULT snowflake_next());
         CREATE TABLE child (id bigint PRIMARY KEY REFERENCES parent ON DELETE CASCADE);
         CREATE TABLE grandchild (id snowflake REFERENCES child ON DELETE CASCADE);
         CREATE INDEX ON grandchild USING hash (id); CREATE INDEX ON grandchild USING brin (id);
         INSERT INTO parent SELECT FROM generate_series(1, 3000); INSERT INTO parent VALUES (1);
         INSERT INTO child TABLE parent; INSERT INTO grandchild TABLE child; ANALYZE parent, child, grandchild");
    for query in [
        "SELECT * FROM parent WHERE id = 1",
        "SELECT * FROM grandchild JOIN child USING (id) WHERE id = 1",
    ] {
        assert!(!plan(query).contains("Seq Scan"), "{}", plan(query));
    }
    run("DELETE FROM parent WHERE id = 1");
    assert_eq!(
        text("SELECT count(*) FROM parent JOIN child USING (id) JOIN grandchild USING (id)"),
        "3000"
    );
    assert_eq!(text("SELECT count(*) FROM grandchild"), "3000");
}

#[pg_test]
fn partitions_by_range_and_hash() {
    run("CREATE TABLE ranged (id snowflake) PARTITION BY RANGE (id);
         CREATE TABLE part_a PARTITION OF ranged FOR VALUES FROM (MINVALUE) TO (snowflake_floor('2024-01-01Z'));
         CREATE TABLE part_b PARTITION OF ranged FOR VALUES FROM (snowflake_floor('2024-01-01Z')) TO (MAXVALUE);
         CREATE TABLE hashed (id snowflake) PARTITION BY HASH (id);
         CREATE TABLE part_c PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE part_d PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
         INSERT INTO ranged VALUES (5), (snowflake_next()); INSERT INTO hashed TABLE ranged");
    for filter in [
        "ranged WHERE id = 5",
        "hashed WHERE id = 5",
        "ranged WHERE snowflake_between(id, '2024-01-01Z', 'infinity')",
    ] {
        let plan = plan(&format!("SELECT * FROM {filter}"));
        assert!(plan.matches("on part_").count() == 1 && plan.contains("rows=1"), "{plan}");
    }
}

#[pg_test]
fn changing_a_column_rewrites_nothing() {
    run(
        "CREATE TABLE kept (id bigint PRIMARY KEY DEFAULT snowflake_next()); INSERT INTO kept DEFAULT VALUES",
    );
    let files = "SELECT (pg_relation_filenode('kept'), pg_relation_filenode('kept_pkey'))";
    let before = text(files);
    for column_type in ["snowflake", "bigint"] {
        run(&format!(
            "ALTER TABLE kept ALTER id TYPE {column_type}; INSERT INTO kept DEFAULT VALUES"
        ));
        assert_eq!(text(files), before);
    }
}
