//! Reads the disassembly of an RDNA 2 shader.

use std::collections::HashMap;

/// The places of the special registers among the scalar ones.
pub const VCC: usize = 106;
pub const EXEC: usize = 126;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    /// The first register, and how many there are.
    Scalar(usize, usize),
    Vector(usize, usize),
    Literal(i64),
    /// The scalar condition, as 0 or 1.
    Condition,
    /// The instruction that a branch goes to.
    Target(usize),
    /// Something that can't feed a count or an address, such as a float.
    Other,
}

pub struct Instruction {
    pub text: String,
    /// Without the suffix that tells its encoding.
    pub name: String,
    pub operands: Vec<Operand>,
    /// The shift and the mask of the part of a register that each source takes, and then the result.
    pub parts: [(u32, u32); 4],
    /// Whether it has no other modifier that changes its result.
    pub is_plain: bool,
}

impl Instruction {
    /// The number in a modifier such as `offset:16`.
    pub fn number_after(&self, prefix: &str) -> Option<u32> {
        self.text.split_once(prefix)?.1.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
    }
}

/// The part that a modifier such as `src0_sel:WORD_1` selects.
fn part(text: &str, modifier: &str) -> (u32, u32) {
    let selection = text.split(' ').find_map(|word| word.strip_prefix(modifier)?.split_once('_'));
    match selection.and_then(|(kind, number)| Some((kind, number.parse::<u32>().ok()?))) {
        Some(("BYTE", number)) => (8 * number, 0xff),
        Some(("WORD", number)) => (16 * number, 0xffff),
        _ => (0, u32::MAX),
    }
}

pub fn parse(assembly: &str) -> Vec<Instruction> {
    let (mut lines, mut labels) = (Vec::<&str>::new(), HashMap::new());
    for line in assembly.lines().map(|line| line.split(';').next().unwrap_or_default().trim()) {
        if let Some(label) = line.strip_suffix(':') {
            labels.insert(label, lines.len());
        } else if let Some(count) = line.strip_prefix("(then repeated ") {
            let count = count.split(' ').next().and_then(|count| count.parse().ok()).unwrap_or(0);
            lines.extend(std::iter::repeat_n(lines[lines.len() - 1], count));
        } else if !line.is_empty() {
            lines.push(line);
        }
    }
    let instruction = |text: &str| {
        let (name, operands) = text.split_once(' ').unwrap_or((text, ""));
        let name = ["_e32", "_e64", "_sdwa"].iter().fold(name, |name, suffix| name.trim_end_matches(suffix));
        let words = operands.split(", ").filter_map(|operand| operand.split(' ').next());
        let operands =
            words.map(|word| labels.get(word).map_or_else(|| operand(word), |&at| Operand::Target(at)));
        Instruction {
            text: text.into(),
            name: name.into(),
            operands: operands.collect(),
            parts: ["src0_sel:", "src1_sel:", "src2_sel:", "dst_sel:"].map(|modifier| part(text, modifier)),
            is_plain: !["clamp", "op_sel", "UNUSED_PRESERVE", "UNUSED_SEXT", "sext("]
                .iter()
                .any(|modifier| text.contains(modifier)),
        }
    };
    let mut code: Vec<_> = lines.into_iter().map(instruction).collect();
    for first in 0..code.len().saturating_sub(2) {
        recognise_swap(&mut code[first..first + 3]);
    }
    code
}

/// The compiler swaps scalar registers with three exclusive ors. Followed one by one, those would
/// spread an unknown value to both registers.
fn recognise_swap(three: &mut [Instruction]) {
    let [a, _, b] = three[0].operands[..] else { return };
    let is_step = |step: &Instruction, to| step.name.starts_with("s_xor_") && step.operands == [to, a, b];
    if three.iter().zip([a, b, a]).all(|(step, to)| is_step(step, to)) {
        three.iter_mut().for_each(|step| step.operands.clear());
        (three[0].name, three[0].operands) = ("s_swap".into(), vec![a, b]);
    }
}

fn operand(word: &str) -> Operand {
    let registers = |text: &str| {
        let text = text.trim_matches(['[', ']']);
        let (first, last) = text.split_once(':').unwrap_or((text, text));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        Some((first, last + 1 - first))
    };
    let parsed = match word {
        "vcc" => Some(Operand::Scalar(VCC, 2)),
        "vcc_lo" => Some(Operand::Scalar(VCC, 1)),
        "vcc_hi" => Some(Operand::Scalar(VCC + 1, 1)),
        "exec" => Some(Operand::Scalar(EXEC, 2)),
        "exec_lo" => Some(Operand::Scalar(EXEC, 1)),
        "exec_hi" => Some(Operand::Scalar(EXEC + 1, 1)),
        "src_scc" | "scc" => Some(Operand::Condition),
        "null" => Some(Operand::Literal(0)),
        _ if word.starts_with('s') => {
            registers(&word[1..]).map(|(first, count)| Operand::Scalar(first, count))
        }
        _ if word.starts_with('v') => {
            registers(&word[1..]).map(|(first, count)| Operand::Vector(first, count))
        }
        _ if word.starts_with("0x") => i64::from_str_radix(&word[2..], 16).ok().map(Operand::Literal),
        // The disassembler prints some integers as the floats that have their bits.
        _ if word.contains('.') => {
            word.parse::<f32>().ok().map(|float| Operand::Literal(float.to_bits().into()))
        }
        _ => word.parse().ok().map(Operand::Literal),
    };
    parsed.unwrap_or(Operand::Other)
}
