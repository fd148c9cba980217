// Stands in for a tensor that this pass doesn't write. The compiler drops whatever feeds it.
// Provides `write_port`.

fn write_port(at: vec4<u32>, cells: vec4<u32>, inside: vec4<bool>) {}
