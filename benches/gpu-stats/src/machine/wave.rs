//! Follows one wave of 64 threads through a shader, to count the instructions that it issues.
//!
//! It knows the uniform and its threads' numbers, and no tensor's data. A value that depends on data,
//! or on an operation that isn't modelled, is unknown, and a branch on one is an error.

use anyhow::{Context, Result, bail};

use super::arithmetic::{compare, mask, word};
use super::listing::{EXEC, Instruction, Operand, VCC};
use super::memory::Memory;

pub const LANES: usize = 64;
/// The driver's arguments come before the workgroup's number, and are all addresses. None of them is
/// followed here, so each of these registers can start with the number.
const ARGUMENT_REGISTERS: usize = 16;
/// The bytes of a buffer's descriptor in its set.
const DESCRIPTOR_SIZE: u32 = 16;
/// No kernel's thread comes near this, so a wave that does has been misread.
const MOST_INSTRUCTIONS: u64 = 50_000_000;

pub struct Wave<'a> {
    uniform: &'a [u8],
    scalars: [Option<u32>; 128],
    vectors: Vec<[Option<u32>; LANES]>,
    condition: Option<bool>,
}

impl<'a> Wave<'a> {
    /// The wave that begins with thread number `first_thread` of its workgroup.
    pub fn new(uniform: &'a [u8], workgroup: u32, first_thread: u32) -> Self {
        let mut wave =
            Self { uniform, scalars: [None; 128], vectors: vec![[None; LANES]; 256], condition: None };
        wave.scalars[..ARGUMENT_REGISTERS].fill(Some(workgroup));
        wave.set_mask(Operand::Scalar(EXEC, 2), Some(u64::MAX));
        wave.vectors[0] = std::array::from_fn(|lane| Some(first_thread + lane as u32));
        wave
    }

    /// Runs to the end, and calls `issue` with the number of each instruction on the way.
    pub fn run(
        mut self,
        code: &[Instruction],
        memory: &mut Memory,
        mut issue: impl FnMut(usize),
    ) -> Result<()> {
        let mut next = 0;
        memory.begin_wave();
        for _ in 0..MOST_INSTRUCTIONS {
            let instruction = code.get(next).context("the shader has no end")?;
            issue(next);
            next += 1;
            let unknown = || format!("`{}` depends on something that isn't modelled", instruction.text);
            self.access(instruction, memory);
            match (instruction.name.split_once('_').with_context(unknown)?, &instruction.operands[..]) {
                (("s", "endpgm"), _) => return Ok(()),
                (("s", name), &[Operand::Target(target)]) => {
                    next = if self.takes(name).with_context(unknown)? { target } else { next };
                }
                (("s", name), &[to @ Operand::Scalar(..), ref from @ ..]) => self.scalar(name, to, from),
                (("s", name), &[a, b]) if name.starts_with("cmp_") => self.scalar(name, a, &[b]),
                (("s", _), _) => {}
                (("v", name), _) => self.vector(name, instruction).with_context(unknown)?,
                ((_, name), &[to, ..]) if name.starts_with("load") || name.starts_with("read") => {
                    self.set_lanes(to, |_, _| None).with_context(unknown)?;
                }
                _ => {}
            }
        }
        bail!("a wave ran for more than {MOST_INSTRUCTIONS} instructions")
    }

    /// Tells `memory` of a load, a store or a wait. Lanes whose addresses depend on data are left out.
    fn access(&self, instruction: &Instruction, memory: &mut Memory) {
        if let Some(left) = instruction.number_after("vmcnt(") {
            memory.wait(left);
        }
        let (Some(kind), &[Operand::Vector(_, words), address, Operand::Scalar(descriptor, _), base]) =
            (instruction.name.strip_prefix("buffer_"), &instruction.operands[..])
        else {
            return;
        };
        let offset = instruction.number_after("offset:").unwrap_or(0);
        let at = |lane| {
            let own = if address == Operand::Other { 0 } else { self.value(address, lane)? };
            Some(own.wrapping_add(self.value(base, lane)?).wrapping_add(offset))
        };
        let addresses = self.active().into_iter().flatten().filter_map(at).collect();
        let binding = self.scalars[descriptor].unwrap_or(0) / DESCRIPTOR_SIZE;
        memory.access(binding, addresses, 4 * words as u32, kind.starts_with("load"));
    }

    fn takes(&self, branch: &str) -> Option<bool> {
        let is_zero = |register| Some(self.mask(Operand::Scalar(register, 2))? == 0);
        match branch {
            "branch" => Some(true),
            "cbranch_scc1" => self.condition,
            "cbranch_scc0" => Some(!self.condition?),
            "cbranch_execz" => is_zero(EXEC),
            "cbranch_execnz" => Some(!is_zero(EXEC)?),
            "cbranch_vccz" => is_zero(VCC),
            "cbranch_vccnz" => Some(!is_zero(VCC)?),
            _ => None,
        }
    }

