//! Works out which objects a link would hold. The other members of an archive can do it no harm.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;

use super::file::{self, Piece};
use super::object::{Machine, Object, State};
use super::{Extent, Link, Output, Source, Taking};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Resolved {
    pub taken: Vec<Taken>,
    /// Each symbol that an input has, taken or not, with the first piece that has it.
    offers: HashMap<String, usize>,
    /// Those that the taken objects define.
    defined: HashSet<String>,
    pieces: Vec<Candidate>,
    /// The position of the first input whose symbols are unknown.
    first_unknown: Option<usize>,
}

pub struct Taken {
    /// Its index among the link's inputs.
    pub input: usize,
    /// `libsim.a(step.o)`
    pub label: String,
    pub object: Object,
    pub is_certain: bool,
    piece: usize,
}

struct Candidate {
    input: usize,
    label: String,
    piece: Piece,
    is_taken: bool,
}

impl Resolved {
    /// Whether an input defines it, even in a member that is not taken.
    pub fn has(&self, symbol: &str) -> bool {
        self.defined.contains(symbol) || self.offers.contains_key(symbol)
    }

    /// Every symbol that some input defines, with the index of that input and the label of its object.
    pub fn definitions(&self) -> impl Iterator<Item = (&str, usize, &str)> {
        let taken = self.taken.iter().flat_map(|each| {
            let symbols = each.object.symbols.iter().filter(|symbol| symbol.is_defined());
            symbols.map(|symbol| (&*symbol.name, each.input, &*each.label))
        });
        let offered = self.pieces.iter().flat_map(|each| {
            each.piece.offers.iter().flatten().map(|name| (&**name, each.input, &*each.label))
        });
        taken.chain(offered)
    }

    pub fn bytes(&self, taken: &Taken) -> crate::binary::Result<Vec<u8>> {
        self.pieces[taken.piece].piece.bytes()
    }

    /// Its place among the members of its archive.
    pub fn index(&self, taken: &Taken) -> usize {
        taken.piece - self.pieces.partition_point(|each| each.input < taken.input)
    }

    /// Whether a symbol that no input seems to define could be there after all.
    pub fn has_unknown(&self) -> bool {
        self.first_unknown.is_some()
    }

    /// How many of an input's pieces a link could have any use for.
    pub fn useful_pieces(&self, input: usize) -> usize {
        let is_useful = |each: &&Candidate| each.piece.offers.as_ref().is_none_or(|names| !names.is_empty());
        self.pieces.iter().filter(|each| each.input == input).filter(is_useful).count()
    }
}

/// Also takes the members that define `symbols`, those that shared libraries need, and those that come before a
/// shared library with the same symbol.
pub fn resolve_generously(link: &Link, cwd: &Path, symbols: Vec<String>) -> Result<Resolved> {
    let mut found = resolve(link, cwd)?;
    let all =
        || found.taken.iter().flat_map(|each| each.object.symbols.iter().map(move |symbol| (each, symbol)));
    let is_late = |each: &Taken, name: &str| {
        each.object.is_shared && found.offers.get(name).is_some_and(|&first| first < each.piece)
    };
    let defined = all().filter(|(each, symbol)| symbol.is_defined() && !is_late(each, &symbol.name));
    found.defined = defined.map(|(_, symbol)| symbol.name.clone()).collect();
    let needed =
        all().filter(|(_, symbol)| symbol.state == State::Needed).map(|(_, symbol)| symbol.name.clone());
    let needs =
        symbols.into_iter().chain(needed).map(|symbol| Need { symbol, position: 0, is_certain: false });
    let mut resolver = Resolver { link, needs: needs.collect(), found };
    resolver.pull()?;
    Ok(resolver.found)
}

pub fn resolve(link: &Link, cwd: &Path) -> Result<Resolved> {
    let mut resolver = Resolver { link, found: Resolved::default(), needs: VecDeque::new() };
    for index in 0..link.line.inputs.len() {
        resolver.open(index, cwd)?;
    }
    if link.extent == Extent::Whole && link.output != Output::Shared {
        resolver.needs.push_back(Need { symbol: "main".to_owned(), position: 0, is_certain: true });
    }
    resolver.pull()?;
    let used: HashSet<usize> = resolver.found.taken.iter().map(|each| each.input).collect();
    for number in 0..resolver.found.pieces.len() {
        let input = resolver.found.pieces[number].input;
        match link.extent {
            // The user has a reason to name it, so what needs it is not among the files.
            Extent::Asked if !used.contains(&input) => resolver.take(number, true)?,
            Extent::Asked if !resolver.found.pieces[number].is_taken => drop(resolver.read(number)?),
            Extent::Library | Extent::Crate if link.line.inputs[input].source == Source::Linked => {
                resolver.take(number, false)?
            }
            _ => {}
        }
    }
    resolver.pull()?;
    Ok(resolver.found)
}

struct Need {
    symbol: String,
    position: usize,
    is_certain: bool,
}

struct Resolver<'a> {
    link: &'a Link,
    found: Resolved,
    /// The certain ones come first.
    needs: VecDeque<Need>,
}

