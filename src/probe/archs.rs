//! From what was asked for, what the toolchain has and what is plugged in, to the architectures to build.

use super::{Prober, flag_variables};
use crate::error::{Error, Result};
use crate::options::{Meaning, Tool, parse};
use crate::project::arch::{Arch, ArchRequest, Archs, Code, Scope, Sm, Vendor};
use crate::project::{ArchList, Given, Model, Origin, Settings};
use crate::text::{list, printable, unique};

/// Its PTX runs on every GPU that CUDA 13 supports.
const PORTABLE_DEFAULT: Sm = Sm::portable(75);
/// Few runtimes take AMD's portable form, so without a GPU offcc builds for the common ones that ROCm has here.
const HIP_DEFAULTS: &[&str] =
    &["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151", "gfx1200", "gfx1201"];
/// NVIDIA's architectures since Maxwell, for where no toolkit can be asked.
pub const KNOWN_SMS: &[u32] =
    &[50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 107, 110, 120, 121];
/// Those in which other tools name architectures.
pub const CUDA_VARIABLES: &[&str] = &["CUDAARCHS", "CUDA_COMPUTE_CAP", "TORCH_CUDA_ARCH_LIST"];
pub const HIP_VARIABLES: &[&str] = &["PYTORCH_ROCM_ARCH", "HCC_AMDGPU_TARGET"];

/// What `TORCH_CUDA_ARCH_LIST` may have in the place of numbers.
const TORCH_NAMES: &[(&str, &str)] = &[
    ("Kepler+Tesla", "3.7"),
    ("Kepler", "3.5+PTX"),
    ("Maxwell+Tegra", "5.3"),
    ("Maxwell", "5.0 5.2+PTX"),
    ("Pascal", "6.0 6.1+PTX"),
    ("Volta+Tegra", "7.2"),
    ("Volta", "7.0+PTX"),
    ("Turing", "7.5+PTX"),
    ("Ampere+Tegra", "8.7"),
    ("Ampere", "8.0 8.6+PTX"),
    ("Ada", "8.9+PTX"),
    ("Hopper", "9.0+PTX"),
    ("Blackwell+Tegra", "11.0"),
    ("Blackwell", "10.0 10.3 12.0 12.1+PTX"),
    ("Rubin", "10.7+PTX"),
];

/// The architectures that one toolchain can build for.
pub struct Supported {
    pub archs: Vec<Arch>,
    /// Names the toolchain in messages.
    pub by: String,
    /// Why it has none of a vendor's, although that vendor's toolkit is there.
    pub gaps: Vec<(Vendor, String)>,
}

impl Supported {
    /// Stands in for a toolchain: it has the usual architectures of `model`, and all that are named.
    pub fn assumed(model: Model, settings: &Settings, requests: &ArchList) -> Self {
        let sms = KNOWN_SMS.iter().map(|&number| Sm::portable(number)).filter(|sm| *sm >= PORTABLE_DEFAULT);
        let usual = sms.map(Arch::Sm).chain(HIP_DEFAULTS.iter().filter_map(|name| Arch::from_tool(name)));
        let named =
            requests.iter().chain(&settings.default_arch).filter_map(|request| match &request.value {
                ArchRequest::One(arch, _) => Some(arch.clone()),
                _ => None,
            });
        let named = named.chain(settings.min_arch.iter().map(|minimum| Arch::Sm(minimum.value)));
        let named = named.chain(settings.only_arch.iter().filter_map(|only| only.named().cloned()));
        let archs = usual.chain(named).chain([Arch::Host]).filter(|arch| fits(model, Some(arch.vendor())));
        Self { archs: unique(archs), by: "a build that only checks".to_owned(), gaps: Vec::new() }
    }

    fn has(&self, arch: &Arch) -> bool {
        match arch {
            Arch::Gfx(gfx) => {
                self.archs.iter().filter_map(Arch::gfx).any(|known| known.processor == gfx.processor)
            }
            _ => self.archs.contains(arch),
        }
    }

    fn portable(&self) -> impl Iterator<Item = Sm> {
        self.archs.iter().filter_map(Arch::sm).filter(|sm| sm.scope == Scope::Portable)
    }

