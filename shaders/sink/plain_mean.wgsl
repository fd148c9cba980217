// The mean of a few plain integers, by multiplying. The planner has checked that it is exact for
// every sum, and the quotient takes the highest bits of the product.

fn result(acc: Acc, at: vec4<u32>) -> Outcome {
    return quotient_outcome((acc.x * params.quotient_multiplier + params.quotient_addend) >> (32u - OUTPUT_BITS), acc, at);
}
