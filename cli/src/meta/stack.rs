//! What a stack's pages are: frames, channels and slices, in some order.

use std::ops::Range;

use anyhow::Result;
use tiff_core::{ByteOrder, Tag};
use wgpu_pooling::{DType, Sampling};

use super::imagej::ImageJ;
use super::ome::Ome;
use super::shaped::Shaped;

/// The places of the three in a stack's `sizes`, and their usual letters.
pub const FRAMES: usize = 0;
pub const CHANNELS: usize = 1;
pub const SLICES: usize = 2;
pub const LETTERS: [char; 3] = ['T', 'C', 'Z'];
/// ImageJ's order: the channels of each slice of each frame.
pub const USUAL_ORDER: [usize; 3] = [CHANNELS, SLICES, FRAMES];

#[derive(Clone)]
pub struct Stack {
    /// The numbers of frames, channels and slices. Arrays have their planes in that order.
    pub sizes: [usize; 3],
    /// The same three as the file's pages go through them, with the quickest first.
    pub(super) order: [usize; 3],
    /// Which of the input's channels it has, if they are still those.
    channels: Option<Range<usize>>,
    /// Whether each plane is still the one that the input had in its place.
    pub(super) has_its_planes: bool,
    dialect: Dialect,
}

/// How the file described it, with all else that it said there.
#[derive(Clone)]
pub enum Dialect {
    Plain,
    ImageJ(ImageJ),
    Ome(Ome),
    Shaped(Shaped),
}

impl Default for Stack {
    fn default() -> Self {
        Self::new([0; 3], USUAL_ORDER, Dialect::Plain)
    }
}

impl Stack {
    pub(super) fn new(sizes: [usize; 3], order: [usize; 3], dialect: Dialect) -> Self {
        Self { sizes, order, channels: Some(0..sizes[CHANNELS]), has_its_planes: true, dialect }
    }

    /// Slices, and nothing more.
    pub fn plain(pages: usize) -> Self {
        Self::new([1, 1, pages], USUAL_ORDER, Dialect::Plain)
    }

    /// `None` if the description is in no dialect. A page has these rows, columns and bands, and these `tags`.
    pub fn read(description: &str, page: &[usize], tags: (&[Tag], ByteOrder)) -> Result<Option<Self>> {
        Ok(match description {
            _ if description.starts_with("ImageJ=") => Some(ImageJ::read(description, tags)),
            _ if description.trim_ascii_end().ends_with("OME>") => Some(Ome::read(description, page[2])?),
            _ => Shaped::read(description, page.iter().map(|&size| size as u64).product()),
        })
    }

    pub fn with_sizes(self, sizes: [usize; 3]) -> Self {
        let channels = self.channels.filter(|channels| channels.len() == sizes[CHANNELS]);
        Self { sizes, channels, has_its_planes: self.has_its_planes && sizes == self.sizes, ..self }
    }

    /// Keeps these of the `count` items along the first axis of its array.
    pub fn keep_items(&mut self, items: &Range<usize>, count: usize) {
        if items.len() == count {
            return;
        }
        let [frames, channels, _] = self.sizes;
        let first = items.start % channels;
        self.has_its_planes = false;
        match count == frames * channels {
            true if first == 0 && items.len().is_multiple_of(channels) => {
                self.sizes[FRAMES] = items.len() / channels
            }
            true if first + items.len() <= channels => {
                (self.sizes[FRAMES], self.sizes[CHANNELS]) = (1, items.len());
                self.channels = Some(first..first + items.len());
            }
            _ if channels > 1 => self.channels = None,
            _ => {}
        }
    }

    /// Of something for each of the input's channels, those for its own.
    pub(super) fn of_channels<'a, T>(&self, all: &'a [T]) -> Option<&'a [T]> {
        all.get(self.channels.clone()?)
    }

    pub fn is_ome(&self) -> bool {
        matches!(self.dialect, Dialect::Ome(_))
    }

    pub fn planes(&self) -> usize {
        self.sizes.into_iter().fold(1, usize::saturating_mul)
    }

    /// The page that holds this plane of the array.
    pub fn page(&self, plane: usize) -> usize {
        let [_, channels, slices] = self.sizes;
        self.page_at([plane / slices / channels, plane / slices % channels, plane % slices])
    }

    pub(super) fn page_at(&self, at: [usize; 3]) -> usize {
        let outer_first = self.order.into_iter().rev();
        outer_first
            .fold(0, |page: usize, axis| page.saturating_mul(self.sizes[axis]).saturating_add(at[axis]))
    }

    pub fn has_voxel_size(&self) -> bool {
        match &self.dialect {
            Dialect::ImageJ(imagej) => imagej.has_voxel_size(),
            Dialect::Ome(ome) => ome.has_voxel_size(),
            Dialect::Plain | Dialect::Shaped(_) => false,
        }
    }

    /// Whether a sample stands for a function of itself.
    pub fn is_calibrated(&self) -> bool {
        matches!(&self.dialect, Dialect::ImageJ(imagej) if imagej.is_calibrated())
    }

    /// The samples have left the range that they had.
    pub fn forget_ranges(&mut self) {
        if let Dialect::ImageJ(imagej) = &mut self.dialect {
            imagej.forget_ranges();
        }
    }

    /// Takes a sampling along x, y, z and the first axis of its array.
    pub fn resample(&mut self, mut axes: [Sampling; 4]) {
        self.has_its_planes &= axes[2..] == [Sampling::crop(0); 2];
        if self.sizes[CHANNELS] > 1 {
            self.channels.take_if(|_| axes[3].step != 1.0);
            axes[3] = Sampling::crop(0);
        }
        match &mut self.dialect {
            Dialect::ImageJ(imagej) => imagej.resample(axes),
            Dialect::Ome(ome) => ome.resample(axes),
            Dialect::Plain | Dialect::Shaped(_) => {}
        }
    }

    /// What the first page is to say. The file had this `text` of its own, which is all that a plain stack needs.
    pub fn describe(&self, dtype: DType, page: [usize; 3], text: Option<&str>) -> Described {
        let usual = || match self.planes() == self.sizes[SLICES] {
            true => Described { text: text.map(String::from), ..Described::default() },
            false => ImageJ::hyperstack().describe(self),
        };
        let mut described = match &self.dialect {
            Dialect::Plain => return usual(),
            Dialect::Shaped(shaped) => return shaped.describe(self, page, text),
            Dialect::ImageJ(imagej) => imagej.describe(self),
            Dialect::Ome(ome) => ome.describe(self, dtype, page),
        };
        described.lost.extend(text.map(|_| "its second description".into()));
        described
    }
}

#[derive(Default)]
pub struct Described {
    pub text: Option<String>,
    /// Further tags, and the byte order that their data is in.
    pub tags: Option<([Tag; 2], ByteOrder)>,
    /// The names of what the input said that is no longer true.
    pub lost: Vec<String>,
}

/// The order in which these axes come first, with the quickest first, and the others after them.
pub(super) fn order_of(axes: impl Iterator<Item = usize>) -> [usize; 3] {
    let mut order = Vec::new();
    for axis in axes.chain(USUAL_ORDER) {
        order.extend((!order.contains(&axis)).then_some(axis));
    }
    [order[0], order[1], order[2]]
}
