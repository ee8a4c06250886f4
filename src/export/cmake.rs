//! `CMakeLists.txt`, and the rules that it includes. Commands lie in files of arguments and awkward paths
//! have aliases, so CMake's quoting, which differs between generators, meets little of the user's text.

use std::collections::HashMap;
use std::path::Path;

use super::rules::{self, AGAIN, Context, Export};
use super::{alias, job_args, watch};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{File, Form, Job, Library, Link, Product};
use crate::text::{fill, fingerprint, shell_line, unique};

/// The parts of `Offcc.cmake`, which users get as one file.
pub const MODULE_PARTS: &[&str] = &[
    include_str!("../../cmake/commands.cmake"),
    include_str!("../../cmake/languages.cmake"),
    include_str!("../../cmake/directory.cmake"),
    include_str!("../../cmake/calls.cmake"),
    include_str!("../../cmake/targets.cmake"),
    include_str!("../../cmake/stand_in.cmake"),
    include_str!("../../cmake/configurations.cmake"),
    include_str!("../../cmake/places.cmake"),
    include_str!("../../cmake/export.cmake"),
];

const FILE_NAME: &str = "CMakeLists.txt";
const DIR: &str = ".offcc-cmake";
/// The rules leave this in their build directory.
const IN_USE: &str = "CMakeFiles/offcc.in-use";
const OWN_FILES: &[&str] =
    &[FILE_NAME, "CMakeCache.txt", "CMakeFiles", "cmake_install.cmake", "Makefile", "build.ninja"];
/// A program may have one of these names, but its rule may not.
const OWN_TARGETS: &[&str] = &["all", "clean", "help", "install", "package", "test"];

pub fn export(context: &Context) -> Result<Export> {
    rules::check_names(context.graph, "CMake", OWN_FILES)?;
    check_dir(&context.dirs.out)?;
    let jobs = &context.graph.jobs;
    let owners = context.graph.producers().into_iter().map(|(file, at)| (file, &*jobs[at].subject.artifact));
    let mut writer = Writer { context, owners: owners.collect(), export: Export::new(FILE_NAME, DIR) };
    let artifacts: Result<String> = context.graph.products.iter().map(|each| writer.artifact(each)).collect();
    let values = [
        ("HEAVY_JOBS", &*context.heavy_jobs.to_string()),
        ("IN_USE", IN_USE),
        ("PRODUCTS", watch::PRODUCTS),
        ("STAMP", watch::STAMP),
        ("DEPFILE", watch::DEPFILE),
        ("WATCHED", &writer.watched()),
        ("ARTIFACTS", &artifacts?),
    ];
    let mut export = writer.export;
    export.files.insert("rules.cmake".into(), fill(include_str!("../../templates/rules.cmake"), &values));
    export.links.insert(format!("offcc{}", std::env::consts::EXE_SUFFIX), context.offcc.clone());
    export.text = fill(include_str!("../../templates/export.cmake"), &[("DIRECTORY", DIR), ("AGAIN", AGAIN)]);
    Ok(export)
}

/// Refuses a directory in which CMake builds exported rules, since it would take offcc's outputs for its own.
pub fn check_unused(out: &Path) -> Result<()> {
    match out.join(IN_USE).exists() {
        true => Err(Error::input(format!("CMake builds offcc's rules in {}", out.display()))
            .help("build with `cmake --build`, or give offcc a directory of its own with --out-dir")),
        false => Ok(()),
    }
}

/// The aliases lie in this directory, so it can have none itself.
fn check_dir(out: &Path) -> Result<()> {
    let (text, plain) = (disk::slashed(out), if cfg!(windows) { "/_-+. @~,:" } else { "/_-+. @~," });
    match text.chars().find(|c| c.is_ascii() && !c.is_ascii_alphanumeric() && !plain.contains(*c)) {
        Some(c) => Err(Error::input(format!("CMake cannot express the `{c}` in the directory {text}"))
            .help("export to another with --out-dir; the sources can stay where they are")),
        None => Ok(()),
    }
}

fn is_aliased(file: &File) -> bool {
    !alias::is_plain(file.text()) || OWN_TARGETS.contains(&file.text())
}

struct Writer<'a> {
    context: &'a Context<'a>,
    /// The artifact whose job makes each built file.
    owners: HashMap<&'a File, &'a str>,
    export: Export,
}

