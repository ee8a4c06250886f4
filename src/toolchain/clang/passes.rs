//! The jobs of a source under clang: one host pass, and one device pass per architecture.

use super::precompile::Candidate;
use super::{cuda_path, device_code_flags, flags, lto_flag, offload_archs, package, tracking_headers};
use crate::error::Result;
use crate::graph::{Arg, File, Job, Kind, Response, Step};
use crate::options::{Effects, Tool, parse};
use crate::plan::planner::{Planner, Source, Stem};
use crate::plan::unit::Part;
use crate::plan::{cutoff, effects, pgo, portable};
use crate::probe::facts::{Group, Shortcuts, Toolchain};
use crate::project::arch::{Arch, Vendor};
use crate::project::{Model, Stream};
use crate::text::fingerprint;
use crate::toolchain::host;

/// The flags of one group of sources.
pub struct Passes<'a> {
    pub toolchain: &'a Toolchain,
    pub group: &'a Group,
    host: Side,
    device: Side,
    toolkits: Vec<Toolkit>,
    /// A header that only device passes get ahead of the source.
    pub device_prelude: Option<File>,
    /// The flags of both sides, if an unknown option leaves each source to one job of the driver.
    whole: Option<Vec<Arg>>,
}

/// A device pass gets only its own vendor's, so that it stays as it is when another's GPU joins.
struct Toolkit {
    vendor: Vendor,
    flags: Vec<Arg>,
    /// Files that clang finds through the flags, and does not list among the headers.
    reads: Vec<File>,
}

/// The host's or the device's side of a group.
struct Side {
    flags: Vec<Arg>,
    goes_by_tokens: bool,
    may_precompile: bool,
}

/// One side of one source. `select` names the side and its architectures.
struct Pass<'p> {
    source: &'p Source,
    stem: &'p Stem,
    side: &'p Side,
    /// `None` on the host's side.
    vendor: Option<Vendor>,
    select: Vec<Arg>,
    prelude: Option<&'p File>,
    profiling: pgo::Flags,
}

pub struct HostPass<'p> {
    pass: Pass<'p>,
    text: Option<Text>,
}

/// What stands for a source and its headers among a compile job's inputs.
struct Text {
    tokens: File,
    /// For OpenMP.
    regions: Option<File>,
    /// Of the preprocess job.
    place: usize,
    stands_in: bool,
}

impl<'a> Passes<'a> {
    /// `own` are the model's flags for both passes.
    pub fn new(planner: &mut Planner<'a>, group: &'a Group, model: Model, own: Vec<Arg>) -> Self {
        let (toolchain, settings) = (planner.artifact.toolchain(model), &group.settings);
        // Each pass ignores the user's flags for the other stages, which must not trip -Werror.
        let mut common: Vec<Arg> = vec!["-Qunused-arguments".into()];
        common.extend(toolchain.clang().flags(&planner.facts.target).into_iter().map(Arg::from));
        common.extend(toolchain.header_flags().into_iter().map(Arg::from));
        let mut toolkits = Vec::new();
        if toolchain.cuda.is_some() {
            let (path, reads) = cuda_path(planner, toolchain);
            let flags = vec![path, "-Wno-unknown-cuda-version".into()];
            toolkits.push(Toolkit { vendor: Vendor::Nvidia, flags, reads });
        }
        if let Some(rocm) = &toolchain.rocm {
            let reads = rocm.bitcode.iter().map(File::given).collect();
            toolkits.push(Toolkit {
                vendor: Vendor::Amd,
                flags: rocm.clang_flags().map(Arg::from).into(),
                reads,
            });
        }
        let maps = portable::flags(planner, group);
        let of_maps = common.len()..common.len() + maps.len();
        common.extend(maps.iter().cloned());
        common.extend(own);
        if model != Model::OpenMp && settings.default_stream == Stream::PerThread {
            common.push("-fgpu-default-stream=per-thread".into());
        }
        common.extend(settings.std_for(group.language).map(|std| format!("-std={std}").into()));
        common.extend([host::includes(planner, group), host::defines(planner, group)].concat());

        let [leading, _] = toolchain.flags_under(settings, group.language);
        let is_whole = planner.artifact.options(group).unknown.is_some() && model != Model::OpenMp;
        let whole = is_whole.then(|| both_sides(planner, group, &common, &leading)).flatten();
        let mut host = [common.clone(), host::code_flags(planner, group)].concat();
        host.extend(leading.iter().chain(&settings.flags).map(Arg::from));
        host.extend(host::flags_without_lto(group));
        let mut device = common;
        // OpenMP's device job has a host pass in it.
        let device_group = group.without_profile().filter(|_| model != Model::OpenMp);
        let maps = device_group.map_or(maps, |group| portable::flags(planner, &group));
        device.splice(of_maps, maps.iter().cloned());
        if model != Model::Hip {
            device.extend(portable::ptx_flags(&maps));
        }
        device.extend(device_code_flags(settings).iter().map(|&flag| Arg::from(flag)));
        device.push(lto_flag(planner.settings.lto.value).into());
        // OpenMP's device job starts with a host pass of its own, which must read the source as the real one does.
        let users = [&leading[..], &settings.flags].concat();
        device.extend(
            if model == Model::OpenMp { users } else { flags::for_device(&users) }.into_iter().map(Arg::from),
        );
        for (side, flags) in
            [("-Xarch_host", &settings.host_flags), ("-Xarch_device", &settings.device_flags)]
        {
            for flag in flags {
                if model == Model::OpenMp && host::is_for_preprocessor(flag) {
                    device.extend([side.into(), flag.into()]);
                } else if side == "-Xarch_device" {
                    device.push(flag.into());
                }
            }
        }
        // Bitcode marks inline assembly with its offset in the source, and a `later` library ships its bitcode.
        let mut by_tokens = [
            cutoff::applies(planner, &host),
            cutoff::applies(planner, &device) && !planner.artifact.relations.is_open,
        ];
        if model == Model::OpenMp {
            by_tokens = [by_tokens == [true; 2]; 2];
        }
        let side = |flags: Vec<Arg>, goes_by_tokens| Side {
            may_precompile: model != Model::OpenMp
                && !planner.settings.save_temps
                && !pgo::is_on(planner)
                && !effects(&flags).has(Effects::AGAINST_PRECOMPILING),
            flags,
            goes_by_tokens,
        };
        let (host, device) = (side(host, by_tokens[0]), side(device, by_tokens[1]));
        Self { toolchain, group, host, device, toolkits, device_prelude: None, whole }
    }

