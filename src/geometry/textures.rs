//! Poolings that read or write a texture. Each is the pooling of the tensors that the textures stand for, with a
//! note of where the elements really are.

use super::{BATCH, CHANNEL, Level, Mapping, Pooling, Slot, Textures, Way};
use crate::{DType, Divisor, Error, Job, Layout, Pool, Reduce, Result, TensorInfo};
use crate::{Nan, Scalar, TexelFormat, TextureInfo, Window};

/// How a job's results become texels.
#[derive(Clone, Copy)]
pub(super) struct Writing {
    format: TexelFormat,
    mapping: Mapping,
    is_in_pyramid: bool,
}

impl Writing {
    pub fn new(format: TexelFormat, mapping: Mapping) -> Self {
        Self { format, mapping, is_in_pyramid: false }
    }

    pub fn in_pyramid(format: TexelFormat, mapping: Mapping) -> Self {
        Self { format, mapping, is_in_pyramid: true }
    }
}

impl Pooling {
    pub(super) fn from_texture(op: &Pool, info: TextureInfo) -> Result<Self> {
        Self::from_level(op, Level::new(Slot::Input, info, info.format.channels(), Mapping::Plain))
    }

    pub(super) fn from_level(op: &Pool, mut input: Level) -> Result<Self> {
        if op.axes.is_some() {
            return Err(Error::descriptor(
                "axes",
                "a texture is pooled along its height and width, and any depth",
            ));
        }
        input.info.validate()?;
        if input.info.samples > 1 {
            check_samples(op, input.info)?;
            input.resolved_by = Some(op.reduce);
        }
        let mut job = Job::alone(op, &input.tensor(op.get_layout()))?.into_pooling();
        // A shader is handed half floats already widened.
        if job.unpooled.dtype() == DType::F16 {
            job.unpooled = TensorInfo::new(DType::F32, job.unpooled.shape());
        }
        let job = Self { way: Way::Forward(Textures { input: Some(input), output: None }), ..job };
        if job.weighs_by_alpha() && op.divisor.unwrap_or_default() != Divisor::Valid {
            return Err(Error::descriptor(
                "divisor",
                "it can only be \"valid\" for a texture with straight alpha",
            ));
        }
        Ok(job)
    }

    /// Whether a texel's colours are weighted by its alpha.
    pub(crate) fn weighs_by_alpha(&self) -> bool {
        let is_straight = |input: Level| input.info.straight_alpha && input.channels == 4;
        self.op.reduce == Reduce::Avg && self.textures().input.is_some_and(is_straight)
    }

    /// Makes a forward pooling in 2D or 3D write a texture, which has the kind of alpha of the one that the job is `from`.
    pub(super) fn writing(self, how: Writing, from: Option<Level>) -> Result<Self> {
        let (shape, textures) = (self.unpooled.shape(), self.textures());
        if textures.output.is_some() || self.output != self.pooled {
            return Err(Error::tensor("output", "the job has one already, as a texture or a view"));
        }
        let (sizes, [width, height, depth]) =
            (super::normalize(shape, self.layout, 1), self.axes.map(|axis| axis.outputs));
        let depth = (shape.len() == 5).then_some(depth);
        let layers =
            u32::try_from(sizes[BATCH]).ok().filter(|&layers| layers == 1 || (layers > 1 && depth.is_none()));
        let layers = layers.ok_or_else(|| {
            Error::tensor(
                "shape",
                format!(
                    "no texture has {} layers{}",
                    sizes[BATCH],
                    if depth.is_some() { " and a depth" } else { "" }
                ),
            )
        })?;
        let straight_alpha = from.is_some_and(|input| input.info.straight_alpha);
        let info =
            TextureInfo { depth, layers, straight_alpha, ..TextureInfo::new(how.format, width, height) };
        let level = Level {
            is_in_pyramid: how.is_in_pyramid,
            ..Level::new(Slot::Output, info, sizes[CHANNEL], how.mapping)
        };

        // A texel is written whole, so one thread must have all of its channels.
        let mut output = level.tensor(Layout::ChannelsLast);
        if how.format.is_bytes()
            && self.unpooled.dtype() == DType::U8
            && self.unpooled.quantization().is_none()
        {
            output = TensorInfo::new(DType::U8, output.shape());
        }
        self.check_output(level, &output)?;
        let mut unpooled = self.unpooled;
        if self.layout == Layout::ChannelsFirst {
            unpooled = unpooled.with_channels_last();
        }
        if textures.input.is_some() {
            unpooled = unpooled.dense(unpooled.shape()).with_companion(unpooled.weights().cloned());
        }
        Ok(Self {
            op: Pool { axes: None, layout: Some(Layout::ChannelsLast), ..self.op },
            layout: Layout::ChannelsLast,
            unpooled,
            indices: TensorInfo::new(DType::F32, output.shape()),
            pooled: output.clone(),
            output,
            way: Way::Forward(Textures { output: Some(level), ..textures }),
            ..self
        })
    }

