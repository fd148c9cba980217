//! What a picture's file says about its samples, and what pooling does to that.

pub mod beside;
pub mod gdal;
pub mod geo;
pub mod imagej;
mod ome;
mod palette;
mod shaped;
mod space;
mod stack;

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};
pub use palette::Palette;
pub use space::Space;
pub use stack::Stack;
use tiff_core::{ExtraSample, Tag};
use wgpu_pooling::{Bands, DType, Job, Pool, Reduce, Sampling, Scalar, TensorInfo};

use crate::options::scalar;

/// What the first bands of a pixel are.
#[derive(Clone, Default, PartialEq)]
pub enum Colour {
    #[default]
    Grey,
    WhiteIsZero,
    Rgb,
    Cmyk,
    Palette(Palette),
}

impl Colour {
    pub fn bands(&self) -> usize {
        match self {
            Self::Grey | Self::WhiteIsZero | Self::Palette(_) => 1,
            Self::Rgb => 3,
            Self::Cmyk => 4,
        }
    }
}

/// The pixels in one unit along x and y. The unit has TIFF's number: 1 for none, 2 for inches and 3 for centimetres.
#[derive(Clone, Copy)]
pub struct Resolution {
    pub pixels: [f64; 2],
    pub unit: u16,
}

impl Resolution {
    pub const INCH: u16 = 2;
    pub const CENTIMETRE: u16 = 3;

    pub fn per_centimetre(self) -> Option<[f64; 2]> {
        match self.unit {
            Self::INCH => Some(self.pixels.map(|pixels| pixels / 2.54)),
            Self::CENTIMETRE => Some(self.pixels),
            _ => None,
        }
    }
}

#[derive(Clone, Default)]
pub struct Meta {
    /// Whether the file is an array, which says nothing of what its bands are.
    pub is_array: bool,
    pub colour: Colour,
    /// The bands after the colours.
    pub extra: Vec<ExtraSample>,
    /// Whether its pixels were stored as labels, even if they have been read as colours.
    pub had_palette: bool,
    pub space: Space,
    /// How many bits of each sample are used, if not all are.
    pub bits: Option<u16>,
    pub has_mask: bool,
    pub nodata: Option<Scalar>,
    /// Whether the file named one, and not just the flags.
    pub has_own_nodata: bool,
    pub is_compressed: bool,
    /// Whether what was compressed was the differences between neighbours.
    pub has_predictor: bool,
    pub resolution: Option<Resolution>,
    pub stack: Stack,
    pub georeferencing: Vec<Tag>,
    /// A side file that has its place on the map.
    pub placed_by: Option<PathBuf>,
    pub gdal: gdal::Items,
    /// A TIFF's text has a character for each of its bytes, so that it goes back as it came in any encoding.
    pub description: Option<String>,
    /// The tags that pooling leaves true.
    pub tags: Vec<Tag>,
    /// What the input has and no output can, as in "its EXIF data".
    pub dropped: Vec<String>,
}

impl Meta {
    /// The band that is alpha, and whether the colours have been multiplied by it.
    pub fn alpha(&self) -> Option<(usize, bool)> {
        self.extra.iter().zip(self.colour.bands()..).find_map(|(kind, band)| match kind {
            ExtraSample::AssociatedAlpha => Some((band, true)),
            ExtraSample::UnassociatedAlpha => Some((band, false)),
            _ => None,
        })
    }

    pub fn has_labels(&self) -> bool {
        self.had_palette || matches!(self.colour, Colour::Palette(_))
    }

    /// The highest sample of `u8` or `u16`.
    pub fn white(&self, dtype: DType) -> f32 {
        ((1_u32 << self.bits.map_or(8 * dtype.size(), usize::from)) - 1) as f32
    }

    pub fn band_count(&self) -> usize {
        self.colour.bands() + self.extra.len()
    }

    /// What the last axis of a job's input means. Bands that are pooled with each other mean nothing.
    pub fn bands(&self, job: &Job) -> Bands {
        let straight = self.alpha().filter(|(_, is_multiplied)| !is_multiplied).map(|(band, _)| band);
        match self.is_array || pools_bands(job) {
            true => Bands::new(1),
            false => straight.into_iter().fold(Bands::new(self.colour.bands()), Bands::with_alpha),
        }
    }

    /// Makes it describe the colours of its labels, and gives the palette that they had.
    pub fn take_palette(&mut self) -> Option<Palette> {
        let Colour::Palette(palette) = self.colour.clone() else { return None };
        self.colour = Colour::Rgb;
        self.extra.splice(..0, palette.has_alpha().then_some(ExtraSample::UnassociatedAlpha));
        self.gdal.keep_bands(&(0..0));
        Some(palette)
    }

    /// Makes it describe a box of a picture's tensor, which has this `shape`.
    pub fn crop(&mut self, region: &[Range<usize>], shape: &[usize]) {
        self.stack.keep_items(&region[0], shape[0]);
        self.resample(&region.iter().map(|range| Sampling::crop(range.start)).collect::<Vec<_>>());
        self.keep_bands(&region[region.len() - 1]);
    }

    pub fn keep_bands(&mut self, bands: &Range<usize>) {
        self.gdal.keep_bands(bands);
        match bands.len().checked_sub(self.colour.bands()).filter(|_| bands.start == 0) {
            Some(extra) => self.extra.truncate(extra),
            None => self.forget_bands(bands.len()),
        }
    }

    fn forget_bands(&mut self, bands: usize) {
        (self.colour, self.extra) = (Colour::Grey, vec![ExtraSample::Unspecified; bands.saturating_sub(1)]);
        self.gdal.forget(&["colorinterp"]);
    }

