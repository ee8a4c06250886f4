//! Seeded kills, and many builds on one small cache. Every result must equal a clean build's.
//!
//! `scripts/stress` runs the long form: more kills, and nvcc's and clang's whole pipelines.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use super::send;
use crate::fixtures::snapshot;
use crate::support::{OFFCC, Project, var};

const VARIANTS: u64 = 3;
const BUILDERS: u64 = 8;

const SHORT: &str = "[lib.host]\nsources = ['a.c', 'b.c']\n[bin.app]\nsources = 'main.c'\ndeps = ['host']\n\
    [device.image]\nsources = 'fixed.cu'\narch = 'sm_80'\nformat = 'cubin'\n";
const LONG: &str = "[lib.cuda]\nsources = ['varied.cu', 'fixed.cu']\narch = 'sm_80'\nrdc = true\n\
    [lib.hip]\nsources = 'varied.hip'\narch = 'gfx90a'\n";

fn number(name: &str) -> Option<u64> {
    var(name).map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

struct Random(fastrand::Rng);

impl Random {
    fn new(stream: u64) -> Self {
        Self(fastrand::Rng::with_seed(number("STRESS_SEED").unwrap_or(1) << 8 | stream))
    }

    fn below(&mut self, end: u64) -> u64 {
        self.0.u64(..end)
    }
}

fn checkout() -> Project {
    let kernel =
        |name: &str, value: &str| format!("__global__ void {name}(int* out) {{ *out = {value}; }}\n");
    let mut project = Project::with(&[
        ("a.c", "#include \"value.h\"\nint a = VALUE;"),
        ("b.c", "#include \"value.h\"\nchar b[20000] = {VALUE};"),
        ("main.c", "extern int a; extern char b[]; int main(void) { return a + b[0]; }"),
        ("fixed.cu", &kernel("fixed", "1")),
        ("varied.cu", &format!("#include \"value.h\"\n{}", kernel("varied", "VALUE"))),
        (
            "varied.hip",
            &format!("#include <hip/hip_runtime.h>\n#include \"value.h\"\n{}", kernel("varied", "VALUE")),
        ),
    ]);
    let cache = project.path("../cache");
    project
        .env("OFFCC_CACHE_DIR", cache)
        .manifest([SHORT, var("STRESS_KILLS").map_or("", |_| LONG)].concat());
    project
}

fn choose(project: &Project, variant: u64) -> &Project {
    project.write("value.h", format!("#define VALUE {variant}\n"))
}

fn products(project: &Project) -> BTreeMap<&'static str, Vec<u8>> {
    let long = var("STRESS_KILLS").map_or(&[][..], |_| &["libcuda.a", "libhip.a"]);
    let names = ["libhost.a", "app", "image/fixed.sm_80.cubin"].iter().chain(long);
    names.map(|&name| (name, project.bytes(format!("build/{name}")))).collect()
}

fn stat(project: &Project, name: &str) -> u64 {
    project.offcc(&["cache", "stats", "--json"]).ok().json()[name].as_u64().unwrap()
}

/// What clean builds give.
struct Reference {
    products: Vec<BTreeMap<&'static str, Vec<u8>>>,
    jobs: u64,
    /// What a cache takes for all variants.
    bytes: u64,
}

impl Reference {
    fn get() -> &'static Self {
        static REFERENCE: std::sync::OnceLock<Reference> = std::sync::OnceLock::new();
        REFERENCE.get_or_init(|| {
            let (mut jobs, mut sizes) = (0, BTreeMap::new());
            let build = |variant| {
                let mut project = checkout();
                jobs = choose(project.env("OFFCC_CACHE_SIZE", "1G"), variant).build(&[]).jobs().len() as u64;
                let entries = snapshot(&project.path("../cache/results-3")).into_iter().skip(1);
                sizes.extend(entries.map(|(path, size, _)| (PathBuf::from(path.file_name().unwrap()), size)));
                products(&project)
            };
            let products: Vec<_> = (0..VARIANTS).map(build).collect();
            assert!(products[0] != products[1]);
            Self { products, jobs, bytes: sizes.values().sum() }
        })
    }
}

