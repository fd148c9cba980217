// Leads a CPU's prefetcher through the input. Where a software driver's lanes are cache lines apart,
// their loads come in no order that it can follow, and each waits for memory. So each eight threads
// first touch as many lines as they will read, in order and some way ahead.

const LINE_ELEMENTS = 512u / INPUT_BITS;
const LINES_AHEAD = 256u;

// Gives 0, in a way that the compiler can't drop the loads from.
fn read_ahead(thread: u32) -> u32 {
    var line = u32(i32(f32(i32(thread & ~7u)) * params.lines_per_thread)) + thread % 8u + LINES_AHEAD;
    var left = params.lines_per_thread;
    var touched = 0u;
    if left > 0.0 {
        loop {
            let packet = (params.input.offset + line * LINE_ELEMENTS) / INPUT_PER_PACKET;
            touched |= load_input_packet(min(packet, params.input.last)).x;
            line += 8u;
            left -= 1.0;
            if left <= 0.0 { break; }
        }
    }
    return touched & params.zero;
}
