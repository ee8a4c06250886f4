//! The short way to "up to date".
//!
//! A build that leaves nothing to do notes every variable and path that probing, planning and its jobs looked
//! at. While all of those stay as they are, the next build need not probe, plan or read its state.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::project::Project;
use crate::cache::{Fields, Key, checked};
use crate::disk::{self, Stamp};
use crate::driver::Prepared;
use crate::graph::{File, Form, OWN_FOLDER, Product};
use crate::probe::Machine;
use crate::run;

/// They decide which GPUs are found. So does `/dev`, which changes when one comes or goes.
const GPU_VARIABLES: &[&str] = &["CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"];

pub struct Settled {
    path: PathBuf,
    /// Stands for the request, and for this very offcc, so the file needs no version.
    key: Key,
    started: SystemTime,
}

/// What the build told the user.
#[derive(Default)]
pub struct Told {
    pub notices: Vec<String>,
    pub artifacts: Vec<Made>,
}

pub struct Made {
    pub name: String,
    pub kind: String,
    /// Relative to the output folder, with the program or library first.
    pub files: Vec<String>,
}

impl Made {
    pub fn of(product: &Product) -> Self {
        let kind = match product.form {
            Form::Program => "bin",
            Form::Static => "static",
            Form::Shared => "shared",
            Form::Images => "device",
        };
        let files = product.files.iter().map(|file| file.text().to_owned()).collect();
        Self { name: product.name.clone(), kind: kind.to_owned(), files }
    }

    fn pack(&self) -> Vec<u8> {
        pack([&self.name, &self.kind].into_iter().chain(&self.files))
    }

    fn unpack(packed: &[u8]) -> Option<Self> {
        let mut texts = texts(packed)?;
        Some(Self { name: texts.next()?, kind: texts.next()?, files: texts.collect() })
    }
}

fn pack(items: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<u8> {
    std::mem::take(&mut items.into_iter().fold(&mut Fields::default(), Fields::push).0)
}

fn texts(packed: &[u8]) -> Option<impl Iterator<Item = String>> {
    Some(Fields::split(packed)?.into_iter().map(|text| String::from_utf8_lossy(text).into_owned()))
}

fn setting(name: &str) -> String {
    format!("{name}={}", Machine::untracked_var(name).unwrap_or_default())
}

impl Settled {
    pub fn new(project: &Project, names: &[String]) -> Self {
        let offcc = std::env::current_exe().ok().and_then(|path| Stamp::of(&path));
        let (root, out) = (&project.prober.machine.root, &project.out);
        let key = blake3::hash(format!("{offcc:?}{root:?}{out:?}{names:?}{:?}", project.spec).as_bytes());
        Self { path: out.join(OWN_FOLDER).join("settled"), key, started: project.opened }
    }

    /// What the last build told, if another would do nothing.
    pub fn check(&self, out: &Path) -> Option<Told> {
        let file = std::fs::File::open(&self.path).ok().filter(|_| !run::is_busy(out))?;
        let body = checked::read(file, &self.key)?;
        let fields = Fields::split(&body)?;
        let ([artifacts, notices, variables], files) = fields.split_first_chunk()?;
        let is_set_alike =
            texts(variables)?.all(|then| then == setting(then.split('=').next().unwrap_or_default()));
        let is_unchanged = |[path, stamp]: &[&[u8]; 2]| {
            let now = Stamp::of(Path::new(&*String::from_utf8_lossy(path)));
            now.unwrap_or_default().encode().as_flattened() == *stamp
        };
        (is_set_alike && files.as_chunks().0.iter().all(is_unchanged)).then_some(())?;
        Some(Told {
            notices: texts(notices)?.collect(),
            artifacts: Fields::split(artifacts)?.into_iter().map(Made::unpack).collect::<Option<_>>()?,
        })
    }

    /// `files` are the jobs', with the stamps that they were seen with.
    pub fn save(&self, machine: &Machine, prepared: &Prepared, files: Vec<(File, Stamp)>, told: &Told) {
        let seen = machine.seen();
        let present = [seen.files, seen.source_folders, seen.installs, seen.others, ["/dev".into()].into()];
        let probed: Vec<_> = present.into_iter().flatten().map(|path| (Stamp::of(&path), path)).collect();
        // The prober kept no stamps, so these serve only if they are older than its look.
        let now = SystemTime::now();
        let is_new = |stamp: &Stamp| {
            stamp.is_racy(self.started)
                || (disk::nanoseconds(self.started)..=disk::nanoseconds(now)).contains(&stamp.changed)
        };
        if seen.has_live_answer || probed.iter().filter_map(|(stamp, _)| stamp.as_ref()).any(is_new) {
            return;
        }
        let variables = seen.variables.iter().map(String::as_str).chain(GPU_VARIABLES.iter().copied());
        let mut body = Fields::default();
        body.push(pack(told.artifacts.iter().map(Made::pack)))
            .push(pack(&told.notices))
            .push(pack(variables.map(setting)));
        let missing = seen.missing.into_iter().map(|path| (None, path));
        let used = files.into_iter().map(|(file, stamp)| (Some(stamp), prepared.folders.absolute(&file)));
        for (stamp, path) in used.chain(probed).chain(missing) {
            body.push(path.as_os_str().as_encoded_bytes())
                .push(stamp.unwrap_or_default().encode().as_flattened());
        }
        // Without the file, the next build only takes the long way.
        let _ = disk::replace(&self.path, |partial| {
            checked::write(std::fs::File::create(partial)?, &self.key, &body.0)
        });
    }
}