    fn scalar(&mut self, name: &str, to: Operand, from: &[Operand]) {
        const ACTIVE: Operand = Operand::Scalar(EXEC, 2);
        let operand = |index: usize| from.get(index).copied().unwrap_or(Operand::Literal(0));
        let [a, b] = [0, 1].map(|index| self.value(operand(index), 0));
        let masks = [0, 1].map(|index| self.mask(operand(index)));
        if let Some(relation) = name.strip_prefix("cmp_").or(name.strip_prefix("cmpk_")) {
            self.condition =
                self.value(to, 0).zip(a).and_then(|(left, right)| compare(relation, left, right));
        } else if name.starts_with("load_") || name.starts_with("buffer_load_") {
            // A descriptor stands for its offset in the set, where the uniform's comes first.
            let loaded = |index: usize| match name.starts_with("load_") {
                true => Some(b? + 4 * index as u32),
                false => {
                    let bytes = self.uniform.get(b? as usize + 4 * index..).filter(|_| a == Some(0))?;
                    Some(u32::from_le_bytes(*bytes.first_chunk()?))
                }
            };
            if let Operand::Scalar(first, count) = to {
                let values: Vec<_> = (0..count).map(loaded).collect();
                self.scalars[first..first + count].copy_from_slice(&values);
            }
        } else if let ("swap", Operand::Scalar(first, count), Operand::Scalar(other, _)) =
            (name, to, operand(0))
        {
            (0..count).for_each(|half| self.scalars.swap(first + half, other + half));
            self.condition = None;
        } else if let "addk_i32" | "mulk_i32" = name {
            // These change a register by a signed 16-bit constant.
            let constant = Operand::Literal(a.map_or(0, |bits| (bits as i16).into()));
            self.scalar(&name.replace('k', ""), to, &[to, constant]);
        } else if name.starts_with("cselect_") {
            let chosen = self.condition.map(|holds| operand(usize::from(!holds)));
            let wide = matches!(to, Operand::Scalar(_, 2));
            self.set_mask(
                to,
                chosen.and_then(|it| if wide { self.mask(it) } else { self.value(it, 0).map(u64::from) }),
            );
        } else if let Some(name) = name.strip_suffix("_saveexec_b64") {
            let before = self.mask(ACTIVE);
            let after = masks[0].zip(before).and_then(|(a, b)| mask(name, [a, b]));
            self.set_mask(to, before);
            self.set_mask(ACTIVE, after);
            self.condition = after.map(|lanes| lanes != 0);
        } else if let Some(name) = name.strip_suffix("_b64") {
            let result = masks[0].zip(masks[1]).and_then(|(a, b)| mask(name, [a, b]));
            self.set_mask(to, result);
            self.condition = if name == "mov" { self.condition } else { result.map(|lanes| lanes != 0) };
        } else {
            let operands = |(a, b)| if name == "bfe_u32" { [a, b & 31, b >> 16] } else { [a, b, 0] };
            let result = a.zip(b).and_then(|pair| word(name, operands(pair)));
            self.set_mask(to, result.map(u64::from));
            self.condition = match name.split('_').next().unwrap_or_default() {
                "mov" | "movk" | "mul" | "brev" | "bfm" | "pack" => self.condition,
                "and" | "andn2" | "or" | "xor" | "not" | "lshl" | "lshr" | "ashr" | "bfe" => {
                    result.map(|it| it != 0)
                }
                _ => None,
            };
        }
    }

