//! Every HTTP route. Each file gives a `router()`, whose `#[utoipa::path]` attributes make the OpenAPI document.

mod alerts;
mod backup;
mod compare;
mod dashboards;
mod drift;
mod findings;
mod firehose;
mod fleet;
mod forwarding;
mod grpc_frame;
mod jaeger;
mod lines;
mod logs;
mod metrics_catalog;
mod models;
pub mod openapi;
mod otlp_grpc;
mod otlp_http;
mod pipelines;
mod prometheus;
mod push;
mod quantile;
mod receipt;
mod refusal;
mod remote_write;
mod run_records;
mod runs;
mod servers;
mod services;
mod session;
mod status;
mod targets;
mod timing;
pub mod ui;

use axum::Router;
use utoipa_axum::router::OpenApiRouter;

pub use self::refusal::refuse;
use crate::access::Needs;
use crate::{AppState, middleware};

fn documented() -> OpenApiRouter<AppState> {
    let routers = [
        // In.
        otlp_http::router(),
        otlp_grpc::router(),
        remote_write::router(),
        lines::router(),
        push::router(),
        firehose::router(),
        // Out.
        runs::router(),
        run_records::router(),
        compare::router(),
        findings::router(),
        timing::router(),
        fleet::router(),
        pipelines::router(),
        services::router(),
        models::router(),
        drift::router(),
        dashboards::router(),
        prometheus::router(),
        alerts::router(),
        targets::router(),
        quantile::router(),
        metrics_catalog::router(),
        jaeger::router(),
        logs::router(),
        // The server itself.
        status::router(),
        servers::router(),
        forwarding::router(),
        backup::router(),
        session::router(),
        openapi::router(),
    ];
    routers.into_iter().fold(OpenApiRouter::new(), OpenApiRouter::merge)
}

pub fn app(state: AppState) -> Router {
    let (router, mut document) = documented().split_for_parts();
    let router = router.method_not_allowed_fallback(refusal::wrong_method).fallback(ui::serve);
    middleware::wrap(router, &state, Needs::settle(&mut document)).with_state(state)
}
