//! offcc as its users meet it, with the real compilers that `scripts/test` installs.

#[path = "../support/mod.rs"]
mod support;

/// The product's own table, which the tests hold against the compilers and draw options from.
#[path = "../../src/options/mod.rs"]
#[allow(dead_code, unused_imports)]
mod options;

mod adoption;
mod architectures;
mod artifacts;
mod as_launcher;
mod bad_input;
mod by_kernel;
mod cache;
mod cargo;
mod check;
mod commands;
mod compile_commands;
mod compiler_style;
mod compilers;
mod device_link;
mod docs;
mod examples;
mod export_ownership;
mod faults;
mod fixtures;
mod flag_options;
mod header_libraries;
mod inspect;
mod launcher;
mod layers;
mod lazy;
mod mistakes;
mod ninja;
mod one_toolkit;
mod option_table;
mod packages;
mod paths;
mod pgo;
mod products;
mod rebuilds;
mod rules;
mod running;
mod settings;
mod stages;
mod stubs;
mod surface;
mod targets;
mod toolchain_file;
mod toolkit_install;
mod toolkits;
