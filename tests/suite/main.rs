//! offcc as its users meet it, with the real compilers that `scripts/test` installs.

#[path = "../support/mod.rs"]
mod support;

mod device_link;
