//! The text that a kernel's code can depend on, found by identifiers alone.
//!
//! All that is outside functions counts for every kernel, and so does each function that it names, at any remove. A
//! kernel adds the functions that it or its mangled name names. Of a host function only the head counts.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::items::{Function, Items, Text};

pub type Hash = [u8; 32];

/// The language calls these by itself, in range-based `for` and structured bindings.
const IMPLICIT_NAMES: &[&str] = &["begin", "end", "get"];

pub struct Reach<'a> {
    items: &'a Items<'a>,
    by_name: HashMap<&'a [u8], Vec<usize>>,
    /// The functions that count for every kernel.
    is_common: Vec<bool>,
    /// For each other function, a hash of its text and of its place among the common text.
    hashes: Vec<Hash>,
    pub common: Hash,
    /// Of the literals of all device code. cicc numbers a string even if no kernel reaches it.
    literals: Hash,
}

/// What one kernel reaches beyond the common text.
pub struct Reached {
    pub functions: Vec<usize>,
    pub hash: Hash,
    /// Of those literals and its own, by whose order cicc numbers their variables.
    pub literals: Hash,
}

impl<'a> Reach<'a> {
    pub fn of(items: &'a Items<'a>) -> Self {
        let mut by_name: HashMap<&[u8], Vec<usize>> = HashMap::new();
        items
            .functions
            .iter()
            .enumerate()
            .for_each(|(at, function)| by_name.entry(function.name).or_default().push(at));
        let count = items.functions.len();
        let mut reach = Self {
            items,
            by_name,
            is_common: vec![false; count],
            hashes: vec![[0; 32]; count],
            common: [0; 32],
            literals: [0; 32],
        };
        let implicit =
            items.functions.iter().filter(|function| function.is_implicit).map(|function| function.name);
        let names = items
            .rest
            .names
            .iter()
            .copied()
            .chain(implicit)
            .chain(IMPLICIT_NAMES.iter().map(|name| name.as_bytes()));
        reach.closure(names.collect()).into_iter().for_each(|at| reach.is_common[at] = true);

        let (mut common, mut before) = (blake3::Hasher::new(), 0_usize);
        common.update(&items.rest.bytes);
        for (at, function) in items.functions.iter().enumerate() {
            let mut own = blake3::Hasher::new();
            own.update(&function.place.to_le_bytes()).update(&before.to_le_bytes());
            reach.texts(function).for_each(|text| _ = own.update(&text.bytes));
            if reach.is_common[at] {
                common.update(own.finalize().as_bytes());
                before += 1;
            }
            reach.hashes[at] =
                own.update(if function.is_kernel { &function.body.bytes } else { &[] }).finalize().into();
        }
        let mut literals = blake3::Hasher::new();
        let of_device =
            items.functions.iter().filter(|function| function.is_kernel || reach.uses_body(function));
        of_device
            .flat_map(|function| &function.body.literals)
            .for_each(|literal| _ = literals.update(literal));
        Self { common: common.finalize().into(), literals: literals.finalize().into(), ..reach }
    }

    /// Whether a kernel that names the function may run its body. No kernel runs another's without RDC.
    pub fn uses_body(&self, function: &Function) -> bool {
        !function.is_kernel && (function.may_be_device || self.items.device_names.contains(function.name))
    }

