//! GNU ld, gold, lld and mold, which take each long name after one dash or two.

use crate::options::Audience::Link;
use crate::options::Syntax::{Joined, Value};
use crate::options::entry::option;
use crate::options::{Effects as E, Entry, Meaning as M};

pub const OPTIONS: &[Entry] = &[
    option("-l --library", Joined, Link).means(M::Library),
    option("-L --library-path", Joined, Link).means(M::Respell("-L")),
    option("-T", Joined, Link).with(&[E::READS]),
    option(
        "--script --version-script -version-script --dynamic-list --export-dynamic-symbol-list --retain-symbols-file --just-symbols",
        Value,
        Link,
    )
    .with(&[E::READS]),
    option("-o --output -Map --Map --dependency-file --out-implib -out-implib --output-def --why-extract", Value, Link).with(&[E::WRITES]),
    option("-soname --soname -h -rpath --rpath -rpath-link -exclude-libs --exclude-libs -z -e -u -m --defsym --wrap", Value, Link),
];
