//! Pictures whose bands have a meaning.

use wgpu_pooling::{Bands, Border, Divisor, Pool, TensorView};

use crate::support::poolers;
use crate::support::textures::refused;

const GREEN: [u8; 4] = [0, 255, 0, 255];
const CLEAR: [u8; 4] = [200, 9, 9, 0];

fn rgba() -> Bands {
    Bands::new(3).with_alpha(3)
}

fn row<const BANDS: usize>(pixels: &[[u8; BANDS]]) -> TensorView<'_> {
    TensorView::new(pixels.as_flattened(), [pixels.len(), BANDS]).unwrap()
}

#[track_caller]
fn gives(op: Pool, picture: &TensorView<'_>, bands: Bands, want: &[u8]) {
    let op = op.axes([0]);
    for pooler in poolers() {
        let pooled = pooler.run_picture_blocking(&op, picture.clone(), bands).unwrap();
        assert_eq!(pooled.values.as_bytes(), want, "{}", pooler.backend());
    }
}

#[test]
fn a_clear_pixel_lends_an_average_no_colour() {
    let pixels = row(&[GREEN, CLEAR, CLEAR, CLEAR]);
    gives(Pool::avg(4), &pixels, rgba(), &[0, 255, 0, 64]);
    gives(Pool::avg(2), &pixels, rgba(), &[0, 255, 0, 128, 0, 0, 0, 0]);
    gives(Pool::max(4), &pixels, rgba(), &[200, 255, 9, 255]);
    let masked = pixels.with_weights(row(&[[1], [1], [0], [0]])).unwrap();
    gives(Pool::avg(4), &masked, rgba(), &[0, 255, 0, 128]);
}

#[test]
fn padding_that_counts_fades_an_edge_and_does_not_darken_it() {
    for op in [
        Pool::avg(3).divisor(Divisor::Padded),
        Pool::avg(3).divisor(Divisor::Full),
        Pool::avg(3).border(Border::Constant(0.into())),
    ] {
        gives(op.padding(1), &row(&[GREEN]), rgba(), &[0, 255, 0, 85]);
    }
    gives(
        Pool::avg(2).padding([[0, 1]]).border(Border::Constant(255.into())),
        &row(&[CLEAR]),
        rgba(),
        &[255, 255, 255, 128],
    );
}

#[test]
fn a_mode_counts_whole_colours() {
    let pixels = row(&[
        [255, 0, 0],
        [0, 255, 0],
        [0, 0, 255],
        [255, 0, 0],
        [0, 0, 0],
        [0, 0, 0],
        [0, 0, 0],
        [0, 9, 0],
    ]);
    gives(Pool::mode(4), &pixels, Bands::new(3), &[255, 0, 0, 0, 0, 0]);
    gives(Pool::mode(4).nodata(0), &pixels, Bands::new(3), &[255, 0, 0, 0, 9, 0]);
    gives(Pool::mode(3), &row(&[GREEN, CLEAR, [1, 2, 3, 0]]), rgba(), &[0; 4]);
}

#[test]
fn what_would_be_wrong_is_refused() {
    let run = |op: Pool, picture, bands| poolers()[1].run_picture_blocking(&op.axes([0]), picture, bands);
    refused(run(Pool::avg(2).nodata(255), row(&[GREEN, CLEAR]), rgba()), "descriptor", "also the alpha");
    refused(run(Pool::avg(1), row(&[[1, 2]]), rgba()), "tensor", "must have its bands");
    refused(run(Pool::mode(1), row(&[[0; 9]]), rgba()), "limit", "whole colours");
    refused(run(Pool::mode(1).clamp(0, 9), row(&[GREEN]), rgba()), "descriptor", "whole colours");
}

#[cfg(feature = "image")]
#[test]
fn an_images_own_kind_says_what_its_bands_are() {
    let image = image::RgbaImage::from_raw(2, 2, [GREEN, CLEAR, CLEAR, CLEAR].concat()).unwrap();
    for pooler in poolers() {
        assert_eq!(pooler.run_image_blocking(&Pool::avg(2), &image).unwrap().as_raw(), &[0, 255, 0, 64]);
    }
}
