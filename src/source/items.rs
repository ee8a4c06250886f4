//! Divides preprocessed CUDA into function definitions and the rest.
//!
//! It parses no more than it must, and errs to one side: whatever it is not sure to be a function stays with the rest.

use std::collections::HashSet;

use memchr::{memchr, memmem};

use super::lexer::{Kind, Lexer, Token};

/// Before a parenthesis, these do not name a function.
const SPECIFIERS: &[&str] = &[
    "__attribute__",
    "__attribute",
    "__declspec",
    "alignas",
    "_Alignas",
    "decltype",
    "__decltype",
    "typeof",
    "__typeof",
    "__typeof__",
    "explicit",
    "noexcept",
    "throw",
    "asm",
    "__asm",
    "__asm__",
];
const STATIC: &str = "has a static variable";
const SHARED: &str = "has shared memory outside a kernel";
const PLACES: &[&str] = &[
    "__builtin_LINE",
    "__builtin_COLUMN",
    "__builtin_FILE",
    "__builtin_FILE_NAME",
    "__builtin_source_location",
];
/// In a function's body, these pragmas reach no other function's code.
const LOCAL_PRAGMAS: &[&str] = &["unroll", "nounroll", "nv_diag", "GCC diagnostic", "GCC unroll", "omp "];

/// A stretch of tokens, without their lines.
#[derive(Default)]
pub struct Text<'a> {
    pub bytes: Vec<u8>,
    pub names: Vec<&'a [u8]>,
    pub literals: Vec<&'a [u8]>,
}

#[derive(Default)]
pub struct Function<'a> {
    pub name: &'a [u8],
    pub head: Text<'a>,
    pub body: Text<'a>,
    /// How many bytes of the rest come before it.
    pub place: usize,
    /// Just after the body's first brace, in the source.
    pub opening: usize,
    pub is_kernel: bool,
    pub is_template: bool,
    /// Its own text lets device code use its body.
    pub may_be_device: bool,
    /// It can be used without its name, as an operator or a virtual function can.
    pub is_implicit: bool,
    /// What in it ties a kernel that runs it to more than that kernel's tokens.
    pub hazard: Option<&'static str>,
    /// It defines a shared variable. An `extern` one has no place of its own.
    pub has_shared: bool,
    pub is_noinline: bool,
}

#[derive(Default)]
pub struct Items<'a> {
    pub functions: Vec<Function<'a>>,
    pub rest: Text<'a>,
    pub hazard: Option<&'static str>,
    /// The names that some declaration makes a device function. Its definition need not repeat that.
    pub device_names: HashSet<&'a [u8]>,
}

/// A token, or a whole pragma.
#[derive(Clone, Copy)]
struct Word<'a> {
    token: Token<'a>,
    /// `++` is not `+ +`.
    is_joined: bool,
}

fn words(text: &[u8]) -> impl Iterator<Item = Word<'_>> {
    let (mut lexer, mut is_line_start, mut end) = (Lexer::new(text), true, usize::MAX);
    std::iter::from_fn(move || {
        loop {
            let mut token = lexer.next()?;
            let was_line_start = std::mem::replace(&mut is_line_start, token.kind == Kind::Newline);
            if was_line_start && token.is("#") {
                let rest = &text[token.start..];
                token.text = &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
                lexer.skip_to(token.end());
                let directive = token.text[1..].trim_ascii_start();
                if directive.first().is_none_or(u8::is_ascii_digit) || directive.starts_with(b"line") {
                    continue;
                }
            } else if matches!(token.kind, Kind::Newline | Kind::Comment) {
                continue;
            }
            return Some(Word { token, is_joined: std::mem::replace(&mut end, token.end()) == token.start });
        }
    })
}

impl<'a> Word<'a> {
    fn text(&self) -> &'a [u8] {
        self.token.text
    }

    fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.token.is(text))
    }

    fn is_pragma(&self) -> bool {
        matches!(self.text(), [b'#', _, ..])
    }
}

