//! Has cicc make code for only some of a source's kernels.
//!
//! A skipped kernel gets a first statement that returns, in a form that only the optimiser sees through. So the front end
//! reads, instantiates and warns of all that it would, and writes the same stub. A kept kernel's text stays as it is.

use crate::source::items::Items;
use crate::source::module::Function;

const MARK: &str = "__offcc_skips_";
/// Shows in a message that quotes a line with a guard.
pub const NAME: &str = "__offcc_";

/// FNV-1a, whose upper half depends on every byte.
const HASH: &str = "constexpr __attribute__((host)) __attribute__((device)) unsigned __offcc_hash(const char* text) { \
    unsigned long long hash = 14695981039346656037ull; \
    while (*text) hash = (hash ^ (unsigned char)*text++) * 1099511628211ull; return (unsigned)(hash >> 33); }\n";

/// Which instances of a kernel get code. One is known by a hash of its `__PRETTY_FUNCTION__`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Keep {
    All,
    None,
    /// None, but each tells its hash.
    Ask,
    Only(Vec<u32>),
    /// Those whose hash leaves the first number when divided by the second.
    Share(usize, usize),
}

/// `keep` is asked for each kernel, by its place among the functions.
pub fn apply(text: &[u8], items: &Items, keep: impl Fn(usize) -> Keep) -> Vec<u8> {
    let (mut guarded, mut done, mut hashes) = (Vec::with_capacity(text.len()), 0, false);
    for (at, kernel) in items.functions.iter().enumerate().filter(|(_, function)| function.is_kernel) {
        // The variable shows where the kernel's own shared ones would come among the module's.
        let skip = |id: &str| {
            format!(
                "__attribute__((shared)) volatile unsigned {MARK}{at}_;bool {NAME}skip=true;\
                 if({NAME}skip){{{MARK}{at}_={id};return;}}"
            )
        };
        // After a plain `if`, even one that is always false, cicc forgets that a local pointer is `__restrict__`.
        let unless = |kept: String| {
            format!(
                "{{constexpr unsigned {NAME}id={NAME}hash(__PRETTY_FUNCTION__);if constexpr(!({kept})){{{}}}}}",
                skip("__offcc_id")
            )
        };
        let keep = keep(at);
        hashes |= !matches!(keep, Keep::All | Keep::None);
        let guard = match keep {
            Keep::All => continue,
            Keep::None => format!("{{{}}}", skip("0")),
            Keep::Ask => unless("false".to_owned()),
            Keep::Only(ids) => {
                unless(Vec::from_iter(ids.iter().map(|id| format!("{NAME}id=={id}u"))).join("||"))
            }
            Keep::Share(part, parts) => unless(format!("{NAME}id%{parts}u=={part}u")),
        };
        guarded.extend_from_slice(&text[done..kernel.opening]);
        guarded.extend_from_slice(guard.as_bytes());
        done = kernel.opening;
    }
    // The first line marker names the source, of which alone cicc says what is unused. So it stays first, and comes twice.
    let marker = text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    let prelude = if hashes { [marker, HASH.as_bytes()].concat() } else { Vec::new() };
    [&prelude, &guarded, &text[done..]].concat()
}

/// Of a kernel that was skipped, its definition's place and its hash.
pub fn skipped(kernel: &Function) -> Option<(usize, u32)> {
    let place = kernel.text.split_once(MARK)?.1.split_once('_')?.0.parse().ok()?;
    // The hash is the only number that it moves or stores.
    let lines =
        kernel.text.lines().map(str::trim).filter(|line| line.starts_with("mov.") || line.starts_with("st."));
    let mut numbers = lines.filter_map(|line| line.strip_suffix(';')?.rsplit_once(", ")?.1.parse().ok());
    Some((place, numbers.next_back().unwrap_or(0)))
}
