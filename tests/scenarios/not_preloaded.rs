//! Without `shared_preload_libraries`, all that only computes still works.

use snowflake_tests::Server;

#[test]
fn decoding_works_and_generating_names_the_setting() {
    let server =
        Server::with(&[("shared_preload_libraries", ""), ("snowflake_id.layout", "discord")]);
    let mut session = server.connect();
    assert_eq!(
        session.text("SELECT region, sequence FROM snowflake_decode(175928847299117063)"),
        "1|7"
    );
    assert_eq!(
        session.text("SELECT extract(year FROM snowflake_time(175928847299117063))"),
        "2016"
    );
    assert_eq!(session.text("SELECT uuid_v4_opaque()").len(), 36);
    for call in ["next()", "next_batch(1)", "advance(1)", "accept_layout()"] {
        session.refuses(
            &format!("SELECT snowflake_{call}"),
            "55000",
            &["shared_preload_libraries"],
        );
    }
    session.refuses("SELECT snowflake_last()", "55000", &[]);
    assert_eq!(session.status("state, reason LIKE '%shared_preload_libraries%'"), "refusing|t");
    assert_eq!(session.text("SELECT * FROM snowflake_backends"), "");
}
