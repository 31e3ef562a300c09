//! An embedding as it is stored and compared.

const SCALE_BYTES: usize = size_of::<f32>();
const SKETCH_WORDS: usize = 6;
const WORD_BITS: usize = u64::BITS as usize;

/// For each part of a text a vector of length 1, in one signed byte a dimension.
///
/// The bytes are the number of dimensions as a `u32`, then for each part an `f32` scale and the values; all
/// little-endian.
#[derive(Debug, Clone)]
pub(crate) struct Embedding {
    bytes: Box<[u8]>,
}

impl Embedding {
    /// `vectors` has one for each part of the text.
    pub fn from_vectors(vectors: &[Vec<f32>]) -> Self {
        let dimensions = vectors.first().map_or(0, Vec::len) as u32;
        let mut bytes = dimensions.to_le_bytes().to_vec();
        for vector in vectors {
            let values = quantize(vector);
            let length = dot(&values, &values).max(1.0).sqrt();
            bytes.extend(length.recip().to_le_bytes());
            bytes.extend(values);
        }
        Self::from_bytes(bytes)
    }

    /// Marks a text that the model refused, so that it is not sent again. It has no part, and is similar to nothing.
    pub fn refused() -> Self {
        Self::from_bytes(Vec::new())
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { bytes: bytes.into() }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What `from_vectors` makes this very embedding of.
    pub fn to_vectors(&self) -> Vec<Vec<i8>> {
        self.parts().map(|part| part.values.iter().map(|value| value.cast_signed()).collect()).collect()
    }

    /// One for each part.
    pub fn sketches(&self) -> impl Iterator<Item = Sketch> {
        self.parts().map(|part| Sketch::of(part.values))
    }

    /// How many dimensions its sketches cover.
    pub fn sketched_dimensions(&self) -> usize {
        self.parts().next().map_or(0, |part| part.values.len().min(SKETCH_WORDS * WORD_BITS))
    }

    /// The cosine of the query with the part that is most like it, or 0.
    pub fn best_similarity(&self, query: &Self) -> f32 {
        let Some(query) = query.parts().next() else { return 0.0 };
        self.parts().map(|part| part.cosine(query)).fold(0.0, f32::max)
    }

    /// The least cosine of two texts, part by part. It is 0 unless they have as many parts.
    pub fn least_similarity(&self, other: &Self) -> f32 {
        if self.bytes.len() != other.bytes.len() {
            return 0.0;
        }
        let cosines = self.parts().zip(other.parts()).map(|(own, others)| own.cosine(others));
        cosines.reduce(f32::min).unwrap_or(0.0)
    }

    fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let (dimensions, parts) = match self.bytes.split_first_chunk() {
            Some((header, parts)) => (u32::from_le_bytes(*header) as usize, parts),
            None => (0, &[][..]),
        };
        parts.chunks_exact(SCALE_BYTES + dimensions).filter_map(Part::from_bytes)
    }
}

/// The signs of a vector's first dimensions. The share in which two differ is about their angle, as a share of 180°.
#[derive(Clone, Copy)]
pub(crate) struct Sketch([u64; SKETCH_WORDS]);

impl Sketch {
    fn of(values: &[u8]) -> Self {
        let mut words = [0; SKETCH_WORDS];
        for (word, values) in words.iter_mut().zip(values.chunks(WORD_BITS)) {
            for value in values {
                *word = (*word << 1) | u64::from(value.cast_signed() < 0);
            }
        }
        Self(words)
    }

    pub fn differing_signs(&self, other: &Self) -> usize {
        let mut count = 0;
        for (own, others) in self.0.iter().zip(&other.0) {
            count += (own ^ others).count_ones();
        }
        count as usize
    }
}

/// The vector of one part of a text.
#[derive(Clone, Copy)]
struct Part<'a> {
    /// What brings `values` to a length of 1.
    scale: f32,
    /// Each is an `i8`.
    values: &'a [u8],
}

impl<'a> Part<'a> {
    fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        let (scale, values) = bytes.split_first_chunk()?;
        Some(Self { scale: f32::from_le_bytes(*scale), values })
    }

    fn cosine(self, other: Part) -> f32 {
        if self.values.len() != other.values.len() {
            return 0.0;
        }
        self.scale * other.scale * dot(self.values, other.values)
    }
}

/// Scales the vector so that its largest value fills an `i8`, and rounds it.
fn quantize(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().map(|value| value.abs()).fold(f32::MIN_POSITIVE, f32::max);
    vector.iter().map(|value| (value / largest * f32::from(i8::MAX)).round() as i8 as u8).collect()
}

/// The dot product of two vectors of `i8`.
fn dot(a: &[u8], b: &[u8]) -> f32 {
    // In this form the compiler makes it a multiply-and-add of eight lanes.
    let product = |(&a, &b): (&u8, &u8)| i32::from(i16::from(a as i8) * i16::from(b as i8));
    a.iter().zip(b).map(product).fold(0, i32::wrapping_add) as f32
}
