//! Pictures as people have them.

use std::fs;

use image::{ColorType, DynamicImage, GenericImageView};

use crate::folder::{Folder, PHOTO};

fn with_sample(name: &str) -> Folder {
    let folder = Folder::new();
    fs::copy(format!("{}/tests/command/pictures/{name}", env!("CARGO_MANIFEST_DIR")), folder.path(name))
        .unwrap();
    folder
}

#[test]
fn every_format_gives_the_same_picture() {
    for name in [
        "progressive.JPG",
        "cmyk.jpeg",
        "rotated.jpg",
        "palette.PNG",
        "lzw.Tiff",
        "lossless.webp",
        "lossy.webp",
        "palette.bmp",
        "still.gif",
    ] {
        let folder = with_sample(name);
        folder.succeeds(&format!("image {name} out.png --avg 16"));
        let pooled = image::open(folder.path("out.png")).unwrap().into_rgb8();
        assert_eq!(pooled.dimensions(), (2, 1), "{name}");
        // Lossy WebP smears colour across the edge; these are the means of Pillow's decoding of it.
        let want = if name == "lossy.webp" { [197, 40, 42, 43, 40, 196] } else { [200, 40, 40, 40, 40, 200] };
        let close = pooled.iter().zip(want).all(|(got, want)| got.abs_diff(want) <= 3);
        assert!(close, "{name}: {:?}", pooled.as_raw());
    }
}

#[test]
fn several_frames_are_refused_by_name() {
    for (name, why) in
        [("frames.gif", "animated GIF"), ("frames.webp", "animated WebP"), ("frames.png", "animated PNG")]
    {
        with_sample(name).fails(&format!("image {name} out.png --max 2"), why);
    }
}

#[test]
fn depth_and_channels_are_kept_or_their_loss_is_said() {
    let folder = Folder::new();
    for color in
        [ColorType::L8, ColorType::La8, ColorType::L16, ColorType::La16, ColorType::Rgb16, ColorType::Rgba16]
    {
        DynamicImage::new(4, 2, color).save(folder.path("in.png")).unwrap();
        folder.succeeds("image in.png out.PNG --avg 2");
        assert_eq!(image::open(folder.path("out.PNG")).unwrap().color(), color);
    }
    assert!(!folder.succeeds("image in.png out.TIF --max 2").err.contains("note"));
    assert_eq!(image::open(folder.path("out.TIF")).unwrap().color(), ColorType::Rgba16);
    for name in ["out.jpg", "out.webp", "out.bmp", "out.gif"] {
        assert!(
            folder.succeeds(&format!("image in.png {name} --max 2")).err.contains("not 16-bit ones"),
            "{name}"
        );
        assert_eq!(image::open(folder.path(name)).unwrap().dimensions(), (2, 1));
    }
}

#[test]
fn transparent_pixels_lend_no_colour_to_an_average() {
    let folder = Folder::new();
    let pixels = vec![200, 0, 10, 255, 0, 255, 0, 0, 9, 9, 9, 0, 7, 7, 7, 0];
    image::RgbaImage::from_raw(4, 1, pixels).unwrap().save(folder.path("in.png")).unwrap();
    for flags in ["", " --linear"] {
        folder.succeeds(&format!("image in.png out.png --avg 1x2{flags}"));
        assert_eq!(image::open(folder.path("out.png")).unwrap().as_bytes(), [200, 0, 10, 128, 0, 0, 0, 0]);
    }
}

#[test]
fn black_and_white_average_to_half_the_light() {
    let folder = Folder::new();
    image::GrayImage::from_raw(2, 1, vec![0, 255]).unwrap().save(folder.path("in.png")).unwrap();
    for (flags, want) in [("", 128), (" --linear", 188)] {
        folder.succeeds(&format!("image in.png out.png --avg global{flags}"));
        assert_eq!(image::open(folder.path("out.png")).unwrap().as_bytes(), [want]);
    }
    folder.fails("image in.png new.png --max 1 --linear", "--linear is for --avg");
}

#[test]
fn a_header_that_claims_too_much_is_refused() {
    let folder = with_sample("palette.bmp");
    let mut bytes = fs::read(folder.path("palette.bmp")).unwrap();
    bytes[18..26].copy_from_slice(&[60_000_u32.to_le_bytes(); 2].concat());
    fs::write(folder.path("huge.bmp"), bytes).unwrap();
    folder.fails("image huge.bmp out.png --max 2", "60000 x 60000 pixels");
}

#[test]
fn image_pools_the_photo_and_shows_where_the_argmax_fell() {
    let folder = Folder::new();
    folder.succeeds("image PHOTO max.png --max 3 --stride 2 --sheet sheet.png");
    folder.succeeds("image PHOTO winners.PNG --argmax 2");
    let open = |path| image::open(path).unwrap().into_rgb8();
    let [photo, max, winners, sheet] =
        [PHOTO.into(), folder.path("max.png"), folder.path("winners.PNG"), folder.path("sheet.png")]
            .map(open);
    let window = |image: &image::RgbImage, x: u32, y: u32, taps: u32, channel: usize| -> Vec<u8> {
        (0..taps * taps).map(|tap| image[(2 * x + tap % taps, 2 * y + tap / taps)][channel]).collect()
    };
    assert_eq!((max.dimensions(), winners.dimensions()), ((225, 149), photo.dimensions()));
    for (x, y, pixel) in max.enumerate_pixels() {
        for channel in 0..3 {
            assert_eq!(Some(pixel[channel]), window(&photo, x, y, 3, channel).into_iter().max());
            let kept: u32 = window(&winners, x, y, 2, channel).into_iter().map(u32::from).sum();
            assert_eq!(Some(kept as u8), window(&photo, x, y, 2, channel).into_iter().max());
        }
    }
    assert!(sheet.width() > 3 * 450 && sheet.height() > 2 * 300);
}

