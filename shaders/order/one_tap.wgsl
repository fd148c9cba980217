// Stands in for `quantile.wgsl` where the result is one of the taps.

const BETWEEN = false;

fn place_among(count: u32) -> vec2<u32> {
    return vec2(count / 2u, 0u);
}

fn picked(ranks: vec2<i32>, fraction: u32, is_settled: bool) -> Acc {
    return Acc(ranks.x, 0);
}
