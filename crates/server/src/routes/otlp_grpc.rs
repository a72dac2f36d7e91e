//! OTLP over gRPC.
//!
//! A unary call is one message behind a five-byte prefix. It is unwrapped here, not by tonic, which would decompress
//! it on an async thread, outside the memory budget, and call an oversized one `OUT_OF_RANGE`, which senders retry.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use bytes::{Buf, Bytes};
use http_body_util::{BodyExt, Full};
use loopscope_formats::otlp::{self, Encoding, Signal};
use loopscope_model::UnixNanos;
use tonic::{Code, Status};
use utoipa_axum::router::OpenApiRouter;

use super::grpc_frame;
use crate::ingest::{Compression, Payload, Protocol};
use crate::{ApiError, AppState};

const METHODS: [(&str, Signal); 3] = [
    ("/opentelemetry.proto.collector.metrics.v1.MetricsService/Export", Signal::Metrics),
    ("/opentelemetry.proto.collector.trace.v1.TraceService/Export", Signal::Traces),
    ("/opentelemetry.proto.collector.logs.v1.LogsService/Export", Signal::Logs),
];
const ACCEPTED_ENCODINGS: (&str, &str) = ("grpc-accept-encoding", "gzip,identity");
/// The message travels in a header, and clients drop an answer whose headers pass 8 KiB.
const MOST_CHARACTERS_IN_A_STATUS: usize = 500;

pub fn router() -> OpenApiRouter<AppState> {
    METHODS.into_iter().fold(OpenApiRouter::new(), |router, (path, signal)| {
        let handler = async move |State(state): State<AppState>, request: Request| {
            export(signal, state, request).await.map_or_else(failure, success)
        };
        router.route(path, post(handler))
    })
}

async fn export(signal: Signal, state: AppState, request: Request) -> Result<Vec<u8>, ApiError> {
    let now = UnixNanos::now();
    let compression = Compression::from_header(request.headers(), "grpc-encoding")?;
    let mut payload = state.ingest.read(request, Compression::None).await?;
    remove_prefix(&mut payload, compression)?;
    let receipt = state
        .ingest
        .store(Protocol::OtlpGrpc, payload, move |body| otlp::decode(signal, Encoding::Protobuf, body, now))
        .await?;
    Ok(otlp::encode_response(signal, Encoding::Protobuf, &receipt.rejections))
}

fn remove_prefix(payload: &mut Payload, declared: Option<Compression>) -> Result<(), ApiError> {
    let flag = grpc_frame::compression_flag(&payload.bytes)
        .ok_or_else(|| ApiError::bad_request("the body is not exactly one gRPC message"))?;
    payload.bytes.advance(grpc_frame::PREFIX_BYTES);
    payload.compression = match (flag, declared) {
        (0, _) => Compression::None,
        (1, Some(compression)) => compression,
        _ => return Err(ApiError::bad_request("the message is marked as compressed, but no grpc-encoding says how")),
    };
    Ok(())
}

fn success(message: Vec<u8>) -> Response {
    let frame = grpc_frame::uncompressed(&message);
    let trailers = HeaderMap::from_iter([(HeaderName::from_static("grpc-status"), HeaderValue::from_static("0"))]);
    let body = Full::new(Bytes::from(frame)).with_trailers(async { Some(Ok(trailers)) });
    ([(header::CONTENT_TYPE, "application/grpc")], [ACCEPTED_ENCODINGS], Body::new(body)).into_response()
}

pub(super) fn failure(error: ApiError) -> Response {
    let message: String = error.message.chars().take(MOST_CHARACTERS_IN_A_STATUS).collect();
    let mut response = ([ACCEPTED_ENCODINGS], Status::new(code(&error), message).into_http::<Body>()).into_response();
    response.extensions_mut().insert(error);
    response
}

/// Of these, senders retry only `UNAVAILABLE` and `DEADLINE_EXCEEDED`.
pub(super) fn code(error: &ApiError) -> Code {
    match error.status {
        StatusCode::UNAUTHORIZED => Code::Unauthenticated,
        StatusCode::FORBIDDEN => Code::PermissionDenied,
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED | StatusCode::UNSUPPORTED_MEDIA_TYPE => {
            Code::Unimplemented
        }
        StatusCode::REQUEST_TIMEOUT => Code::DeadlineExceeded,
        StatusCode::PAYLOAD_TOO_LARGE => Code::ResourceExhausted,
        _ if error.is_retryable() => Code::Unavailable,
        status if status.is_client_error() => Code::InvalidArgument,
        _ => Code::Internal,
    }
}
