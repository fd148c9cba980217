// The highest of a bin's samples, by keys that put NaN above everything. The key 0 stands for no sample.

alias Binned = u32;

fn binned(value: f32) -> Binned {
    let bits = bitcast<u32>(value);
    return select(select(bits | 0x80000000u, ~bits, bits >= 0x80000000u), 0xffffffffu, (bits & 0x7fffffffu) > 0x7f800000u);
}

fn together(a: Binned, b: Binned) -> Binned {
    return max(a, b);
}

fn value_of_bin(all: Binned, count: f32) -> f32 {
    return bitcast<f32>(select(select(~all, all & 0x7fffffffu, all >= 0x80000000u), 0u, all == 0u));
}