    fn lacks(&self, arch: &Arch) -> Error {
        let theirs = self.archs.iter().filter(|known| known.vendor() == arch.vendor());
        let error = Error::input(format!("{} cannot build for {arch}", self.by));
        if let Some((_, gap)) = self.gaps.iter().find(|(vendor, _)| *vendor == arch.vendor()) {
            return error.note(gap).help("use a clang that has one, such as Debian's clang 19, or that of ROCm or of LLVM's own release");
        }
        match list(theirs) {
            known if known.is_empty() => error.help("run `offcc doctor` to see what is missing"),
            known => error
                .note(format!("it has {known}"))
                .help("choose from those, or use a toolchain that has it"),
        }
    }
}

pub fn fits(model: Model, vendor: Option<Vendor>) -> bool {
    matches!(
        (model, vendor),
        (Model::OpenMp, _)
            | (_, None)
            | (Model::Cuda, Some(Vendor::Nvidia))
            | (Model::Hip, Some(Vendor::Amd))
    )
}

/// The model of a `.cu` file for which none is set.
pub fn model_of_cu(prober: &Prober, settings: &Settings) -> Model {
    let lists = [&settings.needed_arch, &settings.arch, &settings.user_arch];
    let named = lists.into_iter().find(|list| !list.is_empty());
    let requests = named.unwrap_or(&settings.default_arch);
    let names = |vendor| requests.iter().any(|request| request.value.vendor() == Some(vendor));
    let only_amd_here = || prober.gpus(Vendor::Nvidia).is_empty() && !prober.gpus(Vendor::Amd).is_empty();
    if named.is_none() && names(Vendor::Amd) && only_amd_here() {
        return Model::Hip;
    }
    let is_amd = names(Vendor::Amd)
        || requests.iter().any(|request| request.value == ArchRequest::Native) && only_amd_here();
    if is_amd && !names(Vendor::Nvidia) { Model::Hip } else { Model::Cuda }
}

/// Whether two files of one artifact ask for the same architectures.
pub fn are_alike(one: &Settings, other: &Settings) -> bool {
    let asked = |settings: &Settings| {
        let lists = [&settings.arch, &settings.needed_arch]
            .map(|list| list.iter().map(|request| request.value.clone()).collect::<Vec<_>>());
        (lists, settings.min_arch.as_ref().map(|minimum| minimum.value), settings.only_arch.clone())
    };
    asked(one) == asked(other)
}

/// Refuses architectures that `model` cannot have.
pub fn check_vendors(settings: &Settings, model: Model) -> Result<()> {
    let requests = if settings.needed_arch.is_empty() { &settings.arch } else { &settings.needed_arch };
    let stray = requests.iter().find(|request| !fits(model, request.value.vendor()));
    let Some(Given { value: ArchRequest::One(arch, _), origin }) = stray else { return Ok(()) };
    let wanted = if model == Model::Cuda { "sm_" } else { "gfx" };
    Err(Error::input(format!("{} code cannot be built for {arch}", model.title()))
        .at(origin)
        .note("`sm_` and `gfx` mix only under OpenMP, which also has `host`")
        .help(format!(
            "give this artifact only {wanted} architectures, and make another artifact for the rest"
        )))
}

/// What the settings ask of `model`, or else other tools' variables. Empty means the default.
pub fn requests(prober: &Prober, settings: &Settings, model: Model) -> Result<ArchList> {
    let fitting = |list: &ArchList| -> ArchList {
        list.iter().filter(|request| fits(model, request.value.vendor())).cloned().collect()
    };
    if !fitting(&settings.needed_arch).is_empty() {
        return Ok(fitting(&settings.needed_arch));
    }
    let (mut requests, users) = (fitting(&settings.arch), fitting(&settings.user_arch));
    let replaces = |user: &Given<ArchRequest>, own: Option<Vendor>| match (user.value.vendor(), own) {
        (Some(theirs), Some(own)) => theirs == own,
        (theirs, own) => theirs.or(own) != Some(Vendor::Host),
    };
    requests.retain(|own| !users.iter().any(|user| replaces(user, own.value.vendor())));
    requests.extend(users);
    if requests.is_empty() { from_other_tools(prober, settings, model) } else { Ok(requests) }
}

