//! Fits a plan's passes to buffers: checks them, forms the bindings and cuts up the grids.

use std::ops::Range;

use super::kernel::{
    Alignment, Family, Gathering, Kernel, Port, PortAccess, Storage, TextureAccess, Traversal,
};
use super::operand::{BINDING_ALIGNMENT, Operand};
use super::params::Params;
use super::pass::Pass;
use super::{MAX_COUNT, Plan, chords};
use crate::geometry::Level;
use crate::tensor::Occupancy;
use crate::{DType, Error, Result, Slot, TensorInfo};

/// The most workgroups along an axis that every device can dispatch.
const MAX_WORKGROUPS: u64 = 65_535;
/// Desktop systems reset a GPU that spends two seconds on one dispatch. This many loads take a
/// slow one a fraction of that.
const MAX_LOADS: u64 = 1 << 29;

/// Where in which buffer a slot's tensor lies, for [`Program::placed`](crate::Program::placed).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Placement {
    pub(crate) slot: Slot,
    pub(crate) buffer: u64,
    pub(crate) buffer_size: u64,
    pub(crate) offset: u64,
}

impl Placement {
    /// At the start of a buffer of `buffer_size` bytes. `buffer` is any number that is the same
    /// for all slots in that buffer, and differs for the others.
    pub fn new(slot: Slot, buffer: u64, buffer_size: u64) -> Self {
        Self { slot, buffer, buffer_size, offset: 0 }
    }

    /// Moves the slot this many bytes into its buffer: any multiple of the element size.
    pub fn with_byte_offset(self, offset: u64) -> Self {
        Self { offset, ..self }
    }
}

/// One dispatch, with a byte range of some slot's buffer for each of the kernel's bindings.
#[derive(Clone, Debug)]
pub struct Launch {
    pub family: Family,
    pub kernel: Kernel,
    params: Params,
    /// Those, and then the pass's table.
    pub uniform: Vec<u8>,
    pub ranges: Vec<(Slot, Range<u64>)>,
    /// For each of the kernel's textures.
    pub levels: Vec<Level>,
    pub workgroups: u32,
    /// Its loads, as a fraction of the most that a device is given at once.
    pub cost: f64,
}

/// The bytes of a buffer that a port touches.
struct Claim {
    port: Port,
    operand: Operand,
    place: Placement,
    first_byte: u64,
    /// From the start of a binding to the end of a packet.
    range: Range<u64>,
    /// The words in the largest packet that its accesses keep to, if they keep even to words.
    packet_words: Option<u64>,
}

impl Plan {
    /// The tensor in the buffer of `slot`, counting the scratch as one.
    pub fn tensor(&self, slot: Slot) -> Option<TensorInfo> {
        match slot {
            Slot::Scratch => (self.scratch_size > 0)
                .then(|| TensorInfo::new(DType::F32, [4, (self.scratch_size / 16) as usize])),
            _ => self.job.kind.buffer(slot).cloned(),
        }
    }

    /// Every slot in a buffer of its own, of the least size.
    pub fn separate_buffers(&self) -> Vec<Placement> {
        let place = |(buffer, &slot)| Some(Placement::new(slot, buffer, self.tensor(slot)?.buffer_size()));
        (0..).zip(Slot::ALL).filter_map(place).collect()
    }

    pub fn launches(&self, placements: &[Placement]) -> Result<Vec<Launch>> {
        let placements = &self.with_scratch(placements);
        self.check(placements)?;
        let mut launches = Vec::new();
        for mut pass in &self.passes {
            let mut launch = self.bind(pass, placements)?;
            if let Some(by_words) = &pass.by_words
                && launch.kernel.bindings.iter().any(|binding| binding.atomic)
            {
                pass = Result::as_ref(by_words).map_err(Error::clone)?;
                launch = self.bind(pass, placements)?;
            }
            let table = chords::padded(pass.table.clone());
            launch.kernel.table_vectors = table.len() as u32 / 4;
            let group_size = u64::from(pass.recipe.group_size);
            let most_threads = (MAX_LOADS / pass.loads / group_size).clamp(1, MAX_WORKGROUPS) * group_size;
            for first in (0..pass.threads).step_by(most_threads as usize) {
                let end = pass.threads.min(first + most_threads);
                (launch.params.first_thread, launch.params.end_thread) = (first as u32, end as u32);
                launch.workgroups = (end - first).div_ceil(group_size) as u32;
                launch.cost = (end - first) as f64 * pass.loads as f64 / MAX_LOADS as f64;
                launch.uniform = [bytemuck::bytes_of(&launch.params), bytemuck::cast_slice(&table)].concat();
                launches.push(launch.clone());
            }
        }
        Ok(launches)
    }

