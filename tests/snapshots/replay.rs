//! A temporary directory that imitates a machine: the files of its toolkits, and scripts that stand in for its tools.
//!
//! Recordings and snapshots name its parts as if it were the root directory, as in `/toolkit/cuda/bin/nvcc`.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{fmt, fs};

use crate::support::text;

const TOP_DIRECTORIES: [&str; 3] = ["/toolkit/", "/system/", "/project"];

/// A tool and its arguments.
pub type Question = Vec<String>;

/// The exit status and the output for each question.
#[derive(Default)]
pub struct Answers(pub BTreeMap<Question, (i32, String)>);

impl Answers {
    pub fn parse(text: &str) -> Self {
        let entry = |entry: &str| {
            let (head, output) = entry.split_once('\n').unwrap();
            let (status, question) = head.split_once(": ").unwrap();
            (shlex::split(question).unwrap(), (status.parse().unwrap(), output.to_owned()))
        };
        Self(text.split("\n==> exit ").skip(1).map(entry).collect())
    }
}

impl fmt::Display for Answers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(question, (status, output))| {
            write!(f, "\n==> exit {status}: {}\n{output}", crate::render::line(question))
        })
    }
}

/// `@ANSWERS@` becomes the arms for one tool. The script needs nothing on `PATH`.
const STAND_IN: &str = r#"#!/bin/sh
log() {
    file=$1
    shift
    printf '%s\037' "$@" "
" >>"@ROOT@/$file"
}
case "$*" in
    # The cc crate's trial has a random name. Without it, cc goes by the compiler's name.
    *detect_compiler_family*) exit 1 ;;
    # A job of a build script. Any file that it names in the output directory may be an output.
    *.offcc/work/*)
        log jobs "$0" "$@"
        for argument; do
            case $argument in *.offcc/work/*)
                file=$OUT_DIR/.offcc/work/${argument##*.offcc/work/}
                [ -e "$file" ] || case $file in
                    *.d) echo 'out:' ;;
                    *.empty.c) printf '%s\n' '".quad 0"' 'fatbinData[1]' ;;
                    *.a | *.lib) echo '!<arch>' ;;
                    *) echo "/* ${file##*/} */" ;;
                esac >"$file"
            esac
        done
        exit 0 ;;
esac
log questions "$0" "$@"
case "$*" in
@ANSWERS@esac
exit 127
"#;

pub struct Sandbox {
    root: String,
    _directory: tempfile::TempDir,
}

impl Sandbox {
    /// Each line of `layout` is a path and a tab, then `tool` or the file's contents with `%XX` escapes.
    pub fn new(layout: &str, answers: &Answers) -> Self {
        let directory = tempfile::Builder::new().prefix("offcc-test-").tempdir().unwrap();
        let sandbox = Self { root: text(directory.path().canonicalize().unwrap()), _directory: directory };
        for line in layout.lines() {
            let (path, contents) = line.split_once('\t').unwrap_or((line, ""));
            match contents {
                "tool" => sandbox.install(path, answers),
                _ => sandbox.write(path, &unescape(contents)),
            }
        }
        sandbox
    }

    pub fn path(&self, path: &str) -> PathBuf {
        format!("{}{path}", self.root).into()
    }

    fn write(&self, path: &str, contents: &[u8]) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
    }

    /// Gives the paths in `text` their real prefix.
    pub fn expand(&self, text: &str) -> String {
        let marked =
            TOP_DIRECTORIES.iter().fold(text.to_owned(), |text, top| text.replace(top, &format!("\0{top}")));
        marked.replace('\0', &self.root)
    }

    pub fn abbreviate(&self, text: &str) -> String {
        text.replace(&self.root, "")
    }

    /// Writes the stand-in for `tool`.
    pub fn install(&self, tool: &str, answers: &Answers) {
        let quote = |text: &str| format!("'{}'", self.expand(text).replace('\'', r"'\''"));
        let arm = |(question, (status, output)): (&Question, &(i32, String))| {
            format!("{}) printf %s {}; exit {status} ;;\n", quote(&question[1..].join(" ")), quote(output))
        };
        let arms: String = answers.0.iter().filter(|(question, _)| question[0] == tool).map(arm).collect();
        self.write(tool, STAND_IN.replace("@ROOT@", &self.root).replace("@ANSWERS@", &arms).as_bytes());
        fs::set_permissions(self.path(tool), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Empties the logs, and leaves a project of these files.
    pub fn reset(&self, files: &[(&str, &str)]) {
        if self.path("/project").exists() {
            fs::remove_dir_all(self.path("/project")).unwrap();
        }
        for (path, contents) in files {
            self.write(&format!("/project/{path}"), contents.as_bytes());
        }
        self.write("/questions", b"");
        self.write("/jobs", b"");
    }

    /// A command in the project, with none of the caller's variables.
    pub fn command(&self, program: PathBuf) -> Command {
        let variables = [
            ("PATH", "/system/bin:/toolkit/llvm-19/bin"),
            ("HOME", "/system/home"),
            ("CUDA_PATH", "/toolkit/cuda"),
            ("ROCM_PATH", "/toolkit/rocm"),
            ("OFFCC_CACHE", "off"),
        ];
        let mut command = Command::new(program);
        command.current_dir(self.path("/project")).stdin(Stdio::null()).env_clear();
        command.envs(variables.map(|(name, value)| (name, self.expand(value))));
        command
    }

    fn log(&self, name: &str) -> Vec<Vec<String>> {
        let log = self.abbreviate(&fs::read_to_string(self.path(name)).unwrap());
        log.split_terminator("\x1f\n\x1f")
            .map(|call| call.split('\x1f').map(String::from).collect())
            .collect()
    }

    /// What the stand-ins were asked since the last reset.
    pub fn questions(&self) -> Vec<Question> {
        self.log("/questions")
    }

    /// The jobs that they were given.
    pub fn jobs(&self) -> Vec<Vec<String>> {
        self.log("/jobs")
    }
}

pub fn escape(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'%' => char::from(byte).to_string(),
        _ => format!("%{byte:02x}"),
    };
    bytes.iter().map(escape).collect()
}

fn unescape(text: &str) -> Vec<u8> {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_owned();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(&part.as_bytes()[2..]);
    }
    bytes
}
