//! C++ symbols as people read them, in bounded time and memory, since they come from files.

use std::cell::RefCell;
use std::fmt;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use cpp_demangle::DemangleOptions;

/// Substitutions let a short symbol stand for a name of any length. One that grows more stays mangled.
const MOST_GROWTH: usize = 64;

/// The demangler backtracks, without end on some corrupt symbols. Real ones take microseconds.
const PATIENCE: Duration = Duration::from_secs(3);
const PATIENCE_PER_NAME: Duration = Duration::from_millis(20);

type Request = (String, DemangleOptions);

/// A thread does the work, so that it can be left behind. The symbols after that stay mangled.
struct Worker {
    channels: Option<(Sender<Request>, Receiver<Option<String>>)>,
    patience: Duration,
}

impl Worker {
    fn start() -> Self {
        let ((ask, symbols), (answer, names)) = (channel::<Request>(), channel());
        let work = move || {
            symbols.into_iter().try_for_each(|(symbol, options)| answer.send(bounded(&symbol, &options)))
        };
        let channels =
            std::thread::Builder::new().stack_size(16 << 20).spawn(work).ok().map(|_| (ask, names));
        Self { channels, patience: PATIENCE }
    }

    fn name(&mut self, symbol: &str, options: DemangleOptions) -> Option<String> {
        let (asked, (ask, names)) = (Instant::now(), self.channels.as_ref()?);
        let answer =
            ask.send((symbol.to_owned(), options)).ok().and_then(|()| names.recv_timeout(self.patience).ok());
        self.patience = (self.patience + PATIENCE_PER_NAME).saturating_sub(asked.elapsed());
        self.channels.take_if(|_| answer.is_none());
        answer?
    }
}

fn bounded(symbol: &str, options: &DemangleOptions) -> Option<String> {
    struct Limited(String, usize);
    impl fmt::Write for Limited {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > self.1 { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let mut name = Limited(String::new(), symbol.len() * MOST_GROWTH);
    let parsed = cpp_demangle::BorrowedSymbol::new(symbol.as_bytes()).ok()?;
    parsed.structured_demangle(&mut name, options).ok().map(|()| name.0)
}

/// `None` for what is no Itanium symbol.
pub fn demangle(symbol: &str) -> Option<String> {
    demangle_with(symbol, DemangleOptions::new())
}

/// As a source names it, such as `scale<float, 4>`.
pub fn function_name(symbol: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type().hide_expression_literal_types();
    demangle_with(symbol, options).unwrap_or_else(|| symbol.to_owned())
}

fn demangle_with(symbol: &str, options: DemangleOptions) -> Option<String> {
    thread_local!(static WORKER: RefCell<Worker> = RefCell::new(Worker::start()));
    symbol.starts_with("_Z").then(|| WORKER.with_borrow_mut(|worker| worker.name(symbol, options)))?
}

/// The name, or else the symbol itself.
pub fn readable(symbol: &str) -> String {
    let name = demangle(symbol).unwrap_or_else(|| symbol.to_owned());
    match name.strip_prefix("{vtable(").and_then(|rest| rest.strip_suffix(")}")) {
        Some(class) => format!("vtable for {class}"),
        None => name,
    }
}
