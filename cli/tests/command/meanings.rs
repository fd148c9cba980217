//! What a picture's or a stack's file says about its numbers: colours, labels, names and text.

use std::fs;

use image::{ImageDecoder, ImageReader};

use crate::folder::Folder;

fn pixels(folder: &Folder, name: &str) -> Vec<u8> {
    image::open(folder.path(name)).unwrap().into_bytes()
}

fn description(folder: &Folder, name: &str) -> String {
    folder.tag(name, 270).as_str().unwrap().into()
}

fn profile(folder: &Folder, name: &str) -> Option<Vec<u8>> {
    if name.ends_with(".tif") {
        return folder.tag(name, 34675).as_bytes().map(Vec::from);
    }
    ImageReader::open(folder.path(name)).unwrap().into_decoder().unwrap().icc_profile().unwrap()
}

fn has(folder: &Folder, name: &str, bytes: &[u8]) -> bool {
    fs::read(folder.path(name)).unwrap().windows(bytes.len()).any(|window| window == bytes)
}

#[test]
fn compression_never_changes_what_a_bit_means() {
    let folder = Folder::with(&["dot-group4.tif", "dot-plain.tif"]);
    for (line, dot) in [("run NAME out.tif --max 3", 1), ("image NAME out.tif --min 3", 0)] {
        for name in ["dot-group4.tif", "dot-plain.tif"] {
            folder.succeeds(&format!("{} --stride 1 --padding same", line.replace("NAME", name)));
            assert_eq!(folder.samples::<u8>("out.tif").iter().filter(|&&it| it == dot).count(), 9, "{name}");
            folder.succeeds(&format!(
                "{} --stride 1 --padding same",
                line.replace("NAME", name).replace("out.tif", "out.png")
            ));
            assert_eq!(
                pixels(&folder, "out.png").iter().map(|&it| u32::from(it)).sum::<u32>(),
                55 * 255,
                "{name}"
            );
        }
    }
}

#[test]
fn labels_are_never_averaged() {
    let folder = Folder::with(&["late-palette.tif", "rgb-labels.png"]);
    for line in [
        "run late-palette.tif out-1.tif --mode 2",
        "pyramid late-palette.tif out.tif --levels 1",
        "image late-palette.tif out-1.tif --size 2",
    ] {
        folder.succeeds(line);
        assert_eq!(folder.samples::<u8>("out-1.tif"), [1, 1], "{line}");
        assert_eq!(folder.tag("out-1.tif", 320), folder.tag("late-palette.tif", 320));
        assert_eq!(folder.tag("out-1.tif", 262).as_u16(), Some(3));
    }
    // An average that is asked for is of the colours.
    folder.succeeds("image late-palette.tif want.tif --avg 2");
    for line in
        ["run late-palette.tif out-1.tif --avg 2", "pyramid late-palette.tif out.tif --levels 1 --reduce avg"]
    {
        assert!(folder.succeeds(line).err.contains("expanded to colours"));
        assert_eq!(
            (folder.samples::<u8>("out-1.tif").len(), folder.samples::<u8>("out-1.tif")),
            (6, folder.samples("want.tif"))
        );
    }
    for line in [
        "image rgb-labels.png out-1.png --mode 2",
        "run rgb-labels.png out-1.png --mode 2",
        "pyramid rgb-labels.png out.png --levels 1 --reduce mode",
    ] {
        folder.succeeds(line);
        assert_eq!(pixels(&folder, "out-1.png"), [255, 0, 0], "{line}");
    }
}

#[test]
fn a_label_that_is_nodata_lends_no_colour() {
    // Its first row is labels 0 and 1, and its second is 0 twice more. Label 0 is white and is nodata, and 1 is red.
    let folder = Folder::with(&["palette-nodata.tif"]);
    folder.succeeds("image palette-nodata.tif out.png --avg 1x2");
    assert_eq!(pixels(&folder, "out.png"), [255, 0, 0, 255, 0, 0, 0, 0]);
}

#[test]
fn the_highest_sample_is_white_in_a_picture_and_itself_in_a_tiff() {
    let folder = Folder::with(&["twelve-bit.tif"]);
    for command in ["image", "run"] {
        folder.succeeds(&format!("{command} twelve-bit.tif out.png --max 1"));
        assert_eq!(image::open(folder.path("out.png")).unwrap().as_luma16().unwrap().as_raw(), &[65535; 16]);
        folder.succeeds(&format!("{command} twelve-bit.tif out.tif --max 1"));
        assert_eq!(folder.samples::<u16>("out.tif"), [4095; 16]);
    }
}

