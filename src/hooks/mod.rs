//! PostgreSQL's hooks. They are installed only when the library is preloaded, and each also calls
//! the hook that was installed before it.

mod assignment;
mod inserts;
mod setval;
mod startup;
mod utility;

pub fn init() {
    startup::init();
    setval::init();
    inserts::init();
    utility::init();
}
