//! Reads the flags that CMake worked out for the stand-in targets of `Offcc.cmake`, from its file API.

use std::path::Path;

use serde_json::Value;

use super::project::Project;
use crate::disk;
use crate::error::{Error, Result};
use crate::options::{Effects, Tool, parse};
use crate::project::{Artifact, ArtifactKind, Assignment, Given, Key, Language, Origin, Settings};
use crate::text::unique;

const LANGUAGES: [(&str, Language); 4] =
    [("C", Language::C), ("CXX", Language::Cxx), ("CUDA", Language::Cuda), ("HIP", Language::Hip)];
/// How the stand-in links another artifact.
const DEPENDENCY: &str = "--offcc-dep=";

/// `directory` has the stand-in project of each artifact, under its name.
pub fn apply(project: &mut Project, directory: &Path) -> Result<()> {
    let is_msvc = project.prober.target.is_msvc();
    for artifact in &mut project.spec.artifacts {
        let origin = artifact.name.origin.clone();
        let stand_in = directory.join(&artifact.name.value);
        let reader = Reader { stand_in: &stand_in, origin: &origin, is_msvc };
        reader.compiles(artifact).and_then(|()| reader.links(artifact)).map_err(|error| error.at(&origin))?;
    }
    Ok(())
}

fn items<'a>(object: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    object[key].as_array().into_iter().flatten()
}

fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_default()
}

fn sysroot(object: &Value) -> Option<String> {
    object["sysroot"]["path"].as_str().map(|path| format!("--sysroot={path}"))
}

