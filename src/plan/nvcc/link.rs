//! nvcc's device link: nvlink for each architecture, then the fatbinary and the object that registers it.

use super::call::{Call, Goal};
use super::script::{Binding, Script};
use crate::error::Result;
use crate::graph::{Arg, File, Job, Kind, Response};
use crate::plan::device_link::Inputs;
use crate::plan::nvptx::{self, Images};
use crate::plan::planner::Planner;
use crate::plan::seal;
use crate::probe::facts::Toolchain;
use crate::spec::arch::Arch;

pub struct Linked {
    pub object: File,
    /// PTX is there only with LTO.
    pub images: Images,
}

pub fn link(planner: &mut Planner, toolchain: &Toolchain, inputs: &Inputs) -> Result<Linked> {
    let (call, stem) = (Call::link(planner.artifact), &inputs.stem);
    let objects: Vec<File> =
        inputs.units.iter().map(|unit| unit.object.clone()).chain(nvptx::static_libraries(planner)).collect();
    let mut images = Images::default();
    let (extra, reads) = toolkit_flags(planner, toolchain, &call);
    let Some(script) = Script::of(planner, &call) else {
        let job = Job::tool(Kind::DeviceLink, &stem.subject, toolchain.compiler_path())
            .args(call.args())
            .arg("-Xcompiler=-fPIC");
        let job = job
            .args(extra.iter().flat_map(|arg| ["-Xnvlink".into(), arg.clone()]))
            .inputs(&objects)
            .reads(&reads);
        let job = job.to(&stem.file(Goal::DeviceLink.suffix())).reads(&call.tools()).in_out_dir();
        let object = planner.add(job.response(Response::Nvidia));
        // The cubins stay inside nvcc, so those that are wanted alone take a link of their own.
        for arch in &toolchain.archs.machine {
            let stem = stem.for_arch(arch);
            let job = Job::tool(Kind::DeviceLink, &stem.subject, toolchain.cuda().tool("nvlink")?)
                .arg(format!("--arch={arch}"));
            let job = job
                .args(call.is_lto().then_some("-dlto"))
                .args(&extra)
                .arg("-lcudadevrt")
                .inputs(&objects)
                .reads(&reads);
            let cubin = planner.add(job.to(&stem.file(".cubin")).in_out_dir().response(Response::Nvidia));
            nvptx::keep_sass(planner, toolchain, &stem, &cubin);
            images.cubins.push((arch.clone(), cubin));
        }
        return Ok(Linked { object, images });
    };

    let mut object = None;
    let binding = Binding {
        stem,
        source: None,
        host_flags: &["-fPIC".into()],
        defines: &[],
        device_defines: &[],
        objects: &objects,
    };
    for mut job in script.jobs(&binding) {
        match job.kind {
            Kind::DeviceLink => {
                job.args.retain(|arg| !matches!(arg, Arg::Text(text) if text.starts_with("-nvvmpath")));
                job = job.args(&extra).reads(&reads);
                images
                    .registrations
                    .extend(job.outputs.iter().filter(|file| file.text().ends_with(".reg.c")).cloned());
                add_images(planner, inputs, &job, call.is_lto(), &mut images);
            }
            Kind::HostCompile => {
                let merged =
                    seal::merge_registrations(planner, &images.registrations, &stem.file(".dlink.reg.c"));
                job = job.reads([&merged]);
            }
            _ => {}
        }
        object = Some(planner.add(job));
    }
    images.cubins.retain(|(arch, _)| toolchain.archs.machine.contains(arch));
    for (arch, cubin) in &images.cubins {
        nvptx::keep_sass(planner, toolchain, &stem.for_arch(arch), cubin);
    }
    Ok(Linked { object: object.expect("a script has stages"), images })
}

/// Shows nvlink the libraries that nvcc's own paths miss in wheels and split toolkits.
fn toolkit_flags(planner: &mut Planner, toolchain: &Toolchain, call: &Call) -> (Vec<Arg>, Vec<File>) {
    let cuda = toolchain.cuda();
    let mut links = Vec::new();
    links.extend(cuda.device_runtime.as_deref().map(|runtime| ("lib64/libcudadevrt.a".to_owned(), runtime)));
    if let Some(libnvvm) = &cuda.libnvvm {
        links.extend(["lib64/libnvvm.so", "lib64/libnvvm.so.4"].map(|name| (name.to_owned(), &**libnvvm)));
    }
    links.push(("libdevice/libdevice.10.bc".to_owned(), &cuda.libdevice));
    let (folder, stamp) = planner.view("nvvm", &links);
    let nvvm = call.is_lto().then(|| Arg::path("-nvvmpath=", &folder));
    (std::iter::once(Arg::path("-L", &folder.with("/lib64"))).chain(nvvm).collect(), vec![stamp])
}

fn add_images(planner: &mut Planner, inputs: &Inputs, nvlink: &Job, is_lto: bool, images: &mut Images) {
    let arch = nvlink.subject.arch.as_deref().and_then(Arch::from_tool);
    let cubin = nvlink.outputs.iter().find(|file| file.text().ends_with(".cubin"));
    let (Some(arch), Some(cubin)) = (arch, cubin) else { return };
    let stem = inputs.stem.for_arch(&arch);
    images.cubins.push((arch.clone(), cubin.clone()));
    if is_lto {
        // With --emit-ptx nvlink writes neither cubin nor registration, so the PTX takes a run of its own.
        let mut job = Job { kind: Kind::Codegen, outputs: Vec::new(), ..nvlink.clone() };
        job.args.retain(|arg| {
            *arg != "-o".into() && !matches!(arg, Arg::Path { file, .. } if nvlink.outputs.contains(file))
        });
        let ptx = planner.add(job.arg("--emit-ptx").to(&stem.file(".ptx")));
        planner.kept.extend(planner.settings.save_temps.then(|| ptx.clone()));
        images.ptx.push((arch, ptx));
    }
}
