//! Varints, length-prefixed strings and checksums.

/// The bytes do not follow the format, or fail their checksum.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Malformed;

#[inline]
pub fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

pub trait Put {
    fn put_unsigned(&mut self, value: u64);
    fn put_bytes(&mut self, bytes: &[u8]);

    #[inline]
    fn put_signed(&mut self, value: i64) {
        self.put_unsigned(zigzag(value));
    }

    #[inline]
    fn put_count(&mut self, count: usize) {
        self.put_unsigned(count as u64);
    }
}

impl Put for Vec<u8> {
    #[inline]
    fn put_unsigned(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    fn put_bytes(&mut self, bytes: &[u8]) {
        self.put_count(bytes.len());
        self.extend_from_slice(bytes);
    }
}

/// Reads what [`Put`] wrote. After a fault it gives zeros, and [`finish`](Self::finish) reports it.
pub struct Reader<'a> {
    rest: &'a [u8],
    failed: bool,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, failed: false }
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn len(&self) -> usize {
        self.rest.len()
    }

    pub fn fail<T: Default>(&mut self) -> T {
        *self = Self { rest: &[], failed: true };
        T::default()
    }

    pub fn check(&self) -> Result<(), Malformed> {
        if self.failed { Err(Malformed) } else { Ok(()) }
    }

    /// Bytes left over are a fault too.
    pub fn finish(self) -> Result<(), Malformed> {
        if self.is_empty() { self.check() } else { Err(Malformed) }
    }

    #[inline]
    pub fn byte(&mut self) -> u8 {
        match self.rest.split_off_first() {
            Some(byte) => *byte,
            None => self.fail(),
        }
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> &'a [u8] {
        self.rest.split_off(..length).unwrap_or_else(|| self.fail())
    }

    #[inline]
    pub fn unsigned(&mut self) -> u64 {
        let (mut value, mut shift) = (0, 0);
        while shift < 64 {
            let byte = self.byte();
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return value;
            }
            shift += 7;
        }
        self.fail()
    }

    #[inline]
    pub fn signed(&mut self) -> i64 {
        unzigzag(self.unsigned())
    }

    /// A count of things that each take at least a byte of what is left.
    pub fn count(&mut self) -> usize {
        let count = self.unsigned();
        if count <= self.rest.len() as u64 { count as usize } else { self.fail() }
    }

    pub fn bytes(&mut self) -> &'a [u8] {
        let length = self.count();
        self.take(length)
    }

    pub fn text(&mut self) -> &'a str {
        str::from_utf8(self.bytes()).unwrap_or_else(|_| self.fail())
    }
}

/// Appends the checksum of the bytes.
pub fn seal(bytes: &mut Vec<u8>) {
    let checksum = crc32fast::hash(bytes);
    bytes.extend_from_slice(&checksum.to_le_bytes());
}

/// What was [sealed](seal), if it is intact.
pub fn unseal(sealed: &[u8]) -> Result<&[u8], Malformed> {
    let (bytes, checksum) = sealed.split_last_chunk().ok_or(Malformed)?;
    if crc32fast::hash(bytes) == u32::from_le_bytes(*checksum) { Ok(bytes) } else { Err(Malformed) }
}

const STORED: u8 = 0;
const ZSTD: u8 = 1;

/// Compresses with zstd, unless the bytes are too few to gain from it.
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    let compressed = (bytes.len() >= 128).then(|| zstd::bulk::compress(bytes, 3).ok()).flatten();
    match compressed {
        Some(compressed) if compressed.len() < bytes.len() => [&[ZSTD], &compressed[..]].concat(),
        _ => [&[STORED], bytes].concat(),
    }
}

pub fn decompress(bytes: &[u8]) -> Result<Vec<u8>, Malformed> {
    match bytes {
        [STORED, stored @ ..] => Ok(stored.to_vec()),
        [ZSTD, compressed @ ..] => zstd::decode_all(compressed).map_err(|_| Malformed),
        _ => Err(Malformed),
    }
}
