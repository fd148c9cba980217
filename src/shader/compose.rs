//! Joins WGSL fragments into a module, under a prelude of constants. These are all of the rules.
//!
//! **Renaming.** A fragment that serves several ports or roles is included once for each. A
//! placeholder such as `port` is replaced wherever it is a whole word of code or a whole part of a
//! name, in lower or upper case. Comments keep their words.
//!
//! **Specialising.** The joined text is valid WGSL already, and specialising doesn't change what it
//! means. It is done because drivers won't unroll a loop once naga or Tint has added its counter,
//! and because they inline both arms of an `if` into every caller before they drop one.
//! - A value is *known* if it is a `u32` or a `bool` made of literals with a `u`, known names,
//!   `min`, `max`, `!`, `&&`, `||`, comparisons, shifts and arithmetic that doesn't overflow. The
//!   prelude's names are known. So is an earlier `const` or `let` with a known value and no type,
//!   and such a `let` becomes a `const`.
//! - `for (var i = FIRST; i < END; i++) { // unrolled` becomes one block for each turn, in which
//!   the counter is known.
//! - An arm of an `if` is dropped if its condition is known to be false, or if an earlier one is
//!   known to be true. Other conditions are left to the driver.
//!
//! **Refusals.** The composer panics, naming the line, at:
//! - a block that isn't on one line, unless it opens at the end of a line, and closes on a line
//!   that is `}`, `} else {` or `} else if CONDITION {`;
//! - an `else` anywhere else, or a `/* */` comment;
//! - `// unrolled` on any other kind of line, or on a loop whose bounds aren't known;
//! - a `break` or `continue` that would belong to an unrolled loop;
//! - a declaration or an assignment that reuses a known name.

use std::fmt::{Display, Write};

use super::constants::{Constants, Value};
use super::outline::Refusal;
use super::specialize::specialize;

#[derive(Default)]
pub struct Module {
    prelude: String,
    body: String,
    constants: Constants,
}

impl Module {
    pub fn declare(&mut self, declaration: impl Display) {
        writeln!(self.prelude, "{declaration}").expect("a string takes any text");
    }

    pub fn flag(&mut self, name: &str, value: bool) {
        self.constant(name, Value::Flag(value));
    }

    pub fn number(&mut self, name: &str, value: u32) {
        self.constant(name, Value::Number(value));
    }

    fn constant(&mut self, name: &str, value: Value) {
        self.declare(format_args!("const {name} = {value};"));
        self.constants.0.push((name.into(), value));
    }

    pub fn vector(&mut self, name: &str, values: [u32; 4]) {
        let [x, y, z, w] = values;
        self.declare(format_args!("const {name} = vec4({x}u, {y}u, {z}u, {w}u);"));
        let parts = ["x", "y", "z", "w"].map(|part| format!("{name}.{part}"));
        self.constants.0.extend(parts.into_iter().zip(values.map(Value::Number)));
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

    pub fn specialized(self) -> String {
        let mut text = self.prelude;
        if let Err(Refusal { line, reason }) = specialize(&self.body, self.constants, &mut text) {
            panic!("the shader composer refuses `{line}`: {reason}");
        }
        text
    }

    #[cfg(all(test, feature = "native"))]
    pub fn unspecialized(self) -> String {
        self.prelude + &self.body
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renaming_takes_whole_words_of_code_in_either_case() {
        let mut module = Module::default();
        module.include_renamed("read_port(PORT_BITS, support); // a port\n", &[("port", "mask")]);
        assert_eq!(module.specialized(), "\nread_mask(MASK_BITS, support); // a port\n");
    }
}
