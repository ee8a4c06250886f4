//! The options of clang, GCC and nvcc that offcc has to understand, or to keep together with their values.

use Meaning as M;
use Takes::{Joined, Next, Nothing, Number, Suffix, Value};

use super::line::{Audience, Mode};
use crate::spec::{Format, Key};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Nvcc,
    Clang,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    /// `NAME VALUE`
    Next,
    /// `NAME VALUE` or `NAME=VALUE`
    Value,
    /// `NAMEVALUE` or `NAME VALUE`, and `NAME=VALUE` for a long name
    Joined,
    /// As `Value`, or with digits joined to it
    Number,
    /// `NAMEVALUE`, where the value may be empty
    Suffix,
    /// `NAMESUFFIX VALUE`
    SuffixAndNext,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    /// Goes on as it was written.
    Pass(Audience),
    /// Goes on under the name that every compiler knows.
    Respell(&'static str, Audience),
    Mode(Mode),
    /// Gives a setting this value, or else its own.
    Set(Key, Option<&'static str>),
    /// Names a toolkit's folder, as this variable would.
    Variable(&'static str),
    /// Belongs to a stage that offcc performs in its own way.
    Idle,
    /// With the mend.
    Refused(&'static str),
    /// Only says which compiler is meant.
    Nothing,
    Output,
    OutputFolder,
    TempsFolder,
    Language,
    Library,
    Linker,
    HostOptions,
    PtxasOptions,
    OptionsFile,
    Threads,
    Verbose,
    DryRun,
    Version,
    HipLink,
    Target,
    MsvcRuntime,
    Arch,
    Code,
    Gencode,
    OffloadArch,
    NoOffloadArch,
    OpenMpTargets,
    OpenMpOption,
    Dependencies,
}

pub struct Spelling {
    /// Separated by blanks.
    names: &'static str,
    pub takes: Takes,
    pub meaning: Meaning,
}

const fn of(names: &'static str, takes: Takes, meaning: Meaning) -> Spelling {
    Spelling { names, takes, meaning }
}

const USE_AR: Meaning = M::Refused("compile with -c, and archive the objects with ar");
const RUN_IT: Meaning = M::Refused("link the program, then run it");

const COMMON: &[Spelling] = &[
    of("-c --compile", Nothing, M::Mode(Mode::Compile)),
    of("-E -S -M -MM -fsyntax-only", Nothing, M::Mode(Mode::Other)),
    of("-print- --print-", Suffix, M::Mode(Mode::Other)),
    of("-o --output-file --output", Joined, M::Output),
    of("-x --x", Joined, M::Language),
    of("-v --verbose", Nothing, M::Verbose),
    of("-###", Nothing, M::DryRun),
    of("--version", Nothing, M::Version),
    of(
        "-save-temps --save-temps -save-temps=cwd -save-temps=obj",
        Nothing,
        M::Set(Key::SaveTemps, Some("true")),
    ),
    of("-std --std", Value, M::Set(Key::Std, None)),
    of("--target -target", Value, M::Target),
    of("-fms-runtime-lib=", Suffix, M::MsvcRuntime),
    of("-MD -MMD -MP", Nothing, M::Dependencies),
    of("-MF -MT -MQ", Joined, M::Dependencies),
    of("-Wp,-MD, -Wp,-MMD,", Suffix, M::Dependencies),
    of("-I --include-path --include-directory", Joined, M::Respell("-I", Audience::All)),
    of("-D --define-macro", Joined, M::Respell("-D", Audience::All)),
    of("-U --undefine-macro", Joined, M::Respell("-U", Audience::All)),
    of("-isystem --system-include", Joined, M::Respell("-isystem", Audience::All)),
    of("-include --include --pre-include", Value, M::Respell("-include", Audience::NvccToo)),
    of("-w -m64 -Wreorder -Wno-deprecated-declarations", Nothing, M::Pass(Audience::NvccToo)),
    of("-ftemplate-depth -ftemplate-backtrace-limit", Value, M::Pass(Audience::NvccToo)),
    of("--ftemplate-depth", Value, M::Respell("-ftemplate-depth=", Audience::NvccToo)),
    of("--ftemplate-backtrace-limit", Value, M::Respell("-ftemplate-backtrace-limit=", Audience::NvccToo)),
    of("-fmax-errors --fmax-errors", Value, M::Respell("-fmax-errors=", Audience::All)),
    of("-frandom-seed", Value, M::Respell("-frandom-seed=", Audience::All)),
    of("-stdlib --stdlib", Value, M::Respell("-stdlib=", Audience::Unknown)),
    of(
        "-iquote -idirafter -imacros -iprefix -iwithprefix -iwithprefixbefore -isysroot -B",
        Joined,
        M::Pass(Audience::All),
    ),
    of(
        "--sysroot --param -Xpreprocessor -Xassembler -specs --specs -aux-info -dumpbase -dumpdir -wrapper",
        Value,
        M::Pass(Audience::All),
    ),
    of(
        "-O -g -W -f -m -pedantic -pthread -pipe -pg -ansi -nostdinc --coverage",
        Suffix,
        M::Pass(Audience::All),
    ),
    // These would mean something else to a device pass.
    of("-march= -mtune= -mcpu= -flto", Suffix, M::Pass(Audience::Host)),
    // GCC's. nvcc's option of this name takes a value, but is for Cygwin only.
    of("-dp", Nothing, M::Pass(Audience::Host)),
    of("-l --library", Joined, M::Library),
    of("-L --library-path --library-directory", Joined, M::Respell("-L", Audience::Link)),
    of("-Xlinker --linker-options", Value, M::Linker),
    of("-shared --shared", Nothing, M::Respell("-shared", Audience::Link)),
    of(
        "-r -s -pie -no-pie -rdynamic -nostdlib -nodefaultlibs -nostartfiles",
        Nothing,
        M::Pass(Audience::Link),
    ),
    of("-Wl, -static -shared- -fuse-ld=", Suffix, M::Pass(Audience::Link)),
    of("-T -u -z -e -rpath", Next, M::Pass(Audience::Link)),
];

const CLANG: &[Spelling] = &[
    of("--offload-arch --cuda-gpu-arch --amdgpu-target", Value, M::OffloadArch),
    of("--no-offload-arch --no-cuda-gpu-arch", Value, M::NoOffloadArch),
    of("-fopenmp-targets=", Suffix, M::OpenMpTargets),
    of("-Xopenmp-target", Takes::SuffixAndNext, M::OpenMpOption),
    of("-fgpu-rdc -fcuda-rdc", Nothing, M::Set(Key::Rdc, Some("true"))),
    of("-fno-gpu-rdc -fno-cuda-rdc", Nothing, M::Set(Key::Rdc, Some("false"))),
    of("-foffload-lto", Nothing, M::Set(Key::Lto, Some("full"))),
    of("-foffload-lto=", Suffix, M::Set(Key::Lto, None)),
    of("-fno-offload-lto", Nothing, M::Set(Key::Lto, Some("off"))),
    of("-fgpu-default-stream=", Suffix, M::Set(Key::DefaultStream, None)),
    of("--no-cuda-include-ptx=all", Nothing, M::Set(Key::Ptx, Some("false"))),
    of("-no-hip-rt --no-hip-rt", Nothing, M::Set(Key::Runtime, Some("none"))),
    of("--hip-link", Nothing, M::HipLink),
    // offcc is the driver, and reads the objects of both.
    of("--offload-new-driver --no-offload-new-driver --offload-link", Nothing, M::Nothing),
    of("--cuda-path", Value, M::Variable("CUDA_PATH")),
    of("--rocm-path", Value, M::Variable("ROCM_PATH")),
    of("--hip-path", Value, M::Variable("HIP_PATH")),
    of("--rocm-device-lib-path --hip-device-lib-path", Value, M::Variable("HIP_DEVICE_LIB_PATH")),
    of(
        "-emit-llvm --offload-device-only --offload-host-only --cuda-device-only --cuda-host-only",
        Nothing,
        M::Mode(Mode::Other),
    ),
    of(
        "-Xclang -Xclangas -Xanalyzer -Xcuda-ptxas -mllvm -mmlir -mthread-model -include-pch -dependency-file \
         -dependency-dot -serialize-diagnostics -ccc-gcc-name -ccc-install-dir",
        Next,
        M::Pass(Audience::Clang),
    ),
    of(
        "-MJ -cxx-isystem -stdlib++-isystem -isystem-after -iwithsysroot -ivfsoverlay -vfsoverlay",
        Joined,
        M::Pass(Audience::Clang),
    ),
    of("--config -resource-dir -working-directory", Value, M::Pass(Audience::Clang)),
    of("-Xarch_", Takes::SuffixAndNext, M::Pass(Audience::Clang)),
    of(
        "-fcuda- -fno-cuda- -fgpu- -fno-gpu- -fhip- -fno-hip- -nogpu --cuda- --gpu- --hip-",
        Suffix,
        M::Pass(Audience::Clang),
    ),
    of("--offload-compress --cuda-include-ptx= --no-cuda-include-ptx=", Suffix, M::Idle),
    of("-Xoffload-linker -Xoffload-compiler -Xcuda-fatbinary", Takes::SuffixAndNext, M::Idle),
    of("--emit-static-lib", Nothing, USE_AR),
    of("--genco", Nothing, M::Refused("use -c --offload-device-only")),
];

const NVCC: &[Spelling] = &[
    of("-arch --gpu-architecture", Value, M::Arch),
    of("-code --gpu-code", Value, M::Code),
    of("-gencode --generate-code", Value, M::Gencode),
    of("-rdc --relocatable-device-code", Value, M::Set(Key::Rdc, None)),
    of("-dlto --dlink-time-opt -lto --lto", Nothing, M::Set(Key::Lto, Some("full"))),
    of("-dc --device-c", Nothing, M::Mode(Mode::Relocatable)),
    of("-dw --device-w", Nothing, M::Mode(Mode::Compile)),
    of("-dlink --device-link", Nothing, M::Mode(Mode::DeviceLink)),
    of("-ptx --ptx", Nothing, M::Mode(Mode::Image(Format::Ptx))),
    of("-cubin --cubin", Nothing, M::Mode(Mode::Image(Format::Cubin))),
    of("-fatbin --fatbin", Nothing, M::Mode(Mode::Image(Format::Fatbin))),
    of("-cuda --cuda -optix-ir --optix-ir -ltoir --ltoir --preprocess", Nothing, M::Mode(Mode::Other)),
    of("-tilebc --tilebc -tilecubin --tilecubin -tilefatbin --tilefatbin", Nothing, M::Mode(Mode::Other)),
    of("--generate-dependencies --generate-nonsystem-dependencies", Nothing, M::Mode(Mode::Other)),
    of("-ccbin --compiler-bindir", Value, M::Set(Key::HostCompiler, None)),
    of("-cudart --cudart", Value, M::Set(Key::Runtime, None)),
    of("-default-stream --default-stream", Value, M::Set(Key::DefaultStream, None)),
    of("-G --device-debug", Nothing, M::Set(Key::DeviceDebug, Some("true"))),
    of("-keep --keep", Nothing, M::Set(Key::SaveTemps, Some("true"))),
    of("-keep-dir --keep-dir", Value, M::TempsFolder),
    of("-odir --output-directory", Value, M::OutputFolder),
    of("-Xcompiler --compiler-options", Value, M::HostOptions),
    of("-Xptxas --ptxas-options", Value, M::PtxasOptions),
    of("-optf --options-file", Value, M::OptionsFile),
    of("-t --threads", Number, M::Threads),
    of("-dryrun --dryrun", Nothing, M::DryRun),
    of("-V", Nothing, M::Version),
    of("--debug", Nothing, M::Respell("-g", Audience::All)),
    of("--optimize", Value, M::Respell("-O", Audience::All)),
    of(
        "--generate-dependencies-with-compile --generate-nonsystem-dependencies-with-compile \
         --generate-dependency-targets",
        Nothing,
        M::Dependencies,
    ),
    of("--dependency-output --dependency-target-name", Value, M::Dependencies),
    of(
        "-link --link -forward-unknown-to-host-compiler --forward-unknown-to-host-compiler",
        Nothing,
        M::Nothing,
    ),
    of("-lib --lib", Nothing, USE_AR),
    of("-run --run", Nothing, RUN_IT),
    of("-run-args --run-args", Value, RUN_IT),
    of(
        "-lineinfo --generate-line-info -use_fast_math --use_fast_math -expt-relaxed-constexpr \
         --expt-relaxed-constexpr -extended-lambda --extended-lambda -expt-extended-lambda --expt-extended-lambda \
         -allow-unsupported-compiler --allow-unsupported-compiler -res-usage --resource-usage -restrict --restrict \
         -Wno-deprecated-gpu-targets --Wno-deprecated-gpu-targets -Wdefault-stream-launch -Wmissing-launch-bounds \
         -Wext-lambda-captures-this -gen-opt-lto -objtemp -src-in-ptx --source-in-ptx --disable-warnings \
         -forward-unknown-to-host-linker -forward-unknown-opts -force-cl-env-setup -fdevice-syntax-only \
         -code-ls --list-gpu-code -arch-ls --list-gpu-arch",
        Nothing,
        M::Pass(Audience::Nvcc),
    ),
    of(
        "-Xnvlink --nvlink-options -Xcudafe -Xcicc -Xfatbin -maxrregcount --maxrregcount -ftz --ftz -fmad --fmad \
         -prec-div --prec-div -prec-sqrt --prec-sqrt -dopt --dopt -Ofc --Ofast-compile --Werror --machine \
         -diag-suppress --diag-suppress -diag-error --diag-error -diag-warn --diag-warn -opt-info \
         --optimization-info -split-compile --split-compile -split-compile-extended --split-compile-extended \
         -compress-mode --compress-mode -cudadevrt --cudadevrt -ldir --libdevice-directory -target-dir \
         --target-directory -static-global-template-stub --static-global-template-stub --entries -jtd \
         --jump-table-density -device-stack-protector --device-stack-protector -fdevice-time-trace \
         --fdevice-time-trace -device-entity-has-hidden-visibility --device-entity-has-hidden-visibility \
         -arbin --archiver-binary -Xarchive --archive-options --time -idp --input-drive-prefix -ddp \
         --dependency-drive-prefix --drive-prefix -qpp-config --qpp-config -hls --host-linker-script \
         -brief-diag --brief-diagnostics --frandom-seed -sanitize --sanitize -fdevice-sanitize --fdevice-sanitize \
         -fdevice-time-trace-granularity --fdevice-time-trace-granularity -tile-preview --tile-preview \
         -Xtileiras --tileiras-options -Xnvprune --nvprune-options -apply-controls --apply-controls",
        Value,
        M::Pass(Audience::Nvcc),
    ),
];

pub struct Match<'a> {
    pub name: &'static str,
    pub spelling: &'static Spelling,
    pub dialect: Option<Dialect>,
    /// `None` if the value is the next argument.
    pub value: Option<&'a str>,
}

/// The longest name that `word` spells, so that `-lineinfo` is no library.
pub fn find(word: &str) -> Option<Match<'_>> {
    let tables = [(COMMON, None), (CLANG, Some(Dialect::Clang)), (NVCC, Some(Dialect::Nvcc))];
    let spellings =
        tables.into_iter().flat_map(|(table, dialect)| table.iter().map(move |each| (each, dialect)));
    let matches = spellings.flat_map(|(spelling, dialect)| {
        spelling.names.split(' ').filter_map(move |name| {
            let rest = word.strip_prefix(name)?;
            let value = match (spelling.takes, rest.strip_prefix('=')) {
                (Nothing, _) if rest.is_empty() => Some(rest),
                (Suffix, _) => Some(rest),
                (Takes::SuffixAndNext, _) => None,
                _ if rest.is_empty() => None,
                (Value | Number, Some(value)) => Some(value),
                (Joined, Some(value)) if name.len() > 2 => Some(value),
                (Joined, _) if !name.starts_with("--") => Some(rest),
                (Number, _) if rest.parse::<usize>().is_ok() => Some(rest),
                _ => return None,
            };
            Some(Match { name, spelling, dialect, value })
        })
    });
    matches.max_by_key(|found| found.name.len())
}
