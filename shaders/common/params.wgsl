// The uniform of every kernel, mirrored by `plan/params.rs`. Each field has one meaning, and a kernel
// reads only those that it needs. Coordinates are (x, y, z, channel) in either layout. They wrap
// around below zero, so a place in the padding before the input is a very large number.

// Four divisors, each with the multiplier and shift that stand in for dividing by it.
struct Divider {
    by: vec4<u32>,
    multiplier: vec4<u32>,
    shift: vec4<u32>,
}

// Where a tensor lies in its binding, in elements.
struct View {
    stride: vec4<u32>,
    batch_stride: u32,
    offset: u32,
    // The binding's last array index.
    last: u32,
    zero_point: i32,
    // A texture has no strides, but the x, y, z or layer, and channel of the first element.
    origin: vec4<u32>,
}

struct Windows {
    size: vec4<u32>,
    outputs: vec4<u32>,
    taps: vec4<u32>,
    before: vec4<u32>,
    stride: Divider,
    dilation: Divider,
    // Adaptive windows cut `shared_size` into `shares`. Output 0 has share number `first_share`, and
    // coordinates count from `origin`.
    shared_size: vec4<u32>,
    shares: vec4<u32>,
    first_share: vec4<u32>,
    origin: vec4<u32>,
    // The part of an adaptive stride below 1, in 64 bits.
    fraction_high: vec4<u32>,
    fraction_low: vec4<u32>,
}

// Where the stored input lies in the padded tensor of a job with a border. Places are in the whole input,
// of which the job may have a part.
struct Frame {
    // The padded tensor's first place, and the first and the last that are stored.
    corner: vec4<u32>,
    origin: vec4<u32>,
    last: vec4<u32>,
    whole: vec4<u32>,
    // The length of each mirrored copy of the input.
    copy: Divider,
    // The element of a constant border.
    filling: u32,
}

// Area windows, in a unit that makes each length whole. Where windows have whole elements, `element` is 0.
struct Area {
    element: vec4<u32>,
    window: vec4<u32>,
    // How far the first element begins after the first window does.
    lead: vec4<u32>,
}

// A search for peaks, in a piece of the input.
struct Search {
    // Peaks lie from `first` up to `end`, in a piece of this `size` that begins at `origin`.
    first: vec4<u32>,
    end: vec4<u32>,
    size: vec4<u32>,
    origin: vec4<u32>,
    // The side of a block, how many blocks a cell has, and how many blocks apart they are.
    side: Divider,
    blocks: vec4<u32>,
    pitch: vec4<u32>,
    // The lowest rank of a peak, and the most peaks of a list.
    least: u32,
    kept: u32,
    // How many keys of each list the pass reads, and how many of those one workgroup does.
    keys: u32,
    stretch: u32,
    // How many digits of four bits tell positions apart.
    position_digits: u32,
    // How many places the caller's lists have, and the words of each.
    limit: u32,
    peak_words: u32,
    // The channel of the piece's first list, if each has its own.
    first_list: u32,
}

// Regions of interest, in a batch of `items` maps of this `size`.
struct Rois {
    size: vec2<u32>,
    items: u32,
    // Where in a box's row its corners begin. Each is multiplied by `scale`, and then has `shift` taken from it.
    first_corner: u32,
    scale: f32,
    shift: f32,
    least_length: f32,
    // A bin's samples along each axis, or 0 for one in each element.
    ratio: u32,
}

struct Params {
    // The threads of the pass that this dispatch runs.
    first_thread: u32,
    end_thread: u32,
    // For `read_ahead`: the input's cache lines over the pass's threads, or 0 to touch none.
    lines_per_thread: f32,
    // Always 0, which no compiler can know.
    zero: u32,
    // How many threads or teams there are along each axis.
    grid: Divider,
    // The size of what this pass writes.
    written: vec4<u32>,

    input: View,
    input_aux: View,
    mask: View,
    output: View,
    output_aux: View,
    weights: View,

    // The windows that this pass walks, and those of the whole operation.
    walk: Windows,
    whole: Windows,
    // Going back: adaptive windows with their two sizes swapped, which lead from elements to outputs.
    inverse: Windows,

    // A long window is cut into `parts` of `chunk` taps, each with an output of its own.
    parts: Divider,
    chunk: vec4<u32>,
    // reduce: how many loads there are along each axis of a part, and the team's size in that radix.
    items: Divider,
    team_digits: vec4<u32>,
    // separable: how many outputs lie between a thread's windows.
    pitch: Divider,
    // separable: how many taps lie between them.
    run_step: u32,
    // reduce: how many loads cover a part.
    item_count: u32,
    // tiled: how many rows of outputs a thread makes.
    column_rows: u32,
    // tiled: the first output row, at or below 0, whose window has a tap inside the input.
    first_row: i32,
    // staged and peaks: how many threads are in a team. staged: how many of those have a run.
    team: u32,
    runners: u32,
    // sliced: the tiles of a workgroup's piece and the patches under it, in all and along each axis.
    // gather: a band's tiles along the channels, x and y.
    piece_count: u32,
    patch_count: u32,
    piece: Divider,
    patches: Divider,

    // Positions order the taps of a plane for ties. `plane` holds the two fastest sizes in that order.
    position_stride: vec4<u32>,
    plane: Divider,
    index_stride: vec4<u32>,
    index_batch_stride: u32,
    // The position and the index of the input's first element.
    position_base: u32,
    index_base: u32,
    // A gather by words: how many elements the pass writes.
    element_count: u32,

    // The taps between these padded coordinates count towards the divisor.
    counted_start: vec4<u32>,
    counted_end: vec4<u32>,
    // A fixed divisor, and its low 32 bits exactly.
    divisor: f32,
    divisor_low: u32,
    // With a small fixed divisor, a rounded mean is the high bits of sum * multiplier + addend.
    quotient_multiplier: u32,
    quotient_addend: u32,
    // The output's steps in one step of an integer input.
    scale: f32,
    power: f32,
    // The bounds, as ranks of the output type.
    clamp: vec2<i32>,

    search: Search,
    frame: Frame,
    area: Area,
    // The input's nodata element, the bits in which an element must equal it, and the same for the output.
    nodata: u32,
    nodata_compared: u32,
    output_nodata: u32,
    output_compared: u32,
    // What a result gets instead of the output's nodata, if it was lower before it was rounded and if not.
    beside_nodata: vec2<u32>,
    // `minCount`, and how far along z the windows' counts are in the `mask` port.
    least_count: u32,
    count_layer: u32,
    // The share of a quantile: its whole part, and 64 bits after the point.
    quantile: vec4<u32>,
    ddof: u32,
    // The real size of one step of the input.
    input_step: f32,
    // chords: how many lookups a window has, and how far apart along z their tables are.
    lookup_count: u32,
    table_depth: u32,
    // The real value that an output texture's 0 stands for, and its steps in one real step.
    @size(16) painted: vec2<f32>,
    rois: Rois,
    // A footprint, as `plan/chords.rs` describes.
    table: array<vec4<u32>, TABLE_VECTORS>,
}

@group(0) @binding(0) var<uniform> params: Params;
