//! How the mip levels of a texture in any format are made, on any WebGPU.

use crate::names::named_enum;
use crate::shader::textures::{drawing, packing};
use crate::tensor::Coding;
use crate::{Error, Job, Reduce, Result, Slot, TextureInfo};

/// WebGPU's bits for the usages of a texture.
const COPY_DST: u32 = 2;
const STORAGE_BINDING: u32 = 8;
const RENDER_ATTACHMENT: u32 = 16;
/// A copy from a buffer takes rows that are a multiple of this many bytes.
const ROW_ALIGNMENT: u32 = 256;

named_enum! {
    /// How [`Mipmaps`] get into their texture. All but the first make them in a temporary texture, the stand-in.
    pub enum Route for descriptor "route" {
        /// The job writes them where they belong.
        Stored = "stored",
        /// Each is copied from the stand-in.
        Copied = "copied",
        /// Each layer or slice of each is drawn: three vertices, as the instance with its number. The shader has the
        /// stand-in's level at binding 0.
        Drawn = "drawn",
        /// Each is packed into a buffer, and copied from there. The shader has the stand-in's level at binding 0, in a
        /// view that isn't sRGB, and the buffer at 1. It takes a workgroup for each 256 bytes of each row of each slice.
        Packed = "packed",
    }
}

/// The way to fill a texture's other mip levels from its first, as plain data. `GpuPooler::generate_mipmaps` follows it.
#[derive(Clone, Debug)]
pub struct Mipmaps {
    job: Job,
    route: Route,
    base: TextureInfo,
}

impl Mipmaps {
    /// For a texture with this first level, this many `levels` in all, and these bits of WebGPU's `usage`. There is
    /// nothing to do for a single texel. The default reduction is `avg`, except that integers have none.
    pub fn new(base: TextureInfo, levels: u32, usage: u32, reduce: Option<Reduce>) -> Result<Option<Self>> {
        let (format, most) = (base.format, base.mip_level_count());
        if levels < 2 {
            let reason = format!("the texture has only one; create it with up to {most}");
            return if most == 1 { Ok(None) } else { Err(Error::tensor("levels", reason)) };
        }
        if format.coding() == Coding::Depth {
            return Err(Error::tensor(
                "format",
                format!("{format} can only be an input; make a pyramid of r32float"),
            ));
        }
        let reduce = reduce.or((!format.is_integer()).then_some(Reduce::Avg)).ok_or_else(|| {
            let reason = format!(
                "{format} may hold labels, which an average would mix; name one, such as mode or avg"
            );
            Error::descriptor("reduce", reason)
        })?;
        let routes = [
            (Route::Stored, STORAGE_BINDING, format.stored_as().is_some()),
            (Route::Copied, COPY_DST, format.stand_in() == format),
            (Route::Drawn, RENDER_ATTACHMENT, true),
            (Route::Packed, COPY_DST, true),
        ];
        let (route, ..) =
            routes.into_iter().find(|&(_, needed, suits)| usage & needed != 0 && suits).ok_or_else(|| {
                Error::binding(
                    Slot::Output,
                    "its texture lacks both RENDER_ATTACHMENT and COPY_DST usage, and can't be stored to",
                )
            })?;
        let first =
            base.mip_level(1).with_format(if route == Route::Stored { format } else { format.stand_in() });
        Ok(Some(Self { job: Job::pyramid(reduce, base, first)?.with_level_count(levels - 1)?, route, base }))
    }

    /// The pyramid that makes the levels. Its output is the texture's second level, or the stand-in.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// How they get into the texture.
    pub fn route(&self) -> Route {
        self.route
    }

    /// The shader that draws or packs a level, if the route has one.
    pub fn wgsl(&self) -> Option<String> {
        match self.route {
            Route::Stored | Route::Copied => None,
            Route::Drawn => Some(drawing(self.base.format, self.base.form())),
            Route::Packed => Some(packing(self.base.format, self.base.form())),
        }
    }

    /// How many bytes apart the packed rows of one of the texture's levels are.
    pub fn bytes_per_row(&self, level: u32) -> u32 {
        let texel = self.base.format.widths().iter().sum::<u32>() / 8;
        (self.base.mip_level(level).width * texel).next_multiple_of(ROW_ALIGNMENT)
    }
}
