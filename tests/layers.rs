//! The shape of `src/`: its modules form layers, in the order in which `lib.rs` declares them, and
//! no file imports one that imports it. This needs no server.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

type Module = Vec<String>;

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../src")
}

fn files(folder: &Path, module: &Module, into: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner =
            if name == "mod" { module.clone() } else { [&module[..], &[name.into()]].concat() };
        if path.is_dir() {
            files(&path, &inner, into);
        } else if name != "lib" && path.extension().is_some_and(|it| it == "rs") {
            into.insert(inner, fs::read_to_string(path).unwrap());
        }
    }
}

/// Every path in some code, with the braces of `use` multiplied out.
fn paths(tokens: TokenStream, prefix: &Module, into: &mut Vec<Module>) {
    let (mut path, mut continues) = (prefix.clone(), true);
    for token in tokens {
        match token {
            TokenTree::Punct(punct) if punct.as_char() == ':' => {
                continues = punct.spacing() == proc_macro2::Spacing::Joint || continues
            }
            TokenTree::Ident(name) if continues => {
                path.push(name.to_string());
                continues = false;
            }
            TokenTree::Group(group) if continues && group.delimiter() == Delimiter::Brace => {
                paths(group.stream(), &std::mem::replace(&mut path, prefix.clone()), into);
            }
            token => {
                into.push(std::mem::replace(&mut path, prefix.clone()));
                continues = !matches!(token, TokenTree::Ident(_));
                match token {
                    TokenTree::Ident(name) => path.push(name.to_string()),
                    TokenTree::Group(group) => paths(group.stream(), prefix, into),
                    _ => {}
                }
            }
        }
    }
    into.push(path);
}

/// The other files whose items each file names.
fn imports(files: &BTreeMap<Module, String>) -> BTreeMap<Module, BTreeSet<Module>> {
    let of_file = |(module, text): (&Module, &String)| {
        let mut found = Vec::new();
        paths(text.parse().unwrap(), &Vec::new(), &mut found);
        let resolve = |path: Module| {
            let absolute = match path.split_first()? {
                (first, rest) if first == "crate" => rest.to_vec(),
                (first, rest) if first == "super" => [&module[..module.len() - 1], rest].concat(),
                (_, []) => return None,
                _ => [&module[..], &path].concat(),
            };
            let lengths = (1..=absolute.len()).rev();
            lengths.map(|length| absolute[..length].to_vec()).find(|it| files.contains_key(it))
        };
        (module.clone(), found.into_iter().filter_map(resolve).filter(|it| it != module).collect())
    };
    files.iter().map(of_file).collect()
}

/// The files that lie on a circle, or lead into one.
fn tangled(mut imports: BTreeMap<Module, BTreeSet<Module>>) -> Vec<String> {
    while let Some(leaf) =
        imports.keys().find(|it| imports[*it].iter().all(|used| !imports.contains_key(used)))
    {
        imports.remove(&leaf.clone());
    }
    imports.keys().map(|module| module.join("::")).collect()
}

fn imports_of_source() -> BTreeMap<Module, BTreeSet<Module>> {
    let mut all = BTreeMap::new();
    files(&source(), &Vec::new(), &mut all);
    imports(&all)
}

#[test]
fn each_layer_uses_only_those_below() {
    let root = fs::read_to_string(source().join("lib.rs")).unwrap();
    let layers: Vec<_> =
        root.lines().filter_map(|it| it.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let level = |module: &Module| layers.iter().position(|layer| *layer == module[0]).unwrap();
    let imports = imports_of_source();
    assert!(imports.values().flatten().count() > 100);
    for (module, used) in &imports {
        let above: Vec<_> = used.iter().filter(|it| level(it) > level(module)).collect();
        assert!(above.is_empty(), "{module:?} uses {above:?}");
    }
}

#[test]
fn no_file_imports_one_that_imports_it() {
    assert_eq!(tangled(imports_of_source()), [""; 0]);
}

#[test]
fn a_circle_is_found() {
    let file =
        |path: &str, text: &str| (path.split('/').map(String::from).collect(), text.to_owned());
    let mut files = BTreeMap::from([
        file("a", "mod b; fn f() { b::g() }"),
        file("a/b", "use crate::{c::{self, h}, d};"),
        file("c", "fn h() { /* crate::a */ }"),
    ]);
    assert_eq!(tangled(imports(&files)), [""; 0]);
    files.extend([file("c", "fn h(x: crate::a::T) {}")]);
    assert_eq!(tangled(imports(&files)), ["a", "a::b", "c"]);
}

#[test]
fn few_files_are_loose_and_the_wrappers_know_nothing_of_ids() {
    let loose =
        fs::read_dir(source()).unwrap().filter(|entry| entry.as_ref().unwrap().path().is_file());
    assert!(loose.count() <= 5);
    let mut wrappers = BTreeMap::new();
    files(&source().join("pg"), &Vec::new(), &mut wrappers);
    for (module, text) in wrappers {
        assert!(!text.to_lowercase().contains("snowflake"), "{module:?}");
    }
}