impl Writer<'_> {
    /// A path from outside the build, for use between quotes.
    fn given(&mut self, path: &Path) -> String {
        // Windows drops `..` with the name before it too, and links are a privilege there.
        let dotless = std::path::absolute(path).ok().filter(|_| cfg!(windows));
        let text = disk::slashed(dotless.as_deref().unwrap_or(path));
        if alias::is_plain(&text) {
            return text;
        }
        let name = fingerprint(&text);
        self.export.links.insert(name.clone(), path.to_owned());
        format!("${{here}}/{name}")
    }

    fn files<'f>(&mut self, files: impl IntoIterator<Item = &'f File>) -> String {
        let name = |file: &File| match file {
            File::Given(_) => self.given(&self.context.dirs.absolute(file)),
            File::Built(path) if is_aliased(file) => format!("${{out}}/{}", alias::of(path).text()),
            File::Built(path) => format!("${{out}}/{path}"),
        };
        quoted(unique(files.into_iter().map(name)))
    }

    fn watched(&mut self) -> String {
        let (mut timed, mut listed) = (Vec::new(), Vec::new());
        timed.extend(self.context.watched_files.iter().map(|path| self.given(path)));
        for (dir, names) in &self.context.watched_dirs {
            // A directory's time changes whenever an editor saves a file in it, so its listing is the better
            // sign. But CMake stores listings unescaped.
            match names.iter().all(|name| alias::is_plain(name)) {
                true => listed.push(format!("{}/[!.]*", self.given(dir))),
                false => timed.push(self.given(dir)),
            }
        }
        for path in &self.context.awaited {
            let text = disk::slashed(&disk::behind_links(path));
            match alias::is_plain(&text) {
                true => listed.push(text),
                false => timed.push(self.given(&disk::directory_awaiting(path))),
            }
        }
        let globs = listed.iter().map(|glob| format!("file(GLOB listing CONFIGURE_DEPENDS \"{glob}\")\n"));
        format!("set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS {})\n", quoted(unique(timed)))
            + &globs.collect::<String>()
    }

    fn command(&mut self, job: &Job) -> String {
        let aliased: Vec<&File> = job.outputs.iter().filter(|file| is_aliased(file)).collect();
        let args = self.export.store(&job_args::write(job, self.context.dirs, &aliased));
        let comment =
            job.to_string().replace(|c: char| !c.is_alphanumeric() && !"_-+./ :,()".contains(c), "?");
        let mut text = format!("\nadd_custom_command(\n  OUTPUT {}\n", self.files(&job.outputs));
        text += &format!("  COMMAND ${{job}} \"@${{here}}/{args}\"\n");
        if !job.inputs.is_empty() {
            text += &format!("  DEPENDS {}\n", self.files(&job.inputs));
        }
        if let Some(report) = alias::report(job) {
            text += &format!("  DEPFILE \"${{out}}/{}\"\n", report.text());
        }
        if rules::is_heavy(job) {
            text += "  JOB_POOL offcc_heavy\n";
        }
        text + &format!("  COMMENT \"{comment}\"\n  VERBATIM)\n")
    }

    fn artifact(&mut self, product: &Product) -> Result<String> {
        let Product { name, form, files, deps, usage, .. } = product;
        let jobs = self.context.graph.jobs.iter().filter(|job| *job.subject.artifact == **name);
        let mut text = format!("\n_offcc_begin(\"{name}\")\n");
        text.extend(jobs.clone().map(|job| self.command(job)));
        // Make would run a rule that two targets share twice at once, so its own artifact asks for each.
        let outputs = self.files(jobs.clone().map(|job| &job.outputs[0]));
        text += &format!("\nadd_custom_target(offcc_{name} ALL DEPENDS {outputs})\n");
        text += &format!("_offcc_after_watch(offcc_{name})\n");
        // A job that several artifacts share belongs to the first of them.
        let owners = jobs.flat_map(|job| &job.inputs).filter_map(|file| self.owners.get(file).copied());
        let earlier = unique(deps.iter().map(String::as_str).chain(owners.filter(|owner| owner != name)));
        text.extend(earlier.iter().map(|dep| format!("add_dependencies(offcc_{name} offcc_{dep})\n")));
        let (kind, file) = match form {
            Form::Program => ("PROGRAM", files[0].text()),
            Form::Static => ("STATIC", files[0].text()),
            Form::Shared => ("SHARED", files[0].text()),
            Form::Images => ("INTERFACE", ""),
        };
        text += &format!("_offcc_import(\"{name}\" {kind} \"{file}\")\n");
        if let Some(Link::Shared(import)) = product.links.first().filter(|_| file.ends_with(".dll")) {
            let path = format!("${{out}}/{}", import.text());
            text += &format!("set_property(TARGET offcc::{name} PROPERTY IMPORTED_IMPLIB \"{path}\")\n");
        }

        let mut flags = Vec::new();
        for flag in &usage.compile {
            match ["-I", "-isystem"].into_iter().find_map(|option| Some((option, flag.strip_prefix(option)?)))
            {
                Some((option, dir)) if Path::new(dir).is_absolute() => {
                    let dir = self.given(Path::new(dir));
                    text += &format!("_offcc_include(\"{name}\" {option} \"{dir}\")\n");
                }
                _ => flags.push(flag.as_str()),
            }
        }
        let property = format!("set_property(TARGET offcc::{name} APPEND PROPERTY INTERFACE");
        if !flags.is_empty() {
            text += &format!(
                "{property}_COMPILE_OPTIONS \"SHELL:{}\")\n",
                line(name, &flags)?.replace('$', "\\$")
            );
        }
        if !usage.links.is_empty() {
            text += &format!("{property}_LINK_LIBRARIES {})\n", quoted(self.link_items(product)?));
        }
        Ok(text)
    }

    fn link_items(&mut self, product: &Product) -> Result<Vec<String>> {
        let mut items = Vec::new();
        // CMake leaves an item that starts with a dash as it is, so one item keeps a flag with its value.
        for run in product.usage.links.chunk_by(|a, b| flag(a).is_some_and(|_| flag(b).is_some())) {
            match &run[0] {
                Link::Archive { file, .. } | Link::Shared(file) => {
                    items.push(format!("${{out}}/{}", file.text()))
                }
                Link::Library(library) => items.push(self.library(&product.name, library)?),
                Link::Flag(_) => {
                    let argv: Vec<&str> = run.iter().filter_map(flag).collect();
                    let (files, flags) =
                        argv.split_at(argv.iter().take_while(|arg| !arg.starts_with('-')).count());
                    items.extend(files.iter().map(|file| self.given(&self.context.dirs.root.join(file))));
                    if !flags.is_empty() {
                        // The dash must stand before any quote.
                        items.push(format!("-{}", link_line(&product.name, flags)?.replacen('-', "", 1)));
                    }
                }
            }
        }
        Ok(items)
    }

    fn links_with_msvc(&self) -> bool {
        let mut files = self.context.graph.products.iter().flat_map(|product| &product.files);
        files.any(|file| file.text().ends_with(".lib"))
    }

    fn library(&mut self, artifact: &str, library: &Library) -> Result<String> {
        if let Some((dir, name)) = library.stub.as_ref().and_then(|stub| stub.text().rsplit_once('/')) {
            return Ok(format!("-L'${{out}}/{dir}' -l:{name}"));
        }
        let Some(file) = &library.file else {
            let name = link_line(artifact, &[&library.name])?;
            return Ok(if self.links_with_msvc() { format!("{name}.lib") } else { format!("-l{name}") });
        };
        let (dir, name) = (self.given(file.parent().unwrap_or(file)), disk::file_name(file));
        // CMake makes an rpath of the directory of each shared library that it is shown, even of a stub.
        Ok(
            match alias::is_plain(name)
                && (library.is_static() || library.is_for_windows() || library.rpath.is_some())
            {
                true => format!("{dir}/{name}"),
                false => format!("-L'{dir}' -l:{}", link_line(artifact, &[name])?),
            },
        )
    }
}

fn flag(link: &Link) -> Option<&str> {
    if let Link::Flag(flag) = link { Some(flag) } else { None }
}

fn quoted(items: Vec<String>) -> String {
    items.iter().map(|item| format!("\"{item}\"")).collect::<Vec<_>>().join(" ")
}

/// Flags that CMake itself must pass to the users of `artifact`, as a shell's line for use between quotes.
/// The caller escapes `$`.
fn line(artifact: &str, argv: &[&str]) -> Result<String> {
    for arg in argv {
        if let Some(part) =
            [";", "[", "]", "\\", "$<", "$(", "\n", "\r"].iter().find(|part| arg.contains(**part))
        {
            return Err(Error::input(format!("CMake cannot express the {part:?} in the flag {arg:?}"))
                .note(format!("offcc::{artifact} would hand it to the targets that link it"))
                .help("put the flag in a response file, or use `offcc export ninja`"));
        }
    }
    Ok(shell_line(argv.iter().copied()).replace('\\', r"\\").replace('"', "\\\""))
}

fn link_line(artifact: &str, argv: &[&str]) -> Result<String> {
    Ok(line(artifact, argv)?.replace('$', "${dollar}"))
}