    /// The object of a source with its finished device code, from one job of clang's driver. `None` if offcc runs
    /// the stages.
    pub fn whole(&self, planner: &mut Planner, source: &Source, archs: &[Arch]) -> Option<File> {
        let side = Side { flags: self.whole.clone()?, goes_by_tokens: false, may_precompile: false };
        let profiling = pgo::host(planner, self.group, source);
        let mut select = offload_archs(archs);
        if self.toolchain.model == Model::Cuda {
            let ptx = archs.iter().filter(|arch| self.group.archs.has_ptx(arch));
            select.push("--no-cuda-include-ptx=all".into());
            select.extend(ptx.map(|arch| format!("--cuda-include-ptx={arch}").into()));
        }
        let pass =
            Pass { source, stem: &source.stem, side: &side, vendor: None, select, prelude: None, profiling };
        // The driver lists only the headers of the host's pass.
        let mut job =
            self.job(&pass, Kind::Compile, &["-c"], &source.object).reads([&source.file]).tracking_headers();
        for arch in archs {
            let (stem, select) = (source.stem.for_arch(arch), offload_archs([arch]));
            let select = [select, vec!["--offload-device-only".into()]].concat();
            let device = Pass {
                stem: &stem,
                side: &self.device,
                vendor: Some(arch.vendor()),
                select,
                profiling: pgo::Flags::default(),
                ..pass
            };
            let text = self.tracking(&device, Kind::Preprocess, &["-E", "-dD"], &stem.file(".ii"));
            job = job.reads([&planner.add(text)]);
        }
        job.args.retain(|arg| arg.flag() != "--no-gpu-bundle-output");
        let tools = self.toolchain.cuda.iter().flat_map(|cuda| cuda.tools.values()).map(File::given);
        Some(planner.add(job.reads(&Vec::from_iter(tools))))
    }

    /// Whether comments leave the device passes' results as they are.
    pub fn device_goes_by_tokens(&self) -> bool {
        self.device.goes_by_tokens
    }

    /// The part of a job that is the same for any source.
    fn head(&self, pass: &Pass, kind: Kind) -> Job {
        let job = Job::tool(kind, &pass.stem.subject, self.toolchain.compiler_path());
        let toolkits =
            self.toolkits.iter().filter(|toolkit| pass.vendor.is_none_or(|own| own == toolkit.vendor));
        let job = toolkits.fold(job, |job, toolkit| job.args(&toolkit.flags).reads(&toolkit.reads));
        job.args(&pass.side.flags).args(&pass.select)
    }

