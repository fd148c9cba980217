//! TIFF files as microscopists, radiologists and mappers keep them.

use std::fs;

use tiff_reader::{ExtraSample, TagValue};

use crate::folder::Folder;

fn pooled(name: &str, flags: &str) -> (Folder, String) {
    let folder = Folder::with(&[name]);
    let said = folder.succeeds(&format!("image {name} out.tif {flags}")).err;
    (folder, said)
}

fn description(folder: &Folder, name: &str) -> String {
    folder.tag(name, 270).as_str().unwrap().into()
}

#[test]
fn every_way_of_storing_samples_gives_them_back() {
    let bytes: Vec<u8> = (0..64).collect();
    assert_eq!(pooled("zstd.tif", "--max 1").0.samples::<u8>("out.tif"), bytes);
    assert_eq!(pooled("overviews.tif", "--max 1").0.samples::<u8>("out.tif"), bytes);
    assert_eq!(pooled("stack.tif", "--max 1").0.samples::<u16>("out.tif"), [1; 128]);
    assert_eq!(pooled("multiband.tif", "--max 1").0.samples::<u16>("out.tif"), Vec::from_iter(0..20));
    assert_eq!(pooled("12bit.tif", "--max 1").0.samples::<u16>("out.tif"), [1, 4095, 7, 2000]);
    assert_eq!(pooled("fillorder2.tif", "--max 2").0.samples::<u16>("out.tif"), [4, 600]);
    assert_eq!(pooled("float32.tif", "--max 2").0.samples::<f32>("out.tif"), [7.5, 4.25]);
    assert_eq!(pooled("int16.tif", "--avg 2").0.samples::<i16>("out.tif"), [-995, 50]);
    assert_eq!(pooled("imagej-stack.tif", "--max 2").0.samples::<u16>("out.tif"), [4, 104, 204]);
    assert_eq!(pooled("on-its-side.tif", "--max 1").0.samples::<u8>("out.tif"), [3, 0, 4, 1, 5, 2]);

    // The totals are of tifffile's decoding. JPEG decoders differ a little.
    for (name, first, total, slack) in
        [("tiled-planar.tif", [0, 1, 2], 144_610, 0), ("ycbcr-jpeg.tif", [0, 3, 0], 144_900, 2)]
    {
        let samples = pooled(name, "--max 1").0.samples::<u8>("out.tif");
        let sum: usize = samples.iter().map(|&sample| usize::from(sample)).sum();
        assert!(samples.len() == 1200 && sum.abs_diff(total) <= 100 * usize::from(slack), "{name}: {sum}");
        assert!(samples.iter().zip(first).all(|(got, want)| got.abs_diff(want) <= slack), "{name}");
    }
}

#[test]
fn bands_and_the_meaning_of_alpha_are_kept() {
    let extra = |folder: &Folder| folder.tiff("out.tif").ifds()[0].extra_samples().unwrap();
    let (folder, _) = pooled("fourth-band.tif", "--avg 1x2");
    assert_eq!(
        (folder.samples::<u16>("out.tif"), extra(&folder)),
        (vec![30, 40, 50, 60], vec![ExtraSample::Unspecified])
    );
    assert!(
        folder.succeeds("image fourth-band.tif out.png --avg 1x2").err.contains("neither colour nor alpha")
    );

    let (folder, _) = pooled("grey-alpha.tif", "--max 1");
    assert_eq!(
        (folder.samples::<u8>("out.tif"), extra(&folder)),
        (vec![10, 255, 90, 128], vec![ExtraSample::UnassociatedAlpha])
    );

    for flags in ["--avg 1x2", "--avg 1x2 --linear"] {
        let (folder, _) = pooled("premultiplied.tif", flags);
        assert_eq!(
            (folder.samples::<u8>("out.tif"), extra(&folder)),
            (vec![153; 4], vec![ExtraSample::AssociatedAlpha])
        );
        folder.succeeds(&format!("image premultiplied.tif out.png {flags}"));
        assert_eq!(image::open(folder.path("out.png")).unwrap().as_bytes(), [255, 255, 255, 153]);
    }
}

