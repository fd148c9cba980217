//! `peaks`.

use crate::folder::{Folder, PHOTO};

#[test]
fn every_back_end_prints_a_column_for_each_axis() {
    let folder = Folder::new();
    folder.save("line.npy", &[2, 1, 3], &[0.1_f32, 0.0, 0.3, -1.0, -2.0, f32::NAN]);
    folder.save("volume.npy", &[1, 2, 3], &[u32::MAX - 1, 0, 0, 0, 0, u32::MAX]);
    folder.save("plain.npy", &[2, 2], &[1_u8, 1, 7, 1]);
    folder.save("slope.npy", &[2, 6], &[1_u8, 4, 3, 0, 0, 0, 0, 0, 0, 0, 3, 3]);
    let prints = [
        ("in.npy --window 3 --limit 100", "batch,channel,y,x,value\n0,0,0,1,9.0\n"),
        ("in.npy --window 1x3 --limit 2 --minima", "batch,channel,y,x,value\n0,0,0,0,1.0\n0,0,0,2,2.0\n"),
        ("in.npy --window 1x3 --margin 0x2", "batch,channel,y,x,value\n"),
        ("line.npy --threshold -1.5 --axes -1", "batch,channel,x,value\n0,0,2,0.3\n0,0,0,0.1\n1,0,0,-1.0\n"),
        ("slope.npy --subpixel", "batch,channel,y,x,value\n0,0,0.0000,1.2500,4\n0,0,1.0000,4.5000,3\n"),
        ("plain.npy", "batch,channel,y,x,value\n0,0,1,0,7\n"),
        ("volume.npy --bare --threshold 4294967294", "batch,channel,z,y,x,value\n0,0,0,1,2,4294967295\n"),
    ];
    for backend in ["gpu", "cpu", "reference"] {
        for (flags, csv) in prints {
            assert_eq!(folder.succeeds(&format!("peaks {flags} --backend {backend}")).out, csv, "{flags}");
        }
    }
}

#[test]
fn a_picture_and_a_file_that_is_larger_than_a_slab_are_searched() {
    let folder = Folder::new();
    std::fs::copy(PHOTO, folder.path("photo.png")).unwrap();
    let found = folder.succeeds("peaks photo.png --per-channel --limit 1").out;
    assert_eq!(found.lines().map(|line| &line[..4]).collect::<Vec<_>>(), ["batc", "0,0,", "0,1,", "0,2,"]);
    let mut rng = fastrand::Rng::with_seed(1);
    let map: Vec<_> = (0..900 * 900).map(|_| rng.u32(..1 << 20)).collect();
    folder.save("map.npy", &[1, 1, 900, 900], &map);
    let whole = folder.succeeds("peaks map.npy --window 5 --limit 4294967295").out;
    assert!(whole.lines().count() > 10_000);
    assert!(whole == folder.succeeds("peaks map.npy --window 5 --limit 4294967295 --slab-mib 1").out);
}

#[test]
fn mistakes_are_named() {
    let folder = Folder::new();
    folder.save("six.npy", &[1, 1, 1, 1, 2, 2], &[1_u8; 4]);
    folder.fails("peaks in.npy --window 2", "2 must be odd");
    folder.fails("peaks in.npy --limit 0", "invalid limit");
    folder.fails("peaks six.npy", "name the axes");
    folder.fails("peaks missing.npy", "cannot read missing.npy");
}
