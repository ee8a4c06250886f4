//! What a new user meets first: `init`, the help, completions, the man page, the schema, JSON messages and colour.

mod colour;
mod help;
mod init;
mod messages;
mod schema;

/// A warning at 2:5 from every compiler, in a header.
const WARNS: [(&str, &str); 3] = [
    ("offcc.toml", "[bin.app]\nsources = ['main.c']\nhost-flags = ['-Wall']"),
    ("main.c", "#include \"a b.h\"\nint main(void) { return f(); }\n"),
    ("a b.h", "static int f(void) {\nint unused;\nreturn 0; }\n"),
];
