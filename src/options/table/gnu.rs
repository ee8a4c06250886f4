//! The options that gcc and clang share, and those of either that are for host code. nvcc has many of them too.

use crate::options::Audience::{All, Host, Link, NvccToo, Unknown};
use crate::options::Syntax::{Flag, Joined, Prefix, Separate, Switch, Value};
use crate::options::entry::{option, own};
use crate::options::{Effects as E, Entry, Meaning as M, Phase, Tool};

pub const OPTIONS: &[Entry] = &[
    // What the call does.
    own("-c --compile", Flag, M::Stop(Phase::Compile)),
    own("-E -S -M -MM -fsyntax-only", Flag, M::Stop(Phase::Other)).with(&[E::PREPROCESSOR]),
    own("-print- --print- -dumpmachine -dumpversion -dumpfullversion -dumpspecs", Prefix, M::Stop(Phase::Other)),
    own("-o --output-file --output", Joined, M::Output).with(&[E::WRITES]),
    own("-x --x", Joined, M::Language),
    own("-v --verbose", Flag, M::Verbose).with(&[E::DIAGNOSTIC]),
    own("-###", Flag, M::DryRun),
    own("--version", Flag, M::Version),
    own("-save-temps --save-temps -save-temps=cwd -save-temps=obj", Flag, M::Set("save-temps", Some("true"))).with(&[E::SIDE_FILES]),
    own("-std --std", Value, M::Set("std", None)).with(&[E::LANGUAGE, E::IN_BITCODE]),
    own("--target -target", Value, M::Target).with(&[E::SEARCH_PATHS, E::TARGET]),
    own("-fms-runtime-lib=", Prefix, M::MsvcRuntime),
    own("-MD -MMD -MP", Flag, M::Dependencies),
    own("-MT -MQ", Joined, M::Dependencies),
    own("-MF", Joined, M::Dependencies).with(&[E::WRITES]),
    own("-Wp,-MD, -Wp,-MMD,", Prefix, M::Dependencies).with(&[E::WRITES]),
    // The preprocessor.
    option("-I --include-path --include-directory", Joined, All).means(M::Respell("-I")).with(&[E::INCLUDE_DIRECTORY, E::LANGUAGE, E::IN_BITCODE]),
    option("-isystem --system-include", Joined, All).means(M::Respell("-isystem")).with(&[E::INCLUDE_DIRECTORY, E::LANGUAGE, E::IN_BITCODE]),
    option("-iquote -idirafter --include-directory-after -iwithprefix -iwithprefixbefore --embed-dir", Joined, All).with(&[E::INCLUDE_DIRECTORY, E::IN_BITCODE]),
    option("-iprefix", Joined, All),
    option("-D --define-macro", Joined, All).means(M::Respell("-D")).with(&[E::MACRO, E::LANGUAGE, E::IN_BITCODE]),
    // Precompiled templates then spell out the types of lambdas, which hold their lines.
    option("-D_GLIBCXX_ASSERTIONS -D_GLIBCXX_DEBUG", Prefix, All).with(&[E::LINES, E::LANGUAGE]),
    option("-U --undefine-macro", Joined, All).means(M::Respell("-U")).with(&[E::MACRO, E::LANGUAGE, E::IN_BITCODE]),
    option("-include --include --pre-include", Joined, NvccToo).means(M::Respell("-include")).with(&[E::FORCED_INCLUDE, E::LANGUAGE]),
    option("-imacros --imacros", Joined, All).with(&[E::FORCED_INCLUDE]),
    option("-Wp,", Prefix, All).means(M::ForwardList(Tool::Gnu)).with(&[E::DECLARATIONS]),
    option("-Xpreprocessor", Value, All).means(M::Forward(Tool::Gnu)).with(&[E::PREPROCESSOR]),
    option("-P -C -CC -H -MG -dD -dI -dM -dN -dU -undef -traditional-cpp -fdirectives-only -fpreprocessed -fpch-preprocess", Flag, All).with(&[E::PREPROCESSOR]),
    // Where the driver looks.
    option("-isysroot", Joined, All).with(&[E::SEARCH_PATHS]),
    option("-B", Joined, All).with(&[E::SEARCH_PATHS, E::TARGET, E::OPAQUE]),
    option("--sysroot", Value, All).with(&[E::SEARCH_PATHS, E::TARGET]),
    option("-nostdinc -nostdlibinc -nobuiltininc", Prefix, All).with(&[E::SEARCH_PATHS]),
    option("-stdlib --stdlib", Value, Unknown).means(M::Respell("-stdlib=")).with(&[E::SEARCH_PATHS]),
    option("-specs --specs", Value, All).with(&[E::SEARCHES, E::SEARCH_PATHS, E::OPAQUE]),
    // Messages. A warning can depend on comments, on indentation, and on whether a macro gave the tokens.
    option("-W -pedantic", Prefix, All).with(&[E::DIAGNOSTIC, E::IN_BITCODE, E::CODE_ONLY]),
    option("-w -Wreorder -Wno-deprecated-declarations", Flag, NvccToo).with(&[E::DIAGNOSTIC, E::IN_BITCODE, E::CODE_ONLY]),
    option("-Wall -Weverything -Wextra -Wmisleading-indentation -Wmost", Flag, All).with(&[E::DIAGNOSTIC, E::IN_BITCODE, E::CODE_ONLY, E::LAYOUT]),
    option("-Werror -pedantic-errors -Wdocumentation -Wimplicit-fallthrough", Prefix, All).with(&[E::DIAGNOSTIC, E::CODE_ONLY, E::LINES]),
    option("-Werror=format-security -Werror=implicit-function-declaration -Werror=return-type", Flag, All).with(&[E::DIAGNOSTIC, E::IN_BITCODE, E::CODE_ONLY]),
    option("-fmax-errors --fmax-errors", Value, All).means(M::Respell("-fmax-errors=")).with(&[E::CODE_ONLY]),
    option("-ftemplate-depth -ftemplate-backtrace-limit", Value, NvccToo),
    option("--ftemplate-depth", Value, NvccToo).means(M::Respell("-ftemplate-depth=")),
    option("--ftemplate-backtrace-limit", Value, NvccToo).means(M::Respell("-ftemplate-backtrace-limit=")),
    option("-fdiagnostics- -fcolor-diagnostics -fansi-escape-codes -fmessage-length -ferror-limit -fmacro-backtrace-limit -fshow- -fcaret-diagnostics -fconcepts-diagnostics-depth -pipe", Prefix, All).with(&[E::CODE_ONLY]),
    option("-fdiagnostics-format -fdiagnostics-add-output -fdiagnostics-set-output", Prefix, All).with(&[E::SIDE_FILES, E::LINES]),
    // Debug information, profiles and sanitizers.
    option("-g", Prefix, All).with(&[E::DEBUG_INFO, E::LINES, E::DECLARATIONS, E::CODE_ONLY]),
    option("-gline-tables-only -gline-directives-only", Flag, All).with(&[E::DEBUG_INFO, E::LINES, E::CODE_ONLY]),
    option("-g0", Flag, All).with(&[E::CODE_ONLY]),
    option("-gsplit-dwarf", Switch, All).with(&[E::DEBUG_INFO, E::LINES, E::DECLARATIONS, E::SIDE_FILES, E::CODE_ONLY]),
    option("-fdebug- -ffile-prefix-map -fmacro-prefix-map -ffile-compilation-dir -fstandalone-debug -fvar-tracking -feliminate-unused-debug- -fdwarf2-cfi-asm", Prefix, All).with(&[E::CODE_ONLY]),
    option("--coverage -coverage -ftest-coverage -fprofile-arcs -fprofile-note -fprofile-abs-path", Switch, All).with(&[E::LINES, E::PROFILE, E::SIDE_FILES]),
    option("-fprofile-generate -fprofile-instr-generate -fcs-profile-generate -fprofile-update -fprofile-dir -fprofile-correction -fprofile-partial-training -fprofile-prefix-path -fprofile-prefix-map -fmemory-profile", Switch, All).with(&[E::LINES, E::PROFILE, E::OPAQUE]),
    option("-fcoverage-mapping -fcoverage-mcdc -fcoverage-prefix-map", Switch, All).with(&[E::LINES, E::PROFILE, E::DECLARATIONS, E::OPAQUE]),
    option("-fprofile-use -fprofile-instr-use -fprofile-sample-use -fauto-profile -fbranch-probabilities -fmemory-profile-use", Switch, All).with(&[E::LINES, E::PROFILE, E::SEARCHES]),
    option("-fsanitize -fcontracts -fxray-instrument", Prefix, All).with(&[E::LINES]),
    option("-fsanitize-ignorelist -fsanitize-blacklist -fsanitize-system-ignorelist -fsanitize-coverage-allowlist -fsanitize-coverage-ignorelist -fprofile-list -fprofile-remapping-file", Switch, All).with(&[E::LINES, E::READS]),
    option("-pg -p -finstrument-functions", Flag, All),
    // Reports.
    option("-fstack-usage -fcallgraph-info -ftime-trace -fdump- -fopt-info -fsave-optimization-record -foptimization-record- -save-stats -fproc-stat-report -ftime-report", Prefix, All).with(&[E::SIDE_FILES, E::LINES]),
    option("-aux-info", Value, All).with(&[E::WRITES, E::LINES]),
    option("-dumpbase -dumpdir -dumpbase-ext", Value, All).with(&[E::SIDE_FILES]),
    // Other code in the compiler.
    option("-fplugin -fpass-plugin", Switch, All).with(&[E::SEARCHES, E::OPAQUE]),
    option("-fmodules -fmodules-ts -fprebuilt-module-path", Switch, All).with(&[E::SEARCHES, E::OPAQUE]),
    option("-wrapper", Value, All).with(&[E::OPAQUE]),
    option("-Wa,", Prefix, All).means(M::ForwardList(Tool::Assembler)),
    option("-Xassembler", Value, All).means(M::Forward(Tool::Assembler)),
    // The machine.
    option("-m", Prefix, All).with(&[E::TARGET]),
    option("-m64", Flag, NvccToo).with(&[E::TARGET, E::SEARCH_PATHS]),
    option("-m32 -mx32", Flag, All).with(&[E::TARGET, E::SEARCH_PATHS]),
    option("-meabi", Separate, All).with(&[E::TARGET]),
    option("-mavx -msse -mfma -mf16c", Prefix, All).with(&[E::TARGET, E::LANGUAGE]),
    option("-munsafe-fp-atomics", Flag, All).with(&[E::IN_BITCODE]),
    // These would mean something else to a device pass.
    option("-march=", Prefix, Host).with(&[E::TARGET, E::LANGUAGE]),
    option("-mtune= -mcpu=", Prefix, Host).with(&[E::TARGET]),
    option("-march=native -mtune=native -mcpu=native", Prefix, Host).with(&[E::TARGET, E::LANGUAGE, E::MACHINE]),
    option("-flto", Prefix, Host).with(&[E::HOST_LTO, E::LINES, E::CODE_ONLY]),
    // GCC's. nvcc's option of this name takes a value, but is for Cygwin only.
    option("-dp", Flag, Host),
    // The language, and the code. To turn something off reads and writes no file.
    option("-O", Prefix, All).with(&[E::CODE_ONLY]),
    option("-O3 -fPIC", Flag, All).with(&[E::CODE_ONLY, E::IN_BITCODE]),
    option("-fpic -fPIE -fpie -fno-pic -fno-PIC -fno-pie -fno-PIE -fomit-frame-pointer -fno-omit-frame-pointer", Flag, All).with(&[E::CODE_ONLY]),
    option("-ffat-lto-objects -fno-fat-lto-objects", Flag, Host).with(&[E::CODE_ONLY]),
    option("-fopenmp -pthread -funsigned-char -fsigned-char -fno-rtti", Switch, All).with(&[E::LANGUAGE]),
    option("-frandom-seed", Value, All).means(M::Respell("-frandom-seed=")),
    option("--param", Value, All),
    option("-femit-all-decls -fkeep-", Prefix, All).with(&[E::DECLARATIONS]),
    option("-fembed-bitcode", Switch, All).with(&[E::LINES]),
    option("-ansi --ansi -trigraphs", Flag, All),
    option(
        "-fno- -falign- -fbuiltin -fconstexpr- -ffixed- -ffp- -finline -fipa- -floop- -fopenmp- -fsched -fstack-protector \
         -fstrict- -ftree- -ftrivial-auto-var-init -funroll- -fvisibility",
        Prefix,
        All,
    ),
    option(
        "-fabi-version -faligned-allocation -faligned-new -fapprox-func -fassociative-math -fasynchronous-unwind-tables \
         -fbracket-depth -fcf-protection -fchar8_t -fcheck-new -fclang-abi-compat -fcommon -fconcepts -fcoroutines -fcx-fortran-rules \
         -fcx-limited-range -fcxx-exceptions -fdata-sections -fdeclspec -fdelayed-template-parsing -fdelete-null-pointer-checks \
         -fdenormal-fp-math -fdevirtualize -fdollars-in-identifiers -femulated-tls -fexceptions -fexcess-precision -fexec-charset \
         -fexpensive-optimizations -fext-numeric-literals -ffast-math -ffinite-loops -ffinite-math-only -ffloat-store \
         -ffreestanding -ffunction-sections -fgcse -fgnu-keywords -fgnu89-inline -fgnuc-version -fhonor-infinities -fhonor-nans \
         -fhosted -finput-charset -fintegrated-as -fjump-tables -flax-vector-conversions -fmath-errno -fmerge-all-constants \
         -fmerge-constants -fms-compatibility -fms-compatibility-version -fms-extensions -fnon-call-exceptions \
         -foperator-names -foptimize-sibling-calls -fpack-struct -fpeel-loops -fpermissive -fplt -fprefetch-loop-arrays \
         -freciprocal-math -frounding-math -frtti -fsemantic-interposition -fshort-enums -fshort-wchar -fsignaling-nans \
         -fsigned-zeros -fsingle-precision-constant -fsized-deallocation -fslp-vectorize -fsplit-stack -fstack-check \
         -fstack-clash-protection -fthreadsafe-statics -ftls-model -ftrapping-math -ftrapv -funsafe-math-optimizations \
         -funswitch-loops -funwind-tables -fuse-cxa-atexit -fvect-cost-model -fveclib -fvectorize -fverbose-asm -fwrapv \
         -fzero-call-used-regs",
        Switch,
        All,
    ),
    // Any other may name a file, but is not for nvcc itself.
    option("-f", Prefix, All).with(&[E::UNKNOWN]),
    // The link.
    option("-l --library", Joined, Link).means(M::Library),
    option("-L --library-path --library-directory", Joined, Link).means(M::Respell("-L")),
    option("-Xlinker --linker-options", Value, Link).means(M::Forward(Tool::Linker)),
    option("-Wl,", Prefix, Link).means(M::ForwardList(Tool::Linker)),
    option("-shared --shared", Flag, Link).means(M::Respell("-shared")),
    option("-r -s -pie -no-pie -rdynamic -nostdlib -nostdlib++ -nodefaultlibs -nostartfiles", Flag, Link),
    option("-static -shared- -rtlib= --rtlib= -unwindlib= --unwindlib=", Prefix, Link),
    option("-fuse-ld= --ld-path=", Prefix, Link).with(&[E::SEARCH_PATHS, E::READS]),
    option("-T", Joined, Link).with(&[E::READS]),
    option("-u -z -e -rpath", Separate, Link),
];
