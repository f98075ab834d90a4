//! What the code declares: the descriptions that pgrx's macros embed in the library.

use std::fs;
use std::sync::LazyLock;

use object::{Object, ObjectSection};
use pgrx_sql_entity_graph::section::{ELF_SECTION_NAME, decode_entities};
use pgrx_sql_entity_graph::{ControlFile, PgrxSql, SqlGraphEntity};

fn entities() -> Vec<SqlGraphEntity<'static>> {
    static SECTION: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let bytes = fs::read(snowflake_tests::library()).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        file.section_by_name(ELF_SECTION_NAME).unwrap().data().unwrap().to_vec()
    });
    decode_entities(&SECTION).unwrap()
}

fn test_symbol(entity: &SqlGraphEntity<'_>) -> Option<String> {
    let SqlGraphEntity::Function(function) = entity else { return None };
    function
        .module_path
        .contains("::pgrx_tests")
        .then(|| format!("{}_wrapper", function.unaliased_name))
}

pub fn test_symbols() -> Vec<String> {
    entities().iter().filter_map(test_symbol).collect()
}

/// The declarations that `cargo pgrx schema` would write, without those of the tests.
pub fn generated_sql() -> String {
    let control = ControlFile::from_str(include_str!("../../snowflake_id.control")).unwrap();
    let product = entities().into_iter().filter(|entity| test_symbol(entity).is_none());
    let entities = product.chain([SqlGraphEntity::ExtensionRoot(control)]);
    let sql = PgrxSql::build(entities, "snowflake_id".into(), false).unwrap().to_sql().unwrap();
    sql.replace("MODULE_PATHNAME", "snowflake_id")
}
