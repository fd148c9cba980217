// Windows of one size, a stride apart.

fn role_window(output: vec4<u32>) -> Window {
    return Window(output * params.role.stride.by, params.role.taps);
}
