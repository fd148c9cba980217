// A thread makes one bin of one box, whose number is the grid's batch. Each row of samples is put together by
// itself, which keeps the error of a large bin small.
//
// It needs these, from a file, from one file of a folder, or from the prelude:
//   common/grid: locate
//   element/: output_encode
//   memory/ or texture/: write_output
//   memory/port: OUTPUT_PER_WORD OUTPUT_WORDS anchor_input
//   rois/: Binned place_on sampled side_of together value_of_bin
//   rois/boxes: read_roi
//   src/shader/: CHANNELS GROUP_SIZE OUTPUT_BITS TILE TURN

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let thread = params.first_thread + id.x;
    if thread >= params.end_thread {
        return;
    }
    let bin = locate(thread) * TILE;
    let roi = read_roi();
    batch = roi.item;
    anchor_input(vec4(0u));

    let size = params.rois.size;
    let across = side_of(roi.corners.xz, params.grid.by.x, bin.x, size.x);
    let down = side_of(roi.corners.yw, params.grid.by.y, bin.y, size.y);
    var pooled: array<Binned, CHANNELS>;
    for (var y = down.first; y < select(0u, down.end, roi.is_sound); y++) {
        let row = place_on(down, y, size.y);
        var own = array<Binned, CHANNELS>();
        for (var x = across.first; x < across.end; x += TURN) {
            for (var turn = 0u; turn < TURN; turn++) { // unrolled
                let samples = sampled(place_on(across, x + turn, size.x), row, bin.w);
                for (var lane = 0u; lane < CHANNELS; lane++) { // unrolled
                    own[lane] = together(own[lane], select(Binned(), samples[lane], x + turn < across.end));
                }
            }
        }
        for (var lane = 0u; lane < CHANNELS; lane++) { // unrolled
            pooled[lane] = together(pooled[lane], own[lane]);
        }
    }

    var words: array<u32, OUTPUT_WORDS>;
    for (var lane = 0u; lane < CHANNELS; lane++) { // unrolled
        let bits = output_encode(value_of_bin(pooled[lane], f32(across.count) * f32(down.count)));
        words[lane / OUTPUT_PER_WORD] |= bits << (lane % OUTPUT_PER_WORD * OUTPUT_BITS);
    }
    write_output(bin, words, (1u << CHANNELS) - 1u);
}
