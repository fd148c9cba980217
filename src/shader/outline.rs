//! Reads WGSL as lines and nested blocks, by the layout rules in [`compose`](super::compose).

/// A line that the composer won't take, and the reason.
#[derive(Debug, PartialEq, Eq)]
pub struct Refusal {
    pub line: String,
    pub reason: &'static str,
}

pub struct Line<'a> {
    pub text: &'a str,
    /// The code before the comment. A name includes the members after it, as in `TILE.x`.
    pub tokens: Vec<&'a str>,
    pub comment: &'a str,
}

pub enum Item<'a> {
    Line(Line<'a>),
    /// One block, or an `if` and its `else`s, and the line that closes the last of them.
    Blocks(Vec<Block<'a>>, Line<'a>),
}

pub struct Block<'a> {
    pub opening: Line<'a>,
    pub body: Vec<Item<'a>>,
}

const TWO_CHARACTER_TOKENS: [&str; 10] = ["||", "&&", "==", "!=", "<=", ">=", "<<", ">>", "++", "--"];

/// Those of a line's code, before any comment.
pub fn tokens(text: &str) -> Vec<&str> {
    let (mut rest, mut tokens) = (text.split("//").next().unwrap_or_default().trim(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let length = match rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.') {
            Some(0) if TWO_CHARACTER_TOKENS.iter().any(|token| rest.starts_with(token)) => 2,
            Some(0) => first.len_utf8(),
            end => end.unwrap_or(rest.len()),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

impl<'a> Line<'a> {
    fn new(text: &'a str) -> Result<Self, Refusal> {
        let (code, comment) = text.split_once("//").unwrap_or((text, ""));
        let line = Self { text, tokens: tokens(code), comment: comment.trim() };
        if code.contains("/*") {
            return Err(line.refuse("comments must begin with two slashes"));
        }
        let inner = match line.tokens[..] {
            ["}"] | ["}", "else", "{"] => &[][..],
            ["}", "else", "if", ref inner @ .., "{"] | [ref inner @ .., "{"] => inner,
            ref inner => inner,
        };
        let depth = inner.iter().try_fold(0_u32, |depth, &token| match token {
            "{" => Some(depth + 1),
            "}" => depth.checked_sub(1),
            _ => Some(depth),
        });
        if depth != Some(0) || inner.contains(&"else") {
            return Err(line.refuse("a block opens at the end of a line, and closes at the start of one"));
        }
        Ok(line)
    }

    pub fn refuse(&self, reason: &'static str) -> Refusal {
        Refusal { line: self.text.trim().into(), reason }
    }

    pub fn indent(&self) -> &'a str {
        &self.text[..self.text.len() - self.text.trim_start().len()]
    }
}

pub fn outline(text: &str) -> Result<Vec<Item<'_>>, Refusal> {
    match items(&mut text.lines())? {
        (items, None) => Ok(items),
        (_, Some(closing)) => Err(closing.refuse("it closes a block that was never opened")),
    }
}

/// Reads up to the line that closes the current block, and gives that line too.
fn items<'a>(lines: &mut std::str::Lines<'a>) -> Result<(Vec<Item<'a>>, Option<Line<'a>>), Refusal> {
    let mut all = Vec::new();
    while let Some(text) = lines.next() {
        let (mut line, mut blocks) = (Line::new(text)?, Vec::new());
        if line.tokens.first() == Some(&"}") {
            return Ok((all, Some(line)));
        }
        while line.tokens.last() == Some(&"{") {
            let (body, closing) = items(lines)?;
            let closing = closing.ok_or_else(|| line.refuse("its block never closes"))?;
            blocks.push(Block { opening: std::mem::replace(&mut line, closing), body });
        }
        all.push(if blocks.is_empty() { Item::Line(line) } else { Item::Blocks(blocks, line) });
    }
    Ok((all, None))
}