impl Resolver<'_> {
    /// What cannot be read is the linker's to judge, unless the user asked about it.
    fn unreadable(&mut self, input: usize, label: &str, cause: &str) -> Result<()> {
        self.mark_unknown(input);
        match self.link.extent {
            Extent::Asked => Err(Error::input(format!("cannot check `{label}`: {cause}"))),
            _ => Ok(()),
        }
    }

    fn mark_unknown(&mut self, input: usize) {
        let position = self.link.line.inputs[input].position;
        self.found.first_unknown = Some(self.found.first_unknown.map_or(position, |old| old.min(position)));
    }

    fn open(&mut self, index: usize, cwd: &Path) -> Result<()> {
        let (input, name) = (&self.link.line.inputs[index], printable(&self.link.line.inputs[index].name));
        let pieces =
            input.path.as_ref().ok_or_else(String::new).and_then(|path| file::pieces(&cwd.join(path)));
        let pieces = match pieces {
            Ok(pieces) => pieces,
            Err(cause) => return self.unreadable(index, &name, &cause),
        };
        if input.source == Source::Searched && self.is_passed_over(&pieces) {
            self.mark_unknown(index);
            return Ok(());
        }
        for piece in pieces {
            let number = self.found.pieces.len();
            let label =
                piece.member.as_ref().map_or(name.clone(), |member| format!("{name}({})", printable(member)));
            let is_wanted =
                input.taking == Taking::Whole || input.taking == Taking::Usual && piece.member.is_none();
            self.found.pieces.push(Candidate { input: index, label, piece, is_taken: false });
            if is_wanted {
                self.take(number, true)?;
                continue;
            }
            if self.found.pieces[number].piece.offers.is_none() {
                let object = self.read(number)?.unwrap_or_default();
                if object.is_opaque {
                    self.mark_unknown(index);
                }
                let defined = object.symbols.into_iter().filter(|symbol| symbol.is_defined());
                self.found.pieces[number].piece.offers = Some(defined.map(|symbol| symbol.name).collect());
            }
            for symbol in self.found.pieces[number].piece.offers.iter().flatten() {
                self.found.offers.entry(symbol.clone()).or_insert(number);
            }
        }
        Ok(())
    }

    fn is_passed_over(&self, pieces: &[Piece]) -> bool {
        let own = pieces.first().and_then(|piece| piece.read().ok()??.machine);
        own.zip(self.link.triple.as_deref().and_then(Machine::of_triple))
            .is_some_and(|(own, target)| own != target)
    }

    /// `None` for a member that is no object, which archives may hold.
    fn read(&mut self, number: usize) -> Result<Option<Object>> {
        let Candidate { input, label, piece, .. } = &self.found.pieces[number];
        let cause = match piece.read() {
            Ok(None) if piece.member.is_none() => {
                "it is not an ELF or COFF object, archive or shared library".into()
            }
            Ok(object) => return Ok(object),
            Err(cause) => cause,
        };
        self.unreadable(*input, &label.clone(), &cause).map(|()| None)
    }

    fn take(&mut self, number: usize, is_certain: bool) -> Result<()> {
        if std::mem::replace(&mut self.found.pieces[number].is_taken, true) {
            return Ok(());
        }
        let object = self.read(number)?.unwrap_or_else(|| Object::opaque(None));
        let Candidate { input, label, piece, .. } = &self.found.pieces[number];
        let (input, label, is_listed) = (*input, label.clone(), piece.offers.is_some());
        self.found.defined.extend(piece.offers.iter().flatten().cloned());
        if object.is_opaque && !is_listed {
            self.mark_unknown(input);
        }
        for symbol in &object.symbols {
            if symbol.is_defined() {
                self.found.defined.insert(symbol.name.clone());
            } else if symbol.state == State::Needed && !object.is_shared {
                let position = self.link.line.inputs[input].position;
                let need = Need { symbol: symbol.name.clone(), position, is_certain };
                if is_certain { self.needs.push_front(need) } else { self.needs.push_back(need) }
            }
        }
        self.found.taken.push(Taken { input, label, object, is_certain, piece: number });
        Ok(())
    }

    fn pull(&mut self) -> Result<()> {
        while let Some(need) = self.needs.pop_front() {
            let offer =
                self.found.offers.get(&need.symbol).filter(|_| !self.found.defined.contains(&need.symbol));
            let Some(&number) = offer else { continue };
            let position = self.link.line.inputs[self.found.pieces[number].input].position;
            // GNU ld never goes back to an earlier archive, where lld does.
            let is_in_order = position >= need.position || self.link.line.is_unordered;
            let is_shadowed = self.link.extent != Extent::Asked
                && self.found.first_unknown.is_some_and(|first| first <= position);
            match need.is_certain && (!is_in_order || is_shadowed) {
                true => self.needs.push_back(Need { is_certain: false, ..need }),
                false => self.take(number, need.is_certain)?,
            }
        }
        Ok(())
    }
}

/// A name from a file, short enough for one line of a message.
pub fn printable(name: &str) -> String {
    const LONGEST: usize = 400;
    let end = name.char_indices().nth(LONGEST).map(|(end, _)| end);
    crate::text::printable(&end.map_or(name.to_owned(), |end| format!("{}…", &name[..end])))
}
