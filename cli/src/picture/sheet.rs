//! The contact sheet: one picture under each reduction, labelled.

use std::collections::BTreeSet;
use std::convert::Infallible;

use anyhow::Result;
use embedded_graphics::mono_font::{MonoTextStyle, ascii};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Baseline, Text};
use image::imageops::{self, FilterType};
use image::math::Rect;
use image::{DynamicImage, Rgb, RgbImage};
use wgpu_pooling::{Indices, NO_INDEX, Pool, Pooler, Reduce};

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

pub fn draw(
    pooler: &Pooler,
    picture: &DynamicImage,
    max: Pool,
    pool: impl Fn(Reduce) -> Result<DynamicImage>,
) -> Result<DynamicImage> {
    let longer = picture.width().max(picture.height());
    let [width, height] = [picture.width(), picture.height()]
        .map(|side| (u64::from(side) * u64::from(PANEL)).div_ceil(longer.into()) as u32);
    let size = |picture: &DynamicImage| format!("{} x {}", picture.width(), picture.height());

    let mut panels = vec![("input", size(picture), fit(&picture.to_rgb8(), width, height))];
    for (title, reduce) in [("max", Reduce::Max), ("min", Reduce::Min), ("avg", Reduce::Avg)] {
        let pooled = pool(reduce)?;
        panels.push((title, size(&pooled), fit(&pooled.to_rgb8(), width, height)));
    }
    let winners = winners(pooler, picture, max.clone())?;
    let size = (width, height);
    // Where there are more winners than the panel can keep apart, it shows part of the picture.
    let crowded = winners.len() > (width * height / 4) as usize && longer > PANEL + PANEL / 10;
    let (caption, overview) = match crowded {
        true => (
            "brightest pixels, in part of it",
            marked(picture, &winners, around(picture, &winners, size), size),
        ),
        false => ("each window's brightest pixel", marked(picture, &winners, whole(picture), size)),
    };
    panels.push(("argmax", caption.into(), overview));
    panels.push(("argmax", format!("a part, {ZOOM} times the size"), close_up(picture, &winners, size)));

    let (across, down) = (PANEL + GAP, LABEL + height + GAP);
    let mut sheet = Canvas(RgbImage::from_pixel(GAP + COLUMNS * across, GAP + 2 * down + LABEL, PAPER));
    for (number, (title, caption, panel)) in (0..).zip(panels) {
        let (x, y) = (GAP + number % COLUMNS * across, GAP + number / COLUMNS * down);
        sheet.label(x, y, title, &caption);
        imageops::replace(&mut sheet.0, &panel, x.into(), (y + LABEL).into());
    }
    sheet.label(GAP, GAP + 2 * down, "", &max.to_json().replace(r#""reduce":"max","#, ""));
    Ok(sheet.0.into())
}

/// The column and row of each pixel that is the brightest of some window.
fn winners(pooler: &Pooler, picture: &DynamicImage, max: Pool) -> Result<Vec<(u32, u32)>> {
    let (brightness, _) = pixels::from_image(picture.to_luma16().into());
    let found = pooler.run_blocking(&max.indices(Indices::Plane), brightness.view()?)?;
    let indices: BTreeSet<_> =
        found.indices.into_iter().flatten().filter(|&index| index != NO_INDEX).collect();
    Ok(indices.into_iter().map(|index| (index % picture.width(), index / picture.width())).collect())
}

fn whole(picture: &DynamicImage) -> Rect {
    Rect { x: 0, y: 0, width: picture.width(), height: picture.height() }
}

/// A part of the picture of at most this size, around the winner that is nearest to its middle.
fn around(picture: &DynamicImage, winners: &[(u32, u32)], (width, height): (u32, u32)) -> Rect {
    let middle = (picture.width() / 2, picture.height() / 2);
    let (x, y) =
        *winners.iter().min_by_key(|(x, y)| x.abs_diff(middle.0) + y.abs_diff(middle.1)).unwrap_or(&middle);
    let (width, height) = (width.min(picture.width()), height.min(picture.height()));
    let start = |centre: u32, size: u32, limit: u32| centre.saturating_sub(size / 2).min(limit - size);
    Rect { x: start(x, width, picture.width()), y: start(y, height, picture.height()), width, height }
}

/// The winners inside `part`, counted from its corner.
fn inside(winners: &[(u32, u32)], part: Rect) -> impl Iterator<Item = (u32, u32)> {
    let moved = winners.iter().map(move |(x, y)| (x.wrapping_sub(part.x), y.wrapping_sub(part.y)));
    moved.filter(move |&(x, y)| x < part.width && y < part.height)
}

fn crop(picture: &DynamicImage, part: Rect) -> RgbImage {
    picture.crop_imm(part.x, part.y, part.width, part.height).to_rgb8()
}

/// `part` dimmed, with a dot on each winner. A few winners get larger dots.
fn marked(
    picture: &DynamicImage,
    winners: &[(u32, u32)],
    part: Rect,
    (width, height): (u32, u32),
) -> RgbImage {
    let mut panel = fit(&crop(picture, part), width, height);
    panel.iter_mut().for_each(|value| *value /= 3);
    let side = if winners.len() < 500 { 5 } else { 1 };
    let dot = RgbImage::from_pixel(side, side, MARK);
    let place = |at: u32, from: u32, to: u32| {
        (2 * i64::from(at) + 1) * i64::from(to) / (2 * i64::from(from)) - i64::from(side / 2)
    };
    for (x, y) in inside(winners, part) {
        imageops::replace(&mut panel, &dot, place(x, part.width, width), place(y, part.height, height));
    }
    panel
}

/// A few pixels magnified, with a frame around each winner.
fn close_up(picture: &DynamicImage, winners: &[(u32, u32)], (width, height): (u32, u32)) -> RgbImage {
    let part = around(picture, winners, (width.div_ceil(ZOOM), height.div_ceil(ZOOM)));
    let (pixels, framed) = (crop(picture, part), inside(winners, part).collect::<BTreeSet<_>>());
    RgbImage::from_fn(width.min(part.width * ZOOM), height.min(part.height * ZOOM), |x, y| {
        let on_frame = [x % ZOOM, y % ZOOM].iter().any(|&at| at == 0 || at == ZOOM - 1);
        if on_frame && framed.contains(&(x / ZOOM, y / ZOOM)) { MARK } else { pixels[(x / ZOOM, y / ZOOM)] }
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
