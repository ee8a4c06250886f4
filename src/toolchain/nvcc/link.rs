//! nvcc's device link: nvlink for each architecture, then the fatbinary and the object that registers it.

use super::call::{Call, Goal};
use super::script::{Binding, Script};
use super::windows;
use crate::error::Result;
use crate::graph::{Arg, File, Job, Kind, Response};
use crate::plan::device_link::Inputs;
use crate::plan::planner::Planner;
use crate::plan::seal;
use crate::probe::facts::Toolchain;
use crate::project::arch::Arch;
use crate::toolchain::nvptx::{self, Images};

pub struct Linked {
    pub object: File,
    /// PTX is there only with LTO.
    pub images: Images,
}

pub fn link(planner: &mut Planner, toolchain: &Toolchain, inputs: &Inputs) -> Result<Linked> {
    let call = Call::link(planner.artifact);
    let objects =
        inputs.units.iter().map(|unit| unit.object.clone()).chain(nvptx::static_libraries(planner)).collect();
    let (flags, reads) = toolkit_flags(planner, toolchain, &call);
    let mut linker = Linker { call, inputs, objects, flags, reads, images: Images::default() };
    let object = match Script::of(planner, &linker.call) {
        Some(script) => linker.in_stages(planner, &script),
        None => linker.whole(planner)?,
    };
    let mut images = linker.images;
    images.cubins.retain(|(arch, _)| toolchain.archs.machine.contains(arch));
    for (arch, cubin) in &images.cubins {
        nvptx::keep_sass(planner, toolchain, &inputs.stem.for_arch(arch), cubin);
    }
    Ok(Linked { object, images })
}

struct Linker<'a> {
    call: Call<'a>,
    inputs: &'a Inputs,
    objects: Vec<File>,
    /// For every run of nvlink, with the files that they stand for.
    flags: Vec<Arg>,
    reads: Vec<File>,
    images: Images,
}

fn is_nvvm_path(arg: &Arg) -> bool {
    arg.flag().starts_with("-nvvmpath")
}

impl Linker<'_> {
    fn in_stages(&mut self, planner: &mut Planner, script: &Script) -> File {
        let (stem, host_flags) = (&self.inputs.stem, &["-fPIC".into()]);
        let binding = Binding {
            stem,
            source: None,
            host_flags,
            device_pass_flags: &[],
            defines: &[],
            device_defines: &[],
            objects: &self.objects,
            has_full_paths: false,
        };
        let mut object = None;
        for mut job in script.jobs(&binding) {
            match job.kind {
                Kind::DeviceLink => {
                    job.args.retain(|arg| !is_nvvm_path(arg));
                    job = job.args(&self.flags).reads(&self.reads);
                    let is_list = |file: &File| file.text().ends_with(".reg.c");
                    // Messages name a job by its first output.
                    job.outputs.sort_by_key(is_list);
                    self.images
                        .registrations
                        .extend(job.outputs.iter().filter(|file| is_list(file)).cloned());
                    add_images(planner, self.inputs, &job, self.call.is_lto(), &mut self.images);
                }
                Kind::HostCompile => {
                    let merged = seal::merge_registrations(
                        planner,
                        &self.images.registrations,
                        &stem.file(".dlink.reg.c"),
                    );
                    job = job.reads([&merged]);
                }
                _ => {}
            }
            object = Some(planner.add(job));
        }
        object.expect("a script has stages")
    }

    fn whole(&mut self, planner: &mut Planner) -> Result<File> {
        let (call, stem, toolchain) = (&self.call, &self.inputs.stem, self.call.toolchain);
        // nvlink warns of a second path, so it gets one only where nvcc's own leads nowhere.
        let finds_nvvm =
            toolchain.cuda().libnvvm.as_ref().is_some_and(|path| path.ends_with("nvvm/lib64/libnvvm.so"));
        let (own, suffix) = match call.host().is_cl {
            true => (windows::args(planner, call), ".dlink.obj"),
            false => (vec!["-Xcompiler=-fPIC".to_owned()], Goal::DeviceLink.suffix()),
        };
        let needed = self.flags.iter().filter(|arg| !(call.host().is_cl || finds_nvvm && is_nvvm_path(arg)));
        let job =
            Job::tool(Kind::DeviceLink, &stem.subject, toolchain.compiler_path()).args(call.args()).args(own);
        let job = job
            .args(needed.flat_map(|arg| ["-Xnvlink".into(), arg.clone()]))
            .inputs(&self.objects)
            .reads(&self.reads);
        let job = job.to(&stem.file(suffix)).reads(&call.tools()).in_out_dir();
        let object = planner.add(job.response(Response::Nvidia));
        // The images stay inside nvcc, so those that are wanted alone take a link of their own.
        for arch in toolchain.archs.passes().iter().filter(|arch| call.is_linked(arch)) {
            let stem = stem.for_arch(arch);
            let job = Job::tool(Kind::DeviceLink, &stem.subject, toolchain.cuda().tool("nvlink")?)
                .arg(format!("--arch={arch}"));
            let job = job
                .args(call.is_lto().then_some("-dlto"))
                .args(call.keeps_all_kernels())
                .args(&self.flags)
                .arg("-lcudadevrt");
            let job = job
                .inputs(&self.objects)
                .reads(&self.reads)
                .to(&stem.file(".cubin"))
                .in_out_dir()
                .response(Response::Nvidia);
            add_images(planner, self.inputs, &job, call.is_lto(), &mut self.images);
            planner.add(job);
        }
        Ok(object)
    }
}

/// Shows nvlink the libraries that nvcc's own paths miss in wheels and split toolkits.
fn toolkit_flags(planner: &mut Planner, toolchain: &Toolchain, call: &Call) -> (Vec<Arg>, Vec<File>) {
    if call.host().is_cl {
        return (windows::nvlink_flags(call), Vec::new());
    }
    let cuda = toolchain.cuda();
    let mut links = Vec::new();
    links.extend(cuda.device_runtime.as_deref().map(|runtime| ("lib64/libcudadevrt.a".to_owned(), runtime)));
    if let Some(libnvvm) = &cuda.libnvvm {
        links.extend(["lib64/libnvvm.so", "lib64/libnvvm.so.4"].map(|name| (name.to_owned(), &**libnvvm)));
    }
    links.push(("libdevice/libdevice.10.bc".to_owned(), &cuda.libdevice));
    let (dir, stamp) = planner.view("nvvm", &links);
    let nvvm = call.is_lto().then(|| Arg::path("-nvvmpath=", &dir));
    (std::iter::once(Arg::path("-L", &dir.with("/lib64"))).chain(nvvm).collect(), vec![stamp])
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
