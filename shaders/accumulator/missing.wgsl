// Which of the input's elements are left out of their windows.

fn is_nodata(bits: u32) -> bool {
    return ((bits ^ params.nodata) & params.nodata_compared) == 0u;
}

fn is_missing(bits: u32) -> bool {
    if NODATA {
        return is_nodata(bits) | (IGNORE_NAN & input_is_nan(bits));
    } else {
        return IGNORE_NAN & input_is_nan(bits);
    }
}

// An element that adds nothing to a sum, and nothing to its tally if it has one.
fn blank_term() -> u32 {
    if NODATA {
        return params.nodata;
    } else {
        return select(input_zero(), INPUT_NAN, IGNORE_NAN);
    }
}
