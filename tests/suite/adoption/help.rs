//! The help, the man page and completions.

use crate::support::{OFFCC, Project};

/// The help of each command that has no subcommands, with its name.
fn helps(project: &Project, path: &[&str]) -> Vec<(String, String)> {
    let help = project.offcc(&[path, &["-h"]].concat()).ok().stdout;
    let Some((_, rest)) = help.split_once("Commands:\n") else { return vec![(path.join(" "), help)] };
    let lines = rest.lines().take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let names = lines.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    names.flat_map(|name| helps(project, &[path, &[name]].concat())).collect()
}

#[test]
fn every_command_and_option_is_explained_in_the_help_and_the_man_page() {
    let mut project = Project::new();
    project.env("COLUMNS", "400").offcc(&["export", "man", "-o", "man/offcc.1"]).ok();
    let groff = project.run("groff", &["-man", "-ww", "-Tascii", "-P-cbou", "-rLL=400n", "man/offcc.1"]).ok();
    assert_eq!(groff.stderr, "");
    let page = groff.says(&["EXIT STATUS", "NO_COLOR", "OFFCC_SAVE_TEMPS", "OFFCC_CACHE_DIR"]).stdout;
    let helps = helps(&project, &[]);
    assert!(helps.iter().any(|(name, _)| name == "export schema"));
    for (name, help) in helps {
        assert!(page.contains(&format!("   offcc {name}\n")), "{name}");
        for line in help.lines().map(str::trim).filter(|line| line.starts_with(['-', '<', '['])) {
            let (usage, text) = line.split_once("  ").unwrap_or((line, ""));
            let text = text.trim().split(" [").next().unwrap();
            assert!(text.starts_with(char::is_alphabetic) && !usage.contains("VALUE"), "{name}: {line}");
            assert!(page.contains(text) || usage.contains("--help"), "{name}: {line}");
        }
    }
}

#[test]
fn a_mistyped_or_misplaced_subcommand_gets_a_fix() {
    let project = Project::with(&[("biuld/x", ""), ("build/x", ""), ("f.c", "int f;")]);
    project.offcc(&["biuld"]).exits(2).says(&["did you mean `build`?"]);
    project.offcc(&["completion", "bash"]).exits(2).says(&["did you mean `completions`?"]);
    project.offcc(&["export", "shema"]).exits(2).says(&["'schema'"]);
    project.offcc(&["-j", "4", "build", "app"]).exits(2).says(&["write `offcc build -j 4 app`"]);
    project.offcc(&["-I", "build", "-c", "f.c", "-o", "init"]).ok();
    assert!(project.exists("init"));
}

#[test]
fn bash_completes_subcommands_flags_values_and_files() {
    let project = Project::with(&[("k.cu", "")]);
    let script = r#"eval "$("$0" completions bash)"; COMP_WORDS=(offcc "$@"); COMP_CWORD=$#
        _offcc offcc "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    for (typed, offered) in [
        ("ini", "init"),
        ("export sch", "schema"),
        ("init --model ", "cuda hip openmp"),
        ("build --save", "--save-temps"),
        ("run --runtime s", "static shared"),
        ("plan --arch sm_9", "sm_90 sm_90a"),
        ("check --crt static", "static static-debug"),
        ("build --message-format j", "json"),
        ("build --sources k", "k.cu"),
        ("build --define k", "k"),
    ] {
        let args: Vec<&str> = ["-c", script, OFFCC].into_iter().chain(typed.split(' ')).collect();
        assert_eq!(project.run("bash", &args).ok().stdout.trim(), offered, "{typed}");
    }
}
