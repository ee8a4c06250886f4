//! Objects and archives that were built elsewhere.

use std::ops::Range;

use super::members::Member;
use super::planner::{Planner, Stem};
use super::unit::{Compiled, Part, Unit};
use crate::binary::{ImageKind, Registration};
use crate::graph::{File, Job, Kind, Step};
use crate::probe::facts::Prebuilt;

/// Plans to take out every member and image. Those that no link wants are pruned later.
pub fn add(planner: &mut Planner, input: &Prebuilt, compiled: &mut Compiled) {
    let file = File::given(&input.path);
    for (index, member) in input.members.iter().enumerate() {
        let label =
            if input.is_archive { format!("{}({})", input.path, member.name) } else { input.path.clone() };
        let source = planner.source(&if input.is_archive {
            format!("{}/{index}-{}", input.path, member.name)
        } else {
            label.clone()
        });
        let mut stem = source.stem;
        stem.subject.source = Some(label.as_str().into());
        let object = slice(planner, &stem, &file, &member.bytes, &source.object);
        let Some(relocatable) = &member.relocatable else {
            if input.is_archive { &mut compiled.members } else { &mut compiled.objects }.push(object);
            continue;
        };
        if input.is_archive && relocatable.registration != Registration::Callback {
            compiled.optional.push(Member { object: object.clone(), archive: file.clone(), index });
        }
        let mut parts = Vec::new();
        for (index, image) in relocatable.images.iter().enumerate() {
            let extension = match (image.kind, image.arch.sm()) {
                (ImageKind::Ir, _) => "bc",
                (_, Some(_)) => "cubin",
                (_, None) => "o",
            };
            let file = match relocatable.registration {
                Registration::Callback => object.clone(),
                _ => slice(
                    planner,
                    &stem,
                    &file,
                    &image.bytes,
                    &stem.for_arch(&image.arch).file(&format!(".{index}.{extension}")),
                ),
            };
            parts.push(Part { arch: image.arch.clone(), kind: image.kind, file });
        }
        compiled.units.push(Unit {
            label,
            model: relocatable.model,
            registration: relocatable.registration,
            object,
            parts,
        });
    }
    compiled.archives.extend(input.is_archive.then_some(file));
}

fn slice(planner: &mut Planner, stem: &Stem, file: &File, bytes: &Range<usize>, output: &File) -> File {
    let job = Job::step(Kind::Extract, &stem.subject, Step::Slice).output(output).input(file);
    planner.add(job.args([bytes.start.to_string(), bytes.end.to_string()]))
}