    fn vector(&mut self, name: &str, instruction: &Instruction) -> Option<()> {
        let (operands, [parts @ .., (shift, ones)]) = (&instruction.operands, instruction.parts);
        let source = |wave: &Self, first: usize, index: usize, lane| {
            let value = operands.get(first + index).map_or(Some(0), |&operand| wave.value(operand, lane))?;
            let (shift, ones) = parts[index];
            Some(value >> shift & ones)
        };
        let is_plain = instruction.is_plain;
        let to = *operands.first()?;
        if let Some((kind @ ("cmp" | "cmpx"), relation)) = name.split_once('_') {
            let (to, first) = if kind == "cmpx" { (Operand::Scalar(EXEC, 2), 0) } else { (to, 1) };
            let holds =
                |lane| compare(relation, source(self, first, 0, lane)?, source(self, first, 1, lane)?);
            self.set_mask(to, self.lanes_where(holds));
        } else if name == "readfirstlane_b32" {
            let lane = self.active()?.next().unwrap_or(0);
            self.set_mask(to, self.value(operands[1], lane).map(u64::from));
        } else if name == "swap_b32" {
            let before = [0, 1]
                .map(|index| (0..LANES).map(|lane| self.value(operands[index], lane)).collect::<Vec<_>>());
            self.set_lanes(to, |_, lane| before[1][lane])?;
            self.set_lanes(operands[1], |_, lane| before[0][lane])?;
        } else if name == "cndmask_b32" {
            let choices = self.mask(operands[3]).filter(|_| is_plain);
            self.set_lanes(to, |wave, lane| {
                Some((source(wave, 1, (choices? >> lane & 1) as usize, lane)? & ones) << shift)
            })?;
        } else if let "lshrrev_b64" | "ashrrev_i64" = name {
            // The compiler moves pairs of registers by shifting them no distance.
            let (Operand::Vector(to, _), from) = (to, operands[2]) else { return None };
            let halves = match from {
                Operand::Vector(first, _) => [0, 1].map(|half| self.vectors[first + half]),
                _ => [0, 32].map(|shift| [self.mask(from).map(|pair| (pair >> shift) as u32); LANES]),
            };
            for (half, values) in halves.iter().enumerate() {
                self.set_lanes(Operand::Vector(to + half, 1), |_, lane| {
                    values[lane].filter(|_| operands[1] == Operand::Literal(0))
                })?;
            }
        } else if let Some((operation, form)) = name.split_once("_co_") {
            // These have a carry out, and may have one in.
            let carries = if form == "ci_u32" { self.mask(operands[4]) } else { Some(0) };
            let sums: [_; LANES] = std::array::from_fn(|lane| {
                let [a, b] = [source(self, 2, 0, lane)?, source(self, 2, 1, lane)?].map(i64::from);
                let carry = (carries? >> lane & 1).cast_signed();
                Some(match operation {
                    "add" => a + b + carry,
                    "sub" => a - b - carry,
                    _ => b - a - carry,
                })
            });
            let carried = self.lanes_where(|lane| Some(u32::try_from(sums[lane]?).is_err()));
            self.set_lanes(to, |_, lane| Some(sums[lane]? as u32))?;
            self.set_mask(operands[1], carried);
        } else {
            self.set_mask(to, None);
            self.set_lanes(to, |wave, lane| {
                let sources =
                    [source(wave, 1, 0, lane)?, source(wave, 1, 1, lane)?, source(wave, 1, 2, lane)?];
                Some((word(name, sources).filter(|_| is_plain)? & ones) << shift)
            })?;
        }
        Some(())
    }

    fn active(&self) -> Option<impl Iterator<Item = usize> + use<>> {
        let lanes = self.mask(Operand::Scalar(EXEC, 2))?;
        Some((0..LANES).filter(move |lane| lanes >> lane & 1 == 1))
    }

    fn lanes_where(&self, holds: impl Fn(usize) -> Option<bool>) -> Option<u64> {
        self.active()?.try_fold(0, |lanes, lane| Some(lanes | u64::from(holds(lane)?) << lane))
    }

    fn value(&self, operand: Operand, lane: usize) -> Option<u32> {
        match operand {
            Operand::Scalar(register, _) => self.scalars[register],
            Operand::Vector(register, _) => self.vectors[register][lane],
            Operand::Literal(value) => Some(value as u32),
            Operand::Condition => self.condition.map(u32::from),
            Operand::Target(_) | Operand::Other => None,
        }
    }

    fn mask(&self, operand: Operand) -> Option<u64> {
        match operand {
            Operand::Scalar(low, 2) => {
                Some(u64::from(self.scalars[low]?) | u64::from(self.scalars[low + 1]?) << 32)
            }
            Operand::Literal(value) => Some(value.cast_unsigned()),
            _ => None,
        }
    }

    /// Sets one scalar register, or a pair.
    fn set_mask(&mut self, operand: Operand, value: Option<u64>) {
        if let Operand::Scalar(first, count) = operand {
            for half in 0..count {
                self.scalars[first + half] = value.map(|value| value.unbounded_shr(32 * half as u32) as u32);
            }
        }
    }

    /// Sets the active lanes of vector registers. It fails if nobody knows which those are.
    fn set_lanes(&mut self, operand: Operand, value: impl Fn(&Self, usize) -> Option<u32>) -> Option<()> {
        if let Operand::Vector(first, count) = operand {
            for lane in self.active()? {
                let value = value(self, lane);
                self.vectors[first..first + count].iter_mut().for_each(|register| register[lane] = value);
            }
        }
        Some(())
    }
}
