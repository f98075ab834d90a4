//! The log shows the statement of every error, without the passwords and secrets that we know of.

use snowflake_tests::{Server, Session};

const SECRET: &str = "a0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf";

fn start() -> (Server, Session) {
    let server = Server::with(&[]);
    let mut app = server.connect();
    app.run(
        "CREATE ROLE app; GRANT CREATE ON SCHEMA public TO app;
         GRANT EXECUTE ON FUNCTION snowflake_key_create TO app; SET ROLE app",
    );
    (server, app)
}

/// Runs a statement that must fail, and gives what the log has gained from its `STATEMENT:` on.
#[track_caller]
fn logged(server: &Server, session: &mut Session, sql: &str, code: &str) -> String {
    let known = server.log().len();
    session.refuses(sql, code, &[]);
    let log = server.log();
    let (_, statement) = log[known..].split_once("STATEMENT:  ").expect(sql);
    statement.into()
}

#[test]
fn a_caught_error_hides_nothing_that_follows() {
    let (server, mut app) = start();
    for attempt in [
        "SET snowflake_id.nope = 1",
        "SET LOCAL snowflake_id.coordinator = 'x'",
        "ALTER SYSTEM SET snowflake_id.coordinator = 'x'",
        "PERFORM set_config('snowflake_id.coordinator', 'x', false)",
        "EXECUTE format('SET snowflake_id.nope = %L', current_query())",
        "PERFORM snowflake_key_create('', convert_to(current_query(), 'UTF8'))",
        "PERFORM snowflake_key_create('', convert_to(right(current_query(), 32), 'UTF8'))",
    ] {
        let block = format!("BEGIN {attempt}; EXCEPTION WHEN OTHERS THEN NULL; END");
        app.run(&format!(
            "CREATE OR REPLACE FUNCTION attempt() RETURNS int LANGUAGE plpgsql
             AS $$ BEGIN {block}; RETURN 0; END $$"
        ));
        for query in [
            format!("DO $$ {block} $$; SELECT current_query()"),
            "SELECT current_query() FROM attempt()".into(),
        ] {
            assert_eq!(app.text(&query), query, "{attempt}");
        }
        for failing in [
            format!("DO $$ BEGIN {block}; PERFORM 1 / 0; END $$"),
            format!("DO $$ {block} $$; SELECT 1 / 0"),
            "SELECT 1 / attempt() AS a_statement_that_must_show".into(),
        ] {
            let statement = logged(&server, &mut app, &failing, "22012");
            assert!(statement.starts_with(&failing), "{attempt}: {statement}");
        }
    }
}

#[test]
fn an_uncaught_error_in_a_block_or_function_is_logged_with_its_statement() {
    let (server, mut app) = start();
    app.run(
        "CREATE FUNCTION attempt() RETURNS void LANGUAGE plpgsql
         AS $$ BEGIN SET snowflake_id.nope = 1; END $$",
    );
    for sql in ["DO $$ BEGIN SET snowflake_id.nope = 1; END $$", "SELECT attempt()"] {
        let statement = logged(&server, &mut app, sql, "22023");
        assert!(statement.starts_with(sql), "{statement}");
    }
}

#[test]
fn a_failed_assignment_is_logged_without_its_password() {
    let (server, mut app) = start();
    let mut admin = server.connect();
    for value in [
        "'etcd://me:hunter2@127.0.0.1:1/x'",
        "E'etcd://me:hun\\'; hunter2@127.0.0.1:1/x'",
        "$a$etcd://me:'hunter2@127.0.0.1:1/x$a$",
    ] {
        for (is_admin, start, code) in [
            (false, "SET snowflake_id.coordinator = ", "55P02"),
            (false, "SET snowflake_id.pasword TO ", "22023"),
            (true, "ALTER SYSTEM SET snowflake_id.coordinator = ", "22023"),
            (true, "ALTER DATABASE postgres SET snowflake_id.coordinator = ", "55P02"),
            (false, "ALTER ROLE app SET snowflake_id.coordinator TO ", "55P02"),
            (true, "ALTER SYSTEM SET snowflake_id.cordinator = ", "22023"),
        ] {
            let session = if is_admin { &mut admin } else { &mut app };
            let statement = logged(&server, session, &format!("{start}{value}"), code);
            assert!(statement.starts_with(&format!("{start}'***'")), "{statement}");
        }
    }

    let system = "ALTER SYSTEM SET snowflake_id.coordinator = 'etcd://me:hunter2@127.0.0.1:1'";
    let statement = logged(&server, &mut app, system, "42501");
    assert!(statement.starts_with("ALTER SYSTEM SET snowflake_id.coordinator"), "{statement}");

    let misspelt = "ALTER SYSTEM SET snowflake.coordinator = 'etcd://me:hunter2@127.0.0.1:1'";
    assert!(logged(&server, &mut app, misspelt, "42501").contains("snowflake.coordinator = '***'"));

    let among_others = |value: &str| {
        format!("SELECT 'caf\u{e9}'; SET snowflake_id.coordinator = '{value}'; SELECT 'after'")
    };
    let statement =
        logged(&server, &mut app, &among_others("etcd://me:hunter2@127.0.0.1:1"), "55P02");
    assert!(statement.starts_with(&among_others("***")), "{statement}");
    assert!(logged(&server, &mut app, "SELECT 1 / 0", "22012").starts_with("SELECT 1 / 0"));
    assert!(!server.log().contains("hunter2"));
}

#[test]
fn a_failed_key_is_logged_without_its_secret() {
    let (server, mut app) = start();
    app.run("SELECT snowflake_key_create('orders')");
    for (secret, code) in [
        (format!("decode('{SECRET}', 'hex')"), "42710"),
        (format!("decode('{}', 'hex')", SECRET.to_uppercase()), "42710"),
        (format!("'\\x{SECRET}'"), "42710"),
        ("decode('oKGio6SlpqeoqaqrrK2ur7CxsrO0tba3uLm6u7y9vr8=', 'base64')".into(), "42710"),
        (format!("'{SECRET}'"), "22023"),
        (format!("decode('{}', 'hex')", &SECRET[..62]), "22023"),
    ] {
        let call = format!("snowflake_key_create('orders', {secret})");
        for sql in [
            format!("SELECT {call} AS after"),
            format!("SELECT 'before'; SELECT {call}; SELECT 'after'"),
        ] {
            let statement = logged(&server, &mut app, &sql, code);
            let shows = |text: &str| statement.contains(text);
            assert!(shows("snowflake_key_create('orders', ") && shows("after"), "{statement}");
        }
        let log = server.log().to_lowercase();
        assert!(!log.contains(&SECRET[..16]) && !log.contains("okgio6sl"), "{secret}");
    }
}
