//! Jobs that read a texture, or write one or a pyramid. Each is the job on the tensors that the
//! textures stand for, with a note of where the elements really are.

use super::{BATCH, CHANNEL, Direction};
use crate::{DType, Error, Job, Layout, Paint, Pool, Reduce, Result, Slot, TensorInfo};
use crate::{TexelFormat, TextureInfo, Window};

/// A mip level of the texture in a slot, counted from the level that is bound there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Level {
    pub slot: Slot,
    pub number: u32,
    pub info: TextureInfo,
    /// The channels of the tensor that it stands for, and how they are those of its texels.
    pub channels: usize,
    pub mapping: Mapping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mapping {
    /// They are the same, in order. Three channels leave a colour texel opaque.
    Plain,
    Painted(Paint),
    /// The first is a texel's minimum, negated so that one `max` finds both. The second is its maximum.
    /// A texel with one channel is both.
    Range,
}

/// What stands in for a job's input and output buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Textures {
    pub input: Option<Level>,
    pub output: Option<Level>,
    /// How many levels a pyramid fills, from the output down. It is 0 for any other job.
    pub levels: u32,
}

impl Job {
    /// Pools a 2D texture into a tensor with a batch item for each layer, in the descriptor's layout.
    /// [`TexelFormat`] says what its elements are.
    ///
    /// Channels are pooled independently, so premultiply colours by their alpha before averaging.
    ///
    /// ```
    /// use wgpu_pooling::{DType, Job, Pool, TexelFormat, TextureInfo, Window};
    ///
    /// let frame = TextureInfo::new(TexelFormat::Bgra8Unorm, 1920, 1080);
    /// let op = Pool::avg(Window::adaptive(224)).output_type(DType::F32);
    /// assert_eq!(Job::from_texture(&op, frame)?.output().shape(), [1, 4, 224, 224]);
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn from_texture(op: &Pool, input: TextureInfo) -> Result<Self> {
        let channels = input.format.channels();
        Self::from_level(
            op,
            Level { slot: Slot::Input, number: 0, info: input, channels, mapping: Mapping::Plain },
        )
    }

    fn from_level(op: &Pool, input: Level) -> Result<Self> {
        let mut job = Self::forward(op, &input.info.tensor(op.layout, input.channels))?;
        // A shader is handed half floats already widened.
        if job.unpooled.dtype() == DType::F16 {
            job.unpooled = TensorInfo::new(DType::F32, job.unpooled.shape());
        }
        job.textures.input = Some(input);
        Ok(job)
    }

    /// Makes a forward job in 2D write a storage texture of this format, with a layer for each batch
    /// item. [`output_texture`](Self::output_texture) tells its size.
    ///
    /// The format has as many channels as the input, or four for three, which are then opaque. It gets
    /// real values, so 1 is the brightest of 8 bits. Only a `u8` tensor with no quantisation keeps its bytes.
    pub fn with_output_texture(self, format: TexelFormat) -> Result<Self> {
        self.writing(format, Mapping::Plain)
    }

    /// The same for an input with one channel, such as a mask, and a format with four.
    ///
    /// ```
    /// use wgpu_pooling::{DType, Job, Paint, Pool, TensorInfo, TexelFormat, TextureInfo};
    ///
    /// let mask = TensorInfo::new(DType::F32, [1, 1, 480, 640]);
    /// let feather = Job::forward(&Pool::avg(9).stride(1).padding(4), &mask)?;
    /// let job = feather.with_output_texture_as(TexelFormat::Rgba8Unorm, Paint::Alpha)?;
    /// assert_eq!(job.output_texture(), Some(TextureInfo::new(TexelFormat::Rgba8Unorm, 640, 480)));
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn with_output_texture_as(self, format: TexelFormat, paint: Paint) -> Result<Self> {
        self.writing(format, Mapping::Painted(paint))
    }

