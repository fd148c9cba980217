//! The names in TypeScript's and Python's types are the library's.

use std::collections::BTreeSet;
use std::fmt::{Debug, Display};

use serde_json::json;
use wgpu_pooling::{Backend, DType, ErrorKind, Peaks, Pool, Pyramid, Result, RoiMethod, Rois};

type Names = BTreeSet<String>;

fn source(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let rest = text.split_once(start).unwrap_or_else(|| panic!("there is no {start}")).1;
    rest.split_once(end).map_or(rest, |(inside, _)| inside)
}

fn quoted(text: &str) -> Names {
    text.split('"').skip(1).step_by(2).map(str::to_owned).collect()
}

/// The word before each colon.
fn keys(text: &str) -> Names {
    let code = text.lines().filter(|line| !line.trim_start().starts_with(['/', '*', '"']));
    let before = code.filter_map(|line| line.split_once(':')?.0.split(' ').next_back());
    before.map(|key| key.trim_end_matches('?').to_owned()).collect()
}

fn camel_case(names: Names) -> Names {
    let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
    let joined = |name: &String| name.split('_').map(str::to_owned).reduce(|all, word| all + &capital(&word));
    names.iter().filter_map(joined).collect()
}

fn all<T: Display>(variants: &[T]) -> Names {
    variants.iter().map(T::to_string).collect()
}

/// The names that the library lists when this key has one that it doesn't know.
fn values_of(key: &str) -> Names {
    let mut op = json!({ "reduce": "max", "window": 2 });
    op[key] = json!("?");
    let message = Pool::from_json(&op.to_string()).unwrap_err().to_string();
    quoted(message.split_once("\"?\"").unwrap().1)
}

/// The keys that it lists likewise.
fn keys_of<T: Debug>(read: fn(&str) -> Result<T>) -> Names {
    let message = read(r#"{"?": 0}"#).unwrap_err().to_string();
    between(&message, "the keys are ", ";").split(", ").map(str::to_owned).collect()
}

const NAMED_VALUES: [(&str, &str); 10] = [
    ("reduce", "Reduce"),
    ("window", "PoolWindow"),
    ("footprint", "Footprint"),
    ("padding", "Padding"),
    ("border", "Border"),
    ("rounding", "Rounding"),
    ("divisor", "Divisor"),
    ("layout", "Layout"),
    ("indices", "Indices"),
    ("nan", "Nan"),
];

#[test]
fn typescript_has_the_librarys_names() {
    let text = ["descriptor", "error", "peaks", "pooler", "rois", "tensor"]
        .map(|file| source(&format!("web/src/{file}.ts")));
    let text = text.concat();
    let union = |name: &str| {
        let members = between(&text, &format!("export type {name} ="), ";");
        let tags = members.split("{ readonly ").skip(1).map(|tag| between(tag, "", ":").to_owned());
        quoted(members).into_iter().chain(tags).collect::<Names>()
    };
    for (key, name) in NAMED_VALUES {
        assert_eq!(union(name), values_of(key), "{name}");
    }
    assert_eq!(union("DType"), all(DType::ALL));
    assert_eq!(union("Backend"), all(Backend::ALL));
    assert_eq!(union("ErrorKind"), all(ErrorKind::ALL));

    let interface = |start: &str| between(&text, &format!("export interface {start}"), "\n}");
    assert_eq!(keys(interface("Pool {")), keys_of(Pool::from_json));
    assert_eq!(keys(interface("Peaks {")), keys_of(Peaks::from_json));
    assert_eq!(keys(interface("Rois {")), keys_of(Rois::from_json));
    assert_eq!(union("RoiMethod"), all(RoiMethod::ALL));
    let pyramid = interface("Pyramid");
    assert_eq!(&keys(pyramid) | &quoted(pyramid), keys_of(Pyramid::from_json));
}

#[test]
fn python_has_the_librarys_names_in_its_own_case() {
    let text = source("python/wgpu_pooling/_types.py");
    let literals = |start: &str| {
        let is_wrapped = between(&text, start, "\n").ends_with('(');
        camel_case(quoted(between(&text, start, if is_wrapped { "\n)" } else { "\n" })))
    };
    for (key, name) in NAMED_VALUES {
        let alias = format!("\n{}: TypeAlias", name.trim_start_matches("Pool"));
        let start = if text.contains(&alias) { alias } else { format!("    {key}: ") };
        assert_eq!(&literals(&start) - &Names::from(["mean".into()]), values_of(key), "{key}");
    }
    assert_eq!(literals("\nBackend: "), all(Backend::ALL));

    // The others are arguments of their own.
    let options = |classes: &[&str], others: &[&str]| {
        let class =
            |name: &&str| keys(between(between(&text, &format!("class {name}("), "\n\n\n"), "\n", "\0"));
        let given = classes.iter().flat_map(class);
        camel_case(given.chain(others.iter().map(|&key| key.to_owned())).collect())
    };
    assert_eq!(
        options(&["_Tensor", "_Values", "_Taps", "_Moves"], &["reduce", "window", "indices"]),
        keys_of(Pool::from_json)
    );
    assert_eq!(
        options(&["_Tensor", "_Values"], &["reduce", "levels", "factor"]),
        keys_of(Pyramid::from_json)
    );
}