impl<'a> Text<'a> {
    fn extend(&mut self, words: &[Word<'a>]) {
        for (at, word) in words.iter().enumerate() {
            if at == 0 || !word.is_joined {
                self.bytes.push(0);
            }
            self.bytes.extend_from_slice(word.text());
            match word.token.kind {
                Kind::Identifier => self.names.push(word.text()),
                Kind::Literal => self.literals.push(word.text()),
                // `#pragma unroll count()`
                _ if word.is_pragma() => self.names.extend(Lexer::new(word.text()).map(|token| token.text)),
                _ => {}
            }
        }
    }

    fn of(words: &[Word<'a>]) -> Self {
        let mut text = Self::default();
        text.extend(words);
        text
    }
}

/// Whether an attribute among `words` is `name`.
fn has_attribute(words: &[Word], name: &str) -> bool {
    let (mut depth, mut is_inside) = (0_usize, false);
    words.iter().enumerate().any(|(at, word)| {
        let is_bracket = word.token.is("[") && words.get(at + 1).is_some_and(|next| next.token.is("["));
        is_inside |= is_bracket || word.is_any(&SPECIFIERS[..3]);
        match word.text() {
            b"(" | b"[" if is_inside => depth += 1,
            b")" | b"]" if is_inside => {
                depth = depth.saturating_sub(1);
                is_inside = depth > 0;
            }
            _ => {}
        }
        let text = word.text();
        is_inside
            && text.strip_prefix(b"__").and_then(|text| text.strip_suffix(b"__")).unwrap_or(text)
                == name.as_bytes()
    })
}

fn is_for_device(words: &[Word]) -> bool {
    has_attribute(words, "device")
        || has_attribute(words, "global")
        || words.iter().any(|word| word.is_any(&["constexpr", "consteval"]))
}

fn hazard(words: &[Word]) -> Option<&'static str> {
    words.iter().find_map(|word| match word.token.kind {
        Kind::Identifier if word.text().starts_with(b"__builtin_") && word.is_any(PLACES) => {
            Some("asks for its place in the source")
        }
        Kind::Literal if memmem::find(word.text(), b"%=").is_some() => {
            Some("numbers its assembly through the module")
        }
        _ => None,
    })
}

fn has_shared(words: &[Word]) -> bool {
    let mut statements = words.split(|word| word.is_any(&[";", "{", "}"]));
    statements
        .any(|words| has_attribute(words, "shared") && !words.iter().any(|word| word.token.is("extern")))
}

fn has_static(body: &[Word], is_class: bool) -> bool {
    let declarations = (0..body.len()).filter(|&at| body[at].token.is("static")).map(|at| {
        // Its specifiers can come before it too.
        let start = body[at.saturating_sub(16)..at].iter().rposition(|word| word.is_any(&[";", "{", "}"]));
        let rest = &body[at.saturating_sub(16) + start.map_or(0, |start| start + 1)..];
        &rest[..rest.iter().take(256).position(|word| word.is_any(&["=", ";", "{"])).unwrap_or(0)]
    });
    declarations.into_iter().any(|words| {
        let has = |text| words.iter().any(|word| word.token.is(text));
        let is_constant = has("constexpr") || has("const") && !has("*") && !has("<");
        // A class's static function has its parameters last, but for these.
        let is_function = words
            .iter()
            .rev()
            .find(|word| !word.is_any(&["noexcept", "const"]))
            .is_some_and(|last| last.token.is(")"))
            && is_class;
        !(is_constant || is_function || has_attribute(words, "shared"))
    })
}

/// What is known of the declaration that is being read.
#[derive(Default)]
struct Head<'a> {
    words: Vec<Word<'a>>,
    parentheses: usize,
    angles: usize,
    last_name: Option<&'a [u8]>,
    /// Set at its parameters.
    name: Option<&'a [u8]>,
    is_scope: bool,
    is_operator: bool,
    is_assigned: bool,
    /// Where its parameters begin among the words.
    parameters: usize,
    /// The single ones after its parameters, which begin a constructor's initialisers.
    colons: usize,
    /// It has a form that this parser does not follow.
    is_odd: bool,
}

impl<'a> Head<'a> {
    fn push(&mut self, word: Word<'a>) {
        let last = self.words.last().copied();
        let follows = |texts: &[&str]| last.is_some_and(|last| last.is_any(texts));
        let is_top = self.parentheses == 0 && self.angles == 0;
        let is_in_name = self.is_operator && self.name.is_none();
        match word.text() {
            b"(" | b"[" => {
                let is_named =
                    last.is_some_and(|last| last.token.kind == Kind::Identifier || last.token.is(">"));
                match self.name {
                    _ if !is_top || follows(SPECIFIERS) => {}
                    // The first name was a type's, as in `T (&f(int))[4]` or `_Atomic(T) f()`.
                    Some(_) => {
                        self.is_odd |= !self.is_operator && self.colons == 0 && (follows(&[")"]) || is_named)
                    }
                    None if word.token.is("[") => {}
                    None if is_in_name => self.name = Some(b"operator"),
                    None if is_named => (self.name, self.parameters) = (self.last_name, self.words.len() + 1),
                    None => self.is_odd = true,
                }
                self.parentheses += 1;
            }
            b")" | b"]" => self.parentheses = self.parentheses.saturating_sub(1),
            // So it was in `T (*f(int))`.
            b"*" | b"&" if self.parentheses == 1 && self.words.len() == self.parameters => self.is_odd = true,
            _ if self.parentheses > 0 || is_in_name => {}
            b"<" => self.angles += 1,
            b">" if !(follows(&["-"]) && word.is_joined) => self.angles = self.angles.saturating_sub(1),
            _ if !is_top => {}
            b"=" => self.is_assigned = true,
            b":" if follows(&[":"]) && word.is_joined => {
                self.colons -= usize::from(self.name.is_some()).min(self.colons)
            }
            b":" => self.colons += usize::from(self.name.is_some()),
            b"operator" => self.is_operator = true,
            b"namespace" | b"struct" | b"class" | b"union" => self.is_scope = true,
            b"enum" | b"requires" | b"try" | b"catch" => self.is_odd = true,
            text if word.token.kind == Kind::Identifier => self.last_name = Some(text),
            _ => {}
        }
        self.words.push(word);
    }

