//! Each traversal begins with a list of what it needs from other files, which this keeps true.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

const HEADING: &str = "// It needs these, from a file, from one file of a folder, or from the prelude:\n";
const PRELUDE: &str = "src/shader/";
const WIDTH: usize = 110;

/// Every fragment's text, by a name such as `common/grid`.
fn fragments() -> BTreeMap<String, String> {
    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders")).unwrap();
    let files = folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
    let named = files.map(|file| file.unwrap().path()).map(|path| {
        let name = [path.parent().unwrap(), &path].map(|part| part.file_stem().unwrap().to_str().unwrap());
        (name.join("/"), fs::read_to_string(&path).unwrap())
    });
    named.collect()
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The names at its top level, under each name that the composer can give them.
fn provided(text: &str) -> BTreeSet<String> {
    let declared = text.lines().filter_map(|line| {
        let (keyword, rest) = line.split_once(' ')?;
        ["fn", "const", "alias", "struct"]
            .contains(&keyword)
            .then(|| rest.split(|c| !is_in_name(c)).next())?
    });
    let ports = ["input", "input_aux", "mask", "output", "output_aux"].map(|name| ("port", name));
    let renames = [&ports[..], &["walk", "whole", "inverse"].map(|name| ("role", name))].concat();
    let renamed = |name: &str, (from, to): (&str, &str)| {
        name.replace(from, to).replace(&from.to_uppercase(), &to.to_uppercase())
    };
    declared.flat_map(|name| renames.iter().map(move |&rename| renamed(name, rename))).collect()
}

/// The functions that it calls, and the types and constants that it names.
fn used(text: &str) -> BTreeSet<&str> {
    let code = text.lines().filter_map(|line| line.split("//").next());
    let pieces = code.flat_map(|line| line.split_inclusive(|c| !is_in_name(c)));
    pieces
        .filter(|piece| piece.ends_with('(') || piece.starts_with(|c: char| c.is_ascii_uppercase()))
        .map(|piece| piece.trim_end_matches(|c| !is_in_name(c)))
        .collect()
}

fn needs(text: &str, providers: &BTreeMap<&str, BTreeSet<String>>) -> String {
    let mut groups: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    let own = provided(text);
    for name in used(text).into_iter().filter(|&name| !own.contains(name)) {
        let files: Vec<_> =
            providers.iter().filter(|(_, names)| names.contains(name)).map(|(file, _)| *file).collect();
        let folders: BTreeSet<_> = files.iter().filter_map(|file| file.split_inclusive('/').next()).collect();
        let source = match files[..] {
            [] if name.starts_with(|c: char| c.is_ascii_uppercase()) => PRELUDE.into(),
            // It is built into WGSL.
            [] => continue,
            [file] => file.into(),
            _ => Vec::from_iter(folders).join(" or "),
        };
        groups.entry(source).or_default().push(name);
    }
    let mut block = String::from(HEADING);
    for (source, names) in groups {
        let mut line = format!("//   {source}:");
        for name in names {
            if line.len() + name.len() >= WIDTH {
                block += &(std::mem::replace(&mut line, "//      ".into()) + "\n");
            }
            line = format!("{line} {name}");
        }
        block += &(line + "\n");
    }
    block
}

#[test]
fn every_traversal_lists_what_it_needs_and_who_supplies_it() {
    let all = fragments();
    let providers = all.iter().map(|(name, text)| (name.as_str(), provided(text))).collect();
    let traversals: Vec<_> = all
        .iter()
        .filter(|(name, text)| {
            name.starts_with("traversal/") || *name == "back/gather" || text.contains("fn main(")
        })
        .collect();
    assert!(traversals.len() >= 8);
    let stale = traversals.iter().map(|(name, text)| (name, text, needs(text, &providers)));
    let stale: Vec<_> = stale
        .filter(|(_, text, block)| !text.contains(&format!("{block}\n")))
        .map(|(name, _, block)| format!("shaders/{name}.wgsl must end its opening comment with:\n{block}"))
        .collect();
    assert!(stale.is_empty(), "{}", stale.join("\n"));
}