#[test]
fn a_raster_keeps_its_nodata_and_its_place_on_earth() {
    for command in ["image", "run"] {
        let folder = Folder::with(&["nodata.tif"]);
        assert!(!folder.succeeds(&format!("{command} nodata.tif out.tif --avg 2")).err.contains("note"));
        assert_eq!(folder.samples::<u16>("out.tif"), [200]);
        assert_eq!(folder.tag("out.tif", 42113).as_str(), Some("65535"));
        assert_eq!(folder.tag("out.tif", 33550).as_f64_vec().unwrap(), [20.0, 20.0, 0.0]);
        assert_eq!(
            folder.tag("out.tif", 33922).as_f64_vec().unwrap(),
            [0.0, 0.0, 0.0, 500_000.0, 4_000_000.0, 0.0]
        );
        assert_eq!(
            folder.tag("out.tif", 34735).as_u16_slice(),
            folder.tag("nodata.tif", 34735).as_u16_slice()
        );
        assert!(
            folder.succeeds(&format!("{command} nodata.tif out.png --avg 2")).err.contains("georeferencing")
        );
    }
    // The corner stays tied, and its place moves.
    let folder = Folder::with(&["nodata.tif"]);
    folder.succeeds("run nodata.tif padded.tif --max 2 --padding 1");
    assert_eq!(
        folder.tag("padded.tif", 33922).as_f64_vec().unwrap(),
        [0.0, 0.0, 0.0, 499_990.0, 4_000_010.0, 0.0]
    );
    folder.succeeds("run nodata.tif sliced.tif --max 1 --slice 1=1..2");
    assert_eq!(
        folder.tag("sliced.tif", 33922).as_f64_vec().unwrap(),
        [0.0, 0.0, 0.0, 500_010.0, 4_000_000.0, 0.0]
    );
}

#[test]
fn a_scan_keeps_its_resolution_and_stays_compressed() {
    let (folder, said) = pooled("scan-1bit-300dpi.tif", "--max 1");
    assert_eq!(folder.samples::<u8>("out.tif").iter().filter(|&&sample| sample == 255).count(), 837);
    assert!(said.contains("1-bit samples") && folder.tiff("out.tif").ifds()[0].compression() != 1, "{said}");
    folder.succeeds("image scan-1bit-300dpi.tif out.tif --min 3");
    assert!(matches!(folder.tag("out.tif", 282), TagValue::Rational(value) if value == [[100, 1]]));

    // The resolution survives a PNG and a JPEG too.
    for line in ["out.tif out.png", "out.png out.jpg", "out.jpg back.tif"] {
        folder.succeeds(&format!("image {line} --max 1"));
    }
    assert!(matches!(folder.tag("back.tif", 283), TagValue::Rational(value) if value == [[100, 1]]));
    assert!(folder.succeeds("image out.tif out.bmp --max 1").err.contains("its resolution"));
}

#[test]
fn a_palette_is_expanded_with_a_note_or_pooled_as_labels() {
    let folder = Folder::with(&["palette.tif", "palette-labels.png"]);
    for name in ["palette.tif", "palette-labels.png"] {
        assert!(folder.succeeds(&format!("image {name} colours.png --max 1")).err.contains("--labels"));
        let colours = image::open(folder.path("colours.png")).unwrap().into_rgb8();
        let want = [200, 0, 0, 0, 200, 0, 0, 0, 0, 200, 0, 0];
        assert!(colours.iter().zip(want).all(|(got, want)| got.abs_diff(want) <= 1), "{colours:?}");

        for (flags, label, colour) in [("--max 2 --labels", 2, [0, 200, 0]), ("--mode 2", 1, [200, 0, 0])] {
            for output in ["out.tif", "out.png"] {
                assert!(!folder.succeeds(&format!("image {name} {output} {flags}")).err.contains("note"));
            }
            assert_eq!(folder.samples::<u8>("out.tif"), [label]);
            assert_eq!(image::open(folder.path("out.png")).unwrap().as_bytes(), colour);
            folder.succeeds("image out.png labels.npy --max 1 --labels");
            assert_eq!(folder.load::<u8>("labels.npy").1, [label]);
        }
    }
}

