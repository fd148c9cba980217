// Four elements of 32, 16 or 8 bits, to and from the words that hold them.
// Provides `unpack_32`, `pack_32` and the same for 16 and 8.

fn unpack_32(block: vec4<u32>) -> vec4<u32> {
    return block;
}

fn unpack_16(block: vec2<u32>) -> vec4<u32> {
    return (block.xxyy >> vec4(0u, 16u, 0u, 16u)) & vec4(0xffffu);
}

fn unpack_8(block: u32) -> vec4<u32> {
    return (vec4(block) >> vec4(0u, 8u, 16u, 24u)) & vec4(0xffu);
}

fn pack_32(cells: vec4<u32>) -> vec4<u32> {
    return cells;
}

fn pack_16(cells: vec4<u32>) -> vec2<u32> {
    return cells.xz | (cells.yw << vec2(16u));
}

fn pack_8(cells: vec4<u32>) -> u32 {
    return cells.x | (cells.y << 8u) | (cells.z << 16u) | (cells.w << 24u);
}
