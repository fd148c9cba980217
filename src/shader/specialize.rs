//! Unrolls loops and decides conditions, by the rules in [`compose`](super::compose).

use std::fmt::Write;

use super::constants::{Constants, Value};
use super::outline::{Block, Item, Line, Refusal, outline};

/// Appends `source` to `text`, specialised for `constants`.
pub fn specialize(source: &str, constants: Constants, text: &mut String) -> Result<(), Refusal> {
    Specializer { constants, text }.scope(&outline(source)?, false)
}

struct Specializer<'a> {
    constants: Constants,
    text: &'a mut String,
}

impl Specializer<'_> {
    /// `unrolling` tells whether the innermost loop around these items is an unrolled one.
    fn scope(&mut self, items: &[Item<'_>], unrolling: bool) -> Result<(), Refusal> {
        let outer_constants = self.constants.0.len();
        for item in items {
            match item {
                Item::Line(line) => self.statement(line, unrolling)?,
                Item::Blocks(blocks, closing) => match (&blocks[..], &blocks[0].opening) {
                    ([block], opening) if opening.comment == "unrolled" => self.unroll(block)?,
                    (_, opening) if opening.tokens[0] == "if" => self.decide(blocks, unrolling)?,
                    _ => self.keep(blocks, closing, unrolling)?,
                },
            }
        }
        self.constants.0.truncate(outer_constants);
        Ok(())
    }

    fn statement(&mut self, line: &Line<'_>, unrolling: bool) -> Result<(), Refusal> {
        self.check(line, unrolling)?;
        if let [keyword @ ("let" | "const"), name, "=", ref expression @ .., ";"] = line.tokens[..]
            && let Some(value) = self.constants.evaluate(expression)
        {
            self.constants.0.push((name.into(), value));
            if keyword == "let" {
                self.write(line, format_args!("const {name} = {value};"));
                return Ok(());
            }
        }
        self.copy(line);
        Ok(())
    }

    fn keep(&mut self, blocks: &[Block<'_>], closing: &Line<'_>, unrolling: bool) -> Result<(), Refusal> {
        for Block { opening, body } in blocks {
            self.check(opening, unrolling)?;
            self.copy(opening);
            self.scope(body, unrolling && !matches!(opening.tokens[0], "loop" | "for" | "while"))?;
        }
        self.copy(closing);
        Ok(())
    }

    fn unroll(&mut self, Block { opening, body }: &Block<'_>) -> Result<(), Refusal> {
        let header: Vec<_> = opening.tokens.split(|&token| token == ";").collect();
        let (counter, first, end) = match header[..] {
            [
                ["for", "(", "var", counter, "=", first @ ..],
                [tested, "<", end @ ..],
                [stepped, "++", ")", "{"],
            ] if counter == tested && counter == stepped && !self.constants.has(counter) => {
                (counter, self.constants.evaluate(first), self.constants.evaluate(end))
            }
            _ => return Err(opening.refuse("an unrolled loop counts a new name up by one")),
        };
        let (Some(Value::Number(first)), Some(Value::Number(end))) = (first, end) else {
            return Err(opening.refuse("the bounds of an unrolled loop must be known numbers"));
        };
        for turn in first..end {
            self.write(opening, format_args!("{{ const {counter} = {turn}u;"));
            self.constants.0.push(((*counter).into(), Value::Number(turn)));
            self.scope(body, true)?;
            self.constants.0.pop();
            self.write(opening, format_args!("}}"));
        }
        Ok(())
    }

    /// Drops the arms that are known not to be taken. One that is known to be taken ends the chain.
    fn decide(&mut self, arms: &[Block<'_>], unrolling: bool) -> Result<(), Refusal> {
        let mut joint = None;
        for Block { opening, body } in arms {
            self.check(opening, unrolling)?;
            let holds = match opening.tokens[..] {
                ["if", ref condition @ .., "{"] | ["}", "else", "if", ref condition @ .., "{"] => {
                    self.constants.evaluate(condition)
                }
                _ => Some(Value::Flag(true)),
            };
            let header = match holds {
                Some(Value::Flag(false)) => continue,
                Some(Value::Flag(true)) => "{",
                _ => &opening.text[opening.text.find("if").unwrap_or_default()..],
            };
            self.write(opening, format_args!("{}{header}", joint.unwrap_or_default()));
            self.scope(body, unrolling)?;
            joint = Some("} else ");
            if holds == Some(Value::Flag(true)) {
                break;
            }
        }
        if joint.is_some() {
            self.write(&arms[0].opening, format_args!("}}"));
        }
        Ok(())
    }

    fn check(&self, line: &Line<'_>, unrolling: bool) -> Result<(), Refusal> {
        let binds = |pair: &[&str]| matches!(pair[1], "=" | ":") && self.constants.has(pair[0]);
        if line.comment == "unrolled" {
            Err(line.refuse("only a counting loop can be unrolled"))
        } else if unrolling && line.tokens.iter().any(|token| matches!(*token, "break" | "continue")) {
            Err(line.refuse("an unrolled loop can't be left early"))
        } else if line.tokens.windows(2).any(binds) {
            Err(line.refuse("it gives a known constant's name to something else"))
        } else {
            Ok(())
        }
    }

    fn copy(&mut self, line: &Line<'_>) {
        self.text.extend([line.text, "\n"]);
    }

    /// Writes `code` in the place of `line`.
    fn write(&mut self, line: &Line<'_>, code: std::fmt::Arguments<'_>) {
        writeln!(self.text, "{}{code}", line.indent()).expect("a string takes any text");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A bar stands for a new line, in the source and in the result.
    fn run(source: &str) -> Result<String, &'static str> {
        let known = [("ON", Value::Flag(true)), ("OFF", Value::Flag(false)), ("N", Value::Number(2))];
        let (constants, mut text) =
            (Constants(known.map(|(name, value)| (name.into(), value)).into()), String::new());
        specialize(&source.replace(" | ", "\n"), constants, &mut text).map_err(|refusal| refusal.reason)?;
        Ok(text.lines().collect::<Vec<_>>().join(" | "))
    }

    #[test]
    fn nested_loops_unroll_to_a_block_a_turn() {
        let source = "for (var i = 0u; i < N; i++) { // unrolled | for (var j = i + 1u; j < N; j++) { // unrolled | f(i, j); | } | }";
        assert_eq!(
            run(source).unwrap(),
            "{ const i = 0u; | { const j = 1u; | f(i, j); | } | } | { const i = 1u; | }"
        );
    }

    #[test]
    fn each_arm_of_a_chain_is_decided_on_its_own() {
        for (source, want) in [
            ("if OFF { | a; | } else if x { | b; | }", "if x { | b; | }"),
            ("if OFF { | a; | } else if ON { | b; | } else { | c; | }", "{ | b; | }"),
            ("if x { | a; | } else if OFF { | b; | } else { | c; | }", "if x { | a; | } else { | c; | }"),
            ("if x { | a; | } else if N > 1u { | b; | } else { | c; | }", "if x { | a; | } else { | b; | }"),
            ("if !ON { | a; | } else if N == 3u { | b; | } | c;", "c;"),
            ("if OFF && x { | a; | }", "if OFF && x { | a; | }"),
        ] {
            assert_eq!(run(source).unwrap(), want);
        }
    }

    #[test]
    fn comments_and_indentation_dont_move_the_end_of_a_block() {
        assert_eq!(
            run("if OFF { // { | a; // } |   } // done | b; | if ON { | c; | }").unwrap(),
            "b; | { | c; | }"
        );
    }

    #[test]
    fn arithmetic_has_the_precedence_of_wgsl_and_stops_at_overflow() {
        let source = "let a = 7u - N * 3u % 4u - 1u; | let b = min(a, 1u << N) == 4u || OFF; | let c = 1u - N; | let d = N + 1;";
        assert_eq!(
            run(source).unwrap(),
            "const a = 4u; | const b = true; | let c = 1u - N; | let d = N + 1;"
        );
    }

    #[test]
    fn a_constant_is_forgotten_where_its_block_ends() {
        let source = "{ | let a = OFF; | } | let a = x; | if a { | b; | }";
        assert_eq!(run(source).unwrap(), "{ | const a = false; | } | let a = x; | if a { | b; | }");
    }

    #[test]
    fn a_real_loop_inside_an_unrolled_one_may_break() {
        let source = "for (var i = 1u; i < N; i++) { // unrolled | loop { | if x { break; } | } | }";
        assert_eq!(run(source).unwrap(), "{ const i = 1u; | loop { | if x { break; } | } | }");
    }

    #[test]
    fn whatever_could_change_its_meaning_is_refused() {
        let unrolled =
            |body| format!("loop {{ | for (var i = 0u; i < N; i++) {{ // unrolled | {body} | }} | }}");
        for (source, reason) in [
            (&*unrolled("if x { break; }"), "left early"),
            (&unrolled("if x { | continue; | }"), "left early"),
            (&unrolled("i = 5u;"), "name"),
            ("fn f(ON: bool) { | if ON { | a; | } | }", "name"),
            ("{ | var N = x; | }", "name"),
            ("for (var i = 0u; i < x; i++) { // unrolled | }", "known numbers"),
            ("for (var i = 0u; i <= N; i++) { // unrolled | }", "up by one"),
            ("for (var i = 0u; j < N; i++) { // unrolled | }", "up by one"),
            ("for (var i = 0u; i < N; i += 2u) { // unrolled | }", "up by one"),
            ("for (var i = 0u; i < N; i++) { f(i); } // unrolled", "only a counting loop"),
            ("if OFF { | a; | } | else { | b; | }", "a block opens"),
            ("if OFF { | a; } | b;", "a block opens"),
            ("if OFF { | a; | } b;", "a block opens"),
            ("if OFF { | /* } */ | }", "two slashes"),
            ("if OFF { | a;", "never closes"),
            ("a; | }", "never opened"),
        ] {
            assert!(run(source).is_err_and(|given| given.contains(reason)), "{source}: {:?}", run(source));
        }
    }
}
