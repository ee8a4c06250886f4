//! What a command's options do together, with those that they hand on to other tools.

use std::collections::BTreeMap;

use super::{Effects, Meaning, Parsed, Tool, parse};

#[derive(Clone, Debug, Default)]
pub struct Analysis {
    pub effects: Effects,
    /// The first option that is not in the table.
    pub unknown: Option<String>,
    /// Files that options have the tool read, and that no depfile lists.
    pub read: Vec<String>,
    pub operands: Vec<String>,
    /// Whatever could be a path in an operand or in an unknown option.
    pub named: Vec<String>,
    /// Files that hold further options, each with the tool that reads them.
    pub option_files: Vec<(Tool, String)>,
    pub written: Vec<String>,
    /// Options that search for files, each with the value that says what it reads if that is a file.
    pub searching: Vec<(String, String)>,
    pub include_directories: Vec<String>,
    pub forced_includes: Vec<String>,
    /// The values of `-D` and `-U`.
    pub macros: Vec<String>,
}

impl Analysis {
    pub fn of<S: AsRef<str>>(tool: Tool, args: &[S]) -> Self {
        Self::default().and(tool, args)
    }

    pub fn and<S: AsRef<str>>(mut self, tool: Tool, args: &[S]) -> Self {
        // An option and its value can be handed on apart, as in `-Xclang -include -Xclang a.h`.
        let (mut forwarded, mut prefix) = (BTreeMap::<Tool, Vec<String>>::new(), "");
        for option in parse(tool, args) {
            if let Some((tool, args)) = option.forwarded() {
                forwarded.entry(tool).or_default().extend(args);
            } else if option.name == "-iprefix" {
                prefix = option.value;
            }
            self.add(tool, &option, if option.name.starts_with("-iwithprefix") { prefix } else { "" });
        }
        forwarded.iter().fold(self, |analysis, (&tool, args)| analysis.and(tool, args))
    }

    fn add<S: AsRef<str>>(&mut self, tool: Tool, option: &Parsed<S>, prefix: &str) {
        let (first, effects) = (option.args[0].as_ref(), option.effects());
        // What a link does has no bearing on a source's jobs.
        if tool != Tool::Linker {
            self.effects = self.effects.and(effects);
            self.unknown =
                self.unknown.take().or_else(|| effects.has(Effects::UNKNOWN).then(|| first.to_owned()));
        }
        // nvcc takes a list wherever it takes one value.
        let is_list =
            matches!(tool, Tool::Nvcc | Tool::Any | Tool::Ptxas | Tool::Nvidia) && option.value.contains(',');
        let values = || {
            std::iter::once(option.value)
                .chain(option.value.split(',').filter(|_| is_list))
                .filter(|value| !value.is_empty())
                .map(|value| [prefix, value].concat())
        };
        for (effect, list) in [
            (Effects::READS.and(Effects::SEARCHES), &mut self.read),
            (Effects::WRITES, &mut self.written),
            (Effects::INCLUDE_DIRECTORY, &mut self.include_directories),
            (Effects::FORCED_INCLUDE, &mut self.forced_includes),
            (Effects::MACRO, &mut self.macros),
        ] {
            list.extend(values().filter(|_| effects.has(effect)));
        }
        self.searching.extend(
            effects.has(Effects::SEARCHES).then(|| (option.name.to_owned(), option.value.to_owned())),
        );
        if option.meaning() == Meaning::OptionsFile {
            self.option_files.extend(values().map(|path| (tool, path)));
        } else if let Some(path) = first.strip_prefix('@') {
            self.option_files.push((tool, path.to_owned()));
            self.read.push(path.to_owned());
        } else if option.is_operand() || effects.has(Effects::UNKNOWN) {
            // An operand may be the value of an unknown option, or an option of MSVC's such as `/DEF:file`.
            let tails = first.match_indices(['=', ':', '@', ',']).map(|(at, _)| &first[at + 1..]);
            self.operands.extend(option.is_operand().then(|| first.to_owned()));
            let whole = if option.is_operand() { first } else { option.value };
            let pieces = tails.chain([whole]).flat_map(|tail| [tail, tail.split(',').next().unwrap_or(tail)]);
            self.named.extend(pieces.filter(|piece| !piece.is_empty()).map(String::from));
        }
    }

    /// Each of these that is a file may be read.
    pub fn possible_inputs(&self) -> impl Iterator<Item = &String> {
        self.read.iter().chain(&self.named)
    }

    pub fn has(&self, effects: Effects) -> bool {
        self.effects.has(effects)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(tool: Tool, line: &str) -> Analysis {
        Analysis::of(tool, &Vec::from_iter(line.split(' ')))
    }

    #[test]
    fn options_are_followed_to_the_tool_that_reads_them() {
        let found =
            of(Tool::Nvcc, "-I a,b -Xcompiler -Wp\\,-Ic,-Wall -Xptxas=-v,-dlcm=ca -Xcompiler @r -lineinfo");
        assert_eq!((found.include_directories.join(" "), &found.unknown), ("a,b a b c".to_owned(), &None));
        assert!(found.has(Effects::LAYOUT) && found.option_files == [(Tool::Gnu, "r".to_owned())]);
        let found =
            of(Tool::Gnu, "-Xclang -include -Xclang a.h -iprefix x/ -iwithprefix y -MJ -g -Wl,--odd=s.ld");
        assert_eq!(
            [found.forced_includes, found.include_directories, found.written].concat(),
            ["a.h", "x/y", "-g"]
        );
        assert!(
            !found.effects.has(Effects::DEBUG_INFO.and(Effects::UNKNOWN))
                && found.named.contains(&"s.ld".to_owned())
        );
    }

    #[test]
    fn an_unknown_option_may_read_whatever_it_names() {
        for line in
            ["-fnever-heard-of=a.txt", "--odd a.txt", "-Xarch_device -fodd=b,a.txt", "-mllvm -odd=a.txt"]
        {
            let found = of(Tool::Gnu, line);
            assert!(found.unknown.is_some() && found.named.contains(&"a.txt".to_owned()), "{line}");
        }
        assert_eq!(
            of(Tool::Gnu, "-O2 -Wodd -mavx512odd -fno-odd -fvisibility=hidden -DA=a.txt").unknown,
            None
        );
    }
}
