// Every tap that a window chose gets the whole of what it offers.

fn portion(offered: Acc, aux: u32, at: vec4<u32>) -> Acc {
    return offered;
}
