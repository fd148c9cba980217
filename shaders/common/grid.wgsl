// Finds a thread's place in the output, without the division that most devices lack.
// Needs CHANNELS_LAST, and `read_ahead` if READS_AHEAD. Provides `divide`, `digits`, `locate` and `batch`.

var<private> batch: u32;

fn multiply_high(a: vec4<u32>, b: vec4<u32>) -> vec4<u32> {
    const HALF = vec4(16u);
    const LOW = vec4(0xffffu);
    let middle = (a >> HALF) * (b & LOW) + (((a & LOW) * (b & LOW)) >> HALF);
    let other_middle = (a & LOW) * (b >> HALF) + (middle & LOW);
    return (a >> HALF) * (b >> HALF) + (middle >> HALF) + (other_middle >> HALF);
}

// Exact for values below 2^31.
fn divide(value: vec4<u32>, divider: Divider) -> vec4<u32> {
    return multiply_high(value + value, divider.multiplier) >> divider.shift;
}

// Splits a flat number into three digits, fastest first, and what is left over.
fn digits(flat: u32, radix: Divider) -> vec4<u32> {
    let above_x = divide(vec4(flat), radix).x;
    let above_y = divide(vec4(above_x), radix).y;
    let above_z = divide(vec4(above_y), radix).z;
    return vec4(vec3(flat, above_x, above_y) - vec3(above_x, above_y, above_z) * radix.by.xyz, above_z);
}

// Threads follow memory, so that neighbours touch neighbouring addresses. Sets `batch`.
fn locate(thread: u32) -> vec4<u32> {
    var number = thread;
    if READS_AHEAD {
        number += read_ahead(thread);
    }
    let inner = digits(number, params.grid);
    batch = divide(inner, params.grid).w;
    let cell = vec4(inner.xyz, inner.w - batch * params.grid.by.w);
    return select(cell, cell.yzwx, CHANNELS_LAST);
}
