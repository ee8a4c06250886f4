//! The flags of `pkg-config` packages. For another target it is never shown this machine's own.

use std::path::{Path, PathBuf};

use super::Prober;
use super::facts::Query;
use super::machine::Reply;
use super::target::System;
use crate::error::{Error, Result};
use crate::options::{Meaning, Tool, parse};
use crate::project::Given;
use crate::text::unique;

/// With one of these, the user has set pkg-config up for a cross build, as Rust's `pkg-config` crate has it.
const CROSS_SIGNS: &[&str] = &["PKG_CONFIG", "PKG_CONFIG_SYSROOT_DIR", "PKG_CONFIG_ALLOW_CROSS"];

/// pkg-config reads these too.
const OTHER_VARIABLES: &[&str] = &[
    "PKG_CONFIG_ALLOW_SYSTEM_CFLAGS",
    "PKG_CONFIG_ALLOW_SYSTEM_LIBS",
    "PKG_CONFIG_DISABLE_UNINSTALLED",
    "PKG_CONFIG_SYSTEM_INCLUDE_PATH",
    "PKG_CONFIG_SYSTEM_LIBRARY_PATH",
    "PKG_CONFIG_TOP_BUILD_DIR",
];

impl Prober {
    /// The compile flags and the link flags.
    pub fn packages(&self, names: &[Given<String>]) -> Result<(Vec<String>, Vec<String>)> {
        let (mut compile, mut link) = (Vec::new(), Vec::new());
        let Some(first) = names.first() else { return Ok((compile, link)) };
        let own = self.target_variable("PKG_CONFIG").or_else(|| self.machine.var("PKG_CONFIG"));
        let program = own.as_deref().unwrap_or("pkg-config");
        let tool = self.machine.which(program).ok_or_else(|| {
            Error::toolchain(format!("there is no program `{program}`"))
                .at(&first.origin)
                .help("install pkg-config")
        })?;
        let env = self.search_variables(own.is_some());
        OTHER_VARIABLES.iter().for_each(|name| drop(self.machine.var(name)));
        // A list of names is split at spaces, so a least version arrives as an entry of its own.
        for parts in names.chunk_by(|_, next| next.value.starts_with(">=")) {
            let request: String = parts.iter().map(|part| part.value.replace(">=", " >= ")).collect();
            let ask = |option: &str| {
                self.ask_pkg_config(&Query::new(&tool, [option, "--", &request]), &env).map_err(|complaint| {
                    Error::input(format!("pkg-config does not know `{request}`: {complaint}"))
                        .at(&parts[0].origin)
                        .help(self.how_to_add_a_package())
                })
            };
            // The planner sorts flags one by one.
            for option in parse(Tool::Gnu, &ask("--cflags")?) {
                match option.meaning() {
                    Meaning::Respell(name @ ("-D" | "-U" | "-I" | "-isystem")) => {
                        compile.push([name, option.value].concat())
                    }
                    _ => compile.extend_from_slice(option.args),
                }
            }
            link.extend(ask("--libs")?);
        }
        let requested =
            names.iter().filter_map(|name| name.value.split(">=").next()).filter(|name| !name.is_empty());
        self.watch_packages(&tool, &env, requested.map(String::from).collect());
        Ok((compile, link))
    }

