//! The tokens of PTX, and the symbols that a module leaves to others.

use std::collections::HashSet;

use memchr::{memchr, memchr3, memmem};

/// The functions and variables that the module uses and does not define, apart from those that are provided.
pub fn unresolved(text: &[u8], is_provided: impl Fn(&str) -> bool) -> Vec<String> {
    let module = Module::read(text);
    let is_open =
        |name: &&[u8]| !module.defined.contains(name) && !is_provided(&String::from_utf8_lossy(name));
    let mut open: HashSet<&[u8]> = module.declared.iter().copied().filter(is_open).collect();
    // Bodies are nearly all of the text, so they are read only if there is something to look for.
    let mut used = Vec::new();
    for mut rest in module.code {
        while !open.is_empty() && !rest.is_empty() {
            used.extend(open.take(word(&mut rest)));
        }
    }
    used.into_iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect()
}

#[derive(Default)]
struct Module<'a> {
    declared: Vec<&'a [u8]>,
    defined: HashSet<&'a [u8]>,
    /// The bodies of functions and the initialisers of variables.
    code: Vec<&'a [u8]>,
}

impl<'a> Module<'a> {
    fn read(mut rest: &'a [u8]) -> Self {
        let (mut module, mut is_extern) = (Self::default(), false);
        loop {
            match word(&mut rest) {
                b"" => return module,
                b".extern" => is_extern = true,
                b".func" | b".entry" => {
                    is_extern = false;
                    module.function(&mut rest);
                }
                b".global" | b".const" => module.variable(&mut rest, std::mem::take(&mut is_extern)),
                b".alias" => drop(module.defined.insert(word(&mut rest))),
                // `.extern .shared` is the memory that a launch asks for.
                b";" => is_extern = false,
                // Debug information.
                b"{" => rest = past_body(rest).unwrap_or_default(),
                _ => {}
            }
        }
    }

    fn function(&mut self, rest: &mut &'a [u8]) {
        let name = name(rest);
        loop {
            match word(rest) {
                b"" | b";" => return self.declared.push(name),
                b".pragma" => skip_to(rest, b";"),
                b"{" => break,
                _ => {}
            }
        }
        let after = past_body(rest).unwrap_or_default();
        self.code.push(&rest[..rest.len() - after.len()]);
        self.defined.insert(name);
        *rest = after;
    }

    fn variable(&mut self, rest: &mut &'a [u8], is_extern: bool) {
        let name = name(rest);
        if is_extern {
            self.declared.push(name);
        } else {
            self.defined.insert(name);
        }
        let (initialiser, after) = rest.split_at(memchr(b';', rest).unwrap_or(rest.len()));
        self.code.push(initialiser);
        *rest = after;
    }
}

/// The name in a declaration, after its attributes, alignment and results.
fn name<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let mut depth = 0_usize;
    loop {
        match word(rest) {
            b"(" => depth += 1,
            b")" => depth = depth.saturating_sub(1),
            [b'.' | b'0'..=b'9', ..] => {}
            name if depth == 0 || name.is_empty() => return name,
            _ => {}
        }
    }
}

fn skip_to(rest: &mut &[u8], end: &[u8]) {
    while ![end, b""].contains(&word(rest)) {}
}

/// The next name, string or sign, which is empty at the end.
pub fn word<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let text = past_spaces(rest);
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$%.".contains(byte);
    let length = match text {
        [] => 0,
        [b'"', tail @ ..] => memchr(b'"', tail).map_or(text.len(), |length| length + 2),
        _ => text.iter().take_while(|byte| is_part(byte)).count().max(1),
    };
    *rest = &text[length..];
    &text[..length]
}

pub fn past_spaces(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_start();
        let end = match text {
            [b'/', b'/', ..] => memchr(b'\n', text),
            [b'/', b'*', tail @ ..] => memmem::find(tail, b"*/").map(|length| length + 4),
            _ => return text,
        };
        text = &text[end.unwrap_or(text.len())..];
    }
}

/// What follows the brace that closes one that is open.
pub fn past_body(mut text: &[u8]) -> Option<&[u8]> {
    let mut depth = 1_usize;
    while depth > 0 {
        text = &text[memchr3(b'{', b'}', b'/', text)?..];
        match text {
            [b'/', b'/' | b'*', ..] => {
                text = past_spaces(text);
                continue;
            }
            [b'{', ..] => depth += 1,
            [b'}', ..] => depth -= 1,
            _ => {}
        }
        text = &text[1..];
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    fn unresolved(text: &str) -> String {
        super::unresolved(text.as_bytes(), |name| name == "vprintf").join(" ")
    }

    #[test]
    fn calls_addresses_and_initialisers_are_uses() {
        let text = ".extern .func (.param .b32 r) f(.param .b32 a);\n.weak .func g();\n.extern .entry child();\n\
            .extern .global .attribute(.managed) .align 4 .u32 v;\n.extern .const .u32 c[];\n\
            .global .u64 table[2] = {g, generic(c)};\n\
            .entry k() .pragma \"nounroll\"; { { call (r), f, (a); } mov.u64 %rd1, child; ld.global.u32 %r1, [v+4]; }";
        assert_eq!(unresolved(text), "g c f child v");
    }

    #[test]
    fn what_is_defined_provided_or_unused_is_resolved() {
        let text = ".extern .func vprintf();\n.extern .func unused();\n.func later();\n.func other();\n\
            .extern .shared .align 16 .b8 tile[];\n.global .u32 own;\n\
            .entry k(.param .u64 .ptr .global p) { // unused\n call later; call other; call vprintf; call _optix_x;\n\
            mov.u32 %r1, tile; mov.u64 %rd1, own; }\n\
            .func later() { ret; }\n.alias other, later;\n.section .debug_info { .b64 unused }";
        assert_eq!(unresolved(text), "");
    }
}