    /// Has the output texture's 0 and 1 stand for these real values.
    pub(super) fn painting(self, range: [Scalar; 2]) -> Result<Self> {
        let textures = self.textures();
        let level = textures.output.filter(|level| !level.is_in_pyramid && !level.info.format.is_integer());
        let level = level.ok_or_else(|| {
            Error::tensor(
                "range",
                "it is for a job with an output texture that isn't a pyramid, or of integers",
            )
        })?;
        let [low, high] = range.map(|end| end.to_f64() as f32);
        if !(high - low).is_normal() {
            return Err(Error::tensor("range", "its ends must be finite, and differ"));
        }
        let level = Level { painted: Some([low, high].map(f32::to_bits)), ..level };
        let output = level.tensor(Layout::ChannelsLast);
        self.check_output(level, &output)?;
        let way = Way::Forward(Textures { output: Some(level), ..textures });
        Ok(Self { pooled: output.clone(), output, way, ..self })
    }

    pub(crate) fn textures(&self) -> Textures {
        if let Way::Forward(textures) = self.way { textures } else { Textures::default() }
    }

    /// The texture that stands in for the buffer of `slot`.
    pub(crate) fn texture(&self, slot: Slot) -> Option<Level> {
        match slot {
            Slot::Input => self.textures().input,
            Slot::Output => self.textures().output,
            _ => None,
        }
    }

    /// The pooling that makes the level of a pyramid which is this many `steps` below this one's output.
    pub(crate) fn level_below(&self, steps: u32) -> Result<Self> {
        let first = self.textures().output.expect("a pyramid writes a texture");
        let [above, below] = [steps - 1, steps].map(|steps| Level {
            number: first.number + steps,
            info: first.info.mip_level(steps),
            ..first
        });
        let job = Self::from_level(&to_size_of(below.info, self.op.reduce), above)?;
        let way = Way::Forward(Textures { input: Some(above), output: Some(below) });
        Ok(Self { way, ..job.writing(Writing::in_pyramid(below.info.format, below.mapping), Some(above))? })
    }

    /// Whether a thread has all the channels of a pixel, although they aren't neighbours in their buffer.
    pub(crate) fn gathers_channels(&self) -> bool {
        let channels = self.textures().output.map_or(1, |level| level.channels as u64);
        channels > 1 && !self.unpooled.strides().ends_with(&[channels, 1])
    }

    pub(crate) fn has_textures(&self) -> bool {
        self.textures() != Textures::default()
    }

    /// Whether the job can write `level`, whose texels are the elements of `output`.
    fn check_output(&self, level: Level, output: &TensorInfo) -> Result<()> {
        let (op, format, channels) = (&self.op, level.info.format, level.channels);
        let input = self.textures().input.map_or("the tensor", |input| input.info.format.name());
        if format.stored_as().is_none() {
            let written = TexelFormat::ALL.iter().filter(|format| format.stored_as().is_some());
            let names: Vec<_> = written.map(|format| format.name()).collect();
            let reason = format!("{format} can only be an input; an output is one of {}", names.join(", "));
            return Err(Error::tensor("format", reason));
        }
        let fault = match (level.mapping, channels, format.channels()) {
            (Mapping::Painted(_), 1, 4) | (Mapping::Plain, 3, 4) => None,
            (Mapping::Plain, _, 4) if level.is_in_pyramid => None,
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
        if format.is_integer() && !holds(output.dtype(), &self.unpooled, level.mapping) {
            let reason = format!(
                "{format} takes only plain integers of its sign that are no wider, and isn't painted"
            );
            return Err(Error::tensor("format", reason));
        }
        let kind =
            |info: &TensorInfo| (!info.dtype().is_float()).then(|| (info.dtype(), info.quantization()));
        if op.nodata.is_some() && kind(&self.unpooled) != kind(output) {
            let reason = format!("it is a stored value, and {input} and {format} store theirs differently");
            return Err(Error::descriptor("nodata", reason));
        }
        if op.indices.is_some() && self.layout == Layout::ChannelsFirst && channels > 1 {
            return Err(Error::descriptor("layout", "the indices of an output texture must be channelsLast"));
        }
        super::rules::check_result(op, output.dtype())
    }
}

/// A texel's samples are reduced as they are loaded, which only these reductions allow.
fn check_samples(op: &Pool, input: TextureInfo) -> Result<()> {
    if !matches!(op.reduce, Reduce::Max | Reduce::Min | Reduce::Avg | Reduce::Sum) {
        let reason = format!("a multisampled texture takes max, min, avg or sum, and not {}", op.reduce);
        return Err(Error::descriptor("reduce", reason));
    }
    let options = [
        ("indices", op.indices.is_some()),
        ("nodata", op.nodata.is_some()),
        ("nan", op.nan == Nan::Ignore),
        ("minCount", op.min_count.is_some()),
        ("reduce", op.reduce == Reduce::Avg && input.straight_alpha),
    ];
    match options.into_iter().find(|&(_, is_set)| is_set) {
        Some((key, _)) => {
            Err(Error::descriptor(key, "a texel's samples can't be told apart, left out or weighted"))
        }
        None => Ok(()),
    }
}

/// Whether a texture of these integers takes what is pooled from `input` with no loss.
fn holds(integers: DType, input: &TensorInfo, mapping: Mapping) -> bool {
    let is_plain = mapping == Mapping::Plain && input.quantization().is_none();
    is_plain && super::result_type::checked(integers, input.dtype()).is_ok()
}

/// Area windows leave no texel out at any size, and count none twice.
pub(super) fn to_size_of(output: TextureInfo, reduce: Reduce) -> Pool {
    Pool::new(reduce, Window::area(output.sides()))
}
