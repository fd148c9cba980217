//! Tensors as passes read and write them: the caller's, and pieces of scratch.

use super::{MAX_COUNT, Target};
use crate::geometry::{Arrangement, BATCH, Block, CHANNEL, Level, Pooling, has_channels_last, normalize};
use crate::{Error, Layout, Result, Slot, TensorInfo};

/// Storage bindings begin at multiples of this many bytes, which suits every WebGPU device.
pub const BINDING_ALIGNMENT: u64 = 256;
/// A binding begins and ends at most this far outside its tensor.
const MARGIN: u64 = BINDING_ALIGNMENT + 16;

/// Five sizes and five strides, in the order x, y, z, channel, batch.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub slot: Slot,
    pub element_size: u64,
    pub offset: u64,
    pub sizes: [u32; 5],
    pub strides: [u64; 5],
    /// Where the elements really are, if not in the slot's buffer.
    pub texture: Option<Level>,
    /// Whether the gap after each row is ours too, so that a store may run on into it.
    pub has_spare_ends: bool,
    /// Whether the lanes of a load aren't neighbours, and so are read one by one.
    pub lies_apart: bool,
}

impl Operand {
    pub fn of(job: &Pooling, slot: Slot) -> Option<Self> {
        let lies_apart = slot == Slot::Weights || (slot == Slot::Input && job.gathers_channels());
        Some(Self {
            texture: job.texture(slot),
            lies_apart,
            ..Self::new(slot, job.tensor(slot)?, job.layout)
        })
    }

    pub fn new(slot: Slot, info: &TensorInfo, layout: Layout) -> Self {
        let (Arrangement { offset, sizes, strides }, element_size) =
            (Arrangement::new(info, layout), info.dtype().size() as u64);
        Self {
            slot,
            element_size,
            offset,
            sizes,
            strides,
            texture: None,
            has_spare_ends: false,
            lies_apart: false,
        }
    }

    pub fn check_binding(self, target: &Target) -> Result<()> {
        let what = format_args!("the size in bytes of the {}'s binding", self.slot);
        let most = target.max_binding_size.min(MAX_COUNT).saturating_sub(MARGIN);
        Error::check_limit(what, self.span() * self.element_size, most)
    }

    /// Dense words, in a row for each channel of each batch item.
    pub fn in_rows(slot: Slot, words: u64, channels: u32, batch: u32) -> Self {
        let sizes = [u32::try_from(words).unwrap_or(u32::MAX), 1, 1, channels, batch];
        let strides = [1, 0, 0, words, words * u64::from(channels)];
        Self {
            slot,
            element_size: 4,
            offset: 0,
            sizes,
            strides,
            texture: None,
            has_spare_ends: false,
            lies_apart: false,
        }
    }

    pub fn in_buffer(self) -> Option<Self> {
        self.texture.is_none().then_some(self)
    }

    /// The x, y, z or layer, and channel of its first element in the whole of `level`.
    pub fn origin_in(&self, level: Level) -> [u32; 4] {
        let sizes = [
            (0, level.info.width),
            (1, level.info.height),
            (if level.info.depth.is_some() { 2 } else { BATCH }, level.info.slices()),
            (CHANNEL, level.channels as u32),
        ];
        sizes.map(|(axis, size)| (self.offset / self.strides[axis].max(1) % u64::from(size)) as u32)
    }

    pub fn crop(mut self, block: Block) -> Self {
        self.offset += (0..5).map(|axis| block.start[axis] as u64 * self.strides[axis]).sum::<u64>();
        Self { sizes: std::array::from_fn(|axis| block.len(axis) as u32), ..self }
    }

    /// One of the stretches of this `depth` that it has along z.
    pub fn layer(mut self, number: u32, depth: u32) -> Self {
        (self.offset, self.sizes[2]) = (self.offset + u64::from(number * depth) * self.strides[2], depth);
        self
    }

    /// Its elements at this `x`.
    pub fn column(mut self, x: u64) -> Self {
        (self.offset, self.sizes[0]) = (self.offset + x * self.strides[0], 1);
        self
    }

    /// The number of elements from the first to just past the last.
    pub fn span(&self) -> u64 {
        1 + self
            .sizes
            .iter()
            .zip(self.strides)
            .map(|(&size, stride)| u64::from(size - 1) * stride)
            .sum::<u64>()
    }

