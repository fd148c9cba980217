//! `.npy` files as people have them.

use std::fs;

use crate::folder::Folder;
use crate::{ARGMAX, MAX};

/// A file of any format version, with a header as NumPy writes it.
fn npy(version: u8, descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}   \n");
    let length = &(header.len() as u32).to_le_bytes()[..if version == 1 { 2 } else { 4 }];
    [&b"\x93NUMPY"[..], &[version, 0], length, header.as_bytes(), data].concat()
}

#[test]
fn every_version_order_and_type_gives_the_same_result() {
    let folder = Folder::new();
    let (c_order, fortran) = ([1_i8, 9, 2, 4, 5, 3, 8, 6], [1_i8, 5, 9, 3, 2, 8, 4, 6]);
    let shape = "(1, 1, 2, 4)";
    fn check<T: npyz::Deserialize + From<i8> + PartialEq + std::fmt::Debug>(folder: &Folder, bytes: Vec<u8>) {
        fs::write(folder.path("odd.npy"), bytes).unwrap();
        let ran = folder.succeeds(&format!("run --op {ARGMAX} odd.npy out.npy --indices-out idx.npy"));
        assert!(!ran.err.contains("note"), "{}", ran.err);
        assert_eq!(folder.load::<T>("out.npy").1, [9, 8].map(T::from));
        assert_eq!(folder.load::<u32>("idx.npy").1, [1, 6]);
    }
    check::<f32>(
        &folder,
        npy(1, "'>f4'", false, shape, &c_order.map(|n| f32::from(n).to_be_bytes()).concat()),
    );
    check::<f64>(
        &folder,
        npy(2, "'>f8'", true, shape, &fortran.map(|n| f64::from(n).to_be_bytes()).concat()),
    );
    check::<i64>(
        &folder,
        npy(3, "'<i8'", false, shape, &c_order.map(|n| i64::from(n).to_le_bytes()).concat()),
    );
    check::<i32>(
        &folder,
        npy(1, "'>i4'", true, shape, &fortran.map(|n| i32::from(n).to_be_bytes()).concat()),
    );
    folder.save("mask.npy", &[1, 1, 4], &[false, true, false, false]);
    folder.succeeds(&format!("run --op {MAX} mask.npy out.npy"));
    assert_eq!(folder.load("out.npy"), (vec![1, 1, 2], vec![1_u8, 0]));
}

#[test]
fn files_that_cant_be_read_are_refused_with_the_cause() {
    let folder = Folder::new();
    let files = [
        (npy(1, "'|O'", false, "(1, 1, 2)", &[0; 40]), "Python objects"),
        (npy(1, "[('a', '<f4'), ('b', '<i2')]", false, "(1, 1, 2)", &[0; 12]), "structured array"),
        (npy(1, "'<c8'", false, "(1, 1, 2)", &[0; 16]), "its elements are '<c8'"),
        (npy(1, "'<f4'", false, "(1, 1, 2)", &[0; 7]), "needs 8 bytes, and 7 are there"),
        (npy(1, "'<f4'", false, "(1, 1, 2)", &[])[..30].to_vec(), "cut short in its header"),
        (npy(1, "'<f4'", false, "(1, 1, 100000, 100000)", &[]), "needs 40000000000 bytes"),
        (npy(1, "'<f4'", false, "(4294967296, 4294967296, 4294967296)", &[]), "cut short"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "header has 4294967295 bytes"),
        (Vec::new(), "too short"),
    ];
    for (bytes, why) in files {
        fs::write(folder.path("bad.npy"), bytes).unwrap();
        folder.fails(&format!("run --op {MAX} bad.npy out.npy"), why);
    }
}