    fn writing(self, format: TexelFormat, mapping: Mapping) -> Result<Self> {
        let shape = self.unpooled.shape();
        if self.direction != Direction::Forward || shape.len() != 4 {
            return Err(Error::tensor("format", "only a forward job in 2D takes an output texture"));
        }
        if self.textures.output.is_some() || self.output != self.pooled {
            return Err(Error::tensor("output", "the job has one already, as a texture or a view"));
        }
        let sizes = super::normalize(shape, self.op.layout, 1);
        let layers = u32::try_from(sizes[BATCH]).ok().filter(|&layers| layers > 0);
        let layers = layers
            .ok_or_else(|| Error::tensor("shape", format!("no texture has {} layers", sizes[BATCH])))?;
        let info = TextureInfo::new(format, self.axes[0].outputs, self.axes[1].outputs).with_layers(layers);
        let level = Level { slot: Slot::Output, number: 0, info, channels: sizes[CHANNEL], mapping };

        // A texel is written whole, so one thread must have all of its channels.
        let mut output = info.tensor(Layout::ChannelsLast, level.channels);
        if format.is_bytes() && self.unpooled.dtype() == DType::U8 && self.unpooled.quantization().is_none() {
            output = TensorInfo::new(DType::U8, output.shape());
        }
        self.check_output(level, &output)?;
        let mut unpooled = self.unpooled;
        if self.op.layout == Layout::ChannelsFirst {
            unpooled = unpooled.with_channels_last();
        }
        if self.textures.input.is_some() {
            unpooled = unpooled.dense(unpooled.shape());
        }
        Ok(Self {
            op: self.op.layout(Layout::ChannelsLast),
            unpooled,
            indices: TensorInfo::new(DType::F32, output.shape()),
            pooled: output.clone(),
            output,
            textures: Textures { output: Some(level), ..self.textures },
            ..self
        })
    }

    /// Fills `output` and each mip level below it, down to 1x1. The first is pooled from `input`,
    /// and each other from the level before.
    ///
    /// The windows are adaptive, so every texel is in one at any size. `output` is usually half the
    /// size of `input`, and may be the next level of the same texture.
    ///
    /// ```
    /// use wgpu_pooling::{Job, Reduce, TexelFormat, TextureInfo};
    ///
    /// let depth = TextureInfo::new(TexelFormat::Depth32Float, 1920, 1080);
    /// let first = depth.mip_level(1).with_format(TexelFormat::R32Float);
    /// let job = Job::pyramid(Reduce::Max, depth, first)?;
    /// assert_eq!(job.output_texture(), Some(first));
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn pyramid(reduce: Reduce, input: TextureInfo, output: TextureInfo) -> Result<Self> {
        Self::from_texture(&to_size_of(output, reduce), input)?.filling(output, Mapping::Plain)
    }

    /// A [pyramid](Self::pyramid) whose texels hold both the minimum and the maximum under them, as their
    /// red and their green. `output` is `rg32float`. `input` is depth or another float with one channel,
    /// or a level of such a pyramid.
    pub fn min_max_pyramid(input: TextureInfo, output: TextureInfo) -> Result<Self> {
        if input.format.channels() > 2 || input.format.is_bytes() || output.format != TexelFormat::Rg32Float {
            let reason = format!(
                "minima and maxima go from one or two float channels to rg32float, not from {} to {}",
                input.format, output.format
            );
            return Err(Error::tensor("format", reason));
        }
        let input = Level { slot: Slot::Input, number: 0, info: input, channels: 2, mapping: Mapping::Range };
        Self::from_level(&to_size_of(output, Reduce::Max), input)?.filling(output, Mapping::Range)
    }

    fn filling(self, output: TextureInfo, mapping: Mapping) -> Result<Self> {
        let mut job = self.writing(output.format, mapping)?;
        if let Some(input) = job.input_texture().filter(|input| input.layers != output.layers) {
            let reason = format!("the input has {}, and the output {}", input.layers, output.layers);
            return Err(Error::tensor("layers", reason));
        }
        job.textures.levels = output.mip_level_count();
        Ok(job)
    }

    /// Makes a pyramid stop after this many levels, for a texture whose levels don't reach 1x1.
    pub fn with_level_count(mut self, levels: u32) -> Result<Self> {
        let first = self.output_texture().filter(|_| self.is_pyramid());
        let first = first.ok_or_else(|| Error::tensor("levels", "only a pyramid has several"))?;
        if !(1..=first.mip_level_count()).contains(&levels) {
            let reason = format!("a pyramid from {first} has 1 to {}, not {levels}", first.mip_level_count());
            return Err(Error::tensor("levels", reason));
        }
        self.textures.levels = levels;
        Ok(self)
    }

    /// The texture that is read, if the job is from one.
    pub fn input_texture(&self) -> Option<TextureInfo> {
        Some(self.textures.input?.info)
    }