    /// A job that names the source and the prelude, but has neither among its inputs yet.
    fn job(&self, pass: &Pass, kind: Kind, action: &[&str], output: &File) -> Job {
        let mut job = self.head(pass, kind).args(action.iter().copied());
        job = pass.profiling.add_to(job);
        if self.toolchain.model != Model::OpenMp {
            // Both passes need one id for static kernels to meet. clang 19's driver drops it from a host pass.
            let id = format!("-cuid={}", fingerprint(&pass.source.identity));
            job = job.args([&id, "-Xclang", &id]);
        }
        if let Some(prelude) = pass.prelude {
            // By its bare name, since the length of a path would shift the offsets that bitcode records.
            let dir = File::built(prelude.text().trim_end_matches(prelude.name()));
            job = job.arg(Arg::path("-idirafter", &dir)).args(["-include", prelude.name()]);
        }
        job.types_have_lines = true;
        job.arg(Arg::path("", &pass.source.file)).to(output).response(Response::Gnu)
    }

    /// A job that runs again after any edit of the source or its headers.
    fn tracking(&self, pass: &Pass, kind: Kind, action: &[&str], output: &File) -> Job {
        let mut job = self.job(pass, kind, action, output).reads([&pass.source.file]).reads(pass.prelude);
        // Kernel names hold the inode of the file that they are in.
        job.tracks_inodes = self.toolchain.model == Model::OpenMp && kind != Kind::Preprocess;
        tracking_headers(job, self.toolchain.model)
    }

    fn preprocess(&self, planner: &mut Planner, pass: &Pass) -> Option<Text> {
        let stands_in = cutoff::wants_stand_in(planner, pass.side.goes_by_tokens);
        // OpenMP's device jobs run a host pass too, and list none of its headers.
        let is_for_devices = self.toolchain.model == Model::OpenMp
            && pass.vendor.is_none()
            && planner.facts.shortcuts != Shortcuts::WithinRun;
        if !stands_in && !is_for_devices && !planner.settings.save_temps {
            return None;
        }
        let (place, options) = (planner.next_place(), cutoff::preprocess_options(planner));
        let tokens = planner.add(self.tracking(pass, Kind::Preprocess, options, &pass.stem.file(".ii")));
        planner.kept.extend(planner.settings.save_temps.then(|| tokens.clone()));
        let regions = (self.toolchain.model == Model::OpenMp && stands_in).then(|| {
            let job = Job::step(Kind::Preprocess, &pass.stem.subject, Step::OpenMpRegions);
            let job = job.output(&pass.stem.file(".regions")).input(&tokens).tracking_headers_with(&[]);
            planner.add(Job { tracks_inodes: true, ..job })
        });
        (stands_in || is_for_devices).then_some(Text { tokens, regions, place, stands_in })
    }

    /// The job that the caller adds next. The pass's own text is the first of `texts`.
    fn compile(
        &self,
        planner: &mut Planner,
        pass: &Pass,
        texts: &[&Text],
        kind: Kind,
        action: &[&str],
        output: &File,
    ) -> Job {
        if pass.side.may_precompile {
            let head = self.head(pass, kind);
            planner.candidates.push(Candidate {
                model: self.toolchain.model,
                serves_later_calls: planner.artifact.call.is_some()
                    && planner.facts.shortcuts == Shortcuts::All
                    && !planner.artifact.all_options().any(|options| options.has(Effects::UNCACHED)),
                compile: planner.next_place(),
                preprocess: texts.first().filter(|text| text.stands_in).map(|text| text.place),
                args: head.args.len(),
                inputs: head.inputs.len(),
            });
        }
        if !texts.first().is_some_and(|text| text.stands_in) {
            let of_host = texts.iter().filter(|_| pass.vendor.is_some()).map(|text| &text.tokens);
            return self.tracking(pass, kind, action, output).reads(of_host);
        }
        let job = tracking_headers(self.job(pass, kind, action, output), self.toolchain.model);
        let add = |job, text: &&Text| {
            cutoff::stand_in(job, &text.tokens, pass.side.goes_by_tokens).reads(&text.regions)
        };
        texts.iter().fold(job, add)
    }

