// Stands in for `rest.wgsl` where two words are all that is stored.

fn store_rest(accs: Results, corner: vec4<u32>, wanted: u32) {}
