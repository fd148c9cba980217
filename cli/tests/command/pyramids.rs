//! `pyramid`.

use image::GenericImageView;
use tiff_reader::TagValue;

use crate::folder::Folder;

#[test]
fn integer_levels_keep_their_edge_and_do_not_drift() {
    let folder = Folder::new();
    // Rounded at each level, the first eight would have a mean of 1.
    folder.save("line.npy", &[9], &[1_u8, 0, 0, 0, 0, 0, 0, 0, 200]);
    folder.succeeds("pyramid line.npy small.npy --levels 5");
    let levels: Vec<_> = (1..=5).map(|level| folder.load::<u8>(&format!("small-{level}.npy")).1).collect();
    assert_eq!(levels, [&[1, 0, 0, 0, 200][..], &[0, 0, 200], &[0, 200], &[22], &[22]]);
}

#[test]
fn every_level_of_a_volume_is_its_own_pooling_of_the_input() {
    let folder = Folder::new();
    let labels: Vec<u32> = (0..7 * 21 * 30).map(|number: u32| u32::MAX - number * number % 11 % 4).collect();
    folder.save("labels.npy", &[7, 21, 30], &labels);
    folder.succeeds("run --bare labels.npy labels.tif --max 1");
    for reduce in ["avg", "max", "min", "median", "mode"] {
        folder.succeeds(&format!("pyramid labels.tif {reduce} --levels 2 --factor 2x3x2 --reduce {reduce}"));
        for (level, window) in [(1, "2x3x2"), (2, "4x9x4")] {
            folder.succeeds(&format!("run --bare labels.npy want.npy --{reduce} {window} --rounding ceil"));
            assert_eq!(
                folder.samples::<u32>(&format!("{reduce}/{level}.tif")),
                folder.load::<u32>("want.npy").1
            );
        }
    }
    folder.fails("pyramid labels.npy out.npy --levels 2 --factor 2x2", "invalid factor");
    folder.fails("pyramid max/1.tif max --levels 2", "would replace the input");
    folder.fails("pyramid labels.npy out.npy --levels 2 --factor 1", "more than 1 along some axis");
}

#[test]
fn an_array_of_several_blocks_has_the_same_levels() {
    let folder = Folder::new();
    let elements: Vec<f64> =
        (0..2301 * 1900).map(|number: u64| (number * number % 1_000_003) as f64).collect();
    folder.save("large.npy", &[2301, 1900], &elements);
    folder.succeeds("pyramid large.npy small.npy --levels 3 --reduce max");
    folder.succeeds("run --bare large.npy want.npy --max 8 --rounding ceil");
    assert!(folder.load::<f64>("small-3.npy") == folder.load("want.npy"));
}

#[test]
fn pictures_and_rasters_keep_what_they_say_of_themselves() {
    let folder = Folder::with(&["nodata.tif", "hyperstack.tif"]);
    folder.succeeds("pyramid PHOTO photo.png --levels 3");
    assert_eq!(image::open(folder.path("photo-3.png")).unwrap().dimensions(), (57, 38));
    folder.succeeds("pyramid nodata.tif small.tif --levels 1");
    assert_eq!(folder.samples::<u16>("small-1.tif"), [200]);
    assert_eq!(folder.tag("small-1.tif", 33550).as_f64_vec().unwrap(), [20.0, 20.0, 0.0]);
    folder.succeeds("pyramid hyperstack.tif flat.tif --levels 1 --factor 1x2x2 --reduce min");
    assert_eq!(folder.samples::<u16>("flat-1.tif"), [0, 10, 1, 11, 100, 110, 101, 111]);
    assert!(matches!(folder.tag("flat-1.tif", 282), TagValue::Rational(value) if value == [[2, 1]]));
}

#[test]
fn named_axes_keep_an_arrays_colours_apart() {
    let folder = Folder::new();
    folder.save("rgb.npy", &[2, 6, 3], &[[255_u8, 0, 7]; 12].concat());
    folder.succeeds("pyramid rgb.npy small.npy --levels 2 --axes 0,1");
    assert_eq!(folder.load("small-2.npy"), (vec![1, 2, 3], vec![255_u8, 0, 7, 255, 0, 7]));
}

#[test]
fn bands_that_are_pooled_with_each_other_are_not_weighed_by_alpha() {
    let folder = Folder::new();
    image::RgbaImage::from_pixel(3, 3, image::Rgba([200, 100, 40, 128])).save(folder.path("in.png")).unwrap();
    folder.succeeds("pyramid in.png out.npy --levels 1 --axes 2");
    assert_eq!(folder.load("out-1.npy"), (vec![3, 3, 2], [[150_u8, 84]; 9].concat()));
}