#[test]
fn a_picture_that_is_stored_on_its_side_is_upright_in_a_format_that_cannot_say_so() {
    let folder = Folder::with(&["on-its-side.tif"]);
    folder.succeeds("run on-its-side.tif out.png --max 1");
    assert_eq!(pixels(&folder, "out.png"), [3, 0, 4, 1, 5, 2]);
}

#[test]
fn what_cannot_be_decoded_is_refused_with_advice_that_works() {
    let folder = Folder::with(&["opaque-webp.tif", "half-float.tif", "group3.tif", "cut-short.jpg"]);
    folder.fails("run opaque-webp.tif out.tif --max 1", "COMPRESS=DEFLATE");
    folder.fails("run group3.tif out.tif --max 1", "COMPRESS=DEFLATE");
    folder.fails("run half-float.tif out.tif --max 1", "16-bit floats; save them as 32-bit ones");
    folder.fails("image cut-short.jpg out.png --avg 2", "cut short");
    let whole =
        fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/pictures/progressive.JPG")).unwrap();
    fs::write(folder.path("short.jpg"), &whole[..whole.len() - 30]).unwrap();
    folder.fails("image short.jpg out.png --avg 2", "cannot read short.jpg");
    // Cameras append data of their own.
    fs::write(folder.path("long.jpg"), [&whole[..], b"more"].concat()).unwrap();
    folder.succeeds("image long.jpg out.png --avg 2");
}

#[test]
fn text_comes_back_in_its_own_encoding() {
    // The second has an artist in Latin-1, a description in Shift JIS, a copyright in UTF-8, XMP and a private tag.
    let folder = Folder::with(&["two-descriptions.tif", "encodings.tif"]);
    folder.succeeds("run two-descriptions.tif out.tif --max 2");
    assert_eq!(folder.samples::<u16>("out.tif")[..2], [73, 75]);
    assert!(has(&folder, "two-descriptions.tif", description(&folder, "out.tif").as_bytes()));
    assert!(!description(&folder, "out.tif").contains("shape"));
    let said = folder.succeeds("run encodings.tif out.tif --max 1").err;
    for text in [&b"M\xfcller\0"[..], b"\x8d\xd7\x96\x45\0", "© 2026\0".as_bytes()] {
        assert!(has(&folder, "out.tif", text), "{text:?}");
    }
    assert_eq!(folder.tag("out.tif", 33432).as_str(), Some("© 2026"));
    assert!(said.contains("its XMP data; what the instrument") && !said.contains("65000"), "{said}");
}

