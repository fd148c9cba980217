//! What a picture's file says about its samples, and what pooling does to that.

pub mod geo;
mod stack;

use anyhow::Result;
pub use stack::Stack;
use tiff_core::{ExtraSample, Tag};
use wgpu_pooling::{DType, Job, Pool, Sampling, Scalar, TensorInfo};

use crate::options::scalar;

/// What the first bands of a pixel are.
#[derive(Clone, Default, PartialEq)]
pub enum Colour {
    #[default]
    Grey,
    WhiteIsZero,
    Rgb,
    Cmyk,
    /// Labels, and the red, green, blue and alpha of each.
    Palette(Vec<[u16; 4]>),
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
    pub nodata: Option<Scalar>,
    /// Whether the file named one, and not just the flags.
    pub has_own_nodata: bool,
    pub is_compressed: bool,
    pub resolution: Option<Resolution>,
    pub stack: Stack,
    pub georeferencing: Vec<Tag>,
    /// The tags that pooling leaves true.
    pub tags: Vec<Tag>,
    /// What the input has and no output can, as in "its colour profile".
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

    /// Makes it describe pixels of this many bands. If it was of others, these mean nothing in particular.
    pub fn with_bands(self, bands: usize) -> Self {
        if self.colour.bands() + self.extra.len() == bands {
            return self;
        }
        Self { colour: Colour::Grey, extra: vec![ExtraSample::Unspecified; bands.saturating_sub(1)], ..self }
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
        self.resample(&job.sampling()?);
        self.nodata = job.op().get_nodata();
        Ok(())
    }

    /// Takes a sampling for each axis of a picture's tensor: its planes, perhaps its slices, its rows, columns and bands.
    pub fn resample(&mut self, axes: &[Sampling]) {
        let mut spatial = axes.iter().skip(1).rev().skip(1).copied();
        let [x, y, z] = [(); 3].map(|()| spatial.next().unwrap_or(Sampling::crop(0)));
        if let Some(Resolution { pixels, .. }) = &mut self.resolution {
            *pixels = [pixels[0] / x.step, pixels[1] / y.step];
        }
        self.stack.scale([x.step, y.step, z.step]);
        geo::resample(&mut self.georeferencing, [x, y]);
    }

    /// The names of what it has that only a TIFF can hold.
    pub fn only_for_tiff(&self) -> Vec<String> {
        let held = [
            (!self.georeferencing.is_empty(), "its georeferencing"),
            (self.stack.has_voxel_size(), "its voxel size"),
            (self.has_own_nodata, "the record of its nodata"),
            (!self.tags.is_empty(), "its descriptive tags"),
        ];
        held.into_iter().filter(|(has, _)| *has).map(|(_, name)| name.into()).collect()
    }
}
