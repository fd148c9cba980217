//! `prebuild`: a job's program, for a page to run with no WebAssembly.

use std::io::{Write, stdout};

use anyhow::{Result, bail};
use clap::Args;
use wgpu_pooling::{DType, Job, Paint, Pool, Program, Scalar, Target, TensorInfo, TexelFormat, TextureInfo};

use crate::options::{Sizes, one_of, scalar};

/// Print the program of a job or a chain as JSON, for the npm package's wgpu-pooling/runtime. No device is needed.
///
/// Only the same version of the runtime takes it. Each slot has a buffer of its own.
#[derive(Args)]
pub struct Prebuild {
    /// The descriptor, such as '{"reduce":"open","window":5}'. Repeat it for a chain.
    #[arg(long, value_name = "JSON", required = true)]
    op: Vec<String>,
    /// The shape of the input, such as 1,1,480,640. That of a texture is its height and width, after any depth.
    #[arg(long)]
    shape: Sizes<usize>,
    /// The element type.
    #[arg(long, default_value = "f32", value_parser = one_of(DType::ALL), conflicts_with = "texture")]
    dtype: DType,
    /// The input is a texture of this format, such as rgba8unorm.
    #[arg(long, value_name = "FORMAT")]
    texture: Option<TexelFormat>,
    /// Write a texture of this format.
    #[arg(long, value_name = "FORMAT")]
    output_texture: Option<TexelFormat>,
    /// How one channel fills the four of that texture.
    #[arg(long, value_parser = one_of(Paint::ALL), requires = "output_texture")]
    paint: Option<Paint>,
    /// The values that its 0 and 1 stand for.
    #[arg(long, num_args = 2, value_names = ["LOW", "HIGH"], value_parser = scalar, allow_negative_numbers = true, requires = "output_texture")]
    painted_range: Vec<Scalar>,
}

impl Prebuild {
    pub fn run(self) -> Result<()> {
        Ok(writeln!(stdout(), "{}", Program::prebuild(&self.job()?, &Target::default(), None)?)?)
    }

    fn job(&self) -> Result<Job> {
        let ops = self.op.iter().map(|json| Pool::from_json(json)).collect::<Result<Vec<_>, _>>()?;
        let job = match self.texture {
            Some(format) => {
                let first = Job::from_texture(&ops[0], self.texture_of(format)?)?;
                ops[1..].iter().try_fold(first, |job, op| job.followed_by(op))?
            }
            None => Job::chain(&ops, &TensorInfo::new(self.dtype, self.shape.0.clone()))?,
        };
        let job = match (self.output_texture, self.paint) {
            (Some(format), Some(paint)) => job.with_output_texture_as(format, paint)?,
            (Some(format), None) => job.with_output_texture(format)?,
            (None, _) => job,
        };
        Ok(if let [.., low, high] = self.painted_range[..] {
            job.with_painted_range(low, high)?
        } else {
            job
        })
    }

    fn texture_of(&self, format: TexelFormat) -> Result<TextureInfo> {
        match self.shape.0.iter().map(|&size| u32::try_from(size)).collect::<Result<Vec<_>, _>>().as_deref() {
            Ok(&[height, width]) => Ok(TextureInfo::new(format, width, height)),
            Ok(&[depth, height, width]) => Ok(TextureInfo::new(format, width, height).with_depth(depth)),
            _ => bail!("the --shape of a texture is its height and width, after any depth"),
        }
    }
}
