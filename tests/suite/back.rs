//! Gradients and unpooling.

use fastrand::Rng;
use wgpu_pooling::{
    Border, DType, Divisor, Job, Layout, Nan, Pool, Program, Quantization, Reduce, Rounding, Saved, Target,
    TensorInfo, TensorView, Window,
};

use crate::support::{data, poolers};

fn line<T: wgpu_pooling::Element>(elements: &[T]) -> TensorView<'_> {
    TensorView::new(elements, [1, 1, elements.len()]).unwrap()
}

#[test]
fn gradients_match_finite_differences() {
    let cases = [
        (Pool::max([3, 2]).stride([2, 1]).padding(1), vec![1, 2, 5, 4]),
        (
            Pool::min([2, 2, 3]).stride(1).dilation([1, 2, 1]).layout(Layout::ChannelsLast),
            vec![1, 3, 4, 4, 2],
        ),
        (
            Pool::avg([3, 2]).stride(2).padding(1).rounding(Rounding::Ceil).divisor(Divisor::Padded),
            vec![2, 1, 6, 5],
        ),
        (Pool::avg(Window::adaptive([3, 7])), vec![1, 1, 7, 5]),
        (Pool::avg([7, 6]).stride(1).padding(3), vec![1, 1, 8, 9]),
        (Pool::new(Reduce::Sum, 4).stride(3).padding([[2, 3]]), vec![1, 3, 11]),
        (Pool::max(Window::Global), vec![2, 2, 3, 4]),
    ];
    let mut rng = Rng::with_seed(3);
    for pooler in poolers() {
        for (op, shape) in &cases {
            // Values a whole unit apart, so that a step of a quarter changes no winner.
            let mut input: Vec<_> =
                (0..shape.iter().product()).map(|number: usize| number as f32 - 20.0).collect();
            rng.shuffle(&mut input);
            let pooled_shape = op.output_shape(shape).unwrap();
            let weights: Vec<_> =
                (0..pooled_shape.iter().product()).map(|_: usize| rng.f32() - 0.5).collect();
            let loss = |number: usize, step: f32| {
                let mut moved = input.clone();
                moved[number] += step;
                let pooled = pooler.run_blocking(op, TensorView::new(&moved, &shape[..]).unwrap()).unwrap();
                data::values(&pooled.values)
                    .iter()
                    .zip(&weights)
                    .map(|(value, &weight)| value * f64::from(weight))
                    .sum::<f64>()
            };

            let saved = Saved::input(TensorView::new(&input, &shape[..]).unwrap());
            let gradient = pooler
                .backward_blocking(op, TensorView::new(&weights, pooled_shape).unwrap(), saved)
                .unwrap();
            for (number, got) in data::values(&gradient.values).into_iter().enumerate() {
                let slope = (loss(number, 0.25) - loss(number, -0.25)) / 0.5;
                assert!(
                    (got - slope).abs() < 1e-4,
                    "{}: element {number} is {got}, not {slope}",
                    op.to_json()
                );
            }
        }
    }
}

#[test]
fn overlapping_windows_add_whether_the_indices_are_saved_or_found() {
    let (op, input) = (Pool::argmax(2).stride(1), line(&[1.0_f32, 5.0, 2.0, 2.0]));
    for pooler in poolers() {
        for saved in [Saved::input(&input), Saved::info(input.info()).with_indices(&[1, 1, 2])] {
            let gradient = pooler.backward_blocking(&op, line(&[1.0_f32, 10.0, 100.0]), saved).unwrap();
            assert_eq!(data::values(&gradient.values), [0.0, 11.0, 100.0, 0.0]);
        }
    }
}

#[test]
fn an_ignored_nan_gets_no_gradient_and_leaves_the_divisor() {
    let input = line(&[f32::NAN, 1.0, 2.0, f32::NAN, f32::NAN, f32::NAN]);
    for pooler in poolers() {
        let back = |op: Pool| {
            pooler
                .backward_blocking(&op.nan(Nan::Ignore), line(&[6.0_f32, 6.0]), Saved::input(&input))
                .unwrap()
        };
        assert_eq!(data::values(&back(Pool::avg(3)).values), [0.0, 3.0, 3.0, 0.0, 0.0, 0.0]);
        assert_eq!(data::values(&back(Pool::max(3)).values), [0.0, 0.0, 6.0, 0.0, 0.0, 0.0]);
    }
}