#[test]
fn a_bare_array_is_pooled_through_the_flag_that_the_error_names() {
    let folder = Folder::new();
    let values: Vec<u8> = (0..16).collect();
    let cube = r#"{"reduce":"max","window":[2,2,2],"layout":"channelsLast"}"#;
    for (shape, op, want) in [
        (&[16][..], MAX, (vec![8], vec![1, 3, 5, 7, 9, 11, 13, 15])),
        (&[2, 8], MAX, (vec![1, 4], vec![9, 11, 13, 15])),
        (&[2, 2, 4], cube, (vec![1, 1, 2], vec![13, 15])),
    ] {
        folder.save("bare.npy", shape, &values);
        folder.fails(&format!("run --op {op} bare.npy new.npy"), "--bare");
        folder.succeeds(&format!("run --op {op} bare.npy out.npy --bare"));
        assert_eq!(folder.load::<u8>("out.npy"), want);
    }
    folder.succeeds(&format!("run --op {ARGMAX} bare.npy out.npy --bare --indices-out idx.npy"));
    folder.succeeds(&format!("unpool --op {ARGMAX} out.npy idx.npy back.npy --bare --shape 2,2,4"));
    assert_eq!(folder.load::<u8>("back.npy").1[12..], [0, 13, 0, 15]);
}

#[test]
fn what_rounding_leaves_out_is_said_with_the_flag_that_keeps_it() {
    let folder = Folder::new();
    folder.save("odd.npy", &[1, 1, 4, 3, 5], &[1_u8; 60]);
    for op in [r#"{"reduce":"max","window":3}"#, r#"{"reduce":"max","window":3,"padding":"valid"}"#] {
        let ran = folder.succeeds(&format!("run --op {op} odd.npy out.npy"));
        assert!(ran.err.contains("the last slice and the last 2 columns; --rounding ceil"), "{}", ran.err);
        assert!(
            !folder.succeeds(&format!("run --op {op} odd.npy out.npy --rounding ceil")).err.contains("note")
        );
        assert_eq!(folder.load::<u8>("out.npy").0, [1, 1, 2, 1, 2]);
    }
    assert!(folder.succeeds("image PHOTO out.png --max 2").err.contains("the last column; --rounding ceil"));
}

#[test]
fn a_file_streamed_in_slabs_gives_what_it_would_whole() {
    let folder = Folder::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let bytes: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(2 * 90 * 100 * 110).collect();
    let ops = [
        r#"{"reduce":"max","window":3,"stride":2,"padding":1,"indices":"plane"} --indices-out idx.npy"#,
        r#"{"reduce":"min","window":"global","indices":"plane"} --indices-out idx.npy"#,
        r#"{"reduce":"avg","window":"global"}"#,
        r#"{"reduce":"avg","window":{"adaptive":7}} --slice 0=3..88"#,
    ];
    for (fortran, op) in [false, true].into_iter().flat_map(|fortran| ops.map(|op| (fortran, op))) {
        fs::write(folder.path("volume.npy"), npy(1, "'<u2'", fortran, "(90, 100, 110)", &bytes)).unwrap();
        let [small, whole] = [1, 64].map(|mib| {
            folder
                .succeeds(&format!("run volume.npy out.npy --bare --backend cpu --slab-mib {mib} --op {op}"));
            ["out.npy", "idx.npy"].map(|name| fs::read(folder.path(name)).unwrap())
        });
        assert!(small == whole, "{op}");
    }
}

#[test]
fn the_output_may_be_the_input_and_a_failure_leaves_it_as_it_was() {
    let folder = Folder::new();
    folder.succeeds(&format!("run --op {MAX} in.npy in.npy"));
    assert_eq!(folder.load("in.npy"), (vec![1, 1, 1, 2], vec![9.0_f32, 8.0]));

    // The indices can't be written, which shows only after the values have a file.
    let before = fs::read(folder.path("in.npy")).unwrap();
    let op = r#"{"reduce":"max","window":1,"indices":"plane"}"#;
    folder.fails(&format!("run --op {op} in.npy in.npy --indices-out nowhere/idx.npy"), "doesn't exist");
    assert_eq!(fs::read(folder.path("in.npy")).unwrap(), before);
}

