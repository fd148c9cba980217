//! What a map's file says about its numbers: gaps, masks, scales and places.

use std::fs;

use crate::folder::Folder;

/// The three ways of halving a file. Each writes `out-1.tif`.
fn halvings(name: &str) -> [String; 3] {
    [
        format!("run {name} out-1.tif --avg 2"),
        format!("image {name} out-1.tif --avg 2"),
        format!("pyramid {name} out.tif --levels 1"),
    ]
}

fn numbers(folder: &Folder, name: &str, code: u16) -> Vec<f64> {
    folder.tag(name, code).as_f64_vec().unwrap()
}

#[track_caller]
fn every_command_gives<T: bytemuck::Pod + PartialEq + std::fmt::Debug>(name: &str, want: &[T]) -> Folder {
    let folder = Folder::with(&[name]);
    for line in halvings(name) {
        let said = folder.succeeds(&line).err;
        assert!(!said.contains("note"), "{line}: {said}");
        assert_eq!(folder.samples::<T>("out-1.tif"), want, "{line}");
    }
    folder
}

#[test]
fn gaps_are_what_gdal_takes_for_them_and_no_mean_becomes_one() {
    every_command_gives("sparse.tif", &[-9999_i16; 256]);
    every_command_gives("rounded-nodata.tif", &[4.0_f32]);
    every_command_gives("mean-is-nodata.tif", &[1_i16, 5]);
    // The first tile of each band was written, and the second band's other one.
    let folder = Folder::with(&["sparse-bands.tif"]);
    folder.succeeds("run sparse-bands.tif out.npy --max 16x8 --slab-mib 1");
    assert_eq!(folder.load::<i16>("out.npy").1, [1, 2, 1, 2, -1, 3, -1, 3]);
}

#[test]
fn alpha_weights_every_commands_average() {
    every_command_gives("alpha.tif", &[[200_u8, 200, 200, 128], [200, 200, 200, 255]].concat().repeat(2));
}

#[test]
fn a_mask_is_used_and_kept() {
    let folder = every_command_gives("mask-inside.tif", &[&[200_u8; 12][..], &[255; 4]].concat());
    assert_eq!(folder.tiff("out-1.tif").ifds()[1].tag(254).unwrap().value.as_u32(), Some(4));

    // The first column is masked. It stays so through several steps, and through another reading.
    for command in ["run", "image"] {
        folder.succeeds(&format!("{command} mask-inside.tif tall.tif --max 2x1 --min 2x1"));
        assert_eq!(folder.samples::<u8>("tall.tif"), [&[0; 3][..], &[200; 9], &[0, 255, 255, 255]].concat());
        folder.succeeds(&format!("{command} tall.tif out.png --avg 1"));
        assert_eq!(
            image::open(folder.path("out.png")).unwrap().as_bytes()[..8],
            [0, 0, 0, 0, 200, 200, 200, 255]
        );
    }
    folder.fails("run tall.tif new.npy --max 1", "--nodata");
    folder.succeeds("run tall.tif out.npy --max 1 --nodata 7");
    assert_eq!(folder.load::<u8>("out.npy").1[..4], [7, 7, 7, 200]);
    folder.succeeds("run tall.tif out.npy --avg 1 --output-type f32");
    assert!(folder.load::<f32>("out.npy").1[0].is_nan());
}

#[test]
fn alpha_and_whole_colours_hold_when_a_slab_has_only_part_of_a_window() {
    let folder = Folder::new();
    let pixel = |x: u32, y: u32| {
        image::Rgba(
            [[0, 255, 0, 255], [0, 255, 0, 255], [9, 0, 0, 255], [90, 9, 9, 0]][((x + y) % 4) as usize],
        )
    };
    image::RgbaImage::from_fn(800, 600, pixel).save(folder.path("in.png")).unwrap();
    for (flag, want) in [("avg", [3, 170, 0, 191]), ("mode", [0, 255, 0, 255])] {
        for window in ["global", "200"] {
            folder.succeeds(&format!("run in.png out.npy --{flag} {window} --slab-mib 1"));
            assert!(folder.load::<u8>("out.npy").1.chunks(4).all(|pixel| pixel == want), "{flag} {window}");
        }
    }
}

#[test]
fn peaks_leave_out_gaps_masks_and_what_is_clear() {
    let folder = Folder::with(&["dem.tif", "mask-inside.tif", "alpha.tif"]);
    let first = |line: &str| folder.succeeds(line).out.lines().nth(1).unwrap().to_owned();
    assert_eq!(first("peaks dem.tif --window 3 --minima"), "0,0,0,1,40");
    assert_eq!(first("peaks dem.tif --window 3 --minima --nodata 40"), "0,0,1,4,-9999");
    for line in ["mask-inside.tif --minima", "alpha.tif --minima", "alpha.tif"] {
        assert_eq!(first(&format!("peaks {line}")), "0,0,0,1,200", "{line}");
    }
}