#[test]
fn unpool_keeps_the_later_value_ignores_strays_and_fills_with_real_zeros() {
    let values = line(&[7_u8, 8, 9, 10]).with_quantization(Quantization::new(1.0, 3));
    for pooler in poolers() {
        let output =
            pooler.unpool_blocking(&Pool::argmax(2).stride(1), &values, &[1, 1, 0, 4], &[1, 1, 5]).unwrap();
        assert_eq!(output.values.as_slice::<u8>().unwrap(), [3, 8, 3, 3, 10]);
    }
}

#[test]
fn going_back_uses_no_atomics_even_for_odd_rows_of_narrow_elements() {
    let (op, input) = (Pool::argmax(3).stride(2), TensorInfo::new(DType::F16, [1, 3, 7, 9]));
    let pooled = Job::forward(&op, &input).unwrap().output().clone();
    for job in [Job::backward(&op, &input, &pooled), Job::unpool(&op, &pooled, input.shape())] {
        let program = Program::new(&job.unwrap(), &Target::default()).unwrap();
        assert!(program.dispatches().iter().all(|dispatch| !dispatch.wgsl().contains("atomic<")));
    }
}

#[test]
fn a_backward_pass_gives_the_same_bits_every_time() {
    let mut rng = Rng::with_seed(4);
    let gradient: Vec<_> = (0..4 * 90 * 91).map(|_| rng.f32() - 0.5).collect();
    let gradient = TensorView::new(&gradient, [1, 4, 90, 91]).unwrap();
    for pooler in poolers() {
        let run = || {
            pooler
                .backward_blocking(
                    &Pool::avg(5).stride(1).padding(2),
                    &gradient,
                    Saved::info(gradient.info()),
                )
                .unwrap()
        };
        let first = run();
        assert!((0..5).all(|_| run() == first));
    }
}

#[test]
fn what_makes_no_sense_going_back_is_refused_by_name() {
    let pooler = &poolers()[0];
    let (input, two) = (line(&[0.0_f32; 4]), line(&[0.0_f32; 2]));
    let backward = |op: Pool, saved| pooler.backward_blocking(&op, &two, saved).unwrap_err().to_string();
    let unpool = |op: Pool, indices, length| {
        pooler.unpool_blocking(&op, &two, indices, &[1, 1, length]).unwrap_err().to_string()
    };
    let integers = TensorInfo::new(DType::U8, [1, 1, 4]);
    let refusals = [
        (backward(Pool::median(2), Saved::input(&input)), "median has no backward"),
        (backward(Pool::new(Reduce::L2, 2), Saved::info(input.info())), "l2 needs the forward input"),
        (backward(Pool::avg(2).nodata(0), Saved::input(&input)), "invalid nodata"),
        (backward(Pool::avg(2).border(Border::Edge), Saved::input(&input)), "invalid border"),
        (backward(Pool::max(2).clamp(0.0, None), Saved::input(&input)), "invalid clamp"),
        (backward(Pool::avg(2), Saved::info(&integers)), "float tensor, not u8"),
        (backward(Pool::avg(4), Saved::input(&input)), "gradient has shape [1, 1, 2]"),
        (backward(Pool::max(2), Saved::info(input.info())), "forward input or its indices"),
        (backward(Pool::avg(2).nan(Nan::Ignore), Saved::info(input.info())), "needs the forward input"),
        (backward(Pool::max(2), Saved::info(input.info()).with_indices(&[0, 2])), "how they are numbered"),
        (unpool(Pool::max(2), &[0, 2], 4), "invalid indices"),
        (unpool(Pool::argmax(2), &[0, 2], 6), "pools to [1, 1, 3]"),
        (unpool(Pool::argmax(2), &[0], 4), "there are 1"),
        (unpool(Pool::argmax(2).clamp(0.0, 1.0), &[0, 2], 4), "invalid clamp"),
    ];
    for (message, expected) in refusals {
        assert!(message.contains(expected), "\"{message}\" lacks \"{expected}\"");
    }
}