#[test]
fn every_type_is_kept_unless_another_is_asked_for() {
    let (folder, labels) = (Folder::new(), [(1_u64 << 60) + 1, (1 << 60) + 1, 3, 1 << 60]);
    folder.save("labels.npy", &[1, 1, 4], &labels);
    folder.succeeds(&format!("run --op {MAX} labels.npy out.npy"));
    assert_eq!(folder.load::<u64>("out.npy").1, [labels[0], labels[3]]);
    folder.fails(&format!("run --op {MAX} labels.npy gpu.npy --backend gpu"), "u64");

    folder.save("times.npy", &[4], &[1_700_000_000_f64, 1_700_000_001.0, 1_700_000_002.0, 1_700_000_003.0]);
    assert!(!folder.succeeds("run --max 2 times.npy out.npy").err.contains("note"));
    assert_eq!(folder.load::<f64>("out.npy").1, [1_700_000_001.0, 1_700_000_003.0]);
    folder.save("large.npy", &[2], &[3.0, 1e300_f64]);
    folder.succeeds("run --max 2 large.npy out.tmp");
    assert_eq!(folder.load::<f64>("out.tmp").1, [1e300]);

    folder.save("counts.npy", &[4], &[1_i32, 2, 5, 6]);
    folder.succeeds("run --max 1 --avg 2 counts.npy out.npy --output-type f32");
    assert_eq!(folder.load::<f32>("out.npy").1, [1.5, 5.5]);
    folder
        .fails("run --avg 2 counts.npy new.npy --output-type u8", "a wider integer of its sign, but not u8");
}

#[test]
fn the_short_flags_pool_every_axis_of_an_array_unless_one_may_be_colours() {
    let folder = Folder::new();
    let shape_of = |shape: &[u64], flags: &str| {
        folder.save("array.npy", shape, &vec![1_u8; shape.iter().product::<u64>() as usize]);
        folder.succeeds(&format!("run array.npy out.npy {flags}"));
        folder.load::<u8>("out.npy").0
    };
    assert_eq!(shape_of(&[8], "--max 2"), [4]);
    assert_eq!(shape_of(&[8, 4], "--max 2"), [4, 2]);
    assert_eq!(shape_of(&[8, 6, 10], "--max 2"), [4, 3, 5]);
    assert_eq!(shape_of(&[2, 4, 6, 8], "--max 2"), [2, 4, 3, 4]);
    assert_eq!(shape_of(&[2, 4, 6, 8], "--max 2 --channels-last"), [2, 2, 3, 8]);
    assert_eq!(shape_of(&[2, 4, 6, 8], "--max 2x3 --min 2x1 --axes -1,2"), [2, 4, 2, 2]);
    assert_eq!(shape_of(&[2, 2, 2, 4, 2, 2, 2], "--max 2 --axes 3"), [2; 7]);
    assert_eq!(shape_of(&[8, 6, 10], &format!("--op {MAX}")), [8, 6, 5]);
    assert_eq!(shape_of(&[8, 6, 3], "--max 2x2x1"), [4, 3, 3]);
    assert_eq!(shape_of(&[8, 6, 3], "--max 2 --axes 0,1"), [4, 3, 3]);
    assert_eq!(shape_of(&[8, 6, 3], "--max 2 --axes 0,1,2"), [4, 3, 1]);
    for line in ["run array.npy new.npy --avg 2", "pyramid array.npy new.npy --levels 1", "peaks array.npy"] {
        folder.fails(line, "axes [0, 1] to keep them apart, or axes [0, 1, 2]");
        folder.fails(line, "--axes");
    }
    folder.fails("run array.npy new.npy --max 2 --axes 3", "a 3D array has no axis 3");
}

