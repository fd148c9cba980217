//! `ndarray` arrays and `image` buffers, in and out.

use image::{ImageBuffer, Rgb};
use ndarray::{Array2, Array3, Array4, ArrayD, Axis, Slice};
use wgpu_pooling::{ErrorKind, Pool, TensorView};

use crate::support::{poolers, reference};

#[test]
fn an_array_gives_the_same_result_however_it_lies_in_memory() {
    let whole = Array4::from_shape_fn((2, 6, 8, 9), |(n, c, y, x)| {
        ((n + 3 * c + 17 * y + 5 * x) * 7919 % 211) as i16
    });
    let views = [
        whole.view(),
        whole.view().permuted_axes([0, 3, 1, 2]),
        whole.slice_axis(Axis(3), Slice::new(0, None, 2)),
        whole.slice_axis(Axis(2), Slice::new(0, None, -1)),
    ];
    let op = Pool::argmax([2, 3]).stride([1, 2]);
    for view in views {
        let elements: Vec<_> = view.iter().copied().collect();
        let want = reference().run_blocking(&op, TensorView::new(&elements, view.shape()).unwrap()).unwrap();
        for pooler in poolers() {
            let got = pooler.run_blocking(&op, &view).unwrap();
            assert_eq!(got, want);
            let array: Array4<i16> = got.values.to_array().unwrap();
            assert_eq!(
                Some(array[[1, 2, 3, 1]]),
                (0..6).map(|tap| view[[1, 2, 3 + tap / 3, 2 + tap % 3]]).max()
            );
        }
    }
}

#[test]
fn a_volume_of_f64_is_pooled_along_every_axis_and_a_picture_along_those_that_are_named() {
    let volume =
        Array3::from_shape_fn((6, 8, 10), |(z, y, x)| 1_700_000_000.0 + (100 * z + 10 * y + x) as f64);
    let picture = Array3::from_shape_fn((4, 6, 3), |(.., channel)| 100 * channel as u8);
    for pooler in &poolers()[1..] {
        let pooled: Array3<f64> =
            pooler.run_blocking(&Pool::max(2), &volume).unwrap().values.to_array().unwrap();
        assert_eq!((pooled.dim(), pooled[[0, 0, 1]]), ((3, 4, 5), 1_700_000_113.0));
        assert_eq!(
            pooler.run_blocking(&Pool::avg(2), &picture).unwrap_err().kind(),
            ErrorKind::AmbiguousAxes
        );
        let small = pooler.run_blocking(&Pool::avg(2).axes([0, 1]), &picture).unwrap().values;
        assert_eq!(small.as_slice::<u8>().unwrap(), [[0, 100, 200]; 6].concat());
    }
}

#[test]
fn an_array_of_the_wrong_type_or_rank_is_refused() {
    let tensor = TensorView::new(&[1_u8, 2], [1, 1, 2]).unwrap().to_tensor().unwrap();
    let (flat, float): (Result<Array2<u8>, _>, Result<ArrayD<f32>, _>) =
        (tensor.to_array(), tensor.to_array());
    assert_eq!(flat.unwrap_err().to_string(), "invalid shape: [1, 1, 2] doesn't fit an array of 2 axes");
    assert_eq!(float.unwrap_err().to_string(), "invalid dtype: the tensor holds u8, not f32");
}

#[test]
fn an_image_keeps_its_depth_and_channels() {
    let image = ImageBuffer::from_fn(9, 4, |x, y| Rgb([x as u16, 1000 * y as u16, 60_000]));
    for pooler in poolers() {
        let pooled = pooler.run_image_blocking(&Pool::max([2, 3]), &image).unwrap();
        assert_eq!(pooled, ImageBuffer::from_fn(3, 2, |x, y| image[(3 * x + 2, 2 * y + 1)]));
        for op in [Pool::argmax(2), Pool::avg(2).output_type(wgpu_pooling::DType::F32)] {
            assert_eq!(pooler.run_image_blocking(&op, &image).unwrap_err().code(), "descriptor");
        }
    }
}
