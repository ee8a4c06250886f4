//! The command line. The flags for settings come from the one table of keys.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{
    Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, Parser, Subcommand, ValueEnum, ValueHint,
};

use super::events::Events;
use super::values;
use crate::project::{Assignment, Key, Origin, Shape, pgo};
use crate::text::Named;

pub const SETTINGS_HEADING: &str = "Settings, which win over OFFCC_* variables and the manifest";

#[derive(Parser)]
#[command(name = "offcc", version, about = "Builds CUDA, HIP and OpenMP-offload code")]
#[command(
    after_help = "To speed up a build that you have, put offcc before its compiler, or run it through exec:\n  \
    offcc nvcc -c kernel.cu -arch=sm_80\n  offcc exec -- make -j8\n\n\
    To start a project and run it:\n  offcc init demo && cd demo && offcc run\n\n\
    With any other first argument offcc is a compiler, and takes clang's and nvcc's options:\n  \
    offcc kernel.cu main.cpp -arch=sm_80 -o app"
)]
pub struct Cli {
    #[command(subcommand)]
    pub action: Action,
}

#[derive(Subcommand)]
pub enum Action {
    /// Start a small project that builds and runs at once
    Init(super::init::Request),
    /// Build the artifacts of offcc.toml
    Build {
        /// The artifacts to build [default: all]
        #[arg(value_name = "NAME", value_hint = ValueHint::Other)]
        names: Vec<String>,
        #[command(flatten)]
        running: Running,
        #[command(flatten)]
        project: Project,
    },
    /// Build a program and run it
    Run {
        /// The program, if the manifest has several
        #[arg(value_hint = ValueHint::Other)]
        name: Option<String>,
        /// Arguments for the program
        #[arg(last = true)]
        args: Vec<std::ffi::OsString>,
        #[command(flatten)]
        running: Running,
        #[command(flatten)]
        project: Project,
    },
    /// Run any build, such as make or pip install, with offcc as its compiler launcher
    Exec {
        /// The command and its arguments
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_hint = ValueHint::CommandWithArguments)]
        command: Vec<std::ffi::OsString>,
    },
    /// Remove what builds have made
    Clean(Places),
    /// Look at or empty the cache that all builds share
    #[command(subcommand)]
    Cache(super::cache::Action),
    /// Install, list or remove a CUDA toolkit, with no root and no GPU
    #[command(subcommand)]
    Toolkit(super::toolkit::Action),
    /// Show the target, toolchains and GPUs, and how to fix what is missing
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        settings: SettingFlags,
    },
    /// List the device code in a file, or say whether a GPU can run it
    Inspect(super::inspect::Request),
    /// Print the job graph without running it
    Plan {
        /// The artifacts to plan [default: all]
        #[arg(value_name = "NAME", value_hint = ValueHint::Other)]
        names: Vec<String>,
        /// Commands to read, JSON, or a graph for Graphviz
        #[arg(long, value_enum, default_value = "text")]
        format: PlanFormat,
        #[command(flatten)]
        project: Project,
    },
    /// Tell whether objects and archives can be linked together
    Check(super::check::Request),
    /// Write files for Ninja, CMake, editors or man
    Export {
        /// Replace files that offcc did not write, or that were changed since
        #[arg(long, global = true)]
        force: bool,
        #[command(subcommand)]
        what: Export,
    },
    /// Print a script that completes offcc's arguments in a shell
    #[command(after_help = "For example, in ~/.bashrc:\n  eval \"$(offcc completions bash)\"")]
    Completions {
        /// The shell that is to read it
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
pub enum Export {
    /// Write compile_commands.json, for clangd, into the output directory
    CompileCommands(Project),
    /// Write a toolchain file for an existing CMake project; needs no manifest
    Toolchain(super::toolchain::Request),
    /// Write build.ninja into the output directory
    Ninja(Project),
    /// Write CMakeLists.txt into the output directory, to build alone or through add_subdirectory
    Cmake {
        #[command(flatten)]
        project: Project,
        /// The stand-in projects of Offcc.cmake
        #[arg(long, hide = true)]
        stand_ins: Option<PathBuf>,
    },
    /// Write the CMake module that has offcc_add_library and offcc_add_executable
    CmakeModule(Destination),
    /// Write the JSON Schema of offcc.toml, for editors
    Schema(Destination),
    /// Write the man page
    Man(Destination),
}

#[derive(Args)]
pub struct Destination {
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum PlanFormat {
    Text,
    Json,
    Dot,
}

#[derive(Args)]
pub struct Places {
    /// The manifest [default: the nearest offcc.toml, from here upwards]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub manifest_path: Option<PathBuf>,
    /// Where outputs go [default: build, beside the manifest]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub out_dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct Project {
    #[command(flatten)]
    pub places: Places,
    #[command(flatten)]
    pub settings: SettingFlags,
}

#[derive(Args, Default)]
pub struct Running {
    /// How many jobs run at once [default: MAX_JOBS, the jobserver's share, or one for each core]
    #[arg(short, long, value_name = "N", value_hint = ValueHint::Other)]
    pub jobs: Option<NonZeroUsize>,
    /// After a failure, go on with the jobs that do not depend on it
    #[arg(short, long)]
    pub keep_going: bool,
    /// Say why each job runs
    #[arg(long)]
    pub explain: bool,
    /// Show the critical path and the slowest jobs, and write a trace for Perfetto
    #[arg(long)]
    pub timings: bool,
    /// Print each command
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub events: Events,
}

pub struct SettingFlags(pub Vec<Assignment>);

impl SettingFlags {
    /// Paths in flags start at the current directory, where those of a spec start at the project's.
    pub fn relative_to(&self, root: &Path) -> Vec<Assignment> {
        let mut assignments = self.0.clone();
        for Assignment { key, values } in &mut assignments {
            let is_path = |value: &str| {
                key.shape() == Shape::Paths || key.shape() == Shape::Program && value.contains('/')
            };
            let prefix = if *key == Key::Pgo { pgo::USE_PREFIX } else { "" };
            for given in values {
                let path = given.value.strip_prefix(prefix).filter(|rest| *key == Key::Pgo || is_path(rest));
                if let Some(Ok(path)) = path.map(std::path::absolute) {
                    let path = crate::disk::tidy(path.strip_prefix(root).unwrap_or(&path));
                    given.value = format!("{prefix}{}", path.display());
                }
            }
        }
        assignments
    }
}

impl FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let assignment = |&key: &Key| {
            Some(Assignment::new(key, matches.get_many::<String>(key.name())?, &Origin::Flag(key.name())))
        };
        Ok(Self(Key::ALL.iter().filter_map(assignment).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

impl Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        command.args(Key::ALL.iter().map(|&key| flag_for(key)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

pub fn flag_for(key: Key) -> Arg {
    let flag = Arg::new(key.name()).long(key.name()).action(ArgAction::Append);
    let flag = flag.help(key.help()).help_heading(SETTINGS_HEADING);
    values::describe(flag.allow_hyphen_values(key.shape() == Shape::Words), key)
}

/// The arguments of an export as they are stored for its regeneration. `--force` holds for one call.
pub fn without_force(args: Vec<String>) -> Vec<String> {
    let takes_options = |arg: &str| {
        arg.strip_prefix("--").and_then(Key::from_name).is_some_and(|key| key.shape() == Shape::Words)
    };
    let mut is_value = false;
    let is_kept = |arg: &String| {
        let is_kept = is_value || arg != "--force";
        is_value = !is_value && takes_options(arg);
        is_kept
    };
    args.into_iter().filter(is_kept).collect()
}