    /// A scratch that isn't placed has a buffer of its own.
    pub fn with_scratch(&self, placements: &[Placement]) -> Vec<Placement> {
        let is_placed = placements.iter().any(|place| place.slot == Slot::Scratch);
        let free = (0..).find(|&buffer| placements.iter().all(|place| place.buffer != buffer));
        let own = free
            .filter(|_| !is_placed)
            .map(|buffer| Placement::new(Slot::Scratch, buffer, self.scratch_size));
        placements.iter().copied().chain(own).collect()
    }

    fn check(&self, placements: &[Placement]) -> Result<()> {
        let mut occupancies: Vec<(Placement, Occupancy)> = Vec::new();
        for &slot in Slot::ALL {
            let mut given = placements.iter().filter(|place| place.slot == slot);
            let (info, place) = match (self.tensor(slot), given.next()) {
                _ if given.next().is_some() => return Err(Error::binding(slot, "it is placed twice")),
                (Some(info), Some(&place)) => (info, place),
                (None, Some(_)) if self.job.kind.texture(slot).is_some() => {
                    return Err(Error::binding(slot, "this job needs a texture for it"));
                }
                (Some(_), None) if slot == Slot::Output && self.job.kind.gives_indices() => continue,
                (Some(_), None) => return Err(Error::binding(slot, "this job needs a buffer for it")),
                // Whether these two are needed is ours to know, so a caller may always bind them.
                (None, Some(_)) if matches!(slot, Slot::Scratch | Slot::Input) => continue,
                (None, Some(_)) => return Err(Error::binding(slot, "this job has no use for it")),
                (None, None) => continue,
            };
            let (Placement { offset, buffer_size, .. }, size) = (place, info.dtype().size() as u64);
            if !offset.is_multiple_of(size) {
                return Err(Error::binding(
                    slot,
                    format!("offset {offset} is not a multiple of the element size {size}"),
                ));
            }
            let bytes = info.buffer_len() * size;
            if offset.saturating_add(bytes) > buffer_size / 4 * 4 {
                let reason = format!(
                    "it needs {bytes} bytes from offset {offset}, in whole 4-byte words, and the buffer has {buffer_size}"
                );
                return Err(Error::binding(slot, reason));
            }
            if bytes == 0 {
                continue;
            }
            let occupancy = Occupancy::new(&info, offset);
            for (other, other_occupancy) in &occupancies {
                let conflicts = other.buffer == place.buffer
                    && (self.job.kind.writes(slot) || self.job.kind.writes(other.slot));
                if conflicts && occupancy.overlaps(other_occupancy) {
                    return Err(Error::binding(
                        slot,
                        format!("it overlaps the {} in their buffer", other.slot),
                    ));
                }
            }
            occupancies.push((place, occupancy));
        }
        Ok(())
    }

