// Leaves the last two words of accumulators that have four. They lie behind the first two, along z.

fn store_rest(accs: Results, corner: vec4<u32>, wanted: u32) {
    var words: array<u32, OUTPUT_WORDS>;
    var aux: array<u32, OUTPUT_LANES>;
    for (var lane = 0u; lane < OUTPUT_LANES; lane++) { // unrolled
        words[lane] = accs[lane].z;
        aux[lane] = accs[lane].w;
    }
    let behind = corner + vec4(0u, 0u, params.written.z, 0u);
    write_output(behind, words, wanted);
    write_output_aux(behind, aux, wanted);
}
