// Stands in for a tensor that this pass doesn't write. The compiler drops whatever feeds it.

fn write_port(at: vec4<u32>, words: array<u32, PORT_WORDS>, wanted: u32) {}