    fn bind(&self, pass: &Pass, placements: &[Placement]) -> Result<Launch> {
        let mut claims: Vec<_> =
            Port::ALL.into_iter().filter_map(|port| Claim::new(pass, port, placements)).collect();
        claims.sort_unstable_by_key(|claim| (claim.place.buffer, claim.range.start, claim.port as usize));
        let is_written =
            |buffer| claims.iter().any(|claim| claim.place.buffer == buffer && claim.port.is_written());

        // WebGPU wants all of a written buffer's bindings writable, and no two of them overlapping.
        let mut groups: Vec<(Vec<&Claim>, Range<u64>)> = Vec::new();
        for claim in &claims {
            let buffer = claim.place.buffer;
            match groups.last_mut() {
                Some((group, range))
                    if group[0].place.buffer == buffer
                        && claim.range.start < range.end
                        && is_written(buffer) =>
                {
                    group.push(claim);
                    range.end = range.end.max(claim.range.end);
                }
                _ => groups.push((vec![claim], claim.range.clone())),
            }
        }
        // In port order, so that the kernel doesn't depend on how the buffers are numbered.
        groups.sort_unstable_by_key(|(group, _)| group.iter().map(|claim| claim.port as usize).min());

        let mut launch = Launch::with_textures(pass);
        let owns_words = pass.recipe.traversal == Traversal::Gather(Gathering::Words);
        for (group, range) in groups {
            let Claim { operand: first, place, .. } = *group[0];
            let size = range.end - range.start;
            let narrowest = group.iter().map(|claim| claim.operand.element_size).min().unwrap_or(4);
            let what = format_args!("the size in bytes of the {}'s binding", first.slot);
            Error::check_limit(what, size, self.target.max_binding_size.min(MAX_COUNT * narrowest))?;

            let packet_words = group.iter().map(|claim| claim.packet_words.unwrap_or(1)).min().unwrap_or(1);
            let atomic = !owns_words
                && group.iter().any(|claim| claim.port.is_written() && claim.packet_words.is_none());
            for &Claim { port, operand, first_byte, packet_words: own_packet, .. } in group {
                let (binding, bits) = (launch.ranges.len(), 8 * operand.element_size as u32);
                let phase = pass.phase(port, &operand, 4 * packet_words / operand.element_size);
                let alignment = match own_packet {
                    Some(_) => Alignment::Phase(phase),
                    None if operand.lies_apart => Alignment::Apart,
                    None => Alignment::Anywhere,
                };
                launch.kernel.ports[port as usize] = Some(PortAccess { binding, bits, alignment });
                let view = &mut launch.params.views[port as usize];
                [view.stride[0], view.stride[1], view.stride[2], view.stride[3], view.batch_stride] =
                    operand.strides.map(|stride| stride as u32);
                view.offset = ((first_byte - range.start) / operand.element_size) as u32;
                view.last = (size / (4 * packet_words) - 1) as u32;
            }
            launch.kernel.bindings.push(Storage {
                packet_words: packet_words as u32,
                writable: is_written(place.buffer),
                atomic,
            });
            launch.ranges.push((first.slot, range));
        }
        Ok(launch)
    }
}

impl Launch {
    /// The launch of `pass` with its textures, which need no placing, and as yet no buffers.
    fn with_textures(pass: &Pass) -> Self {
        let (mut params, mut levels) = (pass.params, Vec::new());
        let textures = Port::TEXTURES.map(|port| {
            let operand = pass.operands[port as usize]?;
            let level = operand.texture?;
            params.views[port as usize].origin = operand.origin_in(level);
            if let Some([low, high]) = level.painted.map(|range| range.map(f32::from_bits)) {
                params.painted = [low, (high - low).recip()];
            }
            let below =
                |steps| Level { number: level.number + steps, info: level.info.mip_level(steps), ..level };
            levels.extend((0..if port.is_written() { pass.recipe.levels() } else { 1 }).map(below));
            Some(TextureAccess {
                format: level.info.format,
                form: level.info.form(),
                mapping: level.mapping,
                channels: level.channels as u32,
                samples: (level.info.samples, level.resolved_by),
                has_painted_range: level.painted.is_some(),
            })
        });
        let kernel = Kernel {
            recipe: pass.recipe,
            ports: [None; Port::ALL.len()],
            bindings: Vec::new(),
            textures,
            table_vectors: 0,
        };
        Self {
            family: pass.family,
            kernel,
            params,
            uniform: Vec::new(),
            ranges: Vec::new(),
            levels,
            workgroups: 0,
            cost: 0.0,
        }
    }
}

impl Claim {
    fn new(pass: &Pass, port: Port, placements: &[Placement]) -> Option<Self> {
        let operand = pass.operands[port as usize]?.in_buffer()?;
        let place = *placements.iter().find(|place| place.slot == operand.slot)?;
        let first_byte = place.offset + operand.offset * operand.element_size;
        let end = first_byte + operand.span() * operand.element_size;
        let packet_words = [4, 2, 1].into_iter().find(|words| {
            !operand.lies_apart
                && first_byte.is_multiple_of(4 * words)
                && end.next_multiple_of(4 * words) <= place.buffer_size
                && pass.keeps_phase(port, &operand, 4 * words / operand.element_size)
        });
        let range = first_byte / BINDING_ALIGNMENT * BINDING_ALIGNMENT
            ..end.next_multiple_of(4 * packet_words.unwrap_or(1));
        Some(Self { port, operand, place, first_byte, range, packet_words })
    }
}
