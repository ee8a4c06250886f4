//! GNU ld, gold, lld and mold, which take each long name after one dash or two.

use crate::options::Audience::Link;
use crate::options::Syntax::{Flag, Joined, Separate, Value};
use crate::options::entry::option;
use crate::options::{Effects as E, Entry, Meaning as M};

pub const OPTIONS: &[Entry] = &[
    option("-l --library", Joined, Link).means(M::Library),
    option("-L --library-path", Joined, Link).means(M::Respell("-L")),
    option("-T", Joined, Link).with(&[E::READS]),
    option(
        "--script --version-script -version-script --dynamic-list --export-dynamic-symbol-list --retain-symbols-file --just-symbols -just-symbols",
        Value,
        Link,
    )
    .with(&[E::READS]),
    option("-o --output -Map --Map --dependency-file --out-implib -out-implib --output-def --why-extract", Value, Link).with(&[E::WRITES]),
    option("-soname --soname -h -rpath --rpath -rpath-link -exclude-libs --exclude-libs -z -m -b --format -dynamic-linker --dynamic-linker", Value, Link),
    option("-R -plugin", Separate, Link).with(&[E::READS]),
    // These make the link need a symbol.
    option("-u --undefined --require-defined -e --entry --export-dynamic-symbol -init -fini", Value, Link).means(M::Respell("-u")),
    option("--defsym -defsym", Value, Link).means(M::Respell("--defsym")),
    option("--wrap -wrap", Value, Link).means(M::Respell("--wrap")),
    // How the libraries after it are taken.
    option("-Bstatic --Bstatic -static --static -dn -non_shared", Flag, Link).means(M::Respell("-Bstatic")),
    option("-Bdynamic --Bdynamic -dy -call_shared", Flag, Link).means(M::Respell("-Bdynamic")),
    option("--whole-archive -whole-archive", Flag, Link).means(M::Respell("--whole-archive")),
    option("--no-whole-archive -no-whole-archive", Flag, Link).means(M::Respell("--no-whole-archive")),
    option("--push-state --pop-state", Flag, Link),
];
