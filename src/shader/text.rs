//! Joins WGSL fragments into a module, under a prelude of constants.
//!
//! Fragments are plain WGSL. Two things happen to them here: a fragment may be included several
//! times with its names changed, and a loop marked `// unrolled` becomes straight-line code, which
//! drivers won't make themselves once naga or Tint has added its counter to the loop.

use std::fmt::{Display, Write};

#[derive(Default)]
pub struct Module {
    prelude: String,
    body: String,
    /// The constants that an unrolled loop may use as a bound.
    numbers: Vec<(String, u32)>,
}

impl Module {
    pub fn declare(&mut self, declaration: impl Display) {
        writeln!(self.prelude, "{declaration}").expect("a string takes any text");
    }

    pub fn flag(&mut self, name: &str, value: bool) {
        self.declare(format_args!("const {name} = {value};"));
    }

    pub fn number(&mut self, name: &str, value: u32) {
        self.declare(format_args!("const {name} = {value}u;"));
        self.numbers.push((name.into(), value));
    }

    pub fn vector(&mut self, name: &str, values: [u32; 4]) {
        let [x, y, z, w] = values;
        self.declare(format_args!("const {name} = vec4({x}u, {y}u, {z}u, {w}u);"));
        self.numbers
            .extend(["x", "y", "z", "w"].map(|part| format!("{name}.{part}")).into_iter().zip(values));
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
        self.unroll(&self.body.lines().collect::<Vec<_>>(), &mut text);
        text
    }

    /// Turns `for (var i = FIRST; i < END; i++) { // unrolled` into one `{ let i = ..;` a turn.
    fn unroll(&self, mut lines: &[&str], text: &mut String) {
        while let Some((line, rest)) = lines.split_first() {
            lines = rest;
            let Some(header) = line.strip_suffix("++) { // unrolled") else {
                text.extend([line, "\n"]);
                continue;
            };
            let indent = &line[..line.len() - line.trim_start().len()];
            let words: Vec<_> = header.split([' ', ';']).filter(|word| !word.is_empty()).collect();
            let ["for", "(var", name, "=", first, _, "<", end, _] = words[..] else {
                panic!("`{line}` is not a counting loop");
            };
            let close =
                lines.iter().position(|line| line.strip_prefix(indent) == Some("}")).expect("the loop ends");
            for turn in self.value(first)..self.value(end) {
                writeln!(text, "{indent}{{ let {name} = {turn}u;").expect("a string takes any text");
                self.unroll(&lines[..=close], text);
            }
            lines = &lines[close + 1..];
        }
    }

    fn value(&self, bound: &str) -> u32 {
        let named = self.numbers.iter().find(|(name, _)| name == bound).map(|(_, value)| *value);
        named
            .or_else(|| bound.strip_suffix('u')?.parse().ok())
            .unwrap_or_else(|| panic!("`{bound}` is not in the prelude"))
    }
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
    fn renaming_takes_whole_words_of_code_in_either_case() {
        let mut module = Module::default();
        module.include_renamed("read_port(PORT_BITS, support); // a port\n", &[("port", "mask")]);
        assert_eq!(module.finish(), "\nread_mask(MASK_BITS, support); // a port\n");
    }
}