/// A notice if the project's `arch` leaves out what another tool's variable asks for.
pub fn overruled_variable(prober: &Prober, settings: &Settings, model: Model) -> Option<String> {
    let origin = &settings.arch.iter().find(|own| fits(model, own.value.vendor()))?.origin;
    let is_users = settings.user_arch.iter().any(|user| fits(model, user.value.vendor()));
    if is_users || !matches!(origin, Origin::File(_)) || !settings.needed_arch.is_empty() {
        return None;
    }
    let (name, value) = variable(prober, model)?;
    let is_built = |asked: &Given<ArchRequest>| {
        settings.arch.iter().any(|own| match (&own.value, &asked.value) {
            (ArchRequest::One(own, _), ArchRequest::One(asked, _)) => {
                own == asked
                    || own.sm().zip(asked.sm()).is_some_and(|(own, asked)| own.number == asked.number)
            }
            (own, asked) => own == asked || *own == ArchRequest::All,
        })
    };
    (!from_variable(name, &value).is_ok_and(|asked| asked.iter().all(is_built))).then(|| {
        format!(
            "{name}={} is overruled by `arch` at {origin}; set OFFCC_ARCH, or change `arch` to `default-arch`",
            printable(&value)
        )
    })
}

/// The first of other tools' variables that is set, and its value.
fn variable(prober: &Prober, model: Model) -> Option<(&'static str, String)> {
    let variables: &[&str] = match model {
        Model::Cuda => CUDA_VARIABLES,
        Model::Hip => HIP_VARIABLES,
        Model::OpenMp => &[],
    };
    // With OFF, CMake leaves the choice to the flags.
    let value = |name| prober.machine.var(name).filter(|value| !value.eq_ignore_ascii_case("off"));
    variables.iter().find_map(|&name| Some((name, value(name)?)))
}

fn from_other_tools(prober: &Prober, settings: &Settings, model: Model) -> Result<ArchList> {
    match variable(prober, model) {
        Some((name, value)) => from_variable(name, &value),
        None => flag_variables::requests(prober, model, settings.implies_ptx),
    }
}

fn from_variable(name: &str, value: &str) -> Result<ArchList> {
    let origin = Origin::Variable(name.to_owned());
    let request = |word: &str| match ArchRequest::parse(word).map_err(|error| error.at(&origin))? {
        // In CMake a bare number means machine code and PTX.
        ArchRequest::One(arch, Code::Usual) if name == "CUDAARCHS" => Ok(ArchRequest::One(arch, Code::Both)),
        request => Ok(request),
    };
    let words = value.split([',', ';', ' ']).filter(|word| !word.is_empty());
    let words = words.flat_map(|word| {
        TORCH_NAMES.iter().find(|(name, _)| *name == word).map_or(word, |(_, numbers)| numbers).split(' ')
    });
    words.map(|word| Ok(Given::new(request(word)?, &origin))).collect()
}

pub struct Resolver<'a> {
    pub prober: &'a Prober,
    pub model: Model,
    pub supported: &'a Supported,
}

type Wanted = Vec<(Arch, Code)>;

