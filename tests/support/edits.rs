//! Applies seeded random edits to a project, and holds each incremental, cached build against a clean one.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::{OFFCC, Project, Run};

#[derive(Clone, Copy)]
pub struct Build {
    pub extension: &'static str,
    pub settings: &'static str,
    /// The lists that edits switch between.
    pub archs: [&'static str; 2],
    /// The beginnings of the artifact's table that edits switch between.
    pub kinds: [&'static str; 2],
    /// Exported rules build it, and not the command.
    pub by_ninja: bool,
}

impl Build {
    pub const HOST: Self = Self {
        extension: "cpp",
        settings: "",
        archs: [""; 2],
        kinds: ["[lib.k]", "[lib.k]\nkind = 'shared'"],
        by_ninja: false,
    };
    pub const PTX: Self = Self {
        extension: "cu",
        archs: ["'sm_80'", "'sm_80', 'sm_90'"],
        kinds: ["[device.k]", "[device.k]\nformat = 'cubin'"],
        ..Self::HOST
    };
}

/// Each edit turns one of these dials. They have few positions, so that earlier states come back.
const DIALS: &[(&str, u64)] = &[
    ("device value", 3),
    ("host value", 3),
    ("header value", 3),
    ("source comment", 3),
    ("header comment", 3),
    ("indentation", 2),
    ("shadow in a directory", 2),
    ("shadow beside the source", 2),
    ("optional header", 2),
    ("optional header above", 2),
    ("optional header behind a macro", 2),
    ("target of a link", 2),
    ("shadow of a forced header", 2),
    ("line", 4),
    ("pragma", 4),
    ("macro in a pragma", 3),
    ("flags", 6),
    ("option file", 3),
    ("define", 2),
    ("architectures", 2),
    ("kind", 2),
    ("further source", 2),
];

#[derive(Clone, Debug)]
struct State(BTreeMap<&'static str, u64>);

impl State {
    fn pick<'a>(&self, dial: &str, choices: &[&'a str]) -> &'a str {
        choices[self.0[dial] as usize]
    }

    fn when(&self, dial: &str, text: String) -> Option<String> {
        (self.0[dial] == 1).then_some(text)
    }

    fn comments(&self, dial: &str) -> String {
        "// A comment.\n".repeat(self.0[dial] as usize * 5)
    }
}

fn source(build: &Build, state: &State) -> String {
    let sum = format!(
        "{} + value(n) + A + B + C + D + FORCED + FROM_FILE + SET + sizeof(struct S) + LINE",
        state.0["device value"]
    );
    let pragma = state.0["pragma"];
    let body = format!(
        "{{\n{}for (int i = 0; i < n; i++) out[i] += {sum};\n}}",
        if pragma == 2 { "#ifdef __clang__\n#pragma unroll IN_PRAGMA\n#endif\n" } else { "" }
    );
    let (device, kernel) = match (build.extension, build.settings.contains("openmp")) {
        ("c" | "cpp", false) => ("", format!("void k(int* out, int n) {body}")),
        ("cpp", true) => {
            ("", format!("void k(int* out, int n) {{\n#pragma omp target map(out[0:n])\n{body}\n}}"))
        }
        ("hip", _) => (
            "__device__\n#include <hip/hip_runtime_api.h>",
            format!("__global__ void k(int* out, int n) {body}"),
        ),
        _ => ("__device__", format!("__global__ void k(int* out, int n) {body}")),
    };
    let optional = |name: &str, test: &str, value: u32| {
        format!("#if {test}\n#define {name} {value}\n#else\n#define {name} 0\n#endif\n")
    };
    let structure = match pragma {
        // nvcc expands no macro there, and refuses the name.
        1 if build.extension != "cu" => {
            "#pragma pack(push, IN_PRAGMA)\nstruct S { char a; double b; };\n#pragma pack(pop)"
        }
        // Only `gcc -c` takes the first branch.
        3 if build.extension == "c" => {
            "#pragma GCC optimize(\"fast-math\")\n#ifdef __FAST_MATH__\nstruct S { char a[IN_PRAGMA]; };\n#else\nstruct S { char a; };\n#endif"
        }
        _ => "struct S { char a; double b; };",
    };
    [
        format!(
            "#define DEVICE {device}\n#define LINE {}\n",
            state.pick("line", &["0", "0", "__LINE__", "__builtin_LINE()"])
        ),
        "#include \"value.h\"\n#define HAS(name) __has_include(name)\n#define NAME <deep/named.h>\n"
            .to_owned(),
        "#ifndef FORCED\n#define FORCED 0\n#endif\n#ifndef FROM_FILE\n#define FROM_FILE 0\n#endif\n"
            .to_owned(),
        optional("A", "__has_include(<optional.h>)", 100),
        optional("B", "__has_include(\"../config/local.h\")", 200),
        optional("C", "HAS(NAME)", 400),
        optional("D", "__has_include(<link.h.in>)", 800),
        format!(
            "{structure}\n{}{}{kernel}\n",
            state.comments("source comment"),
            state.pick("indentation", &["", "  "])
        ),
        format!("int host(void) {{ return {}; }}\n", state.0["host value"]),
    ]
    .concat()
}

