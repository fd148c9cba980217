// From elements to the adaptive windows that they are in. Those are adaptive windows too, with the
// two sizes swapped.

// The outputs whose windows touch the elements from `first` to `last`.
fn outputs_over(first: vec4<u32>, last: vec4<u32>) -> Span {
    let start = inverse_window(first).start;
    let end = inverse_window(last);
    return Span(start, end.start + end.taps - start);
}
