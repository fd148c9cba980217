// The mean of a bin's samples.

alias Binned = f32;

fn binned(value: f32) -> Binned {
    return value;
}

fn together(a: Binned, b: Binned) -> Binned {
    return a + b;
}

fn value_of_bin(all: Binned, count: f32) -> f32 {
    return all / max(count, 1.0);
}