impl Resolver<'_> {
    /// The chosen architectures, and what the user should be told about them.
    pub fn resolve(&self, settings: &Settings, requests: &ArchList) -> Result<(Archs, Vec<String>)> {
        let mut notices = Vec::new();
        let wanted = self.wanted(settings, requests, &mut notices)?;
        Ok((self.finish(&wanted, settings, requests)?, notices))
    }

    /// Those that a file with these settings is built for. There are none if `only-arch` leaves it out.
    pub fn of_file(&self, settings: &Settings, requests: &ArchList) -> Result<Archs> {
        let mut wanted = self.wanted(settings, requests, &mut Vec::new())?;
        if !settings.only_arch.is_empty() {
            let pairs =
                wanted.iter().flat_map(|each| settings.only_arch.iter().map(move |only| (only, each)));
            wanted = pairs.filter_map(|(only, (arch, code))| Some((only.fit(arch)?, *code))).collect();
            wanted.iter().try_for_each(|(arch, _)| self.check(arch))?;
        }
        self.finish(&wanted, settings, requests)
    }

    fn expand_all<'r>(
        &self,
        requests: impl IntoIterator<Item = &'r Given<ArchRequest>>,
        notices: &mut Vec<String>,
    ) -> Result<Wanted> {
        let mut wanted = Vec::new();
        for request in requests {
            wanted.extend(self.expand(&request.value, notices).map_err(|error| error.at(&request.origin))?);
        }
        Ok(wanted)
    }

    fn wanted(&self, settings: &Settings, requests: &ArchList, notices: &mut Vec<String>) -> Result<Wanted> {
        let mut wanted = match requests.is_empty() {
            true => self.default(settings, notices)?,
            false => self.expand_all(requests, notices)?,
        };
        if let Some(minimum) = &settings.min_arch {
            for (arch, _) in wanted
                .iter_mut()
                .filter(|(arch, _)| arch.sm().is_some_and(|sm| sm.number < minimum.value.number))
            {
                *arch = Arch::Sm(minimum.value);
                self.check(arch).map_err(|error| error.at(&minimum.origin))?;
            }
        }
        Ok(wanted)
    }

    fn finish(&self, wanted: &Wanted, settings: &Settings, requests: &ArchList) -> Result<Archs> {
        let mut archs = self.with_ptx(wanted, settings.ptx);
        if self.model == Model::Cuda {
            include_ptx(&mut archs, &[&settings.flags[..], &settings.device_flags].concat());
        }
        let first = requests.iter().chain(&settings.default_arch).next();
        check_amd_features(&archs)
            .map_err(|error| error.at(first.map_or(&Origin::Default, |it| &it.origin)))?;
        Ok(archs)
    }

    fn check(&self, arch: &Arch) -> Result<()> {
        if self.supported.has(arch) { Ok(()) } else { Err(self.supported.lacks(arch)) }
    }

    fn expand(&self, request: &ArchRequest, notices: &mut Vec<String>) -> Result<Wanted> {
        let plain = |arch: &&Arch| match arch {
            Arch::Sm(sm) => sm.scope == Scope::Portable,
            Arch::Gfx(gfx) => !gfx.is_generic() && !gfx.is_spirv(),
            Arch::Host => false,
        };
        let all = || self.supported.archs.iter().filter(plain).map(|arch| (arch.clone(), Code::Usual));
        match request {
            ArchRequest::One(arch, Code::PtxOnly) if self.model == Model::OpenMp => {
                Err(Error::input("OpenMP cannot carry PTX alone").help(format!("write {arch}")))
            }
            ArchRequest::One(arch, code) => self.check(arch).map(|()| vec![(arch.clone(), *code)]),
            ArchRequest::All => Ok(all().collect()),
            ArchRequest::AllMajor => {
                let oldest = self.supported.portable().min();
                let is_major = |arch: &Arch| match arch {
                    Arch::Sm(sm) => sm.number % 10 == 0 || Some(*sm) == oldest,
                    _ => HIP_DEFAULTS.contains(&arch.to_string().as_str()),
                };
                Ok(all().filter(|(arch, _)| is_major(arch)).collect())
            }
            ArchRequest::Native => {
                Some(self.present(notices)).filter(|present| !present.is_empty()).ok_or_else(|| {
                    Error::input(format!("`native` found no GPU that {} can build for", self.supported.by))
                        .notes(notices.drain(..))
                        .help("name the architectures, or leave `arch` unset to get a portable default")
                })
            }
        }
    }

    /// Code for the GPUs of this machine, as near as the toolchain comes.
    fn present(&self, notices: &mut Vec<String>) -> Wanted {
        let vendors =
            [Vendor::Nvidia, Vendor::Amd].into_iter().filter(|vendor| fits(self.model, Some(*vendor)));
        let present = unique(vendors.flat_map(|vendor| self.prober.gpus(vendor)).map(|gpu| gpu.arch.clone()));
        let nearest = |arch: Arch| {
            if self.supported.has(&arch) {
                return Some((arch, Code::Usual));
            }
            let older = self
                .supported
                .portable()
                .filter(|known| arch.sm().is_some_and(|gpu| known.number < gpu.number));
            let older = older.max().filter(|_| self.model == Model::Cuda);
            let outcome = older.map_or("it is left out".to_owned(), |sm| {
                format!("it will run PTX for {}", sm.virtual_name())
            });
            notices
                .push(format!("{} cannot build for this machine's {arch}, so {outcome}", self.supported.by));
            older.map(|sm| (Arch::Sm(sm), Code::PtxOnly))
        };
        present.into_iter().filter_map(nearest).collect()
    }

    fn default(&self, settings: &Settings, notices: &mut Vec<String>) -> Result<Wanted> {
        let present = self.present(notices);
        let own =
            Vec::from_iter(settings.default_arch.iter().filter(|it| fits(self.model, it.value.vendor())));
        if !own.is_empty() {
            return if present.is_empty() { self.expand_all(own, notices) } else { Ok(present) };
        }
        let fallback: Wanted = match self.model {
            Model::Cuda => {
                let portable = self.supported.portable().filter(|sm| *sm >= PORTABLE_DEFAULT).min();
                portable.map(|sm| (Arch::Sm(sm), Code::Both)).into_iter().collect()
            }
            Model::Hip => {
                let known = HIP_DEFAULTS.iter().filter_map(|name| Arch::from_tool(name));
                known.filter(|arch| self.supported.has(arch)).map(|arch| (arch, Code::Usual)).collect()
            }
            Model::OpenMp => vec![(Arch::Host, Code::Usual)],
        };
        if present.is_empty() {
            let (first, _) = fallback.first().ok_or_else(|| {
                Error::input(format!("{} has none of the default architectures", self.supported.by))
                    .help("set `arch`")
            })?;
            let minimum = settings.min_arch.as_ref().map(|minimum| Arch::Sm(minimum.value));
            let oldest = minimum.as_ref().map_or(first, |minimum| minimum.max(first));
            let what = match self.model {
                Model::Cuda => format!("{oldest} and, through its PTX, every later GPU"),
                _ => list(fallback.iter().map(|(arch, _)| arch)),
            };
            if self.prober.tells_of_defaults {
                notices.push(format!(
                    "no GPU found, so {} is built for {what}; set `arch` to choose",
                    self.model.title()
                ));
            }
        }
        Ok(if self.model == Model::Cuda || present.is_empty() {
            [fallback, present].concat()
        } else {
            present
        })
    }

    fn with_ptx(&self, wanted: &Wanted, carry_ptx: bool) -> Archs {
        let mut archs = Archs::default();
        let mut newest = None;
        for (arch, code) in wanted {
            if *code != Code::PtxOnly {
                archs.machine.push(arch.clone());
            }
            match (arch.sm().filter(|_| self.model == Model::Cuda), code) {
                (Some(sm), Code::PtxOnly) => archs.ptx.push(sm),
                (Some(sm), Code::Both) if carry_ptx => archs.ptx.push(sm),
                (Some(sm), Code::Usual) if carry_ptx && sm.scope == Scope::Portable => {
                    newest = newest.max(Some(sm))
                }
                _ => {}
            }
        }
        let is_covered = |sm: &Sm| archs.ptx.iter().any(|other| other.scope == Scope::Portable && other > sm);
        archs.ptx.extend(newest.filter(|sm| !is_covered(sm)));
        archs.machine.sort();
        archs.machine.dedup();
        archs.ptx.sort();
        archs.ptx.dedup();
        archs
    }
}