    fn texts<'f>(&self, function: &'f Function<'a>) -> impl Iterator<Item = &'f Text<'a>> + use<'a, 'f> {
        [&function.head].into_iter().chain(self.uses_body(function).then_some(&function.body))
    }

    /// The functions that `names` lead to, less the common ones.
    fn closure(&self, mut names: Vec<&'a [u8]>) -> BTreeSet<usize> {
        let (mut seen, mut found) = (HashSet::new(), BTreeSet::new());
        while let Some(name) = names.pop() {
            let Some(named) =
                self.by_name.get(name).filter(|named| !self.is_common[named[0]] && seen.insert(name))
            else {
                continue;
            };
            for &at in named {
                found.insert(at);
                names.extend(self.texts(&self.items.functions[at]).flat_map(|text| &text.names));
            }
        }
        found
    }

    /// The names of functions in a kernel's symbol. Its template arguments can name some that its text does not.
    pub fn names_in(&self, symbol: &[u8]) -> Vec<&'a [u8]> {
        let counted = (0..symbol.len()).filter_map(|at| {
            let digits = symbol[at..].iter().take(5).take_while(|byte| byte.is_ascii_digit()).count();
            symbol[at + digits..].get(..std::str::from_utf8(&symbol[at..at + digits]).ok()?.parse().ok()?)
        });
        let known = counted.chain([symbol]).filter_map(|name| Some(*self.by_name.get_key_value(name)?.0));
        crate::text::unique(known)
    }

    /// The kernels of which `symbol` may be one, or an instance.
    pub fn kernels_of(&self, symbol: &[u8]) -> Vec<usize> {
        let named = self.names_in(symbol).into_iter().flat_map(|name| &self.by_name[name]);
        named.copied().filter(|&at| self.items.functions[at].is_kernel).collect()
    }

    pub fn of_entry(&self, symbol: &[u8]) -> Reached {
        let (kernels, functions) = (self.kernels_of(symbol), &self.items.functions);
        let mut names = self.names_in(symbol);
        names.extend(kernels.iter().flat_map(|&at| &functions[at].body.names));
        let mut reached = self.closure(names);
        reached.extend(kernels);
        let (mut hash, mut literals) = (blake3::Hasher::new(), blake3::Hasher::new_keyed(&self.literals));
        for &at in &reached {
            hash.update(&self.hashes[at]);
            let function = &functions[at];
            let body = Some(&function.body).filter(|_| function.is_kernel || self.uses_body(function));
            body.iter().flat_map(|body| &body.literals).for_each(|literal| _ = literals.update(literal));
        }
        Reached {
            functions: reached.into_iter().collect(),
            hash: hash.finalize().into(),
            literals: literals.finalize().into(),
        }
    }

    pub fn shares_memory(&self, function: &Function) -> bool {
        function.has_shared && self.uses_body(function)
    }

    /// Of every function that leads to one that [shares memory](Self::shares_memory), in their order, and of where the
    /// kernels with shared variables come among them. Host code counts, since it instantiates templates too.
    pub fn of_shared_memory(&self) -> Hash {
        let functions = &self.items.functions;
        let own =
            (0..functions.len()).filter(|&at| !self.is_common[at] && self.shares_memory(&functions[at]));
        let mut leads: HashSet<&[u8]> = own.map(|at| functions[at].name).collect();
        let is_leading = |function: &Function, leads: &HashSet<&[u8]>| {
            function.head.names.iter().chain(&function.body.names).any(|name| leads.contains(name))
        };
        loop {
            let others = functions.iter().filter(|each| !each.is_kernel && !leads.contains(each.name));
            let more = Vec::from_iter(others.filter(|each| is_leading(each, &leads)).map(|each| each.name));
            if more.is_empty() {
                break;
            }
            leads.extend(more);
        }
        let mut hash = blake3::Hasher::new();
        for function in functions {
            if is_leading(function, &leads) {
                hash.update(&function.head.bytes).update(&function.body.bytes);
            } else if function.has_shared {
                hash.update(function.name);
            }
        }
        hash.finalize().into()
    }

    /// Why kernels that reach these functions cannot be compiled apart.
    pub fn check(&self, functions: impl IntoIterator<Item = usize>) -> Result<(), String> {
        let functions = functions.into_iter().map(|at| &self.items.functions[at]);
        let mut run = functions.filter(|function| function.is_kernel || self.uses_body(function));
        let found = run.find_map(|function| {
            Some(format!("{} {}", String::from_utf8_lossy(function.name), function.hazard?))
        });
        found.map_or(Ok(()), Err)
    }

    /// The same for the text that counts for every kernel.
    pub fn check_common(&self) -> Result<(), String> {
        self.items.hazard.map_or(Ok(()), |hazard| Err(format!("a declaration {hazard}")))?;
        self.check(
            (0..self.is_common.len()).filter(|&at| self.is_common[at] && !self.items.functions[at].is_kernel),
        )
    }

    pub fn hash(&self, function: usize) -> &Hash {
        &self.hashes[function]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "struct S { int a; DEV int operator+(int) { return 1; } DEV int later(); }; int S::later() { return 2; }
        DEV int leaf() { return 3; } DEV int middle() { return leaf(); } DEV int passed() { return 4; }
        GLOBAL void a(S s) { middle(); } template <auto F> GLOBAL void b() { F(5); }
        void host() { b<passed><<<6, 1>>>(); } auto deduced() { return 7; } GLOBAL void c(decltype(deduced())) { }";

    /// The kernels whose hash an edit changes.
    fn reached(from: &str, to: &str) -> String {
        let hashes = |text: String| {
            let text =
                text.replace("DEV", "__attribute__((device))").replace("GLOBAL", "__attribute__((global))");
            let items = Items::read(text.as_bytes());
            let reach = Reach::of(&items);
            ["_Z1a1S", "_Z1bIXadL_Z6passedvEEEvv", "_Z1ci"]
                .map(|symbol| (reach.common, reach.of_entry(symbol.as_bytes()).hash))
        };
        assert!(SOURCE.contains(from));
        let (old, new) = (hashes(SOURCE.to_owned()), hashes(SOURCE.replace(from, to)));
        (0..3).filter(|&at| old[at] != new[at]).map(|at| &"abc"[at..=at]).collect()
    }

    #[test]
    fn an_edit_reaches_the_kernels_that_can_name_it() {
        for (from, to, kernels) in [
            ("<<<6", "\n\n<<<7", ""),
            ("void host", "static int more(int) { return leaf(); } void host", ""),
            ("return 3", "return 0", "a"),
            ("DEV int middle", "DEV int leaf(int = 0) { } DEV int middle", "a"),
            ("return 4", "return 0", "b"),
            ("F(5)", "F(0)", "b"),
            ("return 7", "return 7.0", "c"),
            ("return 1", "return 0", "abc"),
            ("return 2", "return 0", "abc"),
            ("int a;", "long a;", "abc"),
            ("<<<6, 1>>>();", "<<<6, 1>>>();\n#pragma pack(1)\n", "abc"),
        ] {
            assert_eq!(reached(from, to), kernels, "{from} to {to}");
        }
    }
}
