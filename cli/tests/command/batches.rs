//! Many files in one command.

use std::fs;

use crate::folder::Folder;

fn with_pictures() -> Folder {
    let folder = Folder::new();
    fs::create_dir_all(folder.path("in/deeper")).unwrap();
    for (name, level) in [("a.png", 10), ("b.PNG", 20), ("c.bmp", 30)] {
        image::GrayImage::from_raw(3, 2, vec![0, level, 0, 0, 0, 0])
            .unwrap()
            .save(folder.path("in").join(name))
            .unwrap();
    }
    fs::write(folder.path("in/notes.txt"), "").unwrap();
    fs::write(folder.path("in/._a.png"), "what macOS leaves beside a file").unwrap();
    folder
}

#[test]
fn a_folder_is_pooled_into_another_and_each_note_is_given_once() {
    let folder = with_pictures();
    let said = folder.succeeds("image in out --max 2").err;
    assert_eq!(folder.names("out"), ["a.png", "b.PNG", "c.bmp"]);
    assert_eq!(image::open(folder.path("out/b.PNG")).unwrap().as_bytes(), [20]);
    let count = |text| said.matches(text).count();
    assert_eq!(
        [count("device: "), count("rounding down"), count("2 of the folder's"), count("wrote 3 of 3")],
        [1; 4],
        "{said}"
    );

    folder.succeeds("image in/a.png in/c.bmp --out-dir new/tiffs --format tif --max 2");
    assert_eq!(folder.names("new/tiffs"), ["a.tif", "c.tif"]);
    folder.succeeds("run new/tiffs in.npy arrays/ --format npy --max 1");
    assert_eq!(folder.load::<u8>("arrays/a.npy").1, [10]);
    assert_eq!(folder.names("arrays"), ["a.npy", "c.npy", "in.npy"]);
}

#[test]
fn a_bad_file_is_reported_and_the_rest_are_written() {
    let folder = with_pictures();
    fs::write(folder.path("in/b.PNG"), "damaged").unwrap();
    let ran = folder.run_with("image in missing.png --out-dir out --max 2", &[]);
    let says = ["cannot read in", "cannot read missing.png", "wrote 2 of 4"]
        .iter()
        .all(|text| ran.err.contains(text));
    assert!(ran.code == 1 && says, "{}", ran.err);
    assert_eq!(folder.names("out"), ["a.png", "c.bmp"]);
}

#[test]
fn no_result_replaces_an_input_or_another_result() {
    let folder = with_pictures();
    let original = fs::read(folder.path("in/a.png")).unwrap();
    folder.fails("image in in --max 2", "would replace an input");
    folder.fails("image in/a.png in/b.PNG in/c.bmp --max 2", "--out-dir");
    assert_eq!(fs::read(folder.path("in/a.png")).unwrap(), original);

    fs::copy(folder.path("in/c.bmp"), folder.path("in/a.bmp")).unwrap();
    let ran = folder.run_with("image in out --max 2 --format png", &[]);
    assert!(ran.code == 1 && ran.err.contains("already") && ran.err.contains("wrote 3 of 4"), "{}", ran.err);
}
