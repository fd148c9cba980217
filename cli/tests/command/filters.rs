//! `filter`, footprints, statistics, and steps that are chained.

use image::{Rgba, RgbaImage};

use crate::folder::Folder;

fn with_a_line() -> Folder {
    let folder = Folder::new();
    folder.save("line.npy", &[5], &[9_i8, 1, 5, -128, 127]);
    folder
}

#[test]
fn a_filter_keeps_the_size_of_any_kind_of_file() {
    let folder = with_a_line();
    folder.succeeds("filter line.npy out.npy --median 3");
    assert_eq!(folder.load("out.npy"), (vec![5], vec![9_i8, 5, 1, 5, 127]));
    folder.succeeds("filter line.npy out.npy --gradient 3");
    assert_eq!(folder.load::<u8>("out.npy").1, [8, 8, 133, 255, 255]);
    folder.succeeds("filter line.npy out.npy --quantile 0.25 3 --output-type f32 --border 0");
    assert_eq!(folder.load::<f32>("out.npy").1, [0.5, 3.0, -63.5, -61.5, -64.0]);

    folder.succeeds("image PHOTO whole.png --median 3 --stride 1 --border symmetric");
    folder.succeeds("image PHOTO photo.tif --max 1");
    folder.succeeds("filter PHOTO photo.tif --out-dir results --format png --median 3");
    let want = image::open(folder.path("whole.png")).unwrap();
    for name in ["results/chelsea.png", "results/photo.png"] {
        assert!(image::open(folder.path(name)).unwrap() == want, "{name}");
    }
    folder.fails("filter PHOTO out.png --max 3 --stride 2", "keeps the size");
}

#[test]
fn a_footprint_is_a_name_or_rows_of_taps() {
    let folder = Folder::new();
    folder.save("dot.npy", &[3, 3], &[0_u8, 0, 0, 0, 7, 0, 0, 0, 0]);
    for footprint in ["disc", "[[0,1,0],[1,1,1],[0,1,0]]"] {
        folder.succeeds(&format!("filter dot.npy out.npy --max 3 --footprint {footprint}"));
        assert_eq!(folder.load::<u8>("out.npy").1, [0, 7, 0, 7, 7, 7, 0, 7, 0]);
    }
    folder.fails("filter dot.npy bad.npy --max 3 --footprint disk", "\"disc\"");
    folder.fails("filter dot.npy bad.npy --max 2 --footprint disc", "must be odd");
    folder.fails("filter dot.npy bad.npy --quantile 3 0.5", "--quantile");
    folder.fails("filter dot.npy bad.npy --max 3 --ddof 1", "--ddof is for");
}

#[test]
fn a_rolling_deviation_takes_a_sample_and_a_least_count() {
    let folder = with_a_line();
    folder.succeeds("run line.npy out.npy --var 2 --stride 1 --ddof 1 --nodata -128 --min-count 2");
    assert_eq!(folder.load::<f32>("out.npy").1, [32.0, 8.0, -128.0, -128.0]);
}

#[test]
fn chained_steps_give_what_separate_commands_do() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(1));
    folder.save("0.npy", &[1300, 1100], &(0..1300 * 1100).map(|_| rng.u16(..)).collect::<Vec<_>>());
    let steps = ["--tophat 5", "--quantile 0.9 3", "--close 3", "--avg global"];
    for (number, step) in steps.iter().enumerate() {
        folder.succeeds(&format!("run {number}.npy {}.npy {step}", number + 1));
        folder.succeeds(&format!("run 0.npy all.npy --slab-mib 1 {}", steps[..=number].join(" ")));
        assert!(folder.load::<u16>("all.npy") == folder.load(&format!("{}.npy", number + 1)), "{step}");
    }
}

#[test]
fn a_measure_of_contrast_leaves_a_picture_visible() {
    let folder = Folder::new();
    RgbaImage::from_fn(4, 1, |x, _| Rgba([40 * (x / 2) as u8, 0, 0, 200]))
        .save(folder.path("in.png"))
        .unwrap();
    for (steps, red) in [("--gradient 3", 40), ("--std 1x3", 19), ("--max 1 --gradient 3 --max 1", 40)] {
        folder.succeeds(&format!("filter in.png out.png {steps}"));
        let got = image::open(folder.path("out.png")).unwrap().into_bytes();
        assert_eq!(got, [0, red, red, 0].map(|red| [red, 0, 0, 200]).concat(), "{steps}");
    }
}