/// Applies clang's `--cuda-include-ptx` and its opposite. For each architecture, the last one counts.
fn include_ptx(archs: &mut Archs, flags: &[String]) {
    for option in parse(Tool::Gnu, flags) {
        let Meaning::IncludePtx(is_included) = option.meaning() else { continue };
        let named =
            archs.machine.iter().filter(|arch| option.value == "all" || option.value == arch.to_string());
        for sm in named.filter_map(Arch::sm) {
            archs.ptx.retain(|&other| other != sm);
            archs.ptx.extend(is_included.then_some(sm));
        }
        archs.ptx.sort();
    }
}

/// AMD's runtime could not choose between `gfx90a` and `gfx90a:xnack+` in one program.
fn check_amd_features(archs: &Archs) -> Result<()> {
    let named =
        |features: &[String]| list(features.iter().map(|feature| feature.trim_end_matches(['+', '-'])));
    let ids: Vec<_> = archs.machine.iter().filter_map(Arch::gfx).collect();
    let clash = ids.windows(2).find(|pair| {
        pair[0].processor == pair[1].processor && named(&pair[0].features) != named(&pair[1].features)
    });
    clash.map_or(Ok(()), |pair| {
        Err(Error::input(format!("{} and {} cannot be built together", pair[0], pair[1]))
            .help("name the same features for one processor each time, or keep only the one with fewer"))
    })
}
