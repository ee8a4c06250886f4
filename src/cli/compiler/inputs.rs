//! Finds the objects and archives of a link, and learns from their bytes what they need.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::choice::language_of;
use super::line::{Audience, Item, Line};
use crate::binary::{self, CALLBACK_PREFIX, Registration};
use crate::disk;
use crate::linker::{Kind, Walk};
use crate::probe::Machine;
use crate::project::Model;
use crate::project::vendor_library::VendorLibrary;
use crate::text::unique;

#[derive(Default)]
pub struct Inputs {
    /// The file of each item that names one, by its index: also a `-l` that the user's directories hold.
    pub files: HashMap<usize, String>,
    /// For the items whose device code waits for a link, the first name under which that file came.
    pub open: HashMap<usize, String>,
    /// The models of that code.
    pub models: Vec<Model>,
    pub needs_clang: bool,
    /// The models whose runtimes or libraries are called.
    pub runtimes: Vec<Model>,
    /// An input comes from `-dlink`.
    pub is_prelinked: bool,
}

impl Inputs {
    pub fn scan(machine: &Machine, line: &Line) -> Self {
        let (mut inputs, files) = (Self::default(), files(machine, line));
        inputs.read(&files);
        inputs.files = files.into_iter().collect();
        for item in &line.items {
            let Item::Library(name) = item else { continue };
            inputs.runtimes.extend(VendorLibrary::model_of(name));
        }
        inputs.runtimes = unique(inputs.runtimes);
        inputs
    }

    fn read(&mut self, files: &[(usize, String)]) {
        let (mut linked, mut waiting) = (HashSet::new(), Vec::new());
        for (index, path) in files {
            // Every device link takes NVIDIA's device runtime anyway. What cannot be read is the linker's to judge.
            let is_left = ["libcudadevrt.a", "libcudart_static.a"].iter().any(|name| path.ends_with(name))
                || path.ends_with(".so")
                || path.contains(".so.")
                || !Path::new(path).is_file();
            let Some(data) = (!is_left).then(|| std::fs::read(path).ok()).flatten() else { continue };
            let (Ok(members), Ok(defined), Ok(mut needed)) =
                (binary::members(&data), binary::symbols(&data, true), binary::symbols(&data, false))
            else {
                continue;
            };
            self.runtimes.extend(needed.iter().filter_map(|symbol| runtime_of(symbol)));
            linked.extend(defined.into_iter().filter(|symbol| symbol.starts_with(CALLBACK_PREFIX)));
            needed.retain(|symbol| symbol.starts_with(CALLBACK_PREFIX));
            let code: Vec<_> = members.into_iter().filter_map(|member| member.relocatable).collect();
            waiting.extend((!code.is_empty()).then_some((index, path, code, needed)));
        }
        self.is_prelinked = !linked.is_empty();
        let mut first_names = HashMap::new();
        for (index, path, code, callbacks) in waiting {
            if callbacks.iter().any(|callback| linked.contains(callback)) {
                continue;
            }
            let first = first_names.entry(Path::new(path).canonicalize().ok()).or_insert(path);
            self.open.insert(*index, (*first).clone());
            self.models.extend(code.iter().map(|code| code.model));
            self.needs_clang |= code
                .iter()
                .any(|code| code.model == Model::Cuda && code.registration != Registration::Callback);
        }
    }
}

/// The files that go to the linker, each with the index of its item.
pub fn files(machine: &Machine, line: &Line) -> Vec<(usize, String)> {
    let (mut files, mut argv, mut libraries) = (Vec::new(), Vec::new(), HashMap::new());
    for (index, item) in line.items.iter().enumerate() {
        match item {
            Item::File { path, language } if language_of(path, language.as_deref()).is_none() => {
                files.push((index, path.clone()))
            }
            Item::Library(name) => {
                libraries.insert(argv.len(), index);
                argv.push(format!("-l{name}"));
            }
            Item::Option { audience: Audience::Link, argv: own } => argv.extend_from_slice(own),
            _ => {}
        }
    }
    let mut walk = Walk::of(&argv);
    walk.dirs.extend(machine.var_paths("LIBRARY_PATH"));
    for item in &walk.items {
        let (Kind::Library(name), Some(&index)) = (item.kind, libraries.get(&item.span.start)) else {
            continue;
        };
        let found = walk.paths(&item.mode.file_names(name)).into_iter().find(|path| path.is_file());
        files.extend(found.map(|path| (index, path.display().to_string())));
    }
    files.sort();
    files
}

/// A thin archive only names its members. Where one has offload code, they all take the archive's place.
pub fn unpack_thin_archives(machine: &Machine, line: &mut Line) {
    let mut unpacked = HashSet::new();
    let mut replacements = HashMap::new();
    for (index, path) in files(machine, line) {
        let members = thin_members(Path::new(&path)).unwrap_or_default();
        let mut inside = Inputs::default();
        inside.read(&members.iter().cloned().enumerate().collect::<Vec<_>>());
        if !inside.open.is_empty() || !inside.runtimes.is_empty() {
            let new =
                members.into_iter().filter(|member| unpacked.insert(Path::new(member).canonicalize().ok()));
            replacements.insert(index, new.map(|path| Item::File { path, language: None }).collect());
        }
    }
    let items = std::mem::take(&mut line.items).into_iter().enumerate();
    line.items = items.flat_map(|(index, item)| replacements.remove(&index).unwrap_or(vec![item])).collect();
}

pub fn thin_members(path: &Path) -> Option<Vec<String>> {
    Some(binary::thin_members(path.to_str()?, &disk::read_if(path, binary::is_thin_archive)?))
}

fn runtime_of(symbol: &str) -> Option<Model> {
    let is_call = |api: &str| {
        let rest = symbol.trim_start_matches('_').strip_prefix(api);
        rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
    };
    let is_openmp = symbol.starts_with("__tgt_") || symbol.starts_with("__kmpc_");
    [(Model::Cuda, is_call("cuda")), (Model::Hip, is_call("hip")), (Model::OpenMp, is_openmp)]
        .into_iter()
        .find_map(|(model, is_needed)| is_needed.then_some(model))
}
