//! Which metrics there are, and what each one takes up.

use std::num::NonZeroUsize;

use axum::Json;
use axum::extract::State;
use axum::http::Uri;
use loopscope_series::catalog::{self, MetricList, Usage};
use loopscope_serving::ready_made_names;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::prometheus::Form;
use crate::queries::run_query;
use crate::{ApiError, AppState};

const DEFAULT_LIMIT: usize = 100;

pub fn router() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(search_metrics)).routes(routes!(metric_usage))
}

/// Finds metrics under any spelling.
#[utoipa::path(
    get,
    path = "/api/v1/metrics",
    tag = "metrics",
    params(
        ("search" = Option<String>, Query, description = "A name in any backend's spelling, or some of its words"),
        ("start" = Option<String>, Query, description = "Unix seconds or RFC 3339"),
        ("end" = Option<String>, Query, description = "Unix seconds or RFC 3339"),
        ("limit" = Option<u64>, Query, description = "100 by default; 0 for all"),
    ),
    responses((status = OK, description = "The matching metrics", body = MetricList)),
)]
async fn search_metrics(State(state): State<AppState>, uri: Uri) -> Result<Json<MetricList>, ApiError> {
    let form = Form::from(&uri);
    let (range, limit) = (form.range()?, limit(&form)?);
    run_query(state, move |state, _| {
        let search = form.get("search").unwrap_or_default();
        Ok(Json(catalog::metrics(&*state.store, ready_made_names, search, range, limit)?))
    })
    .await
}

/// Series, samples and bytes, by metric and by label.
#[utoipa::path(
    get,
    path = "/api/v1/usage",
    tag = "metrics",
    params(
        ("metric" = Option<String>, Query, description = "Only this family"),
        ("start" = Option<String>, Query, description = "Unix seconds or RFC 3339"),
        ("end" = Option<String>, Query, description = "Unix seconds or RFC 3339"),
        ("limit" = Option<u64>, Query, description = "The length of each list: 100 by default; 0 for all"),
    ),
    responses((status = OK, description = "What the window holds", body = Usage)),
)]
async fn metric_usage(State(state): State<AppState>, uri: Uri) -> Result<Json<Usage>, ApiError> {
    let form = Form::from(&uri);
    let (range, limit) = (form.range()?, limit(&form)?);
    run_query(state, move |state, _| Ok(Json(catalog::usage(&*state.store, form.get("metric"), range, limit)?))).await
}

fn limit(form: &Form) -> Result<usize, ApiError> {
    if form.get("limit").is_none() {
        return Ok(DEFAULT_LIMIT);
    }
    Ok(form.limit()?.map_or(usize::MAX, NonZeroUsize::get))
}