#[test]
fn a_stack_keeps_its_channels_names_and_its_order() {
    let folder = Folder::with(&["channels.ome.tif", "shaped.tif", "named-channels.tif"]);
    let said = folder.succeeds("run channels.ome.tif out.ome.tif --avg 2").err;
    let xml = description(&folder, "out.ome.tif");
    for text in [r#"DimensionOrder="XYZCT""#, r#"SizeZ="2" SizeC="2""#, r#"Name="nuclei""#, r#"Name="actin""#]
    {
        assert!(xml.contains(text) && !xml.contains("UUID") && !said.contains("note"), "{xml} {said}");
    }
    folder.succeeds("run out.ome.tif one.ome.tif --max 1 --slice 0=1..2");
    let xml = description(&folder, "one.ome.tif");
    assert!(xml.contains("actin") && !xml.contains("nuclei"), "{xml}");

    folder.succeeds("image shaped.tif out.tif --max 2");
    assert_eq!(description(&folder, "out.tif"), r#"{"shape": [2, 2, 1, 1], "axes": "ZCYX"}"#);

    // ImageJ wrote it big-endian, with two channels of two slices. Each element is its channel.
    let said = folder.succeeds("run named-channels.tif out.tif --max 2 --slice 0=1..2").err;
    assert_eq!((folder.samples::<u16>("out.tif"), said.contains("note")), (vec![1], false), "{said}");
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    assert!(has(&folder, "out.tif", &wide("actin")) && !has(&folder, "out.tif", &wide("nuclei")));
    assert!(has(&folder, "out.tif", &[30_f64, 40.0].map(f64::to_be_bytes).concat()));
    assert!(description(&folder, "out.tif").contains("xorigin=3\n"));
}

#[test]
fn peaks_of_a_stack_have_its_frame_and_channel() {
    // Each element is 100 times its frame, and 10 times its channel, and its slice.
    let folder = Folder::with(&["hyperstack.tif"]);
    let volumes = "batch,channel,z,y,x,value\n0,0,1,0,0,1\n0,1,1,0,0,11\n1,0,1,0,0,101\n1,1,1,0,0,111\n";
    assert_eq!(folder.succeeds("peaks hyperstack.tif").out, volumes);
    assert!(
        folder.succeeds("peaks hyperstack.tif --window 3x3").out.ends_with("1,1,0,0,0,110\n1,1,1,0,0,111\n")
    );
    assert!(folder.succeeds("peaks hyperstack.tif --slice 0=2..3").out.ends_with("value\n1,0,1,0,0,101\n"));
}

#[test]
fn peaks_have_no_limit_unless_one_is_asked_for() {
    let folder = Folder::new();
    folder.save("comb.npy", &[600], &[0_u8, 1].repeat(300));
    assert_eq!(folder.succeeds("peaks comb.npy").out.lines().count(), 301);
    // So many lists begin with little room each.
    let mut rows = vec![0_u8; 150_000 * 40];
    rows[..40].copy_from_slice(&[0, 1].repeat(20));
    folder.save("rows.npy", &[150_000, 40], &rows);
    assert_eq!(folder.succeeds("peaks rows.npy --axes 1 --threshold 0").out.lines().count(), 21);
}

#[test]
fn a_colour_profile_goes_to_every_format_that_has_one() {
    let folder = Folder::with(&["profile.jpg"]);
    for name in ["out.jpg", "out.png", "out.webp", "out.tif"] {
        assert!(!folder.succeeds(&format!("image profile.jpg {name} --avg 2")).err.contains("profile"));
        folder.succeeds(&format!("image {name} back.png --avg 1"));
        assert!(
            profile(&folder, name).is_some()
                && profile(&folder, "back.png") == profile(&folder, "profile.jpg"),
            "{name}"
        );
    }
}

#[test]
fn a_pngs_own_colour_chunks_are_kept_or_applied() {
    // Its gamma is 1, and every sample is 64, which is 137 in sRGB.
    let folder = Folder::with(&["gamma.png", "code-points.png"]);
    folder.succeeds("image gamma.png out.png --avg 2");
    assert!(has(&folder, "out.png", b"gAMA\0\x01\x86\xa0") && pixels(&folder, "out.png") == [64; 12]);
    folder.succeeds("image gamma.png out.jpg --avg 2");
    for name in ["gamma.png", "out.jpg"] {
        folder.succeeds(&format!("image {name} out.bmp --avg 2"));
        assert!(pixels(&folder, "out.bmp").iter().all(|level| level.abs_diff(137) <= 1), "{name}");
    }
    // Its samples are light already, so a border of 0 halves them.
    folder.succeeds("image gamma.png out.png --avg 1x8 --padding 0x2 --border 0 --linear");
    assert_eq!(pixels(&folder, "out.png"), [32; 12]);

    folder.succeeds("image code-points.png out.png --max 1 --labels");
    let reader = png::Decoder::new(std::io::Cursor::new(fs::read(folder.path("out.png")).unwrap()))
        .read_info()
        .unwrap();
    let info = reader.info();
    assert_eq!(info.coding_independent_code_points.map(|it| it.color_primaries), Some(12));
    assert!(
        info.srgb.is_some()
            && info.gama_chunk.is_some()
            && info.chrm_chunk.is_some()
            && info.palette.is_some()
    );
}

#[test]
fn a_jpeg_shows_what_is_clear_as_white() {
    let folder = Folder::with(&["logo.png"]);
    assert!(folder.succeeds("image logo.png out.jpg --avg 2").err.contains("on white"));
    let picture = image::open(folder.path("out.jpg")).unwrap().into_luma8();
    assert!(picture[(0, 0)][0] > 245 && picture[(8, 8)][0] < 25, "{picture:?}");
}

#[test]
fn a_thumbnail_has_any_size_and_the_pictures_mean() {
    let folder = Folder::new();
    image::GrayImage::from_raw(3, 2, vec![0, 90, 240, 0, 90, 240])
        .unwrap()
        .save(folder.path("in.png"))
        .unwrap();
    for (flags, want) in [
        ("2x1", &[30, 190][..]),
        ("2", &[30, 190]),
        ("1x1 --nodata 0", &[165]),
        ("1 --max 1x3", &[240]),
        ("1 --linear", &[154]),
    ] {
        folder.succeeds(&format!("image in.png out.png --size {flags}"));
        assert_eq!(pixels(&folder, "out.png"), want, "{flags}");
    }
    folder.succeeds("image PHOTO out.png --size 100");
    assert_eq!(image::image_dimensions(folder.path("out.png")).unwrap(), (100, 67));
    folder.fails("image in.png new.png --size 0x2", "none may be 0");
    folder.fails("image in.png new.png --size 2 --stride 2", "say how to pool");
}
