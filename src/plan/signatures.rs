//! The jobs that describe the kernels of device images to Rust code.

use std::collections::{HashMap, HashSet};

use super::planner::{Planned, Planner};
use crate::graph::{File, Job, Kind, OWN_DIR, Step};

pub fn add(planner: &mut Planner, planned: &mut Planned) {
    let outputs = planner.jobs().iter().flat_map(|job| job.outputs.iter().map(move |file| (file, job)));
    let producers: HashMap<&File, &Job> = outputs.collect();
    let describe = |image: &File| {
        let (mut files, mut seen, mut at) = (vec![image], HashSet::new(), 0);
        while let Some(file) = files.get(at) {
            let inputs = producers.get(file).into_iter().flat_map(|job| &job.inputs);
            files.extend(inputs.filter(|file| matches!(file, File::Built(_)) && seen.insert(*file)));
            at += 1;
        }
        let is_code = |file: &&&File| [".ptx", ".cubin"].iter().any(|end| file.text().ends_with(end));
        let job = Job::step(Kind::Generate, &producers[image].subject, Step::Signatures);
        let job = job.output(&File::built(format!("{OWN_DIR}/signatures/{}.txt", image.text())));
        // The first is a copy of the second, and each run of a script publishes it again.
        files[2..].iter().filter(is_code).fold(job.input(files[1]), |job, file| job.input(file))
    };
    let added = Vec::from_iter(planned.images.iter().map(|image| describe(&image.file)));
    for (image, job) in planned.images.iter_mut().zip(added) {
        image.signatures = Some(planner.add(job));
        planned.files.extend(image.signatures.clone());
    }
}
