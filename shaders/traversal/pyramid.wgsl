// Several mip levels at once. A workgroup makes a TILE of the last level, and all that lies over it in
// the levels before, which it keeps in workgroup memory. Where a level's size is odd, the windows are
// three texels wide. So a workgroup also makes a rim of its neighbours' texels, and doesn't store those.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   accumulator/: EMPTY lift scaled
//   back/ or sink/: finish
//   common/grid: locate
//   common/lanes: Lanes as_lanes
//   common/masks: keep_all
//   element/: input_decode output_decode
//   memory/port: OUTPUT_PER_WORD OUTPUT_WORDS output_bits
//   source/: load
//   src/shader/: CHANNELS ENCODES_SRGB GROUP_SIZE HAS_WEIGHTS KEPT_TEXELS LEVELS OUTPUT_BITS SECOND_START
//       STORES_HALVES Stored TILE
//   texture/write: from_srgb texel_of

// The first and third levels are at the start, and the second is at SECOND_START.
var<workgroup> kept: array<u32, KEPT_TEXELS * OUTPUT_WORDS>;

// The texels of one level that a workgroup makes. It stores those before `own`.
struct Part {
    corner: vec2<u32>,
    size: vec2<u32>,
    own: vec2<u32>,
}

// Levels count from the input, which is 0.
fn size_of_level(level: u32) -> vec2<u32> {
    return max(params.walk.size.xy >> vec2(level), vec2(1u));
}

fn part_of(tile: vec2<u32>, level: u32) -> Part {
    let scale = 1u << (LEVELS - level);
    let corner = tile * TILE.xy * scale;
    let rim = size_of_level(level) & vec2(scale - 1u);
    let size = min(TILE.xy * scale + rim, size_of_level(level) - corner);
    return Part(corner, size, select(TILE.xy * scale, size, tile + 1u == params.grid.by.xy));
}

fn place_in_kept(level: u32, size: vec2<u32>, at: vec2<u32>) -> u32 {
    return select(0u, SECOND_START, level == 2u) + at.y * size.x + at.x;
}

// A texel that was kept, as it would have been loaded from its texture.
fn recall_channel(place: u32, channel: u32) -> u32 {
    let bits = output_bits(kept[channel / OUTPUT_PER_WORD * KEPT_TEXELS + place], channel % OUTPUT_PER_WORD);
    if STORES_HALVES {
        return bitcast<u32>(output_decode(bits));
    } else {
        return bits;
    }
}

// The only weights that a texture has are its alpha.
fn recall(place: u32) -> Lanes {
    var taps: Lanes;
    for (var lane = 0u; lane < CHANNELS; lane++) { // unrolled
        taps[lane] = lift(recall_channel(place, lane), 0u, 0u);
        if HAS_WEIGHTS && lane < 3u {
            let alpha = input_decode(recall_channel(place, 3u));
            taps[lane] = select(EMPTY, scaled(taps[lane], alpha), alpha > 0.0);
        }
    }
    return taps;
}

fn store_level(level: u32, at: vec3<u32>, texel: Stored) {
    if LEVELS > 3u && level == 4u {
        store_fourth(at, texel);
    } else if LEVELS > 2u && level == 3u {
        store_third(at, texel);
    } else if LEVELS > 1u && level == 2u {
        store_second(at, texel);
    } else {
        store_first(at, texel);
    }
}

// Stores a window's result if it is this workgroup's, and keeps it for the next level.
fn finish_texel(accs: Lanes, taps: vec2<u32>, level: u32, part: Part, at: vec2<u32>) {
    var words: array<u32, OUTPUT_WORDS>;
    for (var lane = 0u; lane < CHANNELS; lane++) { // unrolled
        words[lane / OUTPUT_PER_WORD] |= finish(accs[lane], vec4(taps, 1u, 1u)).x << (lane % OUTPUT_PER_WORD * OUTPUT_BITS);
    }
    let texel = texel_of(words, 0u);
    if all(at < part.own) {
        store_level(level, vec3(part.corner + at, 0u), texel);
    }
    if level < LEVELS {
        for (var word = 0u; word < OUTPUT_WORDS; word++) { // unrolled
            var bits = words[word];
            if ENCODES_SRGB {
                bits = bitcast<u32>(from_srgb(vec4<f32>(texel))[word]);
            }
            kept[word * KEPT_TEXELS + place_in_kept(level, part.size, at)] = bits;
        }
    }
}

fn loaded_tap(level: u32, above: Part, at: vec2<u32>) -> Lanes {
    return as_lanes(load(vec4(above.corner + at, 0u, 0u), keep_all(), true));
}

fn kept_tap(level: u32, above: Part, at: vec2<u32>) -> Lanes {
    return recall(place_in_kept(level - 1u, above.size, at));
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) member: u32) {
    let tile = locate(params.first_thread / GROUP_SIZE + group.x).xy;
    halve_loaded(tile, 1u, member);
    for (var level = 2u; level < LEVELS + 1u; level++) { // unrolled
        workgroupBarrier();
        halve_kept(tile, level, member);
    }
}