    /// Records the `.pc` files of `names` and of all that they require, and the places where others would hide them.
    fn watch_packages(&self, tool: &Path, env: &[(&str, String)], mut names: Vec<String>) {
        let machine = &self.machine;
        let ask = |option: &str, name: &str| {
            let output = machine.output(&Query::new(tool, [option, "--", name]), env).ok();
            output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
        };
        let set = |name: &str| env.iter().find(|(other, _)| *other == name).map(|(_, value)| value.clone());
        let usual = set("PKG_CONFIG_LIBDIR")
            .unwrap_or_else(|| ask("--variable=pc_path", "pkg-config").trim().to_owned());
        let lists = [set("PKG_CONFIG_PATH").unwrap_or_default(), usual];
        let listed =
            lists.iter().flat_map(std::env::split_paths).filter(|directory| directory != Path::new(""));
        let directories: Vec<PathBuf> = listed.map(|directory| machine.root.join(directory)).collect();
        let mut next = 0;
        while let Some(name) = names.get(next).cloned() {
            next += 1;
            let files = [format!("{name}-uninstalled.pc"), format!("{name}.pc")];
            // A pkg-config that the user named may have directories of its own, and a name may be a file's path.
            let found = machine.awaiting(|| machine.find(&directories, &files)).or_else(|| {
                let directory = shlex::split(&ask("--variable=pcfiledir", &name))?.join(" ");
                machine.find(&[machine.root.join(directory), machine.root.clone()], &[&files[1], &name])
            });
            // Each question costs a process, and most packages need no others.
            if found
                .and_then(|file| machine.read(&file))
                .is_none_or(|text| text.to_lowercase().contains("requires"))
            {
                let required = ["--print-requires", "--print-requires-private"]
                    .map(|option| ask(option, &name))
                    .join("\n");
                names.extend(
                    required.lines().filter_map(|line| line.split_whitespace().next()).map(String::from),
                );
                names = unique(names);
            }
        }
    }

    /// The arguments of its answer, or its complaint.
    fn ask_pkg_config(
        &self,
        query: &Query,
        env: &[(&str, String)],
    ) -> std::result::Result<Vec<String>, String> {
        self.machine.record(|seen| std::mem::replace(&mut seen.has_live_answer, true));
        let output = self.machine.output(query, env).map_err(|cause| cause.to_string())?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        // It escapes each byte of an accented letter, so its answer is text only once that is undone.
        match shlex::bytes::split(&output.stdout).filter(|_| output.status.success()) {
            Some(argv) => Ok(argv.iter().map(|arg| text(arg)).collect()),
            None => Err(Reply { success: false, text: text(&output.stderr) }.complaint().to_owned()),
        }
    }

    fn how_to_add_a_package(&self) -> String {
        let (whose, variable) = match self.target.is_cross() {
            true => (format!(" for {}", self.target.triple), "TARGET_PKG_CONFIG_PATH"),
            false => (String::new(), "PKG_CONFIG_PATH"),
        };
        format!("install its development files{whose}, or add the directory of its .pc file to {variable}")
    }

    /// `name` in one of the forms that are for the target alone.
    pub fn target_variable(&self, name: &str) -> Option<String> {
        self.target.variables(name).iter().find_map(|name| self.machine.var(name))
    }

    /// A pkg-config that the user named, such as a sysroot's wrapper, knows its own directories.
    fn search_variables(&self, is_named: bool) -> Vec<(&'static str, String)> {
        let (machine, target) = (&self.machine, &self.target);
        let is_set_up = !target.is_cross() || CROSS_SIGNS.iter().any(|name| machine.var(name).is_some());
        let value = |name| self.target_variable(name).or_else(|| machine.var(name).filter(|_| is_set_up));
        let sysroot = value("PKG_CONFIG_SYSROOT_DIR");
        let dirs = value("PKG_CONFIG_LIBDIR").or_else(|| {
            let (root, prefix) = (Path::new(sysroot.as_deref().unwrap_or("/")), target.gnu_name());
            let mut places = vec![format!("usr/lib/{prefix}"), format!("usr/{prefix}/lib")];
            places
                .extend(["usr/lib64", "usr/lib"].map(String::from).into_iter().filter(|_| sysroot.is_some()));
            // These are the same for every processor.
            places.extend((target.system() == System::Linux).then(|| "usr/share".to_owned()));
            let dirs = places.iter().map(|place| root.join(place).join("pkgconfig"));
            let list = std::env::join_paths(dirs.collect::<Vec<PathBuf>>()).unwrap_or_default();
            (target.is_cross() && !is_named).then(|| list.to_string_lossy().into_owned())
        });
        let mut env = vec![("PKG_CONFIG_PATH", value("PKG_CONFIG_PATH").unwrap_or_default())];
        env.extend(dirs.map(|dirs| ("PKG_CONFIG_LIBDIR", dirs)));
        env.extend(sysroot.map(|sysroot| ("PKG_CONFIG_SYSROOT_DIR", sysroot)));
        env
    }
}
