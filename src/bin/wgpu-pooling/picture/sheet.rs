//! The contact sheet: one picture under each reduction, labelled.

use std::convert::Infallible;

use anyhow::Result;
use embedded_graphics::mono_font::{MonoTextStyle, ascii};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Baseline, Text};
use image::imageops::{self, FilterType};
use image::{DynamicImage, Rgb, RgbImage};
use wgpu_pooling::{Indices, Pool, Pooler, Reduce};

use super::pixels;

/// A panel's longer side. Its cell is never narrower, so that the label fits.
const PANEL: u32 = 450;
const LABEL: u32 = 30;
const GAP: u32 = 16;
const COLUMNS: u32 = 3;
/// How many times the close-up magnifies the input.
const ZOOM: u32 = 10;

const PAPER: Rgb<u8> = Rgb([22, 24, 29]);
const MARK: Rgb<u8> = Rgb([255, 214, 64]);
const TITLE: Rgb888 = Rgb888::new(240, 240, 240);
const CAPTION: Rgb888 = Rgb888::new(150, 156, 168);

pub fn draw(pooler: &Pooler, picture: &DynamicImage, pool: impl Fn(Reduce) -> Pool) -> Result<DynamicImage> {
    let longer = picture.width().max(picture.height());
    let [width, height] = [picture.width(), picture.height()]
        .map(|side| (u64::from(side) * u64::from(PANEL)).div_ceil(longer.into()) as u32);
    let size = |picture: &DynamicImage| format!("{} x {}", picture.width(), picture.height());

    let mut panels = vec![("input", size(picture), fit(&picture.to_rgb8(), width, height))];
    for (title, reduce) in [("max", Reduce::Max), ("min", Reduce::Min), ("avg", Reduce::Avg)] {
        let pooled =
            pixels::to_image(&pooler.run_blocking(&pool(reduce), pixels::as_tensor(picture)?)?.values)?;
        panels.push((title, size(&pooled), fit(&pooled.to_rgb8(), width, height)));
    }
    let winners = winners(pooler, picture, pool(Reduce::Max))?;
    panels.push((
        "argmax",
        "each window's brightest pixel".into(),
        fit(&marked(picture, &winners), width, height),
    ));
    panels.push((
        "argmax",
        format!("the middle, {ZOOM} times the size"),
        close_up(picture, &winners, width, height),
    ));

    let (across, down) = (PANEL + GAP, LABEL + height + GAP);
    let mut sheet = Canvas(RgbImage::from_pixel(GAP + COLUMNS * across, GAP + 2 * down + LABEL, PAPER));
    for (number, (title, caption, panel)) in (0..).zip(panels) {
        let (x, y) = (GAP + number % COLUMNS * across, GAP + number / COLUMNS * down);
        sheet.label(x, y, title, &caption);
        imageops::replace(&mut sheet.0, &panel, x.into(), (y + LABEL).into());
    }
    sheet.label(GAP, GAP + 2 * down, "", &pool(Reduce::Max).to_json());
    Ok(sheet.0.into())
}

/// For each pixel, whether it is the brightest of some window.
fn winners(pooler: &Pooler, picture: &DynamicImage, max: Pool) -> Result<Vec<bool>> {
    let brightness = picture.to_luma16().into();
    let found = pooler.run_blocking(&max.indices(Indices::Plane), pixels::as_tensor(&brightness)?)?;
    let mut winners = vec![false; picture.width() as usize * picture.height() as usize];
    for index in found.indices.into_iter().flatten().filter(|&index| index != Indices::NONE) {
        winners[index as usize] = true;
    }
    Ok(winners)
}

fn marked(picture: &DynamicImage, winners: &[bool]) -> RgbImage {
    let mut marked = picture.to_rgb8();
    for (pixel, &wins) in marked.pixels_mut().zip(winners) {
        *pixel = if wins { MARK } else { Rgb(pixel.0.map(|value| value / 3)) };
    }
    marked
}

/// The middle of the picture, with a frame around each winner.
fn close_up(picture: &DynamicImage, winners: &[bool], width: u32, height: u32) -> RgbImage {
    let (columns, rows) =
        (width.div_ceil(ZOOM).min(picture.width()), height.div_ceil(ZOOM).min(picture.height()));
    let (left, top) = ((picture.width() - columns) / 2, (picture.height() - rows) / 2);
    let middle = picture.crop_imm(left, top, columns, rows).to_rgb8();
    RgbImage::from_fn(width.min(columns * ZOOM), height.min(rows * ZOOM), |x, y| {
        let wins = winners[(top + y / ZOOM) as usize * picture.width() as usize + (left + x / ZOOM) as usize];
        let on_frame = [x % ZOOM, y % ZOOM].iter().any(|&at| at == 0 || at == ZOOM - 1);
        if wins && on_frame { MARK } else { middle[(x / ZOOM, y / ZOOM)] }
    })
}

/// Enlarging keeps pixels square, so that the pooling shows.
fn fit(picture: &RgbImage, width: u32, height: u32) -> RgbImage {
    let filter = if picture.width() > width + 1 { FilterType::Triangle } else { FilterType::Nearest };
    imageops::resize(picture, width, height, filter)
}

struct Canvas(RgbImage);

impl Canvas {
    fn label(&mut self, x: u32, y: u32, title: &str, caption: &str) {
        let start = Point::new(x as i32, y as i32 + 18);
        let Ok(end) = Text::with_baseline(
            title,
            start,
            MonoTextStyle::new(&ascii::FONT_10X20, TITLE),
            Baseline::Alphabetic,
        )
        .draw(self);
        let start = if title.is_empty() { end } else { end + Point::new(12, 0) };
        let Ok(_) = Text::with_baseline(
            caption,
            start,
            MonoTextStyle::new(&ascii::FONT_9X18, CAPTION),
            Baseline::Alphabetic,
        )
        .draw(self);
    }
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        Size::new(self.0.width(), self.0.height())
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        for Pixel(at, color) in pixels {
            if let Some(pixel) = self.0.get_pixel_mut_checked(at.x as u32, at.y as u32) {
                *pixel = Rgb([color.r(), color.g(), color.b()]);
            }
        }
        Ok(())
    }
}
