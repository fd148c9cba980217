//! Jobs that read a texture, and may write one or a pyramid. Each is the job on the tensor that
//! the texture stands for, with a note of where the elements really are.

use crate::{DType, Error, Job, Layout, Pool, Reduce, Result, Slot, TensorInfo};
use crate::{TexelFormat, TextureInfo, Window};

/// A mip level of the texture in a slot, counted from the level that is bound there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Level {
    pub slot: Slot,
    pub number: u32,
    pub info: TextureInfo,
}

/// What stands in for a job's input and output buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Textures {
    pub input: Option<Level>,
    pub output: Option<Level>,
    /// Whether the levels below the output are made too.
    pub pyramid: bool,
}

impl Job {
    /// Pools a 2D texture into a tensor with a batch of one, in the descriptor's layout.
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
        let mut job = Self::forward(op, &input.tensor(op.layout))?;
        // A shader is handed half floats already widened.
        if job.unpooled.dtype() == DType::F16 {
            job.unpooled = TensorInfo::new(DType::F32, job.unpooled.shape());
        }
        job.textures.input = Some(Level { slot: Slot::Input, number: 0, info: input });
        Ok(job)
    }

    /// Makes a job [from a texture](Self::from_texture) write a storage texture of this format,
    /// which has as many channels. [`output_texture`](Self::output_texture) tells its size.
    pub fn with_output_texture(self, format: TexelFormat) -> Result<Self> {
        let Some(input) = self.textures.input else {
            return Err(Error::tensor("format", "only a job from a texture takes an output texture"));
        };
        if self.textures.pyramid || self.output != self.pooled {
            return Err(Error::tensor("output", "the job has one already, as a pyramid or a view"));
        }
        check_output(&self.op, input.info.format, format)?;
        let [width, height, _] = self.axes.map(|axis| axis.outputs);
        let info = TextureInfo::new(format, width, height);
        // A texel is written whole, so one thread must have all of its channels.
        let job = Self::from_texture(&self.op.layout(Layout::ChannelsLast), input.info)?;
        let output = info.tensor(Layout::ChannelsLast);
        let level = Level { slot: Slot::Output, number: 0, info };
        let textures = Textures { output: Some(level), ..job.textures };
        Ok(Self { pooled: output.clone(), output, textures, ..job })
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
        let op = Pool::new(reduce, Window::adaptive([output.height, output.width]));
        let mut job = Self::from_texture(&op, input)?.with_output_texture(output.format)?;
        job.textures.pyramid = true;
        Ok(job)
    }

    /// The texture that is read, if the job is from one.
    pub fn input_texture(&self) -> Option<TextureInfo> {
        Some(self.textures.input?.info)
    }

    /// Whether the job also fills the mip levels below its output.
    pub fn is_pyramid(&self) -> bool {
        self.textures.pyramid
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

    /// The job that makes a pyramid's next level from this one's output.
    pub(crate) fn next_level(&self) -> Option<Result<Self>> {
        let above =
            self.textures.output.filter(|it| self.textures.pyramid && it.info.mip_level_count() > 1)?;
        let below = Level { number: above.number + 1, info: above.info.mip_level(1), ..above };
        let textures = Textures { input: Some(above), output: Some(below), pyramid: true };
        Some(Self::pyramid(self.op.reduce, above.info, below.info).map(|job| Self { textures, ..job }))
    }

    /// Refuses a job from a texture on behalf of `what`, which knows only tensors.
    pub(crate) fn refuse_textures(&self, what: &str) -> Result<()> {
        match self.textures.input {
            Some(_) => Err(Error::tensor("input", format!("it is a texture, and {what} is for tensors"))),
            None => Ok(()),
        }
    }
}

fn check_output(op: &Pool, input: TexelFormat, output: TexelFormat) -> Result<()> {
    if output.stored_as().is_none() {
        let written = TexelFormat::ALL.iter().filter(|format| format.stored_as().is_some());
        let names: Vec<_> = written.map(|format| format.name()).collect();
        let reason = format!("{output} can only be an input; an output is one of {}", names.join(", "));
        return Err(Error::tensor("format", reason));
    }
    if input.channels() != output.channels() {
        let reason = format!("{input} has {} channels, and {output} {}", input.channels(), output.channels());
        return Err(Error::tensor("format", reason));
    }
    if op.output_type.is_some() || op.output_quantization.is_some() {
        let key = if op.output_type.is_some() { "outputType" } else { "outputQuantization" };
        return Err(Error::descriptor(key, "an output texture's format says what its values are"));
    }
    if op.nodata.is_some() && input.is_bytes() != output.is_bytes() {
        let reason = format!("it is a stored value, and {input} and {output} store theirs differently");
        return Err(Error::descriptor("nodata", reason));
    }
    if op.indices.is_some() && op.layout == Layout::ChannelsFirst && output.channels() > 1 {
        return Err(Error::descriptor("layout", "the indices of an output texture must be channelsLast"));
    }
    Ok(())
}