#[test]
fn run_pools_a_stack_as_a_volume_or_page_by_page() {
    let folder = Folder::with(&["imagej-stack.tif"]);
    folder.succeeds("run imagej-stack.tif out.tif --avg 3x1x1");
    assert_eq!(folder.samples::<u16>("out.tif"), [101, 102, 103, 104]);
    folder.succeeds(r#"run imagej-stack.tif out.npy --pytorch {"op":"MaxPool2d","kernel_size":2}"#);
    assert_eq!(folder.load("out.npy"), (vec![3, 1, 1], vec![4_u16, 104, 204]));
    folder.succeeds("run imagej-stack.tif out.npy --max 1 --slice 0=1..3 --slice 2=1..2");
    assert_eq!(folder.load("out.npy"), (vec![2, 2, 1], vec![102_u16, 104, 202, 204]));
    folder.fails("image imagej-stack.tif out.png --max 2", "3 pages; write a .tif");
}

#[test]
fn channels_and_frames_are_kept_apart_and_voxels_grow() {
    // Each element is 100 times its frame, and 10 times its channel, and its slice.
    for (name, wanted) in [
        ("hyperstack.tif", ["channels=2\nslices=1\nframes=2", "spacing=3\n", "unit=um", "hyperstack=true"]),
        (
            "cells.ome.tif",
            [
                r#"SizeZ="1" SizeC="2" SizeT="2""#,
                r#"PhysicalSizeX="0.5""#,
                r#"PhysicalSizeZ="3""#,
                r#"ZUnit="µm""#,
            ],
        ),
    ] {
        let folder = Folder::with(&[name]);
        folder.succeeds(&format!("run {name} out.tif --max 2"));
        // The OME-TIFF's pages go through its frames before its channels.
        let is_ome = name.contains("ome");
        assert_eq!(
            folder.samples::<u16>("out.tif"),
            if is_ome { [1, 101, 11, 111] } else { [1, 11, 101, 111] }
        );
        let description = description(&folder, "out.tif");
        assert!(wanted.iter().all(|text| description.contains(text)), "{description}");
        folder.succeeds(&format!("image {name} out.tif --max 2"));
        let pages = if is_ome {
            folder.samples(name).into_iter().step_by(4).collect()
        } else {
            vec![0, 10, 1, 11, 100, 110, 101, 111]
        };
        assert_eq!(folder.samples::<u16>("out.tif"), pages, "{name}");
    }
}

#[test]
fn an_array_goes_through_a_tiff_and_back_in_slabs() {
    let folder = Folder::new();
    let elements: Vec<i32> = (0..3 * 5 * 200 * 150).map(|number| number * 977 % 100_003 - 50_000).collect();
    folder.save("first.npy", &[1, 3, 5, 200, 150], &elements);
    folder.succeeds("run first.npy stack.TIFF --max 1 --slab-mib 1");
    let last: Vec<_> = (0..elements.len()).map(|at| elements[at % 3 * 150_000 + at / 3]).collect();
    assert_eq!(
        (folder.tiff("stack.TIFF").ifd_count(), folder.samples::<i32>("stack.TIFF")),
        (5, last.clone())
    );
    folder.succeeds("run stack.TIFF last.npy --min 1 --slab-mib 1");
    assert_eq!(folder.load("last.npy"), (vec![5, 200, 150, 3], last));
}

#[test]
fn what_cannot_be_read_is_refused_with_what_to_do() {
    let folder = Folder::with(&["unlike-pages.tif", "lzma.tif", "imagej-stack.tif", "tiled-planar.tif"]);
    folder.fails("image unlike-pages.tif out.tif --max 1", "page 2 differs from the first");
    folder.fails("run lzma.tif out.tif --max 1", "save it again with Deflate");
    for name in ["imagej-stack.tif", "tiled-planar.tif"] {
        let bytes = fs::read(folder.path(name)).unwrap();
        for length in [6, 40, bytes.len() - 3] {
            fs::write(folder.path("short.tif"), &bytes[..length]).unwrap();
            folder.fails("image short.tif out.tif --max 1", "cannot read short.tif");
        }
    }
}

#[test]
fn a_stack_is_never_taken_for_another_kind() {
    let folder = Folder::with(&["shaped.tif", "masked.tif", "imagej-stack.tif", "hyperstack.tif"]);
    // tifffile wrote it with one directory, and named its axes ZCYX. Each element is 10 times its channel, and its slice.
    folder.succeeds("run shaped.tif out.tif --max 2");
    assert_eq!(folder.samples::<u16>("out.tif"), [1, 11]);
    folder.succeeds("run hyperstack.tif out.tif --max 2 --slice 0=0..2");
    assert!(description(&folder, "out.tif").contains("channels=2\nslices=1\nframes=1"));
    folder.fails("run imagej-stack.tif out.tif --max 2 --slice 0=0..1", "larger than the depth");
    folder.succeeds("run masked.tif out.npy --max 1 --nodata 9");
    assert_eq!(folder.load::<u8>("out.npy").0.len(), 2);
}

#[test]
fn a_stacks_axes_are_those_of_its_array_and_its_frames_are_never_mixed_with_its_channels() {
    let folder = Folder::with(&["hyperstack.tif"]);
    let elements: Vec<u16> = (0..6 * 8 * 10).collect();
    folder.save("volume.npy", &[6, 8, 10], &elements);
    folder.succeeds("run volume.npy stack.tif --max 1 --axes 0");
    assert_eq!(folder.tiff("stack.tif").ifd_count(), 6);
    folder.succeeds("run stack.tif out.npy --max 6x1 --axes -3,2");
    assert_eq!(folder.load("out.npy"), (vec![1, 8, 10], elements[400..].to_vec()));
    assert!(folder.succeeds("peaks stack.tif --window 3x3").out.ends_with("4,0,7,9,399\n5,0,7,9,479\n"));
    folder.fails("run stack.tif new.tif --max 9 --axes 0", "axis 0's size 6");
    folder.fails("run stack.tif new.tif --max 2 --axes 3", "a 3D array has no axis 3");
    for line in ["run hyperstack.tif new.tif --avg 2", "pyramid hyperstack.tif new.tif --levels 1"] {
        folder.fails(&format!("{line} --axes 0"), "both its frames and its channels");
    }
}