#[test]
fn an_argmax_over_channels_goes_there_and_back() {
    let folder = Folder::new();
    let op = r#"{"reduce":"max","window":"global","indices":"plane"} --axes 1"#;
    folder.save("scores.npy", &[1, 3, 2], &[1.0_f32, 6.0, 5.0, 2.0, 3.0, 4.0]);
    folder.succeeds(&format!("run scores.npy best.npy --indices-out class.npy --op {op}"));
    assert_eq!(folder.load("class.npy"), (vec![1, 1, 2], vec![1_u32, 0]));
    for line in
        ["unpool best.npy class.npy out.npy --shape 1,3,2", "backward best.npy out.npy --input scores.npy"]
    {
        folder.succeeds(&format!("{line} --op {op}"));
        assert_eq!(folder.load::<f32>("out.npy").1, [0.0, 6.0, 5.0, 0.0, 0.0, 0.0], "{line}");
    }
}

#[test]
fn a_median_or_a_mode_of_large_integers_is_one_of_them() {
    let folder = Folder::new();
    folder.save("labels.npy", &[4], &[16_777_217_i32, -5, 16_777_217, 9]);
    for reduce in ["median", "mode"] {
        folder.succeeds(&format!(r#"run --bare --op {{"reduce":"{reduce}","window":4}} labels.npy out.npy"#));
        assert_eq!(folder.load::<i32>("out.npy").1, [16_777_217]);
    }
}

#[test]
fn arrays_as_other_programs_save_them_are_read_or_refused_plainly() {
    let folder =
        Folder::with(&["pillow-mask.npy", "one-array.npz", "python2-shape.npy", "nested-header.npy"]);
    folder.succeeds("run --bare pillow-mask.npy out.npy --max 2");
    assert_eq!(folder.load::<u8>("out.npy").1, [1; 4]);
    folder.succeeds("run --bare one-array.npz out.npy --max 4");
    assert_eq!(folder.load::<u8>("out.npy").1, [27, 31, 59, 63]);
    folder.succeeds("run --bare python2-shape.npy out.npy --max 2");
    assert_eq!(folder.load::<f32>("out.npy").1, [9.0, 8.0]);
    folder.fails("run nested-header.npy out.npy --max 2", "save it again with numpy.save");
}

#[test]
fn fortran_order_and_slices_of_channels_stream_to_the_same_result() {
    let folder = Folder::new();
    let value =
        |[item, y, x, channel]: [usize; 4]| ((item * 7 + y * 31 + x * 131 + channel * 1009) % 997) as f32;
    let c_order: Vec<_> =
        (0..6 * 150 * 130 * 4).map(|n| value([n / 78_000, n / 520 % 150, n / 4 % 130, n % 4])).collect();
    let fortran: Vec<_> =
        (0..c_order.len()).map(|n| value([n % 6, n / 6 % 150, n / 900 % 130, n / 117_000])).collect();
    folder.save("c.npy", &[6, 150, 130, 4], &c_order);
    fs::write(
        folder.path("f.npy"),
        npy(1, "'<f4'", true, "(6, 150, 130, 4)", bytemuck::cast_slice(&fortran)),
    )
    .unwrap();
    let want: Vec<_> = c_order.chunks(4).flat_map(|pixel| &pixel[1..]).copied().collect();
    for name in ["c.npy", "f.npy"] {
        folder.succeeds(&format!("run {name} out.npy --max 1 --channels-last --slice 3=1..4 --slab-mib 1"));
        assert!(folder.load::<f32>("out.npy").1 == want, "{name}");
    }
}

#[test]
fn an_array_of_pixels_keeps_its_colours_as_a_picture() {
    let folder = Folder::new();
    for pixel in [&[9_u8, 99][..], &[255, 0, 7], &[255, 0, 7, 99]] {
        folder.save("pixels.npy", &[2, 6, pixel.len() as u64], &pixel.repeat(12));
        folder.succeeds("run pixels.npy out.png --avg 2 --axes 0,1");
        assert_eq!(image::open(folder.path("out.png")).unwrap().as_bytes(), pixel.repeat(3));
    }
}
