//! Where the cache is, and how large it may grow.

use std::path::PathBuf;
use std::sync::Arc;

use super::Machine;
use crate::cache::{self, Cache};
use crate::error::{Error, Result};
use crate::project::Origin;

impl Machine {
    /// A build script names a directory of its `own`, since it writes nowhere else unless a variable asks it to.
    /// That directory holds no results: they would only repeat the files beside it.
    pub fn choose_cache(&mut self, own: Option<PathBuf>) {
        self.cache = self.chosen_cache(own).map(|cache| cache.map(Arc::new));
    }

    fn chosen_cache(&self, own: Option<PathBuf>) -> Result<Option<Cache>> {
        let wrong = |name: &str, value: &str, fix: &str| {
            Error::input(format!("`{value}` makes no sense here"))
                .at(&Origin::Variable(name.to_owned()))
                .help(fix)
        };
        let help = "use `on` or `off`; OFFCC_CACHE_DIR names a directory";
        let is_on = match self.switch("OFFCC_CACHE").map_err(|error| error.help(help))? {
            Some(false) => return Ok(None),
            is_on => is_on.unwrap_or(own.is_none()),
        };
        let limit = self.var("OFFCC_CACHE_SIZE").map_or(Ok(cache::DEFAULT_LIMIT), |size| {
            cache::parse_size(&size)
                .ok_or_else(|| wrong("OFFCC_CACHE_SIZE", &size, "give a size such as 500M or 20G"))
        })?;
        let named = self.var("OFFCC_CACHE_DIR").and_then(|path| std::path::absolute(path).ok());
        let usual = || {
            let windows = cfg!(windows).then(|| self.var("LOCALAPPDATA").map(PathBuf::from)).flatten();
            Some(windows.or_else(|| self.user_dir("CACHE", ".cache"))?.join("offcc"))
        };
        let shared = named.or_else(|| is_on.then(usual)?).map(|root| Cache::new(&root, limit));
        Ok(shared.or_else(|| own.map(|root| Cache::new(&root, 0))))
    }
}
