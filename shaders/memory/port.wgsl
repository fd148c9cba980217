// A port moves PORT_LANES neighbouring elements at a time, packed in words as they are in memory.
// In an aligned read they come after PORT_PHASE others.

const PORT_PER_WORD = 32u / PORT_BITS;
const PORT_WORDS = (PORT_PHASE + PORT_LANES + PORT_PER_WORD - 1u) / PORT_PER_WORD;
const PORT_ONES = 0xffffffffu >> (32u - PORT_BITS);

// Addresses count elements, and are found from an anchor. Not every compiler moves work out of a
// loop, but all of them drop the terms in which a place is level with the anchor.
var<private> port_anchor: vec4<u32>;
var<private> port_anchor_address: u32;

fn anchor_port(at: vec4<u32>) {
    port_anchor = at;
    port_anchor_address = params.port.offset + batch * params.port.batch_stride + dot(at, params.port.stride);
}

// The terms that change least come first, so that neighbouring loads have most of the sum in common.
fn port_address(at: vec4<u32>) -> u32 {
    let terms = (at - port_anchor) * params.port.stride;
    return port_anchor_address + terms.w + terms.z + terms.y + terms.x;
}

// Element number `slot` of a word.
fn port_bits(word: u32, slot: u32) -> u32 {
    return (word >> (slot * PORT_BITS)) & PORT_ONES;
}