#[test]
fn image_keeps_16_bits_and_reads_and_writes_jpeg() {
    let folder = Folder::new();
    image::ImageBuffer::<image::Luma<u16>, _>::from_raw(2, 2, vec![1000, 60_001, 3, 4])
        .unwrap()
        .save(folder.path("deep.png"))
        .unwrap();
    folder.succeeds("image deep.png out.png --max global");
    assert_eq!(image::open(folder.path("out.png")).unwrap().as_luma16().unwrap().as_raw(), &[60_001]);
    folder.succeeds("image PHOTO half.jpg --avg 2");
    folder.succeeds("image half.jpg quarter.png --min 2x3 --padding same");
    assert_eq!(image::image_dimensions(folder.path("quarter.png")).unwrap(), (75, 75));
}

#[test]
fn the_argmax_of_a_picture_with_alpha_is_opaque() {
    let folder = Folder::new();
    image::GrayAlphaImage::from_raw(2, 1, vec![3, 255, 9, 255])
        .unwrap()
        .save(folder.path("alpha.png"))
        .unwrap();
    folder.succeeds("image alpha.png out.png --argmax 1x2 --sheet sheet.png");
    assert_eq!(image::open(folder.path("out.png")).unwrap().as_luma8().unwrap().as_raw(), &[0, 9]);
}

#[test]
fn medians_modes_borders_and_nodata_have_flags() {
    let folder = Folder::new();
    image::GrayImage::from_raw(4, 1, vec![90, 0, 30, 30]).unwrap().save(folder.path("in.png")).unwrap();
    let pooled = |flags: &str| {
        folder.succeeds(&format!("image in.png out.png {flags}"));
        image::open(folder.path("out.png")).unwrap().into_bytes()
    };
    assert_eq!(pooled("--median 1x3 --stride 1 --border edge"), [90, 30, 30, 30]);
    assert_eq!(pooled("--mode 1x4"), [30]);
    assert_eq!(pooled("--avg 1x3 --stride 1 --border reflect"), [30, 40, 20, 30]);
    assert_eq!(pooled("--avg 1x3 --stride 1 --border 210"), [100, 40, 20, 90]);
    assert_eq!(pooled("--avg 1x2 --nodata 0"), [90, 30]);
    assert_eq!(pooled("--avg 1x2 --nodata 30 --linear"), [64, 30]);
    folder.fails("image in.png new.png --avg 1x2 --nodata -1", "u8 can't hold -1");
    folder.fails("image in.png new.png --avg 1x2 --border wrap", "edge, reflect, symmetric or a number");

    // A transparent border fades the edge, and doesn't darken it.
    image::GrayAlphaImage::from_raw(1, 1, vec![200, 255]).unwrap().save(folder.path("in.png")).unwrap();
    assert_eq!(pooled("--avg 1x3 --border 0"), [200, 85]);
}

#[test]
fn odd_files_are_turned_or_refused_quickly() {
    let folder = Folder::with(&["exif-prefix.webp", "huge-canvas.gif"]);
    assert!(folder.succeeds("image exif-prefix.webp out.png --max 1").err.contains("its EXIF data"));
    assert_eq!(image::open(folder.path("out.png")).unwrap().dimensions(), (2, 4));
    folder.fails("image huge-canvas.gif out.gif --max 2", "its 35 bytes");
}

#[test]
fn steps_are_applied_in_their_order_by_image_and_by_run() {
    let folder = Folder::new();
    let line = [0_u8, 9, 0, 0, 7, 7, 0, 7, 7, 7];
    image::GrayImage::from_raw(10, 1, line.to_vec()).unwrap().save(folder.path("in.png")).unwrap();
    folder.save("in.npy", &[1, 10], &line);
    for (flags, want) in [
        ("--open 1x2", &[0, 0, 0, 0, 7, 7, 0, 7, 7, 7][..]),
        ("--close 1x2", &[9, 9, 0, 0, 7, 7, 7, 7, 7, 7]),
        ("--close 1x2 --open 1x3", &[9, 9, 0, 0, 7, 7, 7, 7, 7, 7]),
        ("--open 1x3 --close 1x2 --max 1x5", &[0, 7]),
        ("--max 1x2 --min 1x5", &[0]),
        ("--avg 1x2 --max 1x2", &[5, 7]),
    ] {
        folder.succeeds(&format!("image in.png out.png {flags}"));
        assert_eq!(image::open(folder.path("out.png")).unwrap().as_bytes(), want, "{flags}");
        folder.succeeds(&format!("run --bare in.npy out.npy {flags}"));
        assert_eq!(folder.load::<u8>("out.npy").1, want, "{flags}");
    }
    folder.fails("image in.png out.png --open 3 --stride 2", "keep the size");
    folder.fails("image in.png out.png", "say how to pool");
    folder.fails(r#"run in.npy out.npy --max 2 --op {"reduce":"max","window":2}"#, "none of the short flags");
}
