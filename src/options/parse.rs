//! Finds the options of a command in the table.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::OnceLock;

use super::table::tables;
use super::{Dialect, Effects, Entry, Meaning, Stage, Syntax, Tool, split};

#[derive(Clone, Copy)]
pub struct Match<'a> {
    pub name: &'static str,
    pub entry: &'static Entry,
    pub dialect: Option<Dialect>,
    /// `None` if the value is the next argument.
    pub value: Option<&'a str>,
}

/// A tool's spellings by the one or two bytes after their dash, the longest first.
type Index = HashMap<&'static [u8], Vec<Match<'static>>>;

fn index(tool: Tool) -> &'static Index {
    static INDEXES: [OnceLock<Index>; Tool::Llvm as usize + 1] = [const { OnceLock::new() }; _];
    INDEXES[tool as usize].get_or_init(|| {
        let mut index = Index::new();
        for (entry, dialect) in
            tables(tool).iter().flat_map(|&(table, dialect)| table.iter().map(move |entry| (entry, dialect)))
        {
            for name in entry.names.split_whitespace() {
                index.entry(&name.as_bytes()[1..name.len().min(3)]).or_default().push(Match {
                    name,
                    entry,
                    dialect,
                    value: None,
                });
            }
        }
        // Of two equal names, the earlier table's stays first.
        index
            .values_mut()
            .for_each(|spellings| spellings.sort_by_key(|spelling| Reverse(spelling.name.len())));
        index
    })
}

/// The longest name that `arg` spells, so that `-lineinfo` is no library.
pub fn find(tool: Tool, arg: &str) -> Option<Match<'_>> {
    // Microsoft's tools take either.
    let body = arg.strip_prefix('-').or(arg.strip_prefix('/').filter(|_| tool == Tool::Cl))?;
    let starts = [2, 1].into_iter().filter_map(|length| body.as_bytes().get(..length));
    starts.filter_map(|start| index(tool).get(start)).flatten().find_map(|spelling| {
        let (name, rest) = (spelling.name, body.strip_prefix(&spelling.name[1..])?);
        let value = match (spelling.entry.syntax, rest.strip_prefix('=')) {
            (Syntax::Flag | Syntax::Switch, _) if rest.is_empty() => Some(rest),
            (Syntax::Prefix, _) => Some(rest),
            (Syntax::PrefixAndSeparate, _) => None,
            _ if rest.is_empty() => None,
            (Syntax::Switch | Syntax::Value | Syntax::Number, Some(value)) => Some(value),
            (Syntax::Joined, Some(value)) if name.len() > 2 => Some(value),
            (Syntax::Joined, _) if !name.starts_with("--") => Some(rest),
            (Syntax::Number, _) if rest.parse::<usize>().is_ok() => Some(rest),
            _ => return None,
        };
        Some(Match { value, ..*spelling })
    })
}

/// One option with its value, or one operand.
#[derive(Clone, Copy)]
pub struct Parsed<'a, S> {
    /// The one or two arguments that spell it.
    pub args: &'a [S],
    /// `None` for an operand, an option that is not in the table, and one that lacks its value.
    pub entry: Option<&'static Entry>,
    /// As the table spells it, or else the whole argument.
    pub name: &'a str,
    pub value: &'a str,
}

impl<S> Parsed<'_, S> {
    pub fn is_operand(&self) -> bool {
        self.entry.is_none() && (!self.name.starts_with('-') || self.name == "-")
    }

    pub fn meaning(&self) -> Meaning {
        self.entry.map_or(Meaning::Pass, |entry| entry.meaning)
    }

    pub fn effects(&self) -> Effects {
        match self.entry {
            Some(entry) => entry.effects,
            None if self.name.starts_with('@') => Effects::OPAQUE,
            None if self.is_operand() => Effects::NONE,
            None => Effects::UNKNOWN,
        }
    }

    pub fn has(&self, effects: Effects) -> bool {
        self.effects().has(effects)
    }

    /// The tool that it hands arguments to, and those arguments.
    pub fn forwarded(&self) -> Option<(Tool, Vec<String>)> {
        match self.meaning() {
            Meaning::Forward(tool) => Some((tool, vec![self.value.to_owned()])),
            Meaning::ForwardList(tool) => Some((tool, split::list(self.name, self.value))),
            Meaning::OpenMpOption => Some((Tool::Gnu, vec![self.value.to_owned()])),
            Meaning::ForStage(Stage::Linker) => Some((Tool::Linker, vec![self.value.to_owned()])),
            Meaning::ForStage(Stage::Fatbinary) => Some((Tool::Nvidia, vec![self.value.to_owned()])),
            _ => None,
        }
    }
}

pub fn parse<S: AsRef<str>>(tool: Tool, mut args: &[S]) -> impl Iterator<Item = Parsed<'_, S>> {
    std::iter::from_fn(move || {
        let first = args.first()?.as_ref();
        let known = find(tool, first).and_then(|found| {
            let (value, length) =
                found.value.map(|value| (value, 1)).or_else(|| Some((args.get(1)?.as_ref(), 2)))?;
            Some(Parsed { args: &args[..length], entry: Some(found.entry), name: found.name, value })
        });
        let parsed = known.unwrap_or(Parsed { args: &args[..1], entry: None, name: first, value: "" });
        args = &args[parsed.args.len()..];
        Some(parsed)
    })
}

/// The options that have one of `effects`, as they were written.
pub fn having<S: AsRef<str>>(tool: Tool, args: &[S], effects: Effects) -> Vec<String> {
    let options = parse(tool, args).filter(|option| option.has(effects));
    options.flat_map(|option| option.args).map(|arg| arg.as_ref().to_owned()).collect()
}