    /// Makes any alpha a band like the others.
    pub fn forget_alpha(&mut self) {
        if self.alpha().is_some() {
            self.extra.fill(ExtraSample::Unspecified);
            self.gdal.forget(&["colorinterp"]);
        }
    }

    /// Makes it describe pixels of this many bands. If it was of others, these mean nothing in particular.
    pub fn with_bands(mut self, bands: usize) -> Self {
        if self.band_count() != bands {
            self.forget_bands(bands);
        }
        self
    }

    /// The same for a format that holds only grey or RGB, and alpha. An array's bands are taken for those.
    pub fn with_picture_bands(self, bands: usize) -> Self {
        if !(self.is_array && (2..=4).contains(&bands)) {
            return self.with_bands(bands);
        }
        let colour = if bands < 3 { Colour::Grey } else { Colour::Rgb };
        Self { extra: vec![ExtraSample::UnassociatedAlpha; bands - colour.bands()], colour, ..self }
    }

    /// Takes a file's word for its nodata, if an element can have that value.
    pub fn set_nodata(&mut self, text: &str, dtype: DType) {
        // Writers give an `f32` with any number of digits.
        let rounded =
            |value: Scalar| if dtype == DType::F32 { (value.to_f64() as f32).into() } else { value };
        let value = scalar(text).ok().map(rounded);
        let is_held = |&value: &Scalar| {
            Job::forward(&Pool::max(1).nodata(value), &TensorInfo::new(dtype, [1; 3])).is_ok()
        };
        self.nodata = value.filter(is_held);
        self.has_own_nodata = self.nodata.is_some();
        if self.nodata.is_none() {
            self.dropped.push(format!("its nodata of {text:?}, which no {dtype} can be"));
        }
    }

    /// The descriptor, with the file's nodata unless it has its own.
    pub fn complete(&self, op: Pool) -> Pool {
        op.get_nodata().or(self.nodata).into_iter().fold(op, Pool::nodata)
    }

    /// Makes it describe the output of a job.
    pub fn pool(&mut self, job: &Job) -> Result<()> {
        self.keep_scale(job)?;
        self.resample(&job.sampling()?);
        self.nodata = job.op().get_nodata();
        // The library keeps a straight alpha, which means as much only in the same type.
        let keeps_alpha =
            matches!(self.alpha(), Some((_, false))) && job.input().dtype() == job.output().dtype();
        if job.op().get_reduce().measures_contrast() && !keeps_alpha {
            self.forget_alpha();
        }
        if pools_bands(job) {
            self.gdal.forget(&["description"]);
            self.forget_bands(job.output().shape()[job.output().shape().len() - 1]);
        }
        Ok(())
    }

    /// A sample may stand for itself times a scale, plus an offset. The results must stand for as much.
    fn keep_scale(&mut self, job: &Job) -> Result<()> {
        let (reduce, input, output) = (job.op().get_reduce(), job.input(), job.output());
        if input.quantization() != output.quantization() {
            // The flags have said what the samples stand for, and the results are that.
            self.gdal.forget(&["scale", "offset"]);
        }
        let stays_in_range = job.op().stays_in_range();
        let takes_any_sign = matches!(reduce, Reduce::Avg | Reduce::Sum | Reduce::Median | Reduce::Mode);
        if reduce.measures_contrast() {
            // An offset cancels in a difference.
            self.gdal.forget(&["offset"]);
        }
        let is_true = (stays_in_range || !self.gdal.has_offset())
            && (reduce != Reduce::Var || self.gdal.scaling().is_none())
            && (takes_any_sign || !self.gdal.has_negative_scale());
        ensure!(
            is_true,
            "a {reduce} of the stored samples isn't that of their values, at a {}; apply those first, with `gdal_translate -unscale -ot Float32`",
            self.gdal.scaling().unwrap_or_default()
        );
        ensure!(
            stays_in_range || !self.stack.is_calibrated(),
            "a {reduce} of the stored samples isn't that of their calibrated values; convert the picture to 32 bits in ImageJ first"
        );
        if !stays_in_range {
            self.stack.forget_ranges();
        }
        self.bits.take_if(|_| !stays_in_range || input.dtype() != output.dtype());
        Ok(())
    }

    /// Takes a sampling for each axis of a picture's tensor: its planes, perhaps its slices, its rows, columns and bands.
    fn resample(&mut self, axes: &[Sampling]) {
        let mut spatial = axes.iter().skip(1).rev().skip(1).copied();
        let [x, y, z] = [(); 3].map(|()| spatial.next().unwrap_or(Sampling::crop(0)));
        if let Some(Resolution { pixels, .. }) = &mut self.resolution {
            *pixels = [pixels[0] / x.step, pixels[1] / y.step];
        }
        self.stack.resample([x, y, z, axes[0]]);
        geo::resample(&mut self.georeferencing, [x, y]);
    }

    /// The names of what it has that only a TIFF can hold.
    pub fn only_for_tiff(&self) -> Vec<String> {
        let held = [
            (!self.georeferencing.is_empty(), "its georeferencing"),
            (self.stack.has_voxel_size(), "its voxel size"),
            (self.has_own_nodata, "the record of its nodata"),
            (self.stack.is_calibrated(), "its calibration"),
            (!self.tags.is_empty() || self.description.is_some(), "its descriptive text"),
        ];
        held.into_iter()
            .filter(|(has, _)| *has)
            .map(|(_, name)| name.into())
            .chain(self.gdal.names())
            .collect()
    }
}

fn pools_bands(job: &Job) -> bool {
    job.axes().contains(&(job.input().shape().len() - 1))
}
