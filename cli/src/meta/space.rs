//! Which colours a picture's numbers stand for.

use anyhow::{Context, Result};
use image::{DynamicImage, RgbaImage};
use moxcms::{Chromaticity, CicpProfile, ColorPrimaries, ColorProfile, Layout, curve_from_gamma};

use super::Colour;

/// Where an ICC profile says which kind of colour it is for.
const KIND: std::ops::Range<usize> = 16..20;
/// Writers use this gamma, and the white, red, green and blue after it, to mean sRGB.
const SRGB_GAMMA: f32 = 0.4545;
const SRGB_POINTS: [(f32, f32); 4] = [(0.3127, 0.329), (0.64, 0.33), (0.3, 0.6), (0.15, 0.06)];
/// The code points of sRGB's primaries and of its curve.
const SRGB_CODES: [u8; 2] = [1, 13];

/// An ICC profile, and a PNG's own chunks. With none of them, a picture is sRGB.
#[derive(Clone, Default)]
pub struct Space {
    pub icc: Option<Vec<u8>>,
    pub code_points: Option<[u8; 4]>,
    pub intent: Option<png::SrgbRenderingIntent>,
    pub gamma: Option<png::ScaledFloat>,
    pub points: Option<png::SourceChromaticities>,
}

impl Space {
    pub fn of_png(info: &png::Info<'_>) -> Self {
        let code_points = info.coding_independent_code_points.map(|it| {
            [
                it.color_primaries,
                it.transfer_function,
                it.matrix_coefficients,
                it.is_video_full_range_image.into(),
            ]
        });
        let icc = info.icc_profile.as_deref().map(Vec::from);
        Self { icc, code_points, intent: info.srgb, gamma: info.gama_chunk, points: info.chrm_chunk }
    }

    /// The file's own profile, unless that is for another kind of colour than its samples have become.
    pub fn own_icc(&self, colour: &Colour) -> Option<&[u8]> {
        let kind: &[u8] = match colour {
            Colour::Grey | Colour::WhiteIsZero => b"GRAY",
            Colour::Rgb | Colour::Palette(_) => b"RGB ",
            Colour::Cmyk => b"CMYK",
        };
        self.icc.as_deref().filter(|icc| icc.get(KIND) == Some(kind))
    }

    /// All of it as a profile, for the formats that have no other way to say it.
    pub fn as_icc(&self, colour: &Colour) -> Result<Option<Vec<u8>>> {
        match self.own_icc(colour) {
            Some(icc) => Ok(Some(icc.into())),
            None => Ok(self.profile(colour)?.map(|profile| profile.encode()).transpose()?),
        }
    }

    /// For the formats that can't say it at all.
    pub fn to_srgb(&self, image: DynamicImage, colour: &Colour) -> Result<DynamicImage> {
        let Some(profile) = self.profile(colour)? else { return Ok(image) };
        let (layout, samples) = match image.color().has_color() {
            true => (Layout::Rgba, image.to_rgba8().into_raw()),
            false => (Layout::GrayAlpha, image.to_luma_alpha8().into_raw()),
        };
        let mut srgb = RgbaImage::new(image.width(), image.height());
        let transform =
            profile.create_transform_8bit(layout, &ColorProfile::new_srgb(), Layout::Rgba, <_>::default());
        transform
            .and_then(|it| it.transform(&samples, &mut srgb))
            .context("its colours can't become sRGB; write a .png")?;
        let srgb = DynamicImage::from(srgb);
        Ok(if image.color().has_alpha() { srgb } else { srgb.into_rgb8().into() })
    }

    /// The amount of light that a sample stands for, both from 0 to 1.
    pub fn curve(&self, colour: &Colour) -> Result<Box<dyn Fn(f32) -> f32>> {
        let Some(profile) = self.profile(colour)? else {
            return Ok(Box::new(|srgb| {
                if srgb <= 0.04045 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) }
            }));
        };
        let curve =
            profile.green_trc.or(profile.gray_trc).context("its colour profile has no curve for --linear")?;
        let curve = curve.make_linear_evaluator()?;
        Ok(Box::new(move |sample| curve.evaluate_value(sample)))
    }

    /// `None` for sRGB.
    fn profile(&self, colour: &Colour) -> Result<Option<ColorProfile>> {
        let rgb = match (self.code_points, self.own_icc(colour)) {
            (_, Some(icc)) => {
                return Ok(Some(ColorProfile::new_from_slice(icc).context("its colour profile is damaged")?));
            }
            (Some(codes), _) if codes[..2] == SRGB_CODES => None,
            (Some([primaries, curve, ..]), _) => Some(ColorProfile::new_from_cicp(CicpProfile {
                color_primaries: primaries.try_into()?,
                transfer_characteristics: curve.try_into()?,
                matrix_coefficients: moxcms::MatrixCoefficients::Identity,
                full_range: true,
            })),
            _ if self.intent.is_some() => None,
            _ => self.calibrated(),
        };
        Ok(rgb.map(|rgb| match colour {
            Colour::Grey | Colour::WhiteIsZero => {
                let mut grey = ColorProfile::new_gray_with_gamma(1.0);
                grey.gray_trc = rgb.green_trc;
                grey
            }
            _ => rgb,
        }))
    }

    fn calibrated(&self) -> Option<ColorProfile> {
        let differs = |value: f32, srgb: f32| (value - srgb).abs() > 0.005;
        let gamma =
            self.gamma.map(png::ScaledFloat::into_value).filter(|&it| it > 0.0 && differs(it, SRGB_GAMMA));
        let points = self
            .points
            .map(|it| [it.white, it.red, it.green, it.blue].map(|(x, y)| (x.into_value(), y.into_value())));
        let points = points.filter(|it| {
            it.iter().zip(SRGB_POINTS).any(|(own, srgb)| differs(own.0, srgb.0) || differs(own.1, srgb.1))
        });
        let mut profile = ColorProfile::new_srgb();
        (profile.cicp, profile.description) = (None, None);
        if let Some(gamma) = gamma {
            [profile.red_trc, profile.green_trc, profile.blue_trc] =
                [(); 3].map(|()| Some(curve_from_gamma(gamma.recip())));
        }
        if let Some([white, red, green, blue]) = points.map(|it| it.map(|(x, y)| Chromaticity::new(x, y))) {
            profile.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
        }
        (gamma.is_some() || points.is_some()).then_some(profile)
    }
}