    /// Compiles the device side with `action`. OpenMP's begins with a host pass, for which `host` stands.
    pub fn device(
        &self,
        planner: &mut Planner,
        source: &Source,
        arch: &Arch,
        host: Option<&HostPass>,
        action: &[&str],
        suffix: &str,
    ) -> File {
        let stem = source.stem.for_arch(arch);
        let mut select = match self.toolchain.model {
            Model::OpenMp => super::openmp::select_device(self.toolchain, arch),
            _ => offload_archs([arch]),
        };
        select.push("--offload-device-only".into());
        let pass = Pass {
            source,
            stem: &stem,
            side: &self.device,
            vendor: Some(arch.vendor()),
            select,
            prelude: self.device_prelude.as_ref(),
            profiling: pgo::device(planner, self.group, arch),
        };
        let text = self.preprocess(planner, &pass);
        if planner.settings.save_temps && suffix != ".bc" {
            planner.keep(self.tracking(&pass, Kind::FrontEnd, &["-c", "-emit-llvm"], &stem.file(".bc")));
        }
        let texts: Vec<&Text> = text.iter().chain(host.and_then(|host| host.text.as_ref())).collect();
        let job = self.compile(planner, &pass, &texts, Kind::FrontEnd, action, &stem.file(suffix));
        planner.add(job)
    }

    /// Preprocesses the host side. `select` names the architectures.
    pub fn begin_host<'p>(
        &'p self,
        planner: &mut Planner,
        source: &'p Source,
        select: &[Arg],
    ) -> HostPass<'p> {
        let select = [select, &["--offload-host-only".into()]].concat();
        let pass = Pass {
            source,
            stem: &source.stem,
            side: &self.host,
            vendor: None,
            select,
            prelude: None,
            profiling: pgo::host(planner, self.group, source),
        };
        HostPass { text: self.preprocess(planner, &pass), pass }
    }

    /// `embedded` is finished or packaged device code.
    pub fn finish_host(
        &self,
        planner: &mut Planner,
        host: &HostPass,
        embedded: Option<Embedded>,
        object: &File,
    ) -> File {
        let HostPass { pass, text } = host;
        let embedding = |job: Job| match &embedded {
            Some(Embedded::Finished(file)) => {
                job.args(["-Xclang", "-fcuda-include-gpubinary", "-Xclang"]).input(file)
            }
            Some(Embedded::Open(file)) => job.arg("-Xclang").input_as("-fembed-offload-object=", file),
            None => job,
        };
        if planner.settings.save_temps {
            planner.keep(embedding(self.tracking(pass, Kind::Codegen, &["-S"], &pass.stem.file(".s"))));
        }
        let job = self.compile(planner, pass, &Vec::from_iter(text), Kind::HostCompile, &["-c"], object);
        planner.add(embedding(job))
    }

    pub fn host(
        &self,
        planner: &mut Planner,
        source: &Source,
        select: &[Arg],
        embedded: Option<Embedded>,
        object: &File,
    ) -> File {
        let host = self.begin_host(planner, source, select);
        self.finish_host(planner, &host, embedded, object)
    }

    /// The device code that a `later` library's object carries, in the form that clang's own link reads.
    pub fn open_code(
        &self,
        planner: &mut Planner,
        source: &Source,
        parts: &[Part],
    ) -> Result<Option<Embedded>> {
        if !planner.artifact.relations.is_open {
            return Ok(None);
        }
        let images = parts.iter().map(|part| (&part.arch, &part.file));
        Ok(Some(Embedded::Open(package(planner, self.toolchain, &source.stem, images)?)))
    }
}

/// `None` if an option of one side has a separate value, which clang's `-Xarch_` cannot take.
fn both_sides(planner: &Planner, group: &Group, common: &[Arg], leading: &[String]) -> Option<Vec<Arg>> {
    let settings = &group.settings;
    let only = |side: &str, flags: &[String]| -> Option<Vec<Arg>> {
        let is_single = parse(Tool::Gnu, flags).all(|option| option.args.len() == 1 && !option.is_operand());
        is_single.then(|| flags.iter().flat_map(|flag| [side.into(), flag.into()]).collect())
    };
    let host_code =
        Vec::from_iter(host::code_flags(planner, group).iter().map(|flag| flag.flag().to_owned()));
    let device_code = Vec::from_iter(device_code_flags(settings).iter().map(|&flag| flag.to_owned()));
    let users = leading.iter().chain(&settings.flags).map(Arg::from).collect();
    let no_lto = Vec::from_iter(host::has_lto(&settings.host_flags).then(|| "-fno-lto".into()));
    Some(
        [
            common.to_vec(),
            only("-Xarch_host", &host_code)?,
            only("-Xarch_device", &device_code)?,
            users,
            only("-Xarch_host", &settings.host_flags)?,
            only("-Xarch_device", &settings.device_flags)?,
            no_lto,
        ]
        .concat(),
    )
}

pub enum Embedded {
    Finished(File),
    Open(File),
}