/// Each file's path, and its text if it is there.
fn files(build: &Build, state: &State) -> Vec<(String, Option<String>)> {
    let header = |value: u64| {
        let (comments, in_pragma) =
            (state.comments("header comment"), state.pick("macro in a pragma", &["2", "4", "8"]));
        format!(
            "#define IN_PRAGMA {in_pragma}\n{comments}static inline DEVICE int value(int n) {{ return n * {value} + LINE; }}\n"
        )
    };
    let flags = [
        "",
        "",
        "debug = true",
        "host-flags = ['@options.rsp']",
        "host-flags = ['-Wall', '-Wextra']",
        "host-flags = ['-include', 'forced.h']",
    ];
    let Build { extension, settings, .. } = build;
    let manifest = format!(
        "{}\nsources = 'src/*.{extension}'\ninclude = ['first', 'second']\ndefine = ['SET={}000']\narch = [{}]\n{}\n{settings}\n",
        state.pick("kind", &build.kinds),
        state.0["define"],
        state.pick("architectures", &build.archs),
        state.pick("flags", &flags),
    );
    let files = [
        ("offcc.toml", Some(manifest)),
        (&format!("src/k.{extension}"), Some(source(build, state))),
        (&format!("src/further.{extension}"), state.when("further source", "int further = 1;\n".into())),
        ("options.rsp", Some(format!("-DFROM_FILE={}", state.0["option file"] * 10_000))),
        ("second/value.h", Some(header(10 + state.0["header value"]))),
        ("second/forced.h", Some("#define FORCED 1600\n".into())),
        ("forced.h", state.when("shadow of a forced header", "#define FORCED 3200\n".into())),
        ("first/value.h", state.when("shadow in a directory", header(20))),
        ("src/value.h", state.when("shadow beside the source", header(30))),
        ("first/optional.h", state.when("optional header", String::new())),
        ("config/local.h", state.when("optional header above", String::new())),
        ("second/deep/named.h", state.when("optional header behind a macro", String::new())),
        ("generated/target.h", state.when("target of a link", String::new())),
    ];
    files.map(|(path, text)| (path.to_owned(), text)).into()
}

fn apply(project: &Project, files: Vec<(String, Option<String>)>, keeps_times: bool) {
    for (path, text) in files {
        let (path, old) = (project.path(&path), fs::read_to_string(project.path(&path)).ok());
        let time = path.metadata().and_then(|metadata| metadata.modified()).ok().filter(|_| keeps_times);
        match text {
            _ if text == old => {}
            None => fs::remove_file(path).unwrap(),
            Some(text) => {
                project.write(&path, text);
                time.inspect(|&time| fs::File::open(&path).unwrap().set_modified(time).unwrap());
            }
        }
    }
}

/// All that users see in an output directory, with modes and contents.
fn products(project: &Project, directory: &str) -> BTreeMap<PathBuf, (u32, String)> {
    let top = project.path(directory);
    let is_shown = |entry: &walkdir::DirEntry| {
        !entry.file_name().as_encoded_bytes().starts_with(b".") && entry.file_name() != "build.ninja"
    };
    let product = |entry: walkdir::DirEntry| {
        let hash = fs::read(entry.path()).map(|bytes| blake3::hash(&bytes).to_string()).unwrap_or_default();
        (
            entry.path().strip_prefix(&top).unwrap().to_owned(),
            (entry.metadata().unwrap().permissions().mode(), hash),
        )
    };
    walkdir::WalkDir::new(&top).into_iter().filter_entry(is_shown).map(Result::unwrap).map(product).collect()
}

fn checkout(name: &str) -> Project {
    let project = Project::named(name);
    project.symlink("second/link.h.in", "../generated/target.h");
    project
}

/// Builds `steps` states in turn, from a random one.
pub fn check(build: &Build, seed: u64, steps: usize) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut below = |limit: u64| random.u64(..limit);
    let first = State(DIALS.iter().map(|&(name, positions)| (name, below(positions) * below(2))).collect());
    let (cache, checkouts) = (Project::new(), [checkout("one"), checkout("two")]);
    let (mut states, mut story, mut project) = (vec![first], Vec::new(), &checkouts[0]);
    for step in 0..steps {
        let state = states[states.len() - 1].clone();
        // Ninja goes by times.
        apply(project, files(build, &state), below(2) == 0 && !build.by_ninja);
        let run = if build.by_ninja {
            if step == 0 {
                project.offcc(&["export", "ninja"]).ok();
            }
            project.run("ninja", &["-C", "build"]).ok()
        } else {
            let mut cached = project.command(OFFCC);
            Run::of(cached.arg("build").env("OFFCC_CACHE_DIR", cache.root()).env("OFFCC_CACHE_SIZE", "1G"))
                .ok()
        };
        // With no state and no cache, no job can be skipped.
        Run::of(project.command(OFFCC).args(["build", "--out-dir", "../clean"]).env("OFFCC_CACHE", "off"))
            .ok();
        let [ours, clean] = ["build", "../clean"].map(|directory| products(project, directory));
        assert_eq!(
            ours, clean,
            "seed {seed} differs from a clean build in {state:?}, after {story:?}: {run}"
        );
        fs::remove_dir_all(project.path("../clean")).unwrap();

        let (mut next, product) = (state, project.path("build").join(ours.keys().next_back().unwrap()));
        for _ in 0..=below(3) {
            story.push(match (DIALS.get(below(DIALS.len() as u64 + 5) as usize), below(5)) {
                (Some(&(name, positions)), _) => {
                    next.0.insert(name, (next.0[name] + 1 + below(positions - 1)) % positions);
                    name
                }
                (None, 0) if project.exists("offcc.toml") => {
                    project.offcc(&["clean"]).ok();
                    "clean"
                }
                (None, 1) if !build.by_ninja => {
                    project = &checkouts[below(2) as usize];
                    "a checkout"
                }
                (None, 2) if !build.by_ninja && product.is_file() => {
                    fs::set_permissions(&product, fs::Permissions::from_mode(0o400)).unwrap();
                    "a product's mode"
                }
                (None, _) => {
                    next = states[below(states.len() as u64) as usize].clone();
                    "an earlier state"
                }
            });
        }
        story.push("|");
        states.push(next);
    }
}
