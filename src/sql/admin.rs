//! Changing what a database remembers.

use pgrx::prelude::*;
use snowflake_core::rule::Rule;

use crate::clock;
use crate::error::{Error, OrRaise};
use crate::generator;
use crate::horizon::database;
use crate::shmem::Shared;

#[pg_extern(volatile, parallel_unsafe)]
fn snowflake_advance(id: i64) {
    change("advance", |shared, rule| {
        let id = rule.layout.id(id).or_raise();
        database::update(shared, |known| known.advance(rule, id, clock::wall())).map(drop)
    });
}

#[pg_extern(volatile, parallel_unsafe)]
fn snowflake_accept_layout() -> String {
    change("accept the layout", |shared, rule| {
        shared.lock().node.check_file_layout(rule, clock::wall())?;
        database::update(shared, |known| known.accept_layout(rule, clock::wall()))?;
        Ok(rule.layout.to_string())
    })
}

fn change<T>(action: &str, apply: impl FnOnce(&Shared, &Rule) -> Result<T, Error>) -> T {
    let changed = generator::writable().and_then(|shared| {
        let result = apply(shared, &generator::config(shared)?.rule)?;
        shared.revoke_permits();
        Ok(result)
    });
    changed.unwrap_or_else(|error| error.raise_preventing(action))
}
