//! The log of a server or a coordinator.

use std::fs;
use std::path::Path;

pub fn read(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

pub fn print_end_if_panicking(whose: &str, file: &Path) {
    if std::thread::panicking() {
        let log = read(file);
        let lines: Vec<_> = log.lines().collect();
        let end = lines[lines.len().saturating_sub(30)..].join("\n");
        eprintln!("--- end of the {whose}'s log\n{end}");
    }
}
