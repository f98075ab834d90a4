//! Text as people paste it is read alike in both editions.

use snowflake_tests::{Edition, SQL_FILE, Server};

on_each_edition!(what_cannot_be_seen_is_dropped, in_other_encodings_too);

const ULID: &str = "01ARZ3NDEKTSV4RRFFQ69G5FAV";

fn reads(around: &str) -> String {
    format!(
        "SELECT snowflake_is_valid({around} || '42' || {around}), snowflake_from_decimal({around} || '42' || {around}),
                snowflake_from_base32({around} || '1A' || {around}), snowflake_from_base62({around} || 'g' || {around}),
                ulid_from_uuid(ulid_to_uuid({around} || '{ULID}' || {around})),
                snowflake_sequence(42, {around} || 'twitter' || {around})"
    )
}

fn what_cannot_be_seen_is_dropped(edition: Edition) {
    let server = Server::new().ready_for_owner(edition);
    let mut session = server.connect_as("app");
    for around in
        ["\u{a0}", "\u{3000}", "\u{200b}", "\u{200e}", "\u{feff}", "\x0b\r\n", " \u{202a}\u{e0001}"]
    {
        assert_eq!(session.text(&reads(&format!("'{around}'"))), format!("t|42|42|42|{ULID}|42"));
        session.run(&format!(
            "SELECT snowflake_configure(on_copy => 'warn{around}', layout => 'default{around}')"
        ));
        session.run(&format!("SELECT snowflake_audit('t', 'ID{around}')"));
    }
    for groups in
        ["0A8 4F2 K1Z", "0a8\u{2013}4f2\u{2013}k1z", "0A8\u{a0}\u{2011} 4F2\u{2212}K1\u{ff0d}Z"]
    {
        assert_eq!(
            session.text(&format!("SELECT snowflake_to_base32(snowflake_from_base32('{groups}'))")),
            "00000A84F2K1Z"
        );
    }

    for call in [
        "snowflake_from_decimal('4\u{200b}2')",
        "snowflake_from_base62('a\u{a0}b')",
        "ulid_time('0\u{feff}1')",
    ] {
        let failure = session.try_text(&format!("SELECT {call}")).unwrap_err();
        failure.expect("22P02", &[if edition == Edition::Sql { "<U+" } else { "\\x" }]);
        assert!(failure.text.is_ascii(), "{}", failure.text);
    }
    session.refuses("SELECT snowflake_from_base32('\u{200b}')", "22P02", &[]);
    session.refuses("SELECT snowflake_from_decimal('9223372036854775808')", "22003", &[]);

    // Unicode 16 has 25 characters of white space and 170 format characters. The ten digits count too.
    let candidates = "generate_series(1, 13311) UNION ALL SELECT generate_series(65024, 79103)
                      UNION ALL SELECT generate_series(113664, 119295) UNION ALL SELECT generate_series(917504, 917759)";
    let dropped = format!(
        "SELECT count(*), sum(code) FROM (SELECT {candidates}) AS codes (code) WHERE snowflake_is_valid('42' || chr(code))"
    );
    assert_eq!(session.text(&dropped), "205|92454174");
}

fn in_other_encodings_too(edition: Edition) {
    let server = Server::new().ready_for_owner(edition);
    for (encoding, space) in [
        ("LATIN1", "\u{a0}"),
        ("KOI8R", "\u{a0}"),
        ("EUC_JP", "\u{3000}"),
        ("SQL_ASCII", "\u{feff}"),
    ] {
        let name = encoding.to_lowercase();
        server
            .connect()
            .run(&format!("CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0"));
        let mut session = server.connect_to(&name);
        session.run(if edition == Edition::Sql {
            SQL_FILE
        } else {
            "CREATE EXTENSION snowflake_id"
        });
        assert_eq!(
            session.text(&reads(&format!("'{space}'"))),
            format!("t|42|42|42|{ULID}|42"),
            "{encoding}"
        );
    }
    // The same byte is no space here.
    for name in ["koi8r", "sql_ascii"] {
        assert_eq!(server.connect_to(name).text(r"SELECT snowflake_is_valid(E'42\xa0')"), "f");
    }
}
