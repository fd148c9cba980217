// Finds a thread's place in the output, without the division that most devices lack.

var<private> batch: u32;

fn multiply_high(a: u32, b: u32) -> u32 {
    let middle = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let other_middle = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other_middle >> 16u);
}

// Exact for values below 2^31.
fn quotient(value: u32, multiplier: u32, shift: u32) -> u32 {
    return multiply_high(value + value, multiplier) >> shift;
}

// Divides x, y and z. The channel is never pooled, so it is divided by 1.
fn divide(value: vec4<u32>, divider: Divider) -> vec4<u32> {
    let x = quotient(value.x, divider.multiplier.x, divider.shift.x);
    let y = quotient(value.y, divider.multiplier.y, divider.shift.y);
    return vec4(x, y, quotient(value.z, divider.multiplier.z, divider.shift.z), value.w);
}

// Splits a flat number into three digits, fastest first, and what is left over.
fn digits(flat: u32, radix: Divider) -> vec4<u32> {
    let above_x = quotient(flat, radix.multiplier.x, radix.shift.x);
    let above_y = quotient(above_x, radix.multiplier.y, radix.shift.y);
    let above_z = quotient(above_y, radix.multiplier.z, radix.shift.z);
    return vec4(vec3(flat, above_x, above_y) - vec3(above_x, above_y, above_z) * radix.by.xyz, above_z);
}

// Says where a thread's loads and its stores will be near. It is only for speed.
fn anchor(loads: vec4<u32>, stores: vec4<u32>) {
    anchor_input(loads);
    anchor_input_aux(loads);
    anchor_mask(stores);
    anchor_output(stores);
    anchor_output_aux(stores);
}

// Threads follow memory from FASTEST_AXIS, so that neighbours touch neighbouring addresses. GRID_AXES
// has a bit for each axis along which there may be several. Sets `batch`, and the anchors with it.
fn locate(thread: u32) -> vec4<u32> {
    var rest = thread + read_ahead(thread);
    var cell = vec4(0u);
    for (var digit = 0u; digit < 4u; digit++) { // unrolled
        let axis = (FASTEST_AXIS + digit) % 4u;
        if (GRID_AXES >> axis) % 2u == 1u {
            let above = quotient(rest, params.grid.multiplier[axis], params.grid.shift[axis]);
            cell[axis] = rest - above * params.grid.by[axis];
            rest = above;
        }
    }
    batch = rest;
    anchor(vec4(0u), vec4(0u));
    return cell;
}
