//! Where the cache is, and how large it may grow.

use std::path::PathBuf;
use std::sync::Arc;

use super::Machine;
use crate::cache::{self, Cache};
use crate::error::{Error, Result};
use crate::project::Origin;

pub struct OwnCache {
    pub dir: PathBuf,
    /// Other output directories use it too. Otherwise it holds no results, which would only repeat the files beside it.
    pub is_shared: bool,
}

impl Machine {
    /// A build script names a directory of its `own`, since it writes nowhere else unless a variable asks it to.
    pub fn choose_cache(&mut self, own: Option<OwnCache>) {
        self.cache = self.chosen_cache(own).map(|cache| cache.map(Arc::new));
    }

    /// The directory that all of the user's projects share. Nothing built depends on where that is.
    pub fn users_cache_dir(&self) -> Option<PathBuf> {
        let var = |name| std::path::absolute(Self::untracked_var(name)?).ok();
        let home = || if cfg!(windows) { var("LOCALAPPDATA") } else { None }.or(var("XDG_CACHE_HOME"));
        var("OFFCC_CACHE_DIR")
            .or_else(|| Some(home().or_else(|| Some(var("HOME")?.join(".cache")))?.join("offcc")))
    }

    fn chosen_cache(&self, own: Option<OwnCache>) -> Result<Option<Cache>> {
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
        let is_named = self.var("OFFCC_CACHE_DIR").is_some();
        let users = self.users_cache_dir().filter(|_| is_named || is_on).map(|root| Cache::new(&root, limit));
        Ok(users.or_else(|| own.map(|own| Cache::new(&own.dir, if own.is_shared { limit } else { 0 }))))
    }
}
