// Stands in for `read_ahead.wgsl` where loads need no leading, as on every real GPU.

fn read_ahead(thread: u32) -> u32 {
    return 0u;
}
