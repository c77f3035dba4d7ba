//! Imports point one way, and only one folder speaks SQL. `cli/` keeps to the public API.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A module may import only from those before it.
const ORDER: &str = "base json rules input schema diff rows reconcile passes store commands cli";

/// The source's files, tests aside, each with its module path and its text without comments.
fn sources(folder: &Path, module: &[String], found: &mut BTreeMap<Vec<String>, String>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let inner = [module, std::slice::from_ref(&name)].concat();
        if ["tests", "main", "lib"].contains(&name.as_str()) {
            continue;
        }
        if path.is_dir() {
            sources(&path, &inner, found);
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .lines();
        let code: Vec<&str> = code.filter(|line| !line.trim().starts_with("//")).collect();
        found.insert(
            if name == "mod" {
                module.to_vec()
            } else {
                inner
            },
            code.join("\n"),
        );
    }
}

fn modules() -> BTreeMap<Vec<String>, String> {
    let mut found = BTreeMap::new();
    sources(
        &PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src"),
        &[],
        &mut found,
    );
    assert!(found.len() > 100);
    found
}

/// `a::{b, c::{d, e}}` gives `a::b`, `a::c::d` and `a::c::e`.
fn expand(tree: &str) -> Vec<String> {
    let Some(close) = tree.find('}') else {
        return tree.split(',').map(str::to_owned).collect();
    };
    let open = tree[..close].rfind('{').unwrap();
    let start = tree[..open].rfind([',', '{']).map_or(0, |at| at + 1);
    let items = tree[open + 1..close]
        .split(',')
        .filter(|item| !item.is_empty());
    let items: Vec<String> = items
        .map(|item| format!("{}{item}", &tree[start..open]))
        .collect();
    expand(&format!(
        "{}{}{}",
        &tree[..start],
        items.join(","),
        &tree[close + 1..]
    ))
}

/// The full paths that a module's text names through `crate::` or `super::`.
fn imports(module: &[String], text: &str) -> Vec<Vec<String>> {
    let is_in_path = |c: char| c.is_alphanumeric() || "_:".contains(c);
    let mut trees: Vec<String> = text.split(|c| !is_in_path(c)).map(str::to_owned).collect();
    for statement in text
        .split(';')
        .filter_map(|statement| statement.rsplit_once("use "))
    {
        let tree: String = statement.1.split_whitespace().collect();
        if tree.starts_with("crate::") || tree.starts_with("super::") {
            trees.extend(expand(&tree));
        }
    }
    let mut paths = Vec::new();
    for tree in trees
        .iter()
        .filter(|tree| tree.starts_with("crate::") || tree.starts_with("super::"))
    {
        let mut path = module.to_vec();
        for step in tree.split("::") {
            match step {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                name => path.push(name.to_owned()),
            }
        }
        if !tree.ends_with("::") {
            paths.push(path);
        }
    }
    paths
}

#[test]
fn modules_import_only_from_earlier_ones() {
    let rank = |name: &str| ORDER.split_whitespace().position(|known| known == name);
    for (module, text) in modules() {
        for import in imports(&module, &text) {
            let is_earlier = rank(&import[0]).is_some() && rank(&import[0]) <= rank(&module[0]);
            assert!(is_earlier, "{module:?} imports {import:?}");
        }
    }
}

#[test]
fn no_files_or_folders_import_one_another_in_a_circle() {
    let modules = modules();
    // An import is an edge between the two siblings at which the paths part.
    let mut edges: BTreeSet<(Vec<String>, Vec<String>)> = BTreeSet::new();
    let mut through_roots = Vec::new();
    for (module, text) in &modules {
        for import in imports(module, text) {
            let shared = module
                .iter()
                .zip(&import)
                .take_while(|(a, b)| a == b)
                .count();
            if shared < module.len() && shared < import.len() {
                let target = import[..=shared].to_vec();
                if !modules.contains_key(&target) {
                    through_roots.push(format!("{module:?} {import:?}"));
                }
                edges.insert((module[..=shared].to_vec(), target));
            }
        }
    }
    // A folder's root imports all its files, so importing from it would hide a circle.
    assert!(through_roots.is_empty(), "{through_roots:#?}");
    assert!(edges.len() > 100);
    loop {
        let importers: BTreeSet<_> = edges.iter().map(|(from, _)| from.clone()).collect();
        let imported: BTreeSet<_> = edges.iter().map(|(_, to)| to.clone()).collect();
        let before = edges.len();
        edges.retain(|(from, to)| imported.contains(from) && importers.contains(to));
        if edges.len() == before {
            break;
        }
    }
    assert!(edges.is_empty(), "{edges:#?}");
}

#[test]
fn the_command_line_names_no_private_module() {
    for (module, text) in modules().iter().filter(|(module, _)| module[0] == "cli") {
        let text = text.replace("denest::", "crate::");
        for import in imports(module, &text) {
            let is_private =
                import.len() > 1 && ORDER.split_whitespace().any(|name| name == import[0]);
            assert!(
                import[0] == "cli" || !is_private,
                "{module:?} imports {import:?}"
            );
        }
    }
}

#[test]
fn only_the_sqlite_folder_uses_rusqlite() {
    for (module, text) in modules() {
        assert!(
            module.starts_with(&["store".into(), "sqlite".into()]) || !text.contains("rusqlite"),
            "{module:?}"
        );
    }
}

#[test]
fn no_two_types_share_a_name() {
    let mut homes: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (module, text) in modules() {
        for line in text.lines().filter(|line| !line.starts_with(' ')) {
            let mut words = line.split([' ', '<', '(', ';', ':']);
            if words.any(|word| ["struct", "enum", "trait", "type"].contains(&word)) {
                let name = words.next().unwrap().to_owned();
                homes.entry(name).or_default().push(module.join("::"));
            }
        }
    }
    assert!(homes.len() > 300);
    homes.retain(|name, modules| name.starts_with(char::is_uppercase) && modules.len() > 1);
    assert!(homes.is_empty(), "{homes:#?}");
}
