//! The role that created the extension still owns its objects after it has lost its rights.

use snowflake_tests::Server;

#[test]
fn keys_and_ids_go_on_working() {
    let server = Server::with(&[]);
    server.connect().run("CREATE ROLE app; CREATE ROLE founder");
    for (database, version, has_key) in
        [("fresh", "", false), ("with_key", "", true), ("updated", "VERSION '0.1.0'", false)]
    {
        let mut session = server.create_database(database);
        session.run(&format!(
            "ALTER ROLE founder SUPERUSER; SET ROLE founder; CREATE EXTENSION snowflake_id {version}"
        ));
        if has_key {
            session.run("SELECT snowflake_key_create('early')");
        }
        session
            .run("RESET ROLE; ALTER ROLE founder NOSUPERUSER; ALTER EXTENSION snowflake_id UPDATE");
        session.run(
            "GRANT EXECUTE ON FUNCTION snowflake_key_create, snowflake_scramble, snowflake_unscramble
             TO app",
        );

        let definers = "SELECT proname FROM pg_proc WHERE prosecdef AND pronamespace::regnamespace::text ~ '^(public|snowflake)'";
        assert_eq!(session.text(definers), "", "that role could lead one to its own code");

        for role in ["app", "postgres", "founder"] {
            let create = format!("SELECT snowflake_key_create('{role}')");
            session.run(&format!("SET ROLE {role}; {create}"));
            session.refuses(&create, "42710", &["already exists"]);
            let id = session.next_id();
            let there_and_back = format!(
                "SELECT snowflake_unscramble(snowflake_scramble({id}, '{role}'), '{role}')"
            );
            assert_eq!(session.number(&there_and_back), id, "{database}");
        }
    }
}