    /// Whether a brace here is part of an expression.
    fn takes_brace(&self) -> bool {
        let is_initialiser = self.colons > 0
            && self
                .words
                .last()
                .is_some_and(|last| last.token.kind == Kind::Identifier || last.token.is(">"));
        self.parentheses > 0 || self.angles > 0 || self.is_assigned || is_initialiser
    }

    fn opens_scope(&self) -> bool {
        let is_linkage =
            matches!(self.words[..], [.., a, b] if a.token.is("extern") && b.token.kind == Kind::Literal);
        !self.is_odd && self.name.is_none() && (self.is_scope || is_linkage)
    }
}

impl<'a> Items<'a> {
    pub fn read(text: &'a [u8]) -> Self {
        let (mut items, mut head, mut words) = (Self::default(), Head::default(), words(text));
        while let Some(word) = words.next() {
            let is_label = word.token.is(":")
                && matches!(head.words[..], [only] if only.is_any(&["public", "private", "protected"]));
            match word.text() {
                b"{" if head.takes_brace() => {
                    let block = block(word, &mut words);
                    // Statements show that a `<` or `=` was misread, and that this may be another function's body.
                    if block.iter().any(|word| word.token.is(";")) {
                        head.is_odd = true;
                        let may_be_device =
                            has_attribute(&head.words, "device") || has_attribute(&block, "device");
                        items.hazard = items
                            .hazard
                            .or((may_be_device && has_static(&block, head.is_scope || head.angles > 0))
                                .then_some(STATIC));
                    }
                    head.words.extend(block)
                }
                b"{" if head.opens_scope() => items.add_rest(&std::mem::take(&mut head).words, word),
                b"{" => items.add_block(std::mem::take(&mut head), &block(word, &mut words)),
                b";" | b"}" => items.add_rest(&std::mem::take(&mut head).words, word),
                _ if is_label => items.add_rest(&std::mem::take(&mut head).words, word),
                _ if word.is_pragma() => items.rest.extend(&[word]),
                _ => head.push(word),
            }
        }
        items.rest.extend(&head.words);
        items
    }

    fn add_rest(&mut self, words: &[Word<'a>], end: Word<'a>) {
        // Which of its names it declares is not worth finding out.
        if is_for_device(words) && words.iter().any(|word| word.token.is("(")) {
            let is_called = |next: &[Word]| {
                next[0].is_any(&["(", "<"])
                    || matches!(next, [a, b, ..] if a.token.is(")") && b.token.is("("))
            };
            let called = (1..words.len()).filter(|&at| is_called(&words[at..]));
            self.device_names.extend(called.map(|at| words[at - 1].text()));
        }
        self.hazard = self.hazard.or_else(|| hazard(words)).or_else(|| has_shared(words).then_some(SHARED));
        self.rest.extend(words);
        self.rest.extend(&[end]);
    }

    fn add_block(&mut self, head: Head<'a>, body: &[Word<'a>]) {
        let is_lasting = |word: &&Word| {
            let pragma = || {
                word.text()[1..]
                    .trim_ascii_start()
                    .strip_prefix(b"pragma")
                    .unwrap_or_default()
                    .trim_ascii_start()
            };
            word.is_pragma() && !LOCAL_PRAGMAS.iter().any(|local| pragma().starts_with(local.as_bytes()))
        };
        // A kernel can be instantiated for a lambda in host code, and then runs that.
        let has_lambda = !is_for_device(&head.words) && has_attribute(body, "device");
        let Some(name) = head.name.filter(|_| !head.is_odd && !head.is_scope && !has_lambda) else {
            self.add_rest(&head.words, body[0]);
            let may_be_device = is_for_device(&head.words) || has_lambda;
            self.hazard = self
                .hazard
                .or(hazard(body).or(has_static(body, false).then_some(STATIC)).filter(|_| may_be_device));
            return self.rest.extend(&body[1..]);
        };
        body.iter().filter(is_lasting).for_each(|pragma| self.rest.extend(&[*pragma]));
        let has = |texts: &[&str]| head.words.iter().any(|word| word.is_any(texts));
        // A deduced return type comes from the body.
        let may_be_device = is_for_device(&head.words) || has(&["auto"]);
        self.device_names.extend(is_for_device(&head.words).then_some(name));
        let is_kernel = has_attribute(&head.words, "global");
        self.functions.push(Function {
            name,
            head: Text::of(&head.words),
            body: Text::of(body),
            place: self.rest.bytes.len(),
            opening: body[0].token.end(),
            is_kernel,
            is_template: has(&["template", "auto"]),
            may_be_device,
            is_implicit: head.is_operator || has(&["virtual"]),
            hazard: hazard(&head.words)
                .or_else(|| hazard(body))
                .or((has_static(body, false) && !is_kernel).then_some(STATIC)),
            has_shared: has_shared(body),
            is_noinline: has_attribute(&head.words, "noinline"),
        });
    }
}

