// A binding of plain words. Provides `load_port_word`.

fn load_port_word(index: u32) -> u32 {
    // Taps in the padding are read from anywhere in the binding, and masked afterwards.
    return binding[min(index, params.port.last)];
}