#[test]
fn a_side_file_that_would_be_ignored_is_named() {
    let folder = Folder::with(&[
        "mask-beside.tif",
        "mask-beside.tif.msk",
        "world-file.tif",
        "world-file.tfw",
        "dem.tif",
    ]);
    for (name, side) in [("mask-beside.tif", "mask-beside.tif.msk"), ("world-file.tif", "world-file.tfw")] {
        for line in halvings(name) {
            folder.fails(&line, side);
            folder.fails(&line, "gdal_translate");
        }
    }
    folder.fails("peaks mask-beside.tif", "mask-beside.tif.msk");
    folder.succeeds("peaks world-file.tif");
    let band =
        |inside| format!(r#"<PAMDataset><PAMRasterBand band="1">{inside}</PAMRasterBand></PAMDataset>"#);
    for (xml, what) in [
        (band("<NoDataValue>5</NoDataValue>"), "nodata"),
        (band("<Scale>0.1</Scale>"), "scale"),
        (
            "<PAMDataset><GeoTransform>0, 1, 0, 0, 0, -1</GeoTransform></PAMDataset>".into(),
            "place on the map",
        ),
    ] {
        fs::write(folder.path("dem.tif.aux.xml"), xml).unwrap();
        folder.fails("run dem.tif out.tif --max 1", &format!("{what} is in dem.tif.aux.xml"));
    }
    fs::write(
        folder.path("dem.tif.aux.xml"),
        band(r#"<Metadata><MDI key="STATISTICS_MEAN">5</MDI></Metadata>"#),
    )
    .unwrap();
    folder.succeeds("run dem.tif out.tif --max 1");
}

#[test]
fn scales_and_names_are_kept_where_they_stay_true() {
    let folder = every_command_gives("scaled.tif", &[650_i16; 4]);
    let items = |name| folder.tag(name, 42112).as_str().unwrap().to_owned();
    for item in [
        r#"role="scale" sample="0">0.001<"#,
        r#"role="offset" sample="0">0.10000000000000001<"#,
        ">greenness<",
    ] {
        assert!(items("out-1.tif").contains(item), "{}", items("out-1.tif"));
    }
    let sum = r#"--op {"reduce":"sum","window":2}"#;
    folder.fails(
        &format!("run scaled.tif new.tif {sum}"),
        "scale of 0.001 and offset of 0.1; apply those first",
    );
    assert!(
        folder
            .succeeds("run scaled.tif out.npy --avg 2")
            .err
            .contains("its scale of 0.001 and offset of 0.1")
    );

    // Its bands have scales of 2 and 3, no offset, units, names and statistics.
    let folder = Folder::with(&["sparse-bands.tif"]);
    folder.succeeds(&format!("run sparse-bands.tif out.tif {sum} --slice 2=1..2"));
    let items = folder.tag("out.tif", 42112).as_str().unwrap().to_owned();
    assert!([r#""0">3<"#, r#""0">°C<"#, r#""0">night<"#].iter().all(|item| items.contains(item)), "{items}");
    assert!(!items.contains("STATISTICS") && !items.contains("day"), "{items}");
}

#[test]
fn a_place_moves_with_the_windows() {
    let folder = Folder::with(&["rpc.tif", "scaled.tif"]);
    folder.succeeds("run rpc.tif out.tif --avg 10");
    let [before, after] = ["rpc.tif", "out.tif"].map(|name| numbers(&folder, name, 50844));
    assert_eq!([2, 3, 7, 8].map(|at| after[at]), [4.55, 4.55, 5.0, 5.0]);
    assert_eq!((&after[4..7], &after[9..]), (&before[4..7], &before[9..]));
    folder.succeeds("run scaled.tif out.tif --avg 3 --stride 1");
    assert_eq!(numbers(&folder, "out.tif", 33922), [0.0, 0.0, 0.0, 500_010.0, 3_999_990.0, 0.0]);
    folder.succeeds("image scaled.tif out.tif --size 1x2");
    assert_eq!(numbers(&folder, "out.tif", 33550), [40.0, 20.0, 0.0]);
}

#[test]
fn the_predictor_is_kept() {
    let folder = Folder::with(&["sparse-bands.tif", "zstd.tif"]);
    for (line, predictor) in
        [("sparse-bands.tif", 2), ("sparse-bands.tif --output-type f32", 3), ("zstd.tif", 1)]
    {
        folder.succeeds(&format!("run {line} out.tif --max 1"));
        assert_eq!(folder.tiff("out.tif").ifds()[0].predictor(), predictor, "{line}");
    }
}
