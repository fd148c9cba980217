//! Works out the expressions that are made of known constants alone.

/// The two types that the composer can reason about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Number(u32),
    Flag(bool),
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}u"),
            Self::Flag(flag) => write!(f, "{flag}"),
        }
    }
}

/// The names whose values are known. A vector's parts are listed singly, as in `TILE.x`.
#[derive(Clone, Default)]
pub struct Constants(pub Vec<(String, Value)>);

/// The binary operators, from those that bind least to those that bind most.
const OPERATORS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!=", "<", "<=", ">", ">="], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

impl Constants {
    pub fn get(&self, name: &str) -> Option<Value> {
        self.0.iter().rev().find(|(known, _)| known == name).map(|(_, value)| *value)
    }

    /// Whether `name` is a constant, or a vector of them.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(known, _)| known.split('.').next() == Some(name))
    }

    /// The value of `expression`. It has none if any part of it is unknown, or overflows.
    pub fn evaluate(&self, mut expression: &[&str]) -> Option<Value> {
        self.binary(&mut expression, 0).filter(|_| expression.is_empty())
    }

    fn binary(&self, rest: &mut &[&str], level: usize) -> Option<Value> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand(rest) };
        let mut value = self.binary(rest, level + 1)?;
        while rest.first().is_some_and(|token| operators.contains(token)) {
            let operator = rest.split_off_first()?;
            value = apply(operator, value, self.binary(rest, level + 1)?)?;
        }
        Some(value)
    }

    fn operand(&self, rest: &mut &[&str]) -> Option<Value> {
        let skip = |rest: &mut &[&str], token: &str| (*rest.split_off_first()? == token).then_some(());
        let up_to = |rest: &mut &[&str], token| self.binary(rest, 0).filter(|_| skip(rest, token).is_some());
        match *rest.split_off_first()? {
            "(" => up_to(rest, ")"),
            "!" => apply("==", self.operand(rest)?, Value::Flag(false)),
            function @ ("min" | "max") => {
                skip(rest, "(")?;
                apply(function, up_to(rest, ",")?, up_to(rest, ")")?)
            }
            "true" => Some(Value::Flag(true)),
            "false" => Some(Value::Flag(false)),
            word => self.get(word).or_else(|| Some(Value::Number(word.strip_suffix('u')?.parse().ok()?))),
        }
    }
}

fn apply(operator: &str, left: Value, right: Value) -> Option<Value> {
    use Value::{Flag, Number};
    Some(match (left, operator, right) {
        (Flag(a), "||", Flag(b)) => Flag(a || b),
        (Flag(a), "&&", Flag(b)) => Flag(a && b),
        (Flag(a), "==", Flag(b)) => Flag(a == b),
        (Number(a), "==", Number(b)) => Flag(a == b),
        (Number(a), "!=", Number(b)) => Flag(a != b),
        (Number(a), "<", Number(b)) => Flag(a < b),
        (Number(a), "<=", Number(b)) => Flag(a <= b),
        (Number(a), ">", Number(b)) => Flag(a > b),
        (Number(a), ">=", Number(b)) => Flag(a >= b),
        (Number(a), "<<", Number(b)) => Number(a.checked_mul(1_u32.checked_shl(b)?)?),
        (Number(a), ">>", Number(b)) => Number(a.checked_shr(b)?),
        (Number(a), "+", Number(b)) => Number(a.checked_add(b)?),
        (Number(a), "-", Number(b)) => Number(a.checked_sub(b)?),
        (Number(a), "*", Number(b)) => Number(a.checked_mul(b)?),
        (Number(a), "/", Number(b)) => Number(a.checked_div(b)?),
        (Number(a), "%", Number(b)) => Number(a.checked_rem(b)?),
        (Number(a), "min", Number(b)) => Number(a.min(b)),
        (Number(a), "max", Number(b)) => Number(a.max(b)),
        _ => return None,
    })
}