    /// Whether the job also fills the mip levels below its output.
    pub fn is_pyramid(&self) -> bool {
        self.textures.levels > 0
    }

    /// The texture that is written, or a pyramid's first level.
    pub fn output_texture(&self) -> Option<TextureInfo> {
        Some(self.textures.output?.info)
    }

    /// The texture that stands in for the buffer of `slot`.
    pub(crate) fn texture(&self, slot: Slot) -> Option<Level> {
        match slot {
            Slot::Input => self.textures.input,
            Slot::Output => self.textures.output,
            _ => None,
        }
    }

    /// The job that makes the level of a pyramid which is this many `steps` below this one's output.
    pub(crate) fn level_below(&self, steps: u32) -> Option<Result<Self>> {
        let first = self.textures.output.filter(|_| steps < self.textures.levels)?;
        let [above, below] = [steps - 1, steps].map(|steps| Level {
            number: first.number + steps,
            info: first.info.mip_level(steps),
            ..first
        });
        let textures =
            Textures { input: Some(above), output: Some(below), levels: self.textures.levels - steps };
        let job = Self::from_level(&to_size_of(below.info, self.op.reduce), above);
        Some(
            job.and_then(|job| job.writing(below.info.format, below.mapping))
                .map(|job| Self { textures, ..job }),
        )
    }

    /// Whether a thread has all the channels of a pixel, although they aren't neighbours in their buffer.
    pub(crate) fn gathers_channels(&self) -> bool {
        let channels = self.textures.output.map_or(1, |level| level.channels as u64);
        channels > 1 && self.unpooled.strides()[2..] != [channels, 1]
    }

    pub(crate) fn has_textures(&self) -> bool {
        self.textures.input.or(self.textures.output).is_some()
    }

    /// Refuses a job with a texture on behalf of `what`, which knows only tensors.
    pub(crate) fn refuse_textures(&self, what: &str) -> Result<()> {
        match self.textures.input.or(self.textures.output) {
            Some(level) => {
                Err(Error::tensor(level.slot.name(), format!("it is a texture, and {what} is for tensors")))
            }
            None => Ok(()),
        }
    }

    /// Whether the job can write `level`, whose texels are the elements of `output`.
    fn check_output(&self, level: Level, output: &TensorInfo) -> Result<()> {
        let (op, format, channels) = (&self.op, level.info.format, level.channels);
        let input = self.input_texture().map_or("the tensor", |input| input.format.name());
        if format.stored_as().is_none() {
            let written = TexelFormat::ALL.iter().filter(|format| format.stored_as().is_some());
            let names: Vec<_> = written.map(|format| format.name()).collect();
            let reason = format!("{format} can only be an input; an output is one of {}", names.join(", "));
            return Err(Error::tensor("format", reason));
        }
        let fault = match (level.mapping, channels, format.channels()) {
            (Mapping::Painted(_), 1, 4) | (Mapping::Plain, 3, 4) => None,
            (Mapping::Painted(_), ..) => Some("; grey and alpha make four of one"),
            (_, 1, 4) => Some("; write the one as grey or as alpha"),
            (_, from, to) => (from != to).then_some(""),
        };
        if let Some(advice) = fault {
            let plural = if channels == 1 { "" } else { "s" };
            let reason =
                format!("{input} has {channels} channel{plural}, and {format} {}{advice}", format.channels());
            return Err(Error::tensor("format", reason));
        }
        if op.output_type.is_some() || op.output_quantization.is_some() {
            let key = if op.output_type.is_some() { "outputType" } else { "outputQuantization" };
            return Err(Error::descriptor(key, "an output texture's format says what its values are"));
        }
        let kind =
            |info: &TensorInfo| (!info.dtype().is_float()).then(|| (info.dtype(), info.quantization()));
        if op.nodata.is_some() && kind(&self.unpooled) != kind(output) {
            let reason = format!("it is a stored value, and {input} and {format} store theirs differently");
            return Err(Error::descriptor("nodata", reason));
        }
        if op.indices.is_some() && op.layout == Layout::ChannelsFirst && channels > 1 {
            return Err(Error::descriptor("layout", "the indices of an output texture must be channelsLast"));
        }
        Ok(())
    }
}

/// Adaptive windows leave no texel out at any size.
fn to_size_of(output: TextureInfo, reduce: Reduce) -> Pool {
    Pool::new(reduce, Window::adaptive([output.height, output.width]))
}
