//! Reading, a region of each page at a time.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use tiff_reader::TiffFile;
use wgpu_pooling::{DType, Scalar, TensorInfo};

use super::describe::{ADVICE, Contents, Page, Samples, describe};
use super::{fax, file, gaps};
use crate::array::{Array, element};
use crate::files::Input;
use crate::meta::{Meta, Palette, Stack};
use crate::raster::Raster;

/// Some rows and columns of a page.
type Window = [Range<usize>; 2];

pub struct Reader {
    input: Input,
    file: TiffFile,
    /// How many bytes further on `file` finds its samples.
    shift: u64,
    contents: Contents,
    stack: Stack,
    nodata: Option<Scalar>,
    has_mask: bool,
    /// Whether the pixels that are stored as nodata are masked, because they are read as other numbers.
    masks_nodata: bool,
    /// What labels are read as, if not as themselves.
    palette: Option<Palette>,
}

impl Reader {
    pub fn open(path: &Path, input: Input, samples: Samples) -> Result<(Self, Meta)> {
        let file = file::open(&input.path, 0)?;
        let (contents, mut meta) = describe(path, &file, samples)?;
        let (stack, nodata, has_mask) = (meta.stack.clone(), meta.nodata, meta.has_mask);
        let mut reader = Self {
            input,
            file,
            shift: 0,
            contents,
            stack,
            nodata,
            has_mask,
            masks_nodata: false,
            palette: None,
        };
        // GDAL's nodata is of the RGB that it reads YCbCr as.
        if reader.contents.decodes && !reader.is_ycbcr() {
            reader.mask_nodata(&mut meta);
        }
        Ok((reader, meta))
    }

    /// The rows, columns and bands of each page.
    pub fn page(&self) -> &TensorInfo {
        &self.contents.page
    }

    /// From now on, labels are read as their colours.
    pub fn expand(&mut self, palette: Palette, meta: &mut Meta) {
        self.contents.page = palette.expanded(&self.contents.page);
        self.palette = Some(palette);
        self.mask_nodata(meta);
    }

    fn is_ycbcr(&self) -> bool {
        matches!(
            self.file.ifds()[self.contents.pages[0].samples].color_model(),
            Ok(tiff_core::ColorModel::YCbCr { .. })
        )
    }

    fn mask_nodata(&mut self, meta: &mut Meta) {
        self.masks_nodata = meta.nodata.take().is_some();
        self.has_mask |= self.masks_nodata;
        (meta.has_mask, meta.has_own_nodata) = (self.has_mask, false);
    }

    /// Reads a view of the dense array of all the planes. Its last axes are a page's.
    pub fn read(&mut self, view: &TensorInfo) -> Result<Raster> {
        let page = self.contents.page.clone();
        let (outer, plane) = (view.shape().len() - 3, page.element_count());
        let strides: Vec<_> = view.strides()[..outer].iter().map(|stride| stride / plane).collect();
        let planes = TensorInfo::new(DType::U8, &view.shape()[..outer])
            .with_strides(strides)
            .with_offset(view.offset() / plane);
        let [rows, columns, bands] = [0, 1, 2].map(|axis| {
            let start = (view.offset() / page.strides()[axis]) as usize % page.shape()[axis];
            start..start + view.shape()[outer + axis]
        });
        let (window, mut bytes, mut mask) = ([rows, columns], Vec::new(), self.has_mask.then(Vec::new));
        for plane in planes.runs().flatten() {
            let directories = self.turn_to(self.stack.page(plane as usize))?;
            let samples = self.samples(directories.samples, &window).context(ADVICE)?;
            if bytes.is_empty() {
                bytes = samples;
                bytes.try_reserve_exact(bytes.len() * (planes.element_count() as usize - 1))?;
            } else {
                bytes.extend(samples);
            }
            if let Some(mask) = &mut mask {
                let pixels = self.mask(directories, &window).context(ADVICE)?;
                mask.extend(
                    pixels.into_iter().flat_map(|pixel| std::iter::repeat_n(pixel.min(1), page.shape()[2])),
                );
            }
        }
        let shape = [&view.shape()[..outer + 2], &page.shape()[2..]].concat();
        let info = TensorInfo::new(view.dtype(), shape).slice(outer + 2, bands)?;
        let info = view.dense(view.shape()).with_strides(info.strides()).with_offset(info.offset());
        Ok(Raster { values: Array { info, bytes }, mask })
    }

    fn turn_to(&mut self, page: usize) -> Result<Page> {
        let stored = &self.contents.stored;
        let (directories, shift) = match self.contents.pages[..] {
            [only] => (only, page as u64 * stored.element_count() * stored.dtype().size() as u64),
            _ => (self.contents.pages[page], 0),
        };
        if shift != self.shift {
            (self.file, self.shift) = (file::open(&self.input.path, shift)?, shift);
        }
        Ok(directories)
    }

    fn samples(&self, index: usize, window: &Window) -> Result<Vec<u8>> {
        let (Contents { stored, decodes, .. }, nodata) = (&self.contents, self.nodata);
        let mut samples = self.window(index, window, *decodes)?;
        // An unwritten block of YCbCr would otherwise be green.
        if let Some(value) =
            nodata.filter(|_| !decodes || self.is_ycbcr()).or(self.is_ycbcr().then_some(0.into()))
        {
            gaps::fill_unwritten(
                self.file.ifd(index)?,
                window,
                &mut samples,
                &element(stored.dtype(), value),
            );
            gaps::snap(&mut samples, stored.dtype(), value.to_f64());
        }
        Ok(self.palette.iter().fold(samples, |labels, palette| palette.expand(&labels, stored)))
    }

    /// A byte for each pixel, which is 0 if it is missing.
    fn mask(&self, page: Page, window: &Window) -> Result<Vec<u8>> {
        let own = page.mask.map(|index| self.window(index, window, false)).transpose()?;
        let mut mask = own.unwrap_or_else(|| vec![1; window[0].len() * window[1].len()]);
        if let Some(nodata) = self.nodata.filter(|_| self.masks_nodata) {
            let (stored, mut samples) = (&self.contents.stored, self.window(page.samples, window, false)?);
            let sample = element(stored.dtype(), nodata);
            gaps::fill_unwritten(self.file.ifd(page.samples)?, window, &mut samples, &sample);
            let missing = sample.repeat(stored.shape()[2]);
            mask.iter_mut()
                .zip(samples.chunks(missing.len()))
                .filter(|(_, pixel)| *pixel == missing)
                .for_each(|(it, _)| *it = 0);
        }
        Ok(mask)
    }

    fn window(&self, index: usize, [rows, columns]: &Window, decodes: bool) -> Result<Vec<u8>> {
        let ifd = self.file.ifd(index)?;
        if ifd.compression() == fax::GROUP_4 {
            let (pixels, width) = (fax::read(&self.input.path, ifd, decodes)?, ifd.width() as usize);
            return Ok(rows
                .clone()
                .flat_map(|row| &pixels[row * width..][columns.clone()])
                .copied()
                .collect());
        }
        let read = if decodes { TiffFile::read_decoded_window_bytes } else { TiffFile::read_window_bytes };
        Ok(read(&self.file, index, rows.start, columns.start, rows.len(), columns.len())?)
    }
}
