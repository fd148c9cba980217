// A binding in which threads share words. Provides `load_port_word`.

fn load_port_word(index: u32) -> u32 {
    return atomicLoad(&binding[min(index, params.port.last)]);
}
