//! Jobs that read a texture, or write one or a pyramid.

use super::textures::{Writing, to_size_of};
use super::{Kind, Level, Mapping, Pooling, Slot};
use crate::{Error, Job, Paint, Pool, Reduce, Result, Scalar, TexelFormat, TextureInfo};

impl Job {
    /// Pools a 2D or 3D texture into a tensor with a batch item for each layer, in the descriptor's layout.
    /// [`TexelFormat`] says what its elements are.
    ///
    /// Channels are pooled independently, unless `input` is [`with_straight_alpha`](TextureInfo::with_straight_alpha).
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
        let stands_for = input.tensor(op.get_layout(), input.format.channels());
        Self::linked(std::slice::from_ref(op), &stands_for, Some(input))
    }

    /// Makes a forward job write a storage texture of this format. In 2D it has a layer for each batch item, and in 3D
    /// there is one item. [`output_texture`](Self::output_texture) tells its size.
    ///
    /// The format has as many channels as the input, or four for three, which are then opaque. It gets
    /// real values, so 1 is the brightest of 8 bits. Only a `u8` tensor with no quantisation keeps its bytes.
    pub fn with_output_texture(self, format: TexelFormat) -> Result<Self> {
        self.writing(Writing::new(format, Mapping::Plain))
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
        self.writing(Writing::new(format, Mapping::Painted(paint)))
    }

    /// Says which real values the output texture's 0 and 1 stand for. Results beyond them are clamped. A mean of
    /// integers isn't rounded first, so a mask of 0s and 1s can be feathered.
    ///
    /// ```
    /// use wgpu_pooling::{DType, Job, Paint, Pool, TensorInfo, TexelFormat};
    ///
    /// let mask = TensorInfo::new(DType::U8, [1, 1, 480, 640]);
    /// let feather = Job::forward(&Pool::avg(9).as_filter()?, &mask)?;
    /// let job = feather.with_output_texture_as(TexelFormat::Rgba8Unorm, Paint::Alpha)?.with_painted_range(0, 1)?;
    /// # Ok::<(), wgpu_pooling::Error>(())
    /// ```
    pub fn with_painted_range(self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Result<Self> {
        let range = [low.into(), high.into()];
        self.ending_with(&|last| match last.kind.pooling() {
            Some(pooling) => pooling.clone().painting(range),
            None => Err(Error::tensor("range", "it is for a job with an output texture")),
        })
    }

    fn writing(self, how: Writing) -> Result<Self> {
        let from = self.kind.texture(Slot::Input);
        self.ending_with(&|last| last.to_be_written()?.clone().writing(how, from))
    }

    /// Replaces the job, or the last link of a chain, with what `change` makes of it.
    fn ending_with(mut self, change: &dyn Fn(&Self) -> Result<Pooling>) -> Result<Self> {
        let Kind::Chain(chain) = &mut self.kind else {
            let changed = Self::from(change(&self)?);
            return Ok(Self { given: self.given.or(Some(self.unpooled)), ..changed });
        };
        let last = &mut chain.links.last_mut().expect("a chain has links").job;
        *last = change(last)?.into();
        (self.pooled, self.output) = (last.pooled.clone(), last.output.clone());
        Ok(self)
    }

    /// Its pooling, if that has a texture's axes.
    fn to_be_written(&self) -> Result<&Pooling> {
        let has_sides = self.axes().len() > 1 && self.places.spatial().count() == self.axes().len();
        if has_sides && !self.axes().is_sorted() {
            return Err(Error::descriptor(
                "axes",
                "a texture's rows come before its columns, so they must rise",
            ));
        }
        let pooling = self.in_one_section()?.pooling().filter(|pooling| pooling.is_forward() && has_sides);
        pooling
            .ok_or_else(|| Error::tensor("format", "only a forward job in 2D or 3D takes an output texture"))
    }

    /// Fills `output` and each mip level below it, down to one texel. The first is pooled from `input`,
    /// and each other from the level before.
    ///
    /// The windows are [areas](crate::Window::Area), so at any size every texel counts, and counts once. `output` is usually half the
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
    /// red and their green. `output` is `rg32float`. `input` has one channel, or is a level of such a pyramid.
    pub fn min_max_pyramid(input: TextureInfo, output: TextureInfo) -> Result<Self> {
        if input.format.channels() > 2
            || input.format.dtype().is_wide()
            || output.format != TexelFormat::Rg32Float
        {
            let reason = format!(
                "minima and maxima go from one or two channels that an f32 holds to rg32float, not from {} to {}",
                input.format, output.format
            );
            return Err(Error::tensor("format", reason));
        }
        let input = Level::new(Slot::Input, input, 2, Mapping::Range);
        Self::from(Pooling::from_level(&to_size_of(output, Reduce::Max), input)?)
            .filling(output, Mapping::Range)
    }

    fn filling(self, output: TextureInfo, mapping: Mapping) -> Result<Self> {
        let job = self.writing(Writing::in_pyramid(output.format, mapping))?;
        if let Some(input) = job.input_texture().filter(|input| input.layers != output.layers) {
            let reason = format!("the input has {}, and the output {}", input.layers, output.layers);
            return Err(Error::tensor("layers", reason));
        }
        let kind = Kind::Pyramid { first: job.clone().into_pooling(), levels: output.mip_level_count() };
        Ok(Self { kind, ..job })
    }

    /// Makes a pyramid stop after this many levels, for a texture whose levels don't reach 1x1.
    pub fn with_level_count(mut self, count: u32) -> Result<Self> {
        let (Some(first), Kind::Pyramid { levels, .. }) = (self.output_texture(), &mut self.kind) else {
            return Err(Error::tensor("levels", "only a pyramid has several"));
        };
        let most = first.mip_level_count();
        if !(1..=most).contains(&count) {
            let error =
                Error::tensor("levels", format!("a pyramid from {first} has 1 to {most}, not {count}"));
            return Err(error.with_value(count).with_limit(count.clamp(1, most)));
        }
        *levels = count;
        Ok(self)
    }

    /// The texture that is read, if the job is from one.
    pub fn input_texture(&self) -> Option<TextureInfo> {
        Some(self.kind.texture(Slot::Input)?.info)
    }

    /// Whether the job also fills the mip levels below its output.
    pub fn is_pyramid(&self) -> bool {
        matches!(self.kind, Kind::Pyramid { .. })
    }

    /// The texture that is written, or a pyramid's first level.
    pub fn output_texture(&self) -> Option<TextureInfo> {
        Some(self.kind.texture(Slot::Output)?.info)
    }

    /// Refuses a job with a texture on behalf of `what`, which knows only tensors.
    pub(crate) fn refuse_textures(&self, what: &str) -> Result<()> {
        match self.kind.texture(Slot::Input).or(self.kind.texture(Slot::Output)) {
            Some(level) => {
                Err(Error::tensor(level.slot.name(), format!("it is a texture, and {what} is for tensors")))
            }
            None => Ok(()),
        }
    }
}
