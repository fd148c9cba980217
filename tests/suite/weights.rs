//! Weights and area windows, worked by hand. The random problems of the other files draw them too.

use wgpu_pooling::{Border, DType, Divisor, Job, Peaks, Pool, Reduce, Saved, TensorInfo, TensorView, Window};

use crate::support::lines::{gives, line};
use crate::support::poolers;
use crate::support::textures::refused;

#[test]
fn a_tap_of_no_weight_is_missing_whatever_its_value() {
    let input = line(&[1.0_f32, f32::NAN, 3.0, 8.0, f32::INFINITY, 2.0]);
    let input = input.with_weights(line(&[3.0_f32, 0.0, 1.0, 0.5, 0.0, 1.5])).unwrap();
    gives(&Pool::avg(3), &input, &[1.5, 3.5]);
    gives(&Pool::new(Reduce::Sum, 3), &input, &[6.0, 7.0]);
    gives(&Pool::max(3), &input, &[3.0, 8.0]);
    gives(&Pool::median(3), &input, &[3.0, 8.0]);
    gives(&Pool::new(Reduce::L2, 3), &input, &[10_f64.sqrt(), 68_f64.sqrt()]);
}

#[test]
fn a_border_extends_the_weights() {
    let input = line(&[10_u8, 40]).with_weights(line(&[2_u8, 1])).unwrap();
    let mean = |border| Pool::avg(3).stride(1).padding(1).border(border);
    gives(&mean(Border::Edge), &input, &[16.0, 25.0]);
    gives(&mean(Border::Constant(20.into())), &input, &[20.0, 20.0]);
}

#[test]
fn one_attention_mask_serves_every_feature() {
    let (tokens, mask) = ([1.0_f32, 10.0, 3.0, 30.0, 99.0, 99.0], [1_u8, 1, 0]);
    let tokens = TensorView::new(&tokens, [1, 3, 2]).unwrap();
    let tokens = tokens.with_weights(TensorView::new(&mask, [1, 3, 1]).unwrap()).unwrap();
    gives(&Pool::avg(Window::Global).axes([1]), &tokens, &[2.0, 20.0]);
}

#[test]
fn a_mask_is_pooled_into_the_mask_of_the_result() {
    let op = Pool::avg(2).padding([[2, 0]]).nodata(9).border(Border::Constant(0.into()));
    gives(&op.for_mask(), &line(&[0_u8, 0, 0, 1]), &[1.0, 0.0, 1.0]);
}

#[test]
fn area_windows_share_the_elements_that_they_cut() {
    let input = line(&[10.0_f32, 20.0, 60.0]);
    gives(&Pool::avg(Window::area(2)), &input, &[20.0 / 1.5, 70.0 / 1.5]);
    gives(&Pool::new(Reduce::Sum, Window::area(2)), &input, &[20.0, 70.0]);
    gives(&Pool::min(Window::area(2)), &input, &[10.0, 20.0]);

    let rows = TensorView::new(&[10.0_f32, 20.0, 60.0, 1.0, 2.0, 6.0], [1, 1, 2, 3]).unwrap();
    gives(&Pool::new(Reduce::Sum, Window::area([2, 2])), &rows, &[20.0, 70.0, 2.0, 7.0]);
}

#[test]
fn nodata_and_no_weight_are_no_peaks_and_hide_none() {
    let input = line(&[1_i16, 5, 99, 0, 3, 70, 2]).with_weights(line(&[1_u8, 1, 1, 1, 1, 0, 1])).unwrap();
    for pooler in poolers() {
        let found = pooler.peaks_blocking(&Peaks::new(3, 9).nodata(99), input.clone()).unwrap();
        assert_eq!(found.iter().map(|peak| peak.x).collect::<Vec<_>>(), [1, 4, 6], "{}", pooler.backend());
    }
}

#[test]
fn what_weights_cannot_do_is_refused_by_name() {
    let (values, pooler) = (line(&[1.0_f32, 2.0]), &poolers()[1]);
    for weights in [[1.0, -1.0], [f32::NAN, 1.0], [f32::INFINITY, 1.0]] {
        refused(values.clone().with_weights(line(&weights)), "tensor", "finite and not negative");
    }
    refused(values.clone().with_weights(line(&[1_u8; 3])), "tensor", "[1, 1, 3]");
    refused(values.clone().with_weights(line(&[1_i32; 2])), "tensor", "u8 or f32");
    let weighted = values.with_weights(line(&[1_u8; 2])).unwrap();
    let error = Job::forward(&Pool::avg(2).divisor(Divisor::Full), weighted.info()).unwrap_err();
    assert!(error.to_string().contains("weights"), "{error}");
    let error = pooler
        .backward_blocking(&Pool::avg(2), line(&[1.0_f32]), Saved::input(weighted.clone()))
        .unwrap_err();
    assert!(error.to_string().contains("weights"), "{error}");
    let plain = Job::forward(&Pool::avg(2), &TensorInfo::new(DType::F32, [1, 1, 2])).unwrap();
    refused(plain.with_input(weighted.info()), "tensor", "the job's are none");
}
