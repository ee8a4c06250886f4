//! What a build keeps of a file's bytes.

use std::path::Path;

use crate::disk;
use crate::source::{Digest, Features};

pub type Hash = [u8; 32];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub hash: Hash,
    /// For a preprocessor's output.
    pub digest: Option<Digest>,
}

impl Contents {
    pub fn read(path: &Path, is_preprocessed: bool) -> Option<Self> {
        match is_preprocessed {
            true => Some(Self::of(&std::fs::read(path).ok()?, true)),
            false => Some(Self { hash: disk::hash(path)?.into(), digest: None }),
        }
    }

    pub fn of(bytes: &[u8], is_preprocessed: bool) -> Self {
        Self { hash: blake3::hash(bytes).into(), digest: is_preprocessed.then(|| Digest::of(bytes)) }
    }

    pub fn encode(&self) -> Vec<u8> {
        let digest = self.digest.map(|digest| {
            [&digest.tokens[..], &digest.files, &digest.indented, &[digest.features.0]].concat()
        });
        [&self.hash[..], &digest.unwrap_or_default()].concat()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        match bytes.as_chunks() {
            (&[hash], []) => Some(Self { hash, digest: None }),
            (&[hash, tokens, files, indented], &[features]) => Some(Self {
                hash,
                digest: Some(Digest { tokens, files, indented, features: Features(features) }),
            }),
            _ => None,
        }
    }
}
