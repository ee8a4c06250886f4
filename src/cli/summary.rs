//! What a build tells the user of its results, which a build with nothing to do repeats.

use crate::cache::Fields;
use crate::graph::{Form, Product};

pub struct Summary {
    pub notices: Vec<String>,
    pub artifacts: Vec<Made>,
}

pub struct Made {
    pub name: String,
    pub kind: String,
    /// Relative to the output directory, with the program or library first.
    pub files: Vec<String>,
}

impl Made {
    pub fn of(product: &Product) -> Self {
        let kind = match product.form {
            Form::Program => "bin",
            Form::Static => "static",
            Form::Shared => "shared",
            Form::Images => "device",
        };
        let files = product.files.iter().map(|file| file.text().to_owned()).collect();
        Self { name: product.name.clone(), kind: kind.to_owned(), files }
    }
}

impl Summary {
    pub fn pack(&self) -> Vec<u8> {
        let made = |made: &Made| Fields::pack([&made.name, &made.kind].into_iter().chain(&made.files));
        Fields::pack([Fields::pack(&self.notices)].into_iter().chain(self.artifacts.iter().map(made)))
    }

    pub fn unpack(packed: &[u8]) -> Option<Self> {
        let fields = Fields::split(packed)?;
        let (notices, artifacts) = fields.split_first()?;
        let made = |packed: &&[u8]| {
            let mut texts = Fields::texts(packed)?;
            Some(Made { name: texts.next()?, kind: texts.next()?, files: texts.collect() })
        };
        Some(Self {
            notices: Fields::texts(notices)?.collect(),
            artifacts: artifacts.iter().map(made).collect::<Option<_>>()?,
        })
    }
}