    /// The same elements, with each packed row of pixels as a signal of one channel.
    pub fn interleaved(mut self, channels: u32) -> Self {
        if channels > 1 {
            (self.sizes[0], self.sizes[CHANNEL], self.strides[0]) = (self.sizes[0] * channels, 1, 1);
        }
        self
    }
}

/// Which elements are neighbours in memory, in every tensor of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contiguous {
    Pixels,
    /// `packed` if each pixel's channels run straight on into the next pixel's.
    Channels {
        count: u32,
        packed: bool,
    },
    Nothing,
}

impl Contiguous {
    pub fn of(job: &Pooling) -> Self {
        let operands: Vec<_> = Slot::ALL.iter().filter_map(|&slot| Operand::of(job, slot)).collect();
        let all = |axis: usize, stride: u32| {
            operands.iter().all(|operand| operand.lies_apart || operand.strides[axis] == u64::from(stride))
        };
        let count = operands[0].sizes[CHANNEL];
        match job.channels_last() {
            true if all(CHANNEL, 1) => Self::Channels { count, packed: all(0, count) },
            false if all(0, 1) => Self::Pixels,
            _ => Self::Nothing,
        }
    }

    /// How many channels of a pixel are neighbours.
    pub fn channel_count(self) -> u32 {
        if let Self::Channels { count, .. } = self { count } else { 1 }
    }

    /// How many of those one thread takes, if it can take at most `most`. A power of two that divides
    /// them keeps every thread aligned. Failing that, they are shared out evenly.
    pub fn channels(self, most: u32) -> u32 {
        let count = self.channel_count();
        let aligned = (1 << count.trailing_zeros()).min(most);
        if aligned >= most.min(4) { aligned } else { count.div_ceil(count.div_ceil(most)) }
    }

    /// Whether a few lanes can run along a row, across whole pixels.
    pub fn spans_pixels(self) -> bool {
        matches!(self, Self::Pixels | Self::Channels { count: ..4, packed: true })
    }
}

/// Hands out pieces of the scratch buffer: tensors in the job's layout.
pub struct Scratch {
    size: u64,
    order: [usize; 5],
    channels: u32,
    batch: u32,
    target: Target,
}

impl Scratch {
    pub fn new(input: &TensorInfo, layout: Layout, target: &Target) -> Self {
        let [.., channels, batch] = normalize(input.shape(), layout, 1).map(|size| size as u32);
        let order = if has_channels_last(input, layout) {
            [CHANNEL, 0, 1, 2, BATCH]
        } else {
            [0, 1, 2, CHANNEL, BATCH]
        };
        Self { size: 0, order, channels, batch, target: target.clone() }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Gives the tensors that are taken from now on this many channels.
    pub fn set_channels(&mut self, channels: u32) {
        self.channels = channels;
    }

    /// A dense tensor of 32-bit elements.
    pub fn take(&mut self, sizes: [u64; 3]) -> Result<Operand> {
        self.take_rows(sizes, 4, 1)
    }

    /// A tensor whose rows each begin at a multiple of `row_alignment` elements.
    pub fn take_rows(
        &mut self,
        [width, height, depth]: [u64; 3],
        element_size: u64,
        row_alignment: u64,
    ) -> Result<Operand> {
        let sizes = [width, height, depth, self.channels.into(), self.batch.into()];
        let mut strides = [0; 5];
        let mut count = 1_u64;
        for axis in self.order {
            strides[axis] = count;
            count = count.saturating_mul(sizes[axis]);
            if axis == 0 {
                count = count.checked_next_multiple_of(row_alignment).unwrap_or(count);
            }
        }
        let bytes = count.saturating_mul(element_size);
        let most = self.target.max_binding_size.min(element_size * MAX_COUNT);
        Error::check_limit("the size in bytes of a scratch binding", bytes, most)?;
        let offset = self.size.next_multiple_of(BINDING_ALIGNMENT);
        self.size = offset + bytes.next_multiple_of(16);
        Error::check_limit(
            "the size in bytes of the scratch buffer",
            self.size,
            self.target.max_buffer_size,
        )?;
        let sizes = sizes.map(|size| size as u32);
        Ok(Operand {
            slot: Slot::Scratch,
            element_size,
            offset: offset / element_size,
            sizes,
            strides,
            texture: None,
            has_spare_ends: row_alignment > 1,
            lies_apart: false,
        })
    }
}
