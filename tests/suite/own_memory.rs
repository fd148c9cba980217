//! `Pooler::run_into` and `Tensor::into_vec`.

use wgpu_pooling::half::f16;
use wgpu_pooling::{Backend, Element, Pool, Pooler, TensorView};

fn open(backend: Backend) -> Pooler {
    Pooler::with_backend_blocking(backend).unwrap()
}

#[test]
fn every_back_end_fills_the_callers_slices_and_nothing_beside_them() {
    let bytes: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(3 * 30 * 45).collect();
    let (op, input) = (Pool::argmax([2, 3]), TensorView::new(&bytes, [1, 3, 30, 45]).unwrap());
    let want = open(Backend::Reference).run_blocking(&op, &input).unwrap();
    let in_slabs = open(Backend::Gpu).with_memory_budget(6000);
    for pooler in Backend::ALL.iter().copied().map(open).chain([in_slabs]) {
        // The slice is neither aligned nor a whole number of words long.
        let (mut values, mut indices) = ([7_u8; 677], [7; 675]);
        pooler.run_into_blocking(&op, &input, &mut values[1..676], Some(&mut indices)).unwrap();
        assert_eq!(values[..], [&[7], want.values.as_bytes(), &[7]].concat());
        assert_eq!(Some(&indices[..]), want.indices.as_deref());
    }
}

#[test]
fn running_into_a_slice_allocates_no_result() {
    let (pooler, ones, mut values) = (open(Backend::Cpu), vec![1.0_f32; 1 << 17], vec![0.0_f32; 1 << 16]);
    let input = TensorView::new(&ones, [1, 1, 1024, 128]).unwrap();
    let used = allocation_counter::measure(|| {
        pooler.run_into_blocking(&Pool::max([2, 1]), &input, &mut values, None).unwrap();
    });
    assert!(values == ones[..1 << 16] && used.bytes_max < 1 << 17, "{used:?}");
}

#[test]
fn slices_that_dont_suit_the_call_are_refused_by_name() {
    let (pooler, input) =
        (open(Backend::Cpu), TensorView::new(&[1.0_f32, 5.0, 3.0, 2.0], [1, 1, 4]).unwrap());
    let (max, argmax) = (Pool::max(2), Pool::argmax(2));
    let refusals = [
        (
            pooler.run_into_blocking(&max, &input, &mut [0_u8; 2], None),
            "output: it is u8, but the job's is f32",
        ),
        (
            pooler.run_into_blocking(&max, &input, &mut [0.0_f32; 3], None),
            "has 2 elements, and its slice has 3",
        ),
        (
            pooler.run_into_blocking(&max, &input, &mut [0.0_f32; 2], Some(&mut [0; 2])),
            "indices: the descriptor gives none",
        ),
        (pooler.run_into_blocking(&argmax, &input, &mut [0.0_f32; 2], None), "they need a slice"),
        (
            pooler.run_into_blocking(&argmax, &input, &mut [0.0_f32; 2], Some(&mut [0])),
            "indices: the pooled shape",
        ),
    ];
    for (result, reason) in refusals {
        let error = result.unwrap_err();
        assert!(error.code() == "binding" && error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn a_tensor_of_any_element_size_becomes_a_vector_without_a_copy() {
    fn check<T: Element + PartialEq + std::fmt::Debug>(elements: [T; 3]) {
        let tensor = TensorView::new(&elements, [1, 1, 3]).unwrap().to_tensor().unwrap();
        assert_eq!(tensor.clone().into_vec::<i16>().unwrap_err().code(), "tensor");
        let address = tensor.as_bytes().as_ptr().addr();
        let vector = tensor.into_vec::<T>().unwrap();
        assert_eq!((vector.as_ptr().addr(), &vector[..]), (address, &elements[..]));
    }
    check([1_i8, -2, 3]);
    check([1.0, -2.0, 3.0].map(f16::from_f32));
    check([1.0_f32, -2.0, 3.0]);
}
