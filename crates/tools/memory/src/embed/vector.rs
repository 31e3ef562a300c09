//! An embedding as it is stored and compared.

/// For each part of a text a vector of length 1, in one signed byte a dimension.
///
/// The bytes are the number of dimensions as a `u32`, then for each part an `f32` scale and the values; all
/// little-endian. With no part, it marks a text that the model refused.
#[derive(Debug, Clone, Default)]
pub(crate) struct Embedding(Box<[u8]>);

fn dot(a: &[u8], b: &[u8]) -> f32 {
    // In this form the compiler makes it a multiply-and-add of eight lanes.
    let product = |(&a, &b): (&u8, &u8)| i32::from(i16::from(a as i8) * i16::from(b as i8));
    a.iter().zip(b).map(product).fold(0, i32::wrapping_add) as f32
}

impl Embedding {
    pub fn of(parts: &[Vec<f32>]) -> Self {
        let mut bytes = (parts.first().map_or(0, Vec::len) as u32).to_le_bytes().to_vec();
        for part in parts {
            let largest = part.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
            let values: Vec<u8> = part.iter().map(|value| (value / largest * 127.0).round() as i8 as u8).collect();
            bytes.extend(dot(&values, &values).max(1.0).sqrt().recip().to_le_bytes());
            bytes.extend(values);
        }
        Self(bytes.into())
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    fn parts(&self) -> impl Iterator<Item = (f32, &[u8])> {
        let (dimensions, rest) = self.0.split_first_chunk().unwrap_or((&[0; 4], &[]));
        let parts = rest.chunks_exact(u32::from_le_bytes(*dimensions) as usize + 4);
        parts.filter_map(<[u8]>::split_first_chunk).map(|(scale, values)| (f32::from_le_bytes(*scale), values))
    }

    fn cosine((scale, values): (f32, &[u8]), (other_scale, others): (f32, &[u8])) -> f32 {
        if values.len() == others.len() { scale * other_scale * dot(values, others) } else { 0.0 }
    }

    /// The cosine of the query with the part that is most like it, or 0.
    pub fn likeness(&self, query: &Self) -> f32 {
        let Some(asked) = query.parts().next() else { return 0.0 };
        self.parts().map(|part| Self::cosine(part, asked)).fold(0.0, f32::max)
    }

    /// The least cosine of two texts, part by part.
    pub fn sameness(&self, other: &Self) -> f32 {
        let cosines = self.parts().zip(other.parts()).map(|(a, b)| Self::cosine(a, b));
        cosines.reduce(f32::min).filter(|_| self.0.len() == other.0.len()).unwrap_or(0.0)
    }
}
