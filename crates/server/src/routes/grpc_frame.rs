//! The five bytes before a gRPC message: a flag for compression, and the message's length.

pub const PREFIX_BYTES: usize = 5;

/// The flag, if the body is exactly one message.
pub fn compression_flag(body: &[u8]) -> Option<u8> {
    let (&[flag, length @ ..], message) = body.split_first_chunk::<PREFIX_BYTES>()?;
    (u32::from_be_bytes(length) as usize == message.len()).then_some(flag)
}

pub fn uncompressed(message: &[u8]) -> Vec<u8> {
    [&[0], &(message.len() as u32).to_be_bytes()[..], message].concat()
}
