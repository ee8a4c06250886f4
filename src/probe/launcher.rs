//! The launcher that the settings name, or else the one that `CXX`, `CC` or Cargo has.

use std::path::{Path, PathBuf};

use super::Prober;
use super::facts::{Query, Version};
use crate::error::{Error, Result};
use crate::project::{Given, Origin, Settings};

const CARGOS: &str = "RUSTC_WRAPPER";

#[derive(Clone, Debug)]
pub struct Prefix {
    /// The program's full path, then its arguments.
    pub argv: Vec<String>,
    pub family: Family,
    pub origin: Origin,
}

/// A cache must only be given the jobs that it understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Sccache(Version),
    Ccache,
    /// Any other from `CXX` or `CC`, which has only ever met host compilers.
    HostWrapper,
    Other,
}

impl Prober {
    pub fn launcher(&self, settings: &Settings) -> Result<Option<Prefix>> {
        match &settings.launcher {
            Some(off) if ["off", "none"].contains(&&*off.value.to_lowercase()) => Ok(None),
            Some(command) => self.find_launcher(command).map(Some).map_err(|error| {
                error.at(&command.origin).help("to build without it, set OFFCC_LAUNCHER=off")
            }),
            None => Ok(self.hosts_wrapper(settings).or_else(|| self.cargos_launcher())),
        }
    }

    fn hosts_wrapper(&self, settings: &Settings) -> Option<Prefix> {
        let Given { value, origin } = self.host(settings.host_compiler.as_ref()).ok()?.wrapper.clone()?;
        let prefix = self.take_up(&value, &origin, &format!("the wrapper in {origin}"))?;
        let family = if prefix.family == Family::Other { Family::HostWrapper } else { prefix.family };
        Some(Prefix { family, ..prefix })
    }

    fn cargos_launcher(&self) -> Option<Prefix> {
        let wrapper = super::Machine::untracked_var(CARGOS).filter(|path| is_named(path, "sccache"))?;
        self.take_up(&wrapper, &Origin::Variable(CARGOS.into()), CARGOS)
    }

    /// Nobody asked offcc for this one, so it never stops a build.
    fn take_up(&self, program: &str, origin: &Origin, title: &str) -> Option<Prefix> {
        let ignore = |error: Error| {
            self.notice(format!("{title} is ignored: {}; OFFCC_LAUNCHER=off ends this note", error.message()))
        };
        self.find_launcher(&Given::new(crate::text::shell_line([program]), origin)).map_err(ignore).ok()
    }

    fn find_launcher(&self, command: &Given<String>) -> Result<Prefix> {
        let failed = |cause: String| format!("the launcher `{}` failed: {cause}", command.value);
        // The path of a file needs no quotes, whatever spaces or backslashes it has.
        let is_file = Path::new(&command.value).components().count() > 1
            && self.machine.is_file(&self.machine.root.join(&command.value));
        let argv = if is_file { Some(vec![command.value.clone()]) } else { shlex::split(&command.value) };
        let mut argv = argv.filter(|argv| !argv.is_empty()).ok_or_else(|| {
            Error::input(failed("it is not a command".into()))
                .help("quote its arguments as you would in a shell")
        })?;
        let program =
            self.machine.which(&argv[0]).filter(|path| self.machine.is_file(path)).ok_or_else(|| {
                Error::toolchain(failed(format!("there is no program `{}`", argv[0])))
                    .help("install it, give its full path, or put its directory on PATH")
            })?;
        argv[0] = program.to_string_lossy().into_owned();
        // The last word runs the tool, as in `nice sccache`.
        let last = &argv[argv.len() - 1];
        let family = if is_named(last, "sccache") {
            let sccache = self.machine.which(last).unwrap_or_else(|| PathBuf::from(last));
            let reply = self.machine.ask(&Query::new(&sccache, ["--version"]));
            let version = Version::after(&reply.text, "sccache ").filter(|_| reply.success);
            Family::Sccache(version.ok_or_else(|| {
                Error::toolchain(failed(format!("it does not tell its version: {}", reply.complaint())))
                    .help("install it again")
            })?)
        } else if is_named(last, "ccache") {
            Family::Ccache
        } else {
            Family::Other
        };
        Ok(Prefix { argv, family, origin: command.origin.clone() })
    }
}

fn is_named(path: &str, name: &str) -> bool {
    Path::new(path).file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name))
}
