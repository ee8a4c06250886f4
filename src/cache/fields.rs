//! A list of byte strings as one, for entries and for what is hashed into keys.

#[derive(Clone, Default)]
pub struct Fields(pub Vec<u8>);

impl Fields {
    pub fn push(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend_from_slice(&(field.as_ref().len() as u64).to_le_bytes());
        self.0.extend_from_slice(field.as_ref());
        self
    }

    pub fn pack(fields: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<u8> {
        std::mem::take(&mut fields.into_iter().fold(&mut Self::default(), Self::push).0)
    }

    pub fn texts(packed: &[u8]) -> Option<impl Iterator<Item = String>> {
        Some(Self::split(packed)?.into_iter().map(|text| String::from_utf8_lossy(text).into_owned()))
    }

    pub fn key(&self) -> super::Key {
        blake3::hash(&self.0)
    }

    pub fn split(mut bytes: &[u8]) -> Option<Vec<&[u8]>> {
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let (length, rest) = bytes.split_first_chunk()?;
            let (field, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
            fields.push(field);
            bytes = rest;
        }
        Some(fields)
    }
}