/// Kills a build a moment after it has printed some number of lines. Gives whether it was still running.
fn kill_a_build(project: &Project, random: &mut Random) -> bool {
    let mut command = project.command(OFFCC);
    let mut build =
        command.args(["build", "-j", "3"]).process_group(0).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(build.stderr.take().unwrap()).lines();
    let most = 1 + random.below(Reference::get().jobs);
    lines.by_ref().take(random.below(most) as usize).for_each(drop);
    let longest = 1 << random.below(18);
    std::thread::sleep(Duration::from_micros(random.below(longest)));
    match random.below(2) {
        0 => build.kill().unwrap(),
        _ => send("KILL", format!("-{}", build.id())),
    }
    let status = build.wait().unwrap();
    assert!(status.success() || status.signal() == Some(9), "{status}: {:?}", lines.collect::<Vec<_>>());
    !status.success()
}

/// Edits, perhaps wipes the outputs, kills a build, perhaps edits again, and checks the next build.
fn round(project: &Project, random: &mut Random, label: &str) -> bool {
    let mut variant = random.below(VARIANTS);
    if random.below(3) == 0 {
        project.offcc(&["clean"]).ok();
    }
    let was_killed = kill_a_build(choose(project, variant), random);
    if random.below(2) == 0 {
        variant = random.below(VARIANTS);
        choose(project, variant);
    }
    let run = project.build(&[]).never_says("not being cached");
    for (name, bytes) in products(project) {
        let seed = number("STRESS_SEED").unwrap_or(1);
        assert!(
            bytes == Reference::get().products[variant as usize][name],
            "{name} is wrong in {label}, seed {seed}: {run}"
        );
    }
    was_killed
}

/// Room for about two thirds of what the variants need.
fn small_limit() -> u64 {
    Reference::get().bytes * 2 / 3
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_build_that_is_killed_at_any_moment_leaves_no_wrong_result() {
    let (mut project, mut random) = (checkout(), Random::new(BUILDERS));
    project.env("OFFCC_CACHE_SIZE", small_limit().to_string());
    let (wanted, mut kills, mut rounds) = (number("STRESS_KILLS").unwrap_or(6), 0, 0);
    while kills < wanted {
        rounds += 1;
        assert!(rounds < 20 * wanted, "the builds end before their kills");
        kills += u64::from(round(&project, &mut random, &format!("round {rounds}")));
    }
    println!("{kills} kills in {rounds} rounds, and no wrong result");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn eight_builds_share_a_cache_that_evicts() {
    let (mut owner, rounds) = (checkout(), number("STRESS_ROUNDS").unwrap_or(1));
    let (cache, limit) = (owner.path("../cache"), small_limit().to_string());
    choose(owner.env("OFFCC_CACHE_SIZE", &limit), 0).build(&[]);
    let builder = |index| {
        let (mut project, mut random) = (checkout(), Random::new(index));
        project.env("OFFCC_CACHE_DIR", &cache).env("OFFCC_CACHE_SIZE", &limit);
        // Between them they make every variant, which is more than the cache holds.
        choose(&project, index % VARIANTS).build(&[]);
        assert!(
            products(&project) == Reference::get().products[(index % VARIANTS) as usize],
            "builder {index}"
        );
        let label = |number| format!("round {number} of builder {index}");
        (0..rounds).filter(|&number| round(&project, &mut random, &label(number))).count()
    };
    let kills: usize = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..BUILDERS).map(|index| scope.spawn(move || builder(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    let [hits, bytes] = ["hits", "size"].map(|name| stat(&owner, name));
    assert!(hits > 0 && bytes <= small_limit(), "{hits} hits, and {bytes} bytes of {limit}");
    println!("{BUILDERS} builders, {rounds} rounds each, {kills} kills, {hits} hits, and no wrong result");
}
