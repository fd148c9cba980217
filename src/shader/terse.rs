//! Takes the lines of comment out of a fragment at compile time. They are two fifths of the shaders' download size.

/// The text of `$text`, a constant, without the lines that hold only a comment.
macro_rules! terse {
    ($text:expr) => {
        const {
            use $crate::shader::terse::{copy_code, to_array};
            match str::from_utf8(&const { to_array::<{ copy_code($text, &mut []) }>($text) }) {
                Ok(code) => code,
                Err(_) => panic!("whole lines are whole characters"),
            }
        }
    };
}

#[cfg(target_family = "wasm")]
pub(super) use terse;

pub const fn to_array<const N: usize>(text: &str) -> [u8; N] {
    let mut bytes = [0; N];
    copy_code(text, &mut bytes);
    bytes
}

/// Copies as much of the code as fits, and gives its whole length.
pub const fn copy_code(text: &str, into: &mut [u8]) -> usize {
    let (mut rest, mut length) = (text.as_bytes(), 0);
    let (mut starts_line, mut is_comment) = (true, false);
    while let [byte, after @ ..] = rest {
        if starts_line {
            is_comment = begins_with_comment(rest);
        }
        if !is_comment {
            if length < into.len() {
                into[length] = *byte;
            }
            length += 1;
        }
        (rest, starts_line) = (after, *byte == b'\n');
    }
    length
}

const fn begins_with_comment(line: &[u8]) -> bool {
    match line {
        [b' ', rest @ ..] => begins_with_comment(rest),
        _ => matches!(line, [b'/', b'/', ..]),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_whole_lines_of_comment_go() {
        let code = terse!("// A.\nfor { // unrolled\n    // B \u{d7} C.\n\n    a / b;\n}\n// D.");
        assert_eq!(code, "for { // unrolled\n\n    a / b;\n}\n");
    }
}
