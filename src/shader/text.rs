//! Joins WGSL fragments into a module, under a prelude of constants.
//!
//! Fragments are plain WGSL, and mean the same before and after the three things done to them here:
//! - One that serves several ports or roles is included once for each, with its names changed.
//! - A loop marked `// unrolled` becomes straight-line code. Drivers won't do that themselves once
//!   naga or Tint has added its counter to the loop.
//! - An `if` on the prelude's constants is decided. Drivers inline both branches into every tap of
//!   a tile before they drop one, which makes compiling slow.

use std::fmt::{Display, Write};
use std::ops::Range;

#[derive(Default)]
pub struct Module {
    prelude: String,
    body: String,
    /// The constants that loops and conditions can be decided by. A flag is 0 or 1.
    values: Vec<(String, u32)>,
}

impl Module {
    pub fn declare(&mut self, declaration: impl Display) {
        writeln!(self.prelude, "{declaration}").expect("a string takes any text");
    }

    pub fn flag(&mut self, name: &str, value: bool) {
        self.declare(format_args!("const {name} = {value};"));
        self.values.push((name.into(), value.into()));
    }

    pub fn number(&mut self, name: &str, value: u32) {
        self.declare(format_args!("const {name} = {value}u;"));
        self.values.push((name.into(), value));
    }

    pub fn vector(&mut self, name: &str, values: [u32; 4]) {
        let [x, y, z, w] = values;
        self.declare(format_args!("const {name} = vec4({x}u, {y}u, {z}u, {w}u);"));
        self.values.extend(["x", "y", "z", "w"].map(|part| format!("{name}.{part}")).into_iter().zip(values));
    }

    pub fn include(&mut self, fragment: &str) {
        self.body.push('\n');
        self.body.push_str(fragment);
    }

    /// Includes `fragment` with words of its code, or parts of its names, replaced in either case.
    /// Comments keep their words.
    pub fn include_renamed(&mut self, fragment: &str, renames: &[(&str, &str)]) {
        self.body.push('\n');
        for line in fragment.split_inclusive('\n') {
            let (code, comment) = line.split_at(line.find("//").unwrap_or(line.len()));
            for piece in code.split_inclusive(|c: char| !c.is_ascii_alphabetic()) {
                let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
                match renames.iter().find(|(from, _)| from.eq_ignore_ascii_case(word)) {
                    Some((from, to)) if *from == word => self.body.push_str(to),
                    Some((_, to)) => self.body.push_str(&to.to_ascii_uppercase()),
                    None => self.body.push_str(word),
                }
                self.body.push_str(&piece[word.len()..]);
            }
            self.body.push_str(comment);
        }
    }

    pub fn finish(self) -> String {
        let mut text = self.prelude.clone();
        self.specialize(&self.body.lines().collect::<Vec<_>>(), &mut text);
        text
    }

    fn specialize(&self, mut lines: &[&str], text: &mut String) {
        while let Some((line, rest)) = lines.split_first() {
            lines = rest;
            let statement = line.trim_start();
            let indent = &line[..line.len() - statement.len()];
            let mut emit = |opening: &str, body| {
                text.extend([indent, opening, "\n"]);
                self.specialize(body, text);
                text.extend([indent, "}\n"]);
            };
            if let Some((counter, turns)) = self.unrolled_loop(statement) {
                let (body, _) = take_block(&mut lines, indent);
                turns.for_each(|turn| emit(&format!("{{ let {counter} = {turn}u;"), body));
            } else if let Some(holds) = self.constant_condition(statement) {
                let (then, has_else) = take_block(&mut lines, indent);
                let otherwise = has_else.then(|| take_block(&mut lines, indent).0);
                if let Some(body) = if holds { Some(then) } else { otherwise } {
                    emit("{", body);
                }
            } else {
                text.extend([line, "\n"]);
            }
        }
    }

    /// Reads `for (var i = FIRST; i < END; i++) { // unrolled`.
    fn unrolled_loop<'a>(&self, statement: &'a str) -> Option<(&'a str, Range<u32>)> {
        let words: Vec<_> = statement.strip_suffix("++) { // unrolled")?.split([' ', ';']).collect();
        let ["for", "(var", counter, "=", first, _, _, "<", end, ..] = words[..] else {
            panic!("`{statement}` is not a counting loop");
        };
        let bound = |name| self.value(name).unwrap_or_else(|| panic!("`{name}` is not in the prelude"));
        Some((counter, bound(first)..bound(end)))
    }

    /// Decides `if A && !B && C > 1u {`, where every name is in the prelude.
    fn constant_condition(&self, statement: &str) -> Option<bool> {
        let holds = |term: &str| match term.split(' ').collect::<Vec<_>>()[..] {
            [left, ">", right] => Some(self.value(left)? > self.value(right)?),
            [left, "==", right] => Some(self.value(left)? == self.value(right)?),
            _ => Some((self.value(term.trim_start_matches('!'))? == 0) == term.starts_with('!')),
        };
        let mut terms = statement.strip_prefix("if ")?.strip_suffix(" {")?.split(" && ");
        terms.try_fold(true, |all, term| Some(all & holds(term)?))
    }

    fn value(&self, name: &str) -> Option<u32> {
        let named = self.values.iter().find(|(known, _)| known == name).map(|(_, value)| *value);
        named.or_else(|| name.strip_suffix('u')?.parse().ok())
    }
}

/// Takes the lines up to the closing brace at `indent`, and says whether an `else` follows it.
fn take_block<'a, 'b>(lines: &mut &'a [&'b str], indent: &str) -> (&'a [&'b str], bool) {
    let closes = |line: &&str| matches!(line.strip_prefix(indent), Some("}" | "} else {"));
    let (body, rest) = lines.split_at(lines.iter().position(closes).expect("every block ends"));
    *lines = &rest[1..];
    (body, rest[0].ends_with('{'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_loops_unroll_to_a_block_a_turn() {
        let mut module = Module::default();
        module.number("N", 2);
        module.include("for (var i = 0u; i < N; i++) { // unrolled\n for (var j = 1u; j < N; j++) { // unrolled\n  f(i, j);\n }\n}\n");
        let turn = |i| format!("{{ let i = {i}u;\n {{ let j = 1u;\n  f(i, j);\n }}\n}}\n");
        assert_eq!(module.finish(), format!("const N = 2u;\n\n{}{}", turn(0), turn(1)));
    }

    #[test]
    fn only_conditions_on_constants_are_decided() {
        let mut module = Module::default();
        module.flag("ON", true);
        module.include("if ON && 2u > 1u {\n a;\n}\nif !ON {\n b;\n} else {\n c;\n}\nif !ON {\n d;\n}\nif ON && x {\n e;\n}\n");
        assert_eq!(module.finish(), "const ON = true;\n\n{\n a;\n}\n{\n c;\n}\nif ON && x {\n e;\n}\n");
    }

    #[test]
    fn renaming_takes_whole_words_of_code_in_either_case() {
        let mut module = Module::default();
        module.include_renamed("read_port(PORT_BITS, support); // a port\n", &[("port", "mask")]);
        assert_eq!(module.finish(), "\nread_mask(MASK_BITS, support); // a port\n");
    }
}
