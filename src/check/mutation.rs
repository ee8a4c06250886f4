//! Feeds damaged forms of real files, and of real link lines, to all that reads them here.

use std::path::Path;
use std::process::Command;

use super::{Extent, Line, Link, Output};
use crate::project::Crt;

const ROUNDS: u64 = 400;

const SEEDS: &str = r#"set -e
printf 'int v; __thread int t; namespace std { namespace __cxx11 { struct s; } }\n' >a.cpp
printf 'int need(std::__cxx11::s *, int); int *f() { return &v + t + need(0, 1); }\n' >>a.cpp
printf 'namespace std { struct s; } int need(std::s *, int) { return 1; }\n' >b.cpp
printf '#pragma detect_mismatch("level", "2")\nint f(); int g() { return f(); }\n' >c.cpp
g++ -fno-pic -c a.cpp b.cpp
g++ -fPIC -shared -nostdlib -Wl,-z,noseparate-code,-z,max-page-size=64,-z,norelro b.cpp -o libb.so
clang-19 --target=aarch64-linux-gnu -fno-pic -c a.cpp -o arm.o
clang-19 --driver-mode=cl /MT /c c.cpp
cp b.o a_member_with_a_long_name.o
ar rcs liba.a a.o a_member_with_a_long_name.o
ar qcS unindexed.a a.o b.o
ar rcsT thin.a a.o b.o
llvm-lib-19 /out:c.lib c.obj
printf 'LIBRARY d.dll\nEXPORTS\nf\n' >d.def
llvm-lib-19 /def:d.def /machine:x64 /out:d.lib
printf '/* a script */ GROUP ( a.o )\n' >script.a
"#;

struct Random(fastrand::Rng);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0.usize(..limit.max(1))
    }

    fn damage(&mut self, original: &[u8]) -> Vec<u8> {
        let mut data = original.to_vec();
        for _ in 0..=self.below(4) {
            let (at, from) = (self.below(data.len()), self.below(original.len()));
            let patch = match self.below(8) {
                0 => {
                    data.truncate(at);
                    continue;
                }
                1 => vec![0xff; 1 << self.below(4)],
                2 => vec![0; 1 << self.below(4)],
                3 => vec![b'9'; self.below(10)],
                4 => original[from..].iter().take(24).copied().collect(),
                _ => vec![self.below(256) as u8],
            };
            data.iter_mut().skip(at).zip(patch).for_each(|(byte, new)| *byte = new);
        }
        data
    }
}

fn seeds() -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    assert!(Command::new("sh").args(["-c", SEEDS]).current_dir(&dir).status().unwrap().success());
    dir
}

#[test]
fn a_damaged_file_gives_findings_or_one_line() {
    let dir = seeds();
    let files = "a.o arm.o libb.so c.obj liba.a unindexed.a thin.a c.lib d.lib script.a";
    for (name, other) in files.split(' ').zip("b.o arm.o a.o c.obj a.o a.o a.o c.obj c.obj a.o".split(' ')) {
        let (original, mut refused) = (std::fs::read(dir.path().join(name)).unwrap(), 0);
        let line = Line::of_files(&["damaged".into(), other.into()]);
        let asked = Link {
            triple: None,
            crt: Some(Crt::Dynamic),
            output: Output::Shared,
            extent: Extent::Asked,
            line,
        };
        let check = |data: &[u8]| {
            std::fs::write(dir.path().join("damaged"), data).unwrap();
            // Before a link, what cannot be read is left to the linker.
            assert!(Link { extent: Extent::Whole, ..asked.clone() }.check(dir.path()).is_ok());
            asked.check(dir.path())
        };
        assert!(check(&original).is_ok(), "{name}");
        for seed in 0..ROUNDS {
            let text = match check(&Random(fastrand::Rng::with_seed(seed)).damage(&original)) {
                Ok(report) => report
                    .findings
                    .iter()
                    .map(|finding| finding.error.to_string().replace("\n  ", ""))
                    .collect(),
                Err(error) => {
                    refused += 1;
                    assert!(
                        error.message().starts_with("cannot check `damaged"),
                        "{name}, seed {seed}: {error}"
                    );
                    error.to_string()
                }
            };
            assert!(!text.contains(char::is_control) && text.len() < 9000, "{name}, seed {seed}: {text}");
        }
        assert!(0 < refused && refused < ROUNDS, "{name}: {refused} were refused");
    }
}

#[test]
fn a_damaged_link_line_has_no_more_inputs_than_words() {
    let line = "--offcc-own=a.c a.o -L lib -lfoo -l bar -Wl,--whole-archive,x.a,-z,notext -Xlinker -rpath -Xlinker / \
        --start-lib b.o --end-lib /LIBPATH:é /WHOLEARCHIVE:y.lib /NODEFAULTLIB -l:z.a @more -shared -o out";
    for seed in 0..ROUNDS * 10 {
        let text = String::from_utf8_lossy(&Random(fastrand::Rng::with_seed(seed)).damage(line.as_bytes()))
            .into_owned();
        let argv: Vec<String> = text.split(' ').map(String::from).collect();
        let read = Line::read(&argv, Path::new("/nonexistent"), seed % 2 == 0);
        assert!(read.inputs.len() <= text.split([' ', ',']).count(), "seed {seed}");
        assert!(read.inputs.is_sorted_by_key(|input| input.position), "seed {seed}");
    }
}
