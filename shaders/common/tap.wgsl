// Taps come straight from the input. Needs `load`. Provides `tap_at`.

fn tap_at(at: vec4<u32>, wanted: bool) -> Lanes {
    return load(at, 0, Span(vec4(0u), vec4(select(0u, params.walk.size.x, wanted), params.walk.size.yzw)));
}
