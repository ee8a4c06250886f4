//! The options that only nvcc has, or that it reads in its own way. It has a short and a long name for each.

use crate::options::Audience::{All, Host, Nvcc, Ptxas};
use crate::options::Syntax::{Flag, Joined, Number, Value};
use crate::options::entry::{option, own};
use crate::options::{Effects as E, Entry, Meaning as M, Phase, Tool};

pub const OPTIONS: &[Entry] = &[
    // What the call does.
    own("-arch --gpu-architecture", Value, M::Arch),
    own("-code --gpu-code", Value, M::Code),
    own("-gencode --generate-code", Value, M::Gencode),
    own("-rdc --relocatable-device-code", Value, M::Set("rdc", None)),
    own("-dlto --dlink-time-opt -lto --lto", Flag, M::Set("lto", Some("full"))),
    own("-dc --device-c", Flag, M::Stop(Phase::Relocatable)),
    own("-dw --device-w", Flag, M::Stop(Phase::Compile)),
    own("-dlink --device-link", Flag, M::Stop(Phase::DeviceLink)),
    own("-ptx --ptx", Flag, M::Stop(Phase::Ptx)),
    own("-cubin --cubin", Flag, M::Stop(Phase::Cubin)),
    own("-fatbin --fatbin", Flag, M::Stop(Phase::Fatbin)),
    own(
        "-cuda --cuda -optix-ir --optix-ir -ltoir --ltoir --preprocess -tilebc --tilebc -tilecubin --tilecubin -tilefatbin \
         --tilefatbin --generate-dependencies --generate-nonsystem-dependencies -code-ls --list-gpu-code -arch-ls \
         --list-gpu-arch -clean --clean-targets",
        Flag,
        M::Stop(Phase::Other),
    ),
    own("-ccbin --compiler-bindir", Value, M::Set("host-compiler", None)),
    own("-cudart --cudart", Value, M::Set("runtime", None)),
    own("-default-stream --default-stream", Value, M::Set("default-stream", None)),
    own("-G --device-debug", Flag, M::Set("device-debug", Some("true"))).with(&[E::LINES, E::CODE_ONLY]),
    own("-keep --keep", Flag, M::Set("save-temps", Some("true"))).with(&[E::SIDE_FILES]),
    own("-keep-dir --keep-dir", Value, M::TempsDirectory).with(&[E::SIDE_FILES]),
    own("-odir --output-directory", Value, M::OutputDirectory),
    own("-optf --options-file", Value, M::OptionsFile).with(&[E::READS, E::OPAQUE]),
    own("-t --threads", Number, M::Threads).with(&[E::CODE_ONLY]),
    own("-dryrun --dryrun", Flag, M::DryRun),
    own("-V", Flag, M::Version),
    own("--generate-dependencies-with-compile --generate-nonsystem-dependencies-with-compile --generate-dependency-targets", Flag, M::Dependencies),
    own("--dependency-output", Value, M::Dependencies).with(&[E::WRITES]),
    own("--dependency-target-name", Value, M::Dependencies),
    own("-link --link -forward-unknown-to-host-compiler --forward-unknown-to-host-compiler", Flag, M::Nothing),
    own("-lib --lib -run --run", Flag, M::Stop(Phase::Vendor)),
    option("-run-args --run-args", Value, Nvcc),
    // For other tools.
    option("-Xcompiler --compiler-options", Value, Host).means(M::ForwardList(Tool::Gnu)),
    option("-Xptxas --ptxas-options", Value, Ptxas).means(M::ForwardList(Tool::Ptxas)).with(&[E::CODE_ONLY]),
    option("-Xnvlink --nvlink-options -Xcudafe -Xcicc -Xfatbin", Value, Nvcc).means(M::ForwardList(Tool::Nvidia)),
    option("-Xarchive --archive-options -arbin --archiver-binary", Value, Nvcc),
    // For the host compiler.
    option("--debug", Flag, All).means(M::Respell("-g")).with(&[E::DEBUG_INFO, E::LINES, E::CODE_ONLY]),
    option("--profile", Flag, All).means(M::Respell("-pg")),
    option("-O --optimize", Joined, All).means(M::Respell("-O")).with(&[E::CODE_ONLY]),
    option("-m --machine", Number, Nvcc),
    // Messages.
    option("-Werror --Werror", Value, Nvcc).with(&[E::DIAGNOSTIC, E::CODE_ONLY]),
    option(
        "-Wno-deprecated-gpu-targets --Wno-deprecated-gpu-targets -Wdefault-stream-launch --Wdefault-stream-launch \
         -Wmissing-launch-bounds --Wmissing-launch-bounds -Wext-lambda-captures-this --Wext-lambda-captures-this --Wreorder \
         --Wno-deprecated-declarations --Wconversion --disable-warnings -res-usage --resource-usage -err-no \
         --display-error-number -no-err-no --no-display-error-number",
        Flag,
        Nvcc,
    )
    .with(&[E::DIAGNOSTIC, E::CODE_ONLY]),
    option("-diag-suppress --diag-suppress -diag-error --diag-error -diag-warn --diag-warn -brief-diag --brief-diagnostics", Value, Nvcc).with(&[E::DIAGNOSTIC, E::CODE_ONLY]),
    option("-opt-info --optimization-info", Value, Nvcc).with(&[E::LINES, E::CODE_ONLY]),
    option("-lineinfo --generate-line-info -src-in-ptx --source-in-ptx -gen-opt-lto --gen-opt-lto", Flag, Nvcc).with(&[E::LINES, E::CODE_ONLY]),
    // Device code.
    option("-maxrregcount --maxrregcount", Value, Nvcc).with(&[E::CODE_ONLY]),
    option(
        "-use_fast_math --use_fast_math -expt-relaxed-constexpr --expt-relaxed-constexpr -extended-lambda --extended-lambda \
         -expt-extended-lambda --expt-extended-lambda -allow-unsupported-compiler --allow-unsupported-compiler -restrict \
         --restrict -extra-device-vectorization --extra-device-vectorization -noeh --no-exceptions -nohdinitlist \
         --no-host-device-initializer-list -nohdmoveforward --no-host-device-move-forward --m64 --no-align-double -no-compress \
         --no-compress -keep-device-functions --keep-device-functions -objtemp --objdir-as-tempdir -jobserver --jobserver \
         -forward-unknown-to-host-linker --forward-unknown-to-host-linker -forward-unknown-opts --forward-unknown-opts \
         -use-local-env --use-local-env -force-cl-env-setup --force-cl-env-setup -utf-8 --utf-8",
        Flag,
        Nvcc,
    ),
    option(
        "-ftz --ftz -fmad --fmad -prec-div --prec-div -prec-sqrt --prec-sqrt -dopt --dopt -Ofc \
         --Ofast-compile -split-compile --split-compile -split-compile-extended --split-compile-extended -compress-mode \
         --compress-mode -cudadevrt --cudadevrt -target-dir --target-directory -static-global-template-stub \
         --static-global-template-stub -e --entries -jtd --jump-table-density -device-stack-protector --device-stack-protector \
         -device-entity-has-hidden-visibility --device-entity-has-hidden-visibility --frandom-seed",
        Value,
        Nvcc,
    ),
    // Only nvcc's own run of the stages does all that these mean.
    option("-time --time -fdevice-time-trace --fdevice-time-trace", Value, Nvcc).with(&[E::WRITES, E::UNKNOWN]),
    option("-ewp --extensible-whole-program", Flag, Nvcc).with(&[E::UNKNOWN, E::DEVICE_LINK]),
    option(
        "-nodlink --no-device-link --relocatable-link --host-relocatable-link -aug-hls \
         --augment-host-linker-script -reloc-ptx --relocatable-ptx -astoolspatch --compile-as-tools-patch -noprof \
         --dont-use-profile -fdevice-syntax-only --fdevice-syntax-only -enable-tile --enable-tile -tile-only --tile-only \
         -simt-only --simt-only -prune --prune -concat --concat -skip-ptx-semantics-check --skip-ptx-semantics-check \
         -safety-compat --safety-compatibility -v2 --verbose2 -h --help",
        Flag,
        Nvcc,
    )
    .with(&[E::UNKNOWN]),
    option(
        "-ldir --libdevice-directory -idp --input-drive-prefix -ddp --dependency-drive-prefix --drive-prefix -qpp-config \
         --qpp-config -hls --host-linker-script -sanitize --sanitize -fdevice-sanitize --fdevice-sanitize \
         -fdevice-time-trace-granularity --fdevice-time-trace-granularity -tile-preview --tile-preview -Xtileiras \
         --tileiras-options -Xnvprune --nvprune-options -apply-controls --apply-controls",
        Value,
        Nvcc,
    )
    .with(&[E::UNKNOWN]),
];