/// A fragment is quoted for the shell, and then for make or Ninja.
fn arguments(fragment: &Value) -> Result<Vec<String>> {
    let line = text(fragment, "fragment");
    let runs_command =
        ["`", "$$("].iter().any(|start| line.match_indices(start).any(|(at, _)| !line[..at].ends_with('\\')));
    let unescaped = line.replace("$$", "$");
    // There a backslash escapes only a quote.
    let unescaped =
        if cfg!(windows) { unescaped.replace('\\', r"\\").replace(r#"\\""#, r#"\""#) } else { unescaped };
    shlex::split(&unescaped).filter(|_| !runs_command).ok_or_else(|| {
        Error::input(format!("CMake's flags `{}` run a command, or leave a quote open", line.trim()))
            .help("write the flags out; execute_process can get them from a command")
    })
}

fn archiver_flags(target: &Value) -> Result<Vec<String>> {
    let flags = items(&target["archive"], "commandFragments").map(arguments);
    let flags = flags.collect::<Result<Vec<_>>>()?.concat();
    for flag in &flags {
        let is_file =
            !flag.starts_with('-') && [".o", ".obj", ".a", ".lib"].iter().any(|end| flag.ends_with(end));
        let help = match flag.as_str() {
            "--thin" | "-T" => {
                "offcc's archives hold their objects; give it to CMake's own targets as STATIC_LIBRARY_OPTIONS"
            }
            _ if is_file => "list the file in SOURCES",
            _ => continue,
        };
        return Err(
            Error::input(format!("an artifact cannot take `{flag}` of CMAKE_STATIC_LINKER_FLAGS")).help(help)
        );
    }
    Ok(flags)
}

struct Reader<'a> {
    stand_in: &'a Path,
    origin: &'a Origin,
    is_msvc: bool,
}

impl Reader<'_> {
    /// The reply whose name starts with `prefix`.
    fn read(&self, prefix: &str) -> Result<Value> {
        let reply = self.stand_in.join("build/.cmake/api/v1/reply");
        let mut files = reply.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let file = files.find(|path| disk::file_name(path).starts_with(prefix));
        file.and_then(|file| serde_json::from_slice(&disk::read(&file).ok()?).ok()).ok_or_else(|| {
            Error::input(format!("CMake's reply in {} is missing or damaged", reply.display()))
                .help("configure the project again")
        })
    }

    /// The file API does not show tools, so the module leaves each in a file with its variable's name.
    fn tool(&self, variable: &str) -> Result<Option<String>> {
        let path = disk::read(&self.stand_in.join(variable))?;
        Ok((!path.is_empty()).then(|| String::from_utf8_lossy(&path).into_owned()))
    }

    fn compiles(&self, artifact: &mut Artifact) -> Result<()> {
        let target = self.read("target-offcc_compile-")?;
        let has_build_type = !text(&self.read("codemodel-")?["configurations"][0], "name").is_empty();
        let mut includes: Vec<Vec<&str>> = Vec::new();
        for source in items(&target, "sources") {
            let path = text(source, "path");
            if source["isGenerated"] == true {
                refuse_object(path)?;
            }
            let Some(group) = source["compileGroupIndex"].as_u64() else { continue };
            let group = &target["compileGroups"][group as usize];
            if Path::new(path).is_absolute() {
                // From INTERFACE_SOURCES.
                artifact.assignments.push(Assignment::new(Key::Sources, [path], self.origin));
            } else if let Some((_, language)) = LANGUAGES
                .iter()
                .find(|(name, _)| path.starts_with("empty.") && *name == text(group, "language"))
            {
                artifact.inherited.compile.push((*language, self.settings(group, has_build_type)?));
                includes.push(items(group, "includes").map(|each| text(each, "path")).collect());
            }
        }
        let inherited = &mut artifact.inherited;
        inherited.c_compiler = self.tool("CMAKE_C_COMPILER")?.map(|path| Given::new(path, self.origin));
        let of_nvcc = Assignment::new(Key::HostCompiler, self.tool("CMAKE_CUDA_HOST_COMPILER")?, self.origin);
        inherited.compile.push((Language::Cuda, vec![of_nvcc]));
        inherited.archiver = self.tool("CMAKE_AR")?.map(|path| Given::new(path, self.origin));
        inherited.archiver_flags = archiver_flags(&target)?;
        // Dependents see the directories that every language has.
        let shared = includes.iter().flatten().filter(|path| includes.iter().all(|all| all.contains(path)));
        artifact.assignments.insert(0, Assignment::new(Key::Include, unique(shared.copied()), self.origin));
        Ok(())
    }

    /// Options that have a setting become that setting, so that the call's own can win over them.
    fn settings(&self, group: &Value, has_build_type: bool) -> Result<Vec<Assignment>> {
        let mut defines: Vec<String> =
            items(group, "defines").map(|each| text(each, "define").into()).collect();
        let mut flags: Vec<String> = sysroot(group).into_iter().collect();
        for include in items(group, "includes").filter(|each| each["isSystem"] == true && !self.is_msvc) {
            flags.extend(["-isystem".to_owned(), text(include, "path").to_owned()]);
        }
        let mut level = (has_build_type && !self.is_msvc).then(|| "0".to_owned());
        let (mut standard, mut debug) = (None, None);
        let given: Vec<_> = items(group, "compileCommandFragments").map(arguments).collect::<Result<_>>()?;
        let given = Vec::from_iter(given.into_iter().flatten().filter(|flag| !flag.is_empty()));
        for option in parse(if self.is_msvc { Tool::Cl } else { Tool::Any }, &given) {
            let flag = option.args.concat();
            let name = |define: &str| define.split(['=', '(']).next().unwrap_or_default().to_owned();
            if option.args.len() > 1 && !option.has(Effects::MACRO) {
                flags.extend_from_slice(option.args);
            } else if let Some(define) = flag.strip_prefix("-D") {
                flags.retain(|earlier| *earlier != format!("-U{}", name(define)));
                defines.push(define.to_owned());
            } else if let Some(value) = flag.strip_prefix("-O").filter(|it| Settings::OPT_LEVELS.contains(it))
            {
                flags.retain(|earlier| !["-O", "-Og", "-Ofast"].contains(&earlier.as_str()));
                level = Some(value.to_owned());
            } else if let Some(value) = flag.strip_prefix("-std=").filter(|it| it.starts_with(['c', 'g'])) {
                standard = Some(value.to_owned());
            } else if ["-g", "-Zi", "/Zi"].contains(&flag.as_str()) {
                flags.retain(|earlier| earlier != "-g0");
                debug = Some("true");
            } else {
                flags.push(flag);
            }
        }
        let includes = items(group, "includes").map(|each| text(each, "path"));
        Ok(vec![
            Assignment::new(Key::Define, defines, self.origin),
            Assignment::new(Key::Include, includes, self.origin),
            Assignment::new(Key::OptLevel, level, self.origin),
            Assignment::new(Key::Std, standard, self.origin),
            Assignment::new(Key::Debug, debug, self.origin),
            Assignment::new(Key::HostFlags, flags, self.origin),
        ])
    }

    fn links(&self, artifact: &mut Artifact) -> Result<()> {
        artifact.inherited.c_link = self.link("target-offcc_link_c-", artifact)?;
        artifact.inherited.cxx_link = self.link("target-offcc_link_cpp-", artifact)?;
        Ok(())
    }

    fn link(&self, reply: &str, artifact: &mut Artifact) -> Result<Vec<String>> {
        let target = self.read(reply)?;
        let is_static = artifact.kind == ArtifactKind::Static;
        let mut flags: Vec<String> = sysroot(&target["link"]).into_iter().filter(|_| !is_static).collect();
        let compile = items(&target["compileGroups"][0], "compileCommandFragments").map(arguments);
        let compile = compile.collect::<Result<Vec<_>>>()?.concat();
        for fragment in items(&target["link"], "commandFragments") {
            let is_options = text(fragment, "role") == "flags";
            // A static library hands on its libraries, but not its link options.
            if is_static && is_options {
                continue;
            }
            for flag in arguments(fragment)? {
                match flag.strip_prefix(DEPENDENCY) {
                    Some(name) => self.depend(artifact, name),
                    // There offcc runs the linker without the compiler.
                    None if self.is_msvc && is_options && compile.contains(&flag) => {}
                    None if flag.is_empty() => {}
                    None => {
                        if flag.starts_with("CMakeFiles") {
                            refuse_object(&flag)?;
                        }
                        flags.push(flag);
                    }
                }
            }
        }
        Ok(flags)
    }

    fn depend(&self, artifact: &mut Artifact, name: &str) {
        if name != artifact.name.value && artifact.deps.iter().all(|dep| dep.value != name) {
            artifact.deps.push(Given::new(name, self.origin));
        }
    }
}

/// The stand-in's copy of an object library has none of the original's objects.
fn refuse_object(path: &str) -> Result<()> {
    let library = path.split(['/', '\\']).find_map(|part| part.strip_suffix(".dir"));
    match library.filter(|_| path.ends_with(".o") || path.ends_with(".obj")) {
        Some(name) => Err(Error::input(format!("an artifact cannot take the objects of `{name}`"))
            .help("make it a STATIC library, or link it to CMake's own targets only")),
        None => Ok(()),
    }
}
