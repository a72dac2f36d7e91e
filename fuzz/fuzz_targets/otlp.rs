//! OTLP in protobuf and JSON, gRPC's prefix, and gzip.
#![no_main]

#[path = "../../crates/server/src/routes/grpc_frame.rs"]
mod grpc_frame;

use libfuzzer_sys::fuzz_target;
use loopscope_formats::compression::gunzip;
use loopscope_formats::otlp::{self, Encoding, Signal};
use loopscope_fuzz::{NOW, check_batch};

const LIMIT: usize = 1 << 14;

fuzz_target!(|input: &[u8]| {
    let Some((parser, body)) = input.split_first() else { return };
    match parser {
        b'm' => decode(Signal::Metrics, Encoding::Protobuf, body),
        b't' => decode(Signal::Traces, Encoding::Protobuf, body),
        b'l' => decode(Signal::Logs, Encoding::Protobuf, body),
        b'M' => decode(Signal::Metrics, Encoding::Json, body),
        b'T' => decode(Signal::Traces, Encoding::Json, body),
        b'L' => decode(Signal::Logs, Encoding::Json, body),
        b'g' if grpc_frame::compression_flag(body) == Some(0) => {
            assert_eq!(grpc_frame::uncompressed(&body[grpc_frame::PREFIX_BYTES..]), body);
        }
        b'z' => assert!(gunzip(body, LIMIT).unwrap_or_default().len() <= LIMIT),
        _ => {}
    }
});

fn decode(signal: Signal, encoding: Encoding, body: &[u8]) {
    let outcome = otlp::decode(signal, encoding, body, NOW);
    if let Ok(decoded) = &outcome {
        let response = otlp::encode_response(signal, Encoding::Json, &decoded.rejections);
        serde_json::from_slice::<serde_json::Value>(&response).unwrap();
    }
    check_batch(outcome);
}
