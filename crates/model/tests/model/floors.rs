//! Imports inside the crate point one way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// From the bottom up, as in `ARCHITECTURE.md`.
const FLOORS: [&str; 14] = [
    "base",
    "container",
    "scheme",
    "values",
    "source",
    "family",
    "adapter",
    "open",
    "recipe",
    "task",
    "format",
    "job",
    "names",
    "set",
];

/// A file, by its path in the crate. The root is empty.
type Module = Vec<String>;

/// The modules that each module names. One also depends on its children, so they may not import from it.
type Imports = BTreeMap<Module, BTreeSet<Module>>;

fn read_sources(folder: &Path, module: &Module, sources: &mut BTreeMap<Module, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let child =
            if name == "mod" || name == "lib" { module.clone() } else { [&module[..], &[name]].concat() };
        if path.is_dir() {
            read_sources(&path, &child, sources);
        } else {
            sources.insert(child, fs::read_to_string(path).unwrap());
        }
    }
}

fn imports(sources: &BTreeMap<Module, String>) -> Imports {
    let file_of = |path: &Module| {
        (0..=path.len())
            .rev()
            .map(|end| &path[..end])
            .find(|start| sources.contains_key(*start))
            .unwrap()
            .to_vec()
    };
    let mut imports = Imports::new();
    for (module, text) in sources {
        let mut paths = Vec::new();
        find_paths(text.parse().unwrap(), module, &mut paths);
        let children =
            sources.keys().filter(|other| other.len() == module.len() + 1 && other.starts_with(module));
        let named = paths.iter().map(file_of).chain(children.cloned());
        imports.insert(module.clone(), named.filter(|other| other != module).collect());
    }
    imports
}

/// Every path that starts with `crate` or `super`, in a `use` or anywhere else.
fn find_paths(tokens: TokenStream, module: &Module, paths: &mut Vec<Module>) {
    let tokens = Vec::from_iter(tokens);
    let mut index = 0;
    while index < tokens.len() {
        match &tokens[index..] {
            [TokenTree::Ident(start), TokenTree::Punct(colon), ..]
                if colon.as_char() == ':' && (start == "crate" || start == "super") =>
            {
                index += follow(&tokens[index..], module.clone(), paths) - 1;
            }
            [TokenTree::Ident(keyword), TokenTree::Ident(name), TokenTree::Group(body), ..]
                if keyword == "mod" =>
            {
                find_paths(body.stream(), &[&module[..], &[name.to_string()]].concat(), paths);
                index += 2;
            }
            [TokenTree::Group(group), ..] => find_paths(group.stream(), module, paths),
            _ => {}
        }
        index += 1;
    }
}

/// Adds the path, or the tree of paths, that `tokens` start with. Returns how many tokens that is.
fn follow(tokens: &[TokenTree], mut path: Module, paths: &mut Vec<Module>) -> usize {
    match tokens.first() {
        Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
            let inner = Vec::from_iter(group.stream());
            let branches =
                inner.split(|token| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ','));
            for branch in branches.filter(|branch| !branch.is_empty()) {
                follow(branch, path.clone(), paths);
            }
            return 1;
        }
        Some(TokenTree::Ident(name)) if name == "crate" => path.clear(),
        Some(TokenTree::Ident(name)) if name == "super" => _ = path.pop(),
        Some(TokenTree::Ident(name)) => path.push(name.to_string()),
        _ => {}
    }
    if matches!(tokens.get(1), Some(TokenTree::Punct(mark)) if mark.as_char() == ':') {
        return 3 + follow(&tokens[3..], path, paths);
    }
    paths.push(path);
    1
}

/// What is left when the modules that import nothing, and those that nothing imports, are taken away again and again.
fn in_circles(mut imports: Imports) -> Vec<String> {
    loop {
        let before = imports.clone();
        imports.retain(|module, named| {
            named.iter().any(|other| before.contains_key(other))
                && before.values().any(|named| named.contains(module))
        });
        if imports.len() == before.len() {
            return imports.keys().map(|module| module.join("::")).collect();
        }
    }
}

fn upward(imports: &Imports) -> Vec<String> {
    let floor = |module: &Module| match module.first() {
        Some(name) => {
            FLOORS.iter().position(|floor| floor == name).unwrap_or_else(|| panic!("{name} is no floor"))
        }
        None => FLOORS.len(),
    };
    let pairs = imports.iter().flat_map(|(module, named)| named.iter().map(move |other| (module, other)));
    let upward = pairs.filter(|(module, other)| floor(other) > floor(module));
    upward
        .map(|(module, other)| format!("{} imports crate::{}", module.join("::"), other.join("::")))
        .collect()
}

/// With `line` added to `module`.
fn imports_with(module: &str, line: &str) -> Imports {
    let mut sources = BTreeMap::new();
    read_sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Module::new(), &mut sources);
    sources.get_mut(&module.split("::").map(str::to_owned).collect::<Module>()).unwrap().push_str(line);
    imports(&sources)
}

#[test]
fn no_import_points_upwards_and_no_modules_form_a_circle() {
    let imports = imports_with("base", "");
    assert_eq!(upward(&imports), [""; 0]);
    assert_eq!(in_circles(imports), [""; 0]);
}

#[test]
fn such_an_import_is_noticed_however_it_is_written() {
    for line in [
        "use crate::task::Task;",
        "use crate::{base::Dtype, task::{self}};",
        "use super::super::task::*;",
        "fn f() { let _ = vec![crate::task::DECIMAL_WIDTH]; }",
        "mod tests { use super::super::super::task; }",
    ] {
        assert_eq!(
            upward(&imports_with("values::stored", line)),
            ["values::stored imports crate::task"],
            "{line}"
        );
    }
    assert_eq!(upward(&imports_with("base::text", "use crate::Error;")), ["base::text imports crate::"]);
    assert_eq!(
        in_circles(imports_with("base::text", "use super::error::Error;")),
        ["base::error", "base::text"]
    );
    assert!(in_circles(imports_with("base::text", "use super::Error;")).contains(&"base".to_owned()));
}
