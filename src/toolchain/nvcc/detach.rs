//! Frees the host compile from the device code.
//!
//! nvcc pastes the fatbinary into the host's source as assembly. Here a macro of the assembler stands in its place, and
//! the bytes join only when the host's assembly is assembled. With the kernels' bodies gone from its text
//! too, the host compile stays as it is while only device code changes.

use crate::graph::{Arg, File, Job, Kind, Step};
use crate::options::{Effects, Parsed, Tool, parse};
use crate::plan::cutoff::{self, with_incidentals};
use crate::plan::planner::Stem;

/// A later fatbinary may wrap the code in another way. The launcher can try, since it falls back on nvcc.
pub const NEWEST_MAJOR: u32 = 13;
const MACRO: &str = "offcc_fatbinary";
const EMBEDDING: &str = "--embedded-fatbin=";

/// Replaces a source's jobs of fatbinary and gcc, if they are as nvcc is known to call them. `applies` says whether only
/// tokens reach a compile with these flags. Gives the first outputs of the jobs that nvcc would not run.
pub fn apply(
    jobs: &mut Vec<Job>,
    stem: &Stem,
    has_shortcuts: bool,
    applies: impl Fn(&[Arg]) -> bool,
) -> Vec<File> {
    let Some((host, package)) = jobs.last().zip(jobs.iter().rposition(|job| job.kind == Kind::Package))
    else {
        return Vec::new();
    };
    let is_known = host.kind == Kind::HostCompile
        && applies(&options(&host.args, |option| {
            !option.has(Effects::DEBUG_INFO) || option.has(Effects::SIDE_FILES)
        }));
    let goes_by_tokens = applies(&host.args);
    // Debug information shows the name of the compile's input, so there the long way has to be the same.
    let is_wanted = has_shortcuts || !goes_by_tokens;
    let detached = (is_known && is_wanted).then(|| detach(&jobs[package], host, stem, goes_by_tokens));
    let Some(detached) = detached.flatten() else { return Vec::new() };
    let added =
        detached.iter().filter(|(_, is_added)| *is_added).map(|(job, _)| job.outputs[0].clone()).collect();
    jobs.pop();
    jobs.remove(package);
    jobs.extend(detached.map(|(job, _)| job));
    added
}

fn detach(package: &Job, host: &Job, stem: &Stem, goes_by_tokens: bool) -> Option<[(Job, bool); 7]> {
    let named = |flag: &str| {
        package.args.iter().find_map(|arg| match arg {
            Arg::Path { prefix, file } if &**prefix == flag => Some(file.clone()),
            _ => None,
        })
    };
    let (fatbinary, embedding) = (named("--create=")?, named(EMBEDDING)?);
    let is_text = |arg: &Arg, text: &str| matches!(arg, Arg::Text(own) if &**own == text);
    let action = host.args.iter().position(|arg| is_text(arg, "-c"))?;
    let output = host.args.iter().position(|arg| is_text(arg, "-o"))?;
    let tracking = host.args.iter().rposition(|arg| is_text(arg, "-MD"))?;
    let args = host.args[..tracking].iter().enumerate();
    let args = args.filter(|(at, _)| ![action, output, output + 1].contains(at)).map(|(_, arg)| arg.clone());
    let args = Vec::from_iter(args);

    let mut real = package.clone();
    real.args.retain(|arg| arg.flag() != EMBEDDING);
    real.outputs.retain(|file| *file != embedding);
    // Its text for no code at all shows how this version of CUDA wraps the code.
    let mut empty = Job {
        kind: Kind::Generate,
        args: real.args.clone(),
        inputs: package.inputs[..1].to_vec(),
        outputs: Vec::new(),
        ..real.clone()
    };
    empty.args.retain(|arg| matches!(arg, Arg::Text(_)));
    let empty = empty.output_as(EMBEDDING, &stem.file(".empty.c"));
    let hollow = Job::step(Kind::Generate, &stem.subject, Step::HollowFatbinary);
    let hollow = hollow.output(&embedding).input(&empty.outputs[0]).arg(MACRO);

    let given = Vec::from_iter(host.inputs.iter().filter(|file| matches!(file, File::Given(_))).cloned());
    let like =
        |kind, args: Vec<Arg>| Job { kind, args, inputs: given.clone(), outputs: Vec::new(), ..host.clone() };
    let assembly = stem.file(".host.s");
    let (text, compile) = if goes_by_tokens {
        let text = Job {
            inputs: host.inputs.clone(),
            has_idle_markers: true,
            ..like(Kind::Preprocess, args.clone())
        };
        let text =
            text.args(["-E", "-dD", "-fno-working-directory"]).to(&stem.file(".host.ii")).tracking_headers();
        let compile = like(Kind::HostCompile, with_incidentals(args.clone())).arg("-S").to(&assembly);
        let compile = cutoff::stand_in(compile.tracking_headers(), &text.outputs[0], true);
        (text, compile)
    } else {
        // Debug information has lines and columns, so the compile goes by the very bytes that it reads.
        let (source, copy) =
            (host.inputs.iter().find(|file| file.text().ends_with(".cudafe1.cpp"))?, stem.file(".host.cpp"));
        let text = Job::step(Kind::Generate, &stem.subject, Step::DropDeviceCode).output(&copy).input(source);
        let (mut args, mut inputs) = (args.clone(), host.inputs.clone());
        *args.iter_mut().find(|arg| matches!(arg, Arg::Path { file, .. } if file == source))? =
            Arg::path("", &copy);
        inputs.retain(|file| file != source);
        let compile = Job { inputs, ..like(Kind::HostCompile, args) }.reads([&copy]);
        (text, compile.arg("-S").to(&assembly).tracking_headers())
    };

    let joined = format!(
        ".macro {MACRO}\n.incbin \"{}\"\n.balign 8, 0\n.endm\n.include \"{}\"\n",
        fatbinary.name(),
        assembly.name()
    );
    let join =
        Job::step(Kind::Generate, &stem.subject, Step::Write).output(&stem.file(".joined.s")).arg(joined);
    // The driver passes `-I` on to the assembler, where `-Wa,` would split the path at commas.
    let embed =
        like(Kind::Embed, vec![Arg::path("-I", &stem.dir)]).args(options(&args, is_for_assembler)).arg("-c");
    let embed = embed.input(&join.outputs[0]).reads([&assembly, &fatbinary]).to(&host.outputs[0]);
    let embed = embed.tracking_headers_with(&["-Xassembler", "--MD", "-Xassembler"]);
    Some([
        (real, false),
        (empty, true),
        (hollow, true),
        (text, true),
        (compile, false),
        (join, true),
        (embed, false),
    ])
}

/// Whether gcc's driver makes one of the assembler's options from it.
fn is_for_assembler(option: &Parsed<&str>) -> bool {
    option.forwarded().is_some_and(|(tool, _)| tool == Tool::Assembler)
        || ["-I", "-w"].contains(&option.name)
        || option.has(Effects::TARGET.and(Effects::DEBUG_INFO))
}

fn options(args: &[Arg], is_kept: impl Fn(&Parsed<&str>) -> bool) -> Vec<Arg> {
    let texts = Vec::from_iter(args.iter().map(Arg::as_option));
    let marks =
        parse(Tool::Gnu, &texts).flat_map(|option| std::iter::repeat_n(is_kept(&option), option.args.len()));
    args.iter().zip(marks).filter(|(_, is_kept)| *is_kept).map(|(arg, _)| arg.clone()).collect()
}