/// From an opening brace to the one that closes it.
fn block<'a>(opening: Word<'a>, rest: &mut impl Iterator<Item = Word<'a>>) -> Vec<Word<'a>> {
    let (mut words, mut depth) = (vec![opening], 1_usize);
    while let Some(word) = (depth > 0).then(|| rest.next()).flatten() {
        depth = depth + usize::from(word.token.is("{")) - usize::from(word.token.is("}"));
        words.push(word);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn functions(text: &str) -> String {
        let items = Items::read(text.as_bytes());
        Vec::from_iter(items.functions.iter().map(|function| String::from_utf8_lossy(function.name)))
            .join(" ")
    }

    #[test]
    fn functions_are_found_in_namespaces_and_classes() {
        for (text, names) in [
            ("namespace a { extern \"C\" { int f(int x = g()) { if (x) { } } } }", "f"),
            (
                "template <class T, int N = 3> struct alignas(8) S : B<decltype(x)> { public: S() : a{1}, b(2) { } };",
                "S",
            ),
            (
                "template <> __attribute__((global)) void __attribute__((launch_bounds(1))) k<int>(int*) { }",
                "k",
            ),
            (
                "bool operator<(A a, A b) { } A operator()(int) const { } auto S<T>::g() -> V<int> { }",
                "operator operator g",
            ),
            ("auto f() -> std::size_t { return 1; } S::S() : a::b{1} { } int g() { }", "f S g"),
            (
                "enable_if_t<is<T>{}> f() noexcept(true)\n# 7 \"a.h\" 3\n{ \"}\"; '}'; } [[nodiscard]] int g() { }",
                "f g",
            ),
        ] {
            assert_eq!(functions(text), names, "{text}");
        }
    }

    #[test]
    fn what_may_be_no_function_is_never_entered() {
        for text in [
            "auto l = [](int x) { if (x) { } };",
            "bool b = X{} && [](int x) { while (x) { } };",
            "void (*f(int))(int) { if (x) { } }",
            "struct S f() { if (x) { } }",
            "template <class T> requires (A) void f() { if (x) { } }",
            "template <bool B = 1 < 2> void f() { if (x) { } };",
            "template <int N, if_t<N < 4, int> = 0> int a() { return 1; } int b() { return 2; } template <if_t<N >= 4, int> = 0> int a() { };",
            "template <class T> T (&row(T (&m)[4][4]))[4] { } T (*f(int)) { } _Atomic(T) g() { }",
            "enum class E : int { A = f(1) };",
            "void h() { k([] __attribute__((device)) (int) { }); }",
        ] {
            assert_eq!(functions(text), "", "{text}");
        }
    }

    #[test]
    fn any_text_is_kept_whole_in_its_parts() {
        let pieces = [
            "{",
            "}",
            "(",
            ")",
            "[",
            "]",
            "<",
            ">",
            ";",
            ":",
            "=",
            "f",
            "struct",
            "operator",
            "static",
            "template",
            "public",
            "\"}\"",
            "\n#pragma pack\n",
            "__attribute__((device))",
            "__attribute__((global))",
            "\n# 1 \"a\"\n",
            "->",
            "f(){",
        ];
        let mut random = fastrand::Rng::with_seed(16);
        for _ in 0..20_000 {
            let text: String =
                (0..random.usize(..30)).flat_map(|_| [pieces[random.usize(..pieces.len())], " "]).collect();
            let items = Items::read(text.as_bytes());
            let parts = items
                .functions
                .iter()
                .flat_map(|function| [&function.head, &function.body])
                .chain([&items.rest]);
            let count = |bytes: &[u8]| bytes.iter().filter(|byte| b"{}();f".contains(byte)).count();
            assert_eq!(parts.map(|part| count(&part.bytes)).sum::<usize>(), count(text.as_bytes()), "{text}");
            super::super::reach::Reach::of(&items).of_entry(b"_Z1fv");
        }
    }
}
