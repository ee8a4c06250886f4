//! `offcc cache stats` and `offcc cache clean`.

use clap::Subcommand;

use super::launcher::stats::{Calls, duration};
use super::progress::Progress;
use super::project::current_dir;
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::probe::Machine;
use crate::text::size;

#[derive(Subcommand)]
pub enum Action {
    /// Show where it is, its size and its hits
    Stats {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove all entries, and reset the statistics
    Clean,
}

pub fn perform(action: Action) -> Result<()> {
    let mut machine = Machine::new(current_dir()?);
    machine.choose_cache(None);
    let cache = machine.cache?.ok_or_else(|| {
        Error::input("the cache is off").help("unset OFFCC_CACHE, and name a directory with OFFCC_CACHE_DIR")
    })?;
    match action {
        Action::Stats { json } => super::print_result(&stats(&cache, json)),
        Action::Clean => {
            let freed = size(cache.results.clear()? + cache.answers.clear()?);
            Progress::plain().line(&format!("removed {freed} from {}", cache.root.display()));
            Ok(())
        }
    }
}

fn stats(cache @ Cache { root, results, .. }: &Cache, json: bool) -> String {
    let (entries, ledger) = (results.entries(), results.ledger());
    let (bytes, hits, misses) =
        (entries.iter().map(|entry| entry.size).sum::<u64>(), ledger.hits, ledger.misses);
    let calls = Calls::of(cache);
    if json {
        let stats = serde_json::json!({
            "version": 1, "folder": root.to_string_lossy(), "entries": entries.len(),
            "size": bytes, "limit": results.limit, "hits": hits, "misses": misses,
            "calls": calls.of_each_outcome(), "saved": calls.saved.as_secs_f64(),
        });
        return format!("{stats:#}\n");
    }
    let rate = 100.0 * hits as f64 / (hits as f64 + misses as f64).max(1.0);
    format!(
        "directory  {}\nsize       {} of {}\nentries    {}\nhits       {hits} ({rate:.0}%)\nmisses     {misses}\n\
         launcher   {}\nsaved      {}\n",
        root.display(),
        size(bytes),
        size(results.limit),
        entries.len(),
        calls.summary(),
        duration(calls.saved)
    )
}
