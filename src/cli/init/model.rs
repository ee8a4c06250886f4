//! The model of a new project.

use crate::probe::Prober;
use crate::project::arch::Vendor;
use crate::project::{Model, Settings};

const BUILDABLE: &str = "this machine can build it";
const WITHOUT_GPU: [(Model, &str); 3] =
    [(Model::OpenMp, "it runs even without a GPU"), (Model::Cuda, BUILDABLE), (Model::Hip, BUILDABLE)];

/// What to tell the user if this machine lacks something for `model`.
pub fn unbuildable(prober: &Prober, settings: &Settings, model: Model) -> Option<String> {
    let fault = prober.survey(Settings { model: Some(model), ..settings.clone() }).err()?;
    Some(format!("{} cannot be built here yet: {fault}", model.title()))
}

/// The model that `settings` name, or else the best for this machine, and what to tell the user about it.
pub fn choose(prober: &Prober, settings: &Settings) -> (Model, Vec<String>) {
    let unbuildable = |model| unbuildable(prober, settings, model);
    if let Some(model) = settings.model {
        return (model, unbuildable(model).into_iter().collect());
    }
    let has = |vendor| !prober.gpus(vendor).is_empty();
    let for_gpus = [
        has(Vendor::Nvidia).then_some((Model::Cuda, "this machine has an NVIDIA GPU")),
        has(Vendor::Amd).then_some((Model::Hip, "this machine has an AMD GPU")),
    ];
    let without_gpu =
        WITHOUT_GPU.into_iter().filter(|(model, _)| *model != Model::OpenMp || !prober.target.is_windows());
    let candidates: Vec<_> = for_gpus.into_iter().flatten().chain(without_gpu).collect();
    let buildable = candidates.iter().find(|(model, _)| unbuildable(*model).is_none());
    let &(model, why) = buildable.unwrap_or(&candidates[0]);
    let why = if buildable.is_none() && why == BUILDABLE {
        "`offcc toolkit install cuda` gets its compiler"
    } else {
        why
    };
    let mut notices = vec![format!("chose {}, as {why}; --model takes cuda, hip or openmp", model.title())];
    notices.extend(buildable.is_none().then(|| unbuildable(model)).flatten());
    (model, notices)
}
