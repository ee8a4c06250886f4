//! cudafe++'s text for the host compiler, less the device code that it keeps between `#if 0` and `#endif`.

use crate::source::lexer;

pub fn without_device_code(text: &[u8]) -> Vec<u8> {
    let lines = Vec::from_iter(lexer::lines(text));
    let (mut kept, mut at) = (Vec::with_capacity(text.len()), 0);
    while at < lines.len() {
        let length = unused(&lines[at..]);
        if length == 0 {
            kept.extend_from_slice(lines[at]);
            kept.push(b'\n');
        }
        at += length.max(1);
    }
    kept
}

/// How many lines at the start can go without moving any code to another line.
fn unused(lines: &[&[u8]]) -> usize {
    let length = || {
        let rest = lines.split_first().filter(|(first, _)| **first == b"#if 0")?.1;
        let end = rest
            .iter()
            .position(|line| [&b"#if"[..], b"#el", b"#endif"].iter().any(|start| line.starts_with(start)))?;
        let is_idle = |line: &&&[u8]| line.is_empty() || line.starts_with(b"#pragma GCC diagnostic ");
        let next = rest[end + 1..].iter().find(|line| !is_idle(line))?;
        (rest[end] == b"#endif" && matches!(next, [b'#', b' ', b'0'..=b'9', ..])).then_some(end + 2)
    };
    length().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    fn left(text: &str) -> String {
        String::from_utf8(super::without_device_code(text.as_bytes())).unwrap()
    }

    #[test]
    fn a_block_goes_only_before_a_line_marker() {
        assert_eq!(left("void k();\n#if 0\n# 4\n{ }\n#endif\n\n# 5\nint a;\n"), "void k();\n\n# 5\nint a;\n");
        for text in [
            "#if 0\n{ }\n#endif\nint a;\n",
            "#if 0\n#else\nint a;\n#endif\n# 5\n",
            "R\"(\n#if 0\n#endif\n# 5\n)\"\n",
        ] {
            assert_eq!(left(text), text);
        }
    }
}
