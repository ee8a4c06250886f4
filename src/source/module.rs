//! A PTX module as cicc prints it, taken apart so that it can be put together again with other kernels.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::ptx::past_body;

/// cicc numbers these through the module: the first two by their function, and the last one by one.
const NUMBERED: [&str; 3] = ["$L__BB", "__local_depot", "// callseq "];
const EXPORT: &str = "\t// .globl\t";

/// A variable, a function's declaration, or the comment that stands for a variable that has moved into a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declaration<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub is_exported: bool,
    pub text: &'a str,
}

#[derive(Clone)]
pub struct Module<'a> {
    pub header: &'a str,
    pub declarations: Vec<Declaration<'a>>,
    pub functions: Vec<Function<'a>>,
    /// The blank lines before the first function, and after the last.
    pub gaps: [&'a str; 2],
}

impl Declaration<'_> {
    pub fn is_demoted(&self) -> bool {
        self.text.starts_with("//")
    }

    pub fn is_function(&self) -> bool {
        self.text.lines().next().is_some_and(|line| line.contains(".func"))
    }
}

pub fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$%".contains(c)
}

/// Every identifier, each once, in order.
pub fn names(text: &str) -> Vec<&str> {
    let mut seen = HashSet::new();
    let names = text
        .split(|c| !is_in_name(c))
        .filter(|name| name.starts_with(|c: char| c != '%' && !c.is_ascii_digit()));
    names.filter(|name| seen.insert(*name)).collect()
}

/// The name that a statement's first line declares.
fn declared(line: &str) -> Option<&str> {
    let is_function = line.contains(".func") || line.contains(".entry");
    let before =
        if is_function { line.trim_end_matches(['(', ')']) } else { line.split(['[', '=', ';']).next()? };
    before.trim_end().rsplit(|c| !is_in_name(c)).next().filter(|name| !name.is_empty())
}

impl<'a> Module<'a> {
    /// `None` unless [`Self::print`] gives the very text again.
    pub fn read(text: &'a str) -> Option<Self> {
        Self::parse(text).filter(|module| module.print(|_| HashMap::new()) == text)
    }

    /// It passes over other comments, and debug information.
    pub fn parse(text: &'a str) -> Option<Self> {
        let end = text.find("\n.address_size ")?;
        let (header, mut rest) = text.split_at(end + text[end..].find("\n\n")? + 2);
        let mut module = Self { header, declarations: Vec::new(), functions: Vec::new(), gaps: [""; 2] };
        let mut exported = None;
        while let Some((line, after)) = rest.split_once('\n') {
            let gap = &rest[..rest.len() - rest.trim_start_matches('\n').len()];
            let length = if let Some(name) = line.strip_prefix(EXPORT) {
                exported = Some(name);
                line.len() + 1
            } else if !gap.is_empty() {
                module.gaps[usize::from(!module.functions.is_empty())] = gap;
                gap.len()
            } else if let Some(name) =
                line.strip_prefix("// ").and_then(|line| line.strip_suffix(" has been demoted"))
            {
                module.declarations.push(Declaration { name, text: &rest[..=line.len()] });
                line.len() + 1
            } else if line.trim_start().starts_with("//") {
                line.len() + 1
            } else if line.starts_with("\t.file") || line.starts_with("\t.section") {
                break;
            } else {
                let (name, end) = (declared(line)?, rest.find(";\n"));
                let is_function = line.contains(".func") || line.contains(".entry");
                let opening = rest[..end.unwrap_or(rest.len())].find("\n{\n").filter(|_| is_function);
                let length = match opening {
                    Some(at) => rest.len() - past_body(&rest.as_bytes()[at + 2..])?.len() + 1,
                    None => end? + 2,
                };
                let text = rest.get(..length)?;
                match opening {
                    Some(_) => {
                        let (is_kernel, is_exported) = (line.contains(".entry"), exported == Some(name));
                        module.functions.push(Function { name, is_kernel, is_exported, text })
                    }
                    None => module.declarations.push(Declaration { name, text }),
                }
                length
            };
            rest = if length == line.len() + 1 { after } else { &rest[length..] };
        }
        Some(module)
    }

    /// `renamed` gives the new names of variables in the function at a place.
    pub fn print<'n>(&self, renamed: impl Fn(usize) -> HashMap<&'n str, &'n str>) -> String {
        let (mut text, mut calls) = (self.header.to_owned(), 0);
        for (at, function) in self.functions.iter().enumerate() {
            if function.is_exported {
                text.extend([EXPORT, function.name, "\n"]);
            }
            if at == 0 {
                text.extend(
                    self.declarations.iter().map(|declaration| declaration.text).chain([self.gaps[0]]),
                );
            }
            function.print(&mut text, at, &mut calls, &renamed(at));
        }
        text + self.gaps[1]
    }

    pub fn kernels(&self) -> impl Iterator<Item = &Function<'a>> {
        self.functions.iter().filter(|function| function.is_kernel)
    }
}

impl Function<'_> {
    /// As the function at `place`, after so many `calls`.
    fn print(&self, out: &mut String, place: usize, calls: &mut usize, renamed: &HashMap<&str, &str>) {
        let (mut first_call, mut done) = (None, 0);
        let marks = NUMBERED.iter().chain(renamed.keys());
        let found = marks.flat_map(|&mark| {
            memchr::memmem::find_iter(self.text.as_bytes(), mark).map(move |at| (at, mark))
        });
        let (mut found, before) = (Vec::from_iter(found), *calls);
        found.sort_unstable();
        for (at, mark) in found {
            let rest = &self.text[at + mark.len()..];
            let digits = &rest[..rest.len() - rest.trim_start_matches(|c: char| c.is_ascii_digit()).len()];
            match (renamed.get(mark), digits.parse::<usize>()) {
                _ if at < done => {}
                (Some(name), Err(_)) => {
                    out.extend([&self.text[done..at], name]);
                    done = at + mark.len();
                }
                (None, Ok(old)) => {
                    let mut number = place;
                    if mark == NUMBERED[2] {
                        number =
                            before + old.saturating_sub(*first_call.get_or_insert_with(|| self.first_call()));
                        *calls = (*calls).max(number + 1);
                    }
                    let _ = write!(out, "{}{mark}{number}", &self.text[done..at]);
                    done = at + mark.len() + digits.len();
                }
                _ => {}
            }
        }
        out.push_str(&self.text[done..]);
    }

    /// Calls are numbered before their blocks get their final order.
    fn first_call(&self) -> usize {
        let numbers = self
            .text
            .split(NUMBERED[2])
            .skip(1)
            .filter_map(|rest| rest.split([',', '\n']).next()?.parse().ok());
        numbers.min().unwrap_or(0)
    }

    /// Whether they differ only in their numbering.
    pub fn is_like(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|function| {
            let mut text = String::new();
            function.print(&mut text, 0, &mut 0, &HashMap::new());
            text
        });
        own == other
    }
}
