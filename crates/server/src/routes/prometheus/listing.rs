//! The routes that list series, label names and label values.

use std::collections::BTreeSet;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use loopscope_model::{Labels, Selector, TimeRange};
use loopscope_promql::parse_selector;
use loopscope_series::{SeriesError, StoreSource};
use loopscope_serving::ReadyMade;
use serde::Serialize;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::envelope::{Failure, Success};
use super::form::Form;
use super::shapes::{NamesAnswer, SeriesAnswer};
use crate::queries::run_query;
use crate::{ApiError, AppState};

const MATCH: &str = "match[]";

pub fn router() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(list_series)).routes(routes!(label_names)).routes(routes!(label_values))
}

/// The series that match any of the selectors.
#[utoipa::path(
    method(get, post),
    path = "/api/v1/series",
    tag = "prometheus",
    params(
        ("match[]" = Vec<String>, Query, description = "A selector; may be repeated"),
        ("start" = Option<String>, Query, description = "Unix seconds or RFC 3339"),
        ("end" = Option<String>, Query, description = "Unix seconds or RFC 3339"),
        ("limit" = Option<u64>, Query, description = "The most series to return"),
    ),
    responses(
        (status = OK, description = "Their labels, in order", body = SeriesAnswer),
        (status = "default", description = "An error", body = Failure),
    ),
)]
async fn list_series(State(state): State<AppState>, form: Form) -> Result<Response, Failure> {
    form.required(MATCH)?;
    list(state, form, |source, selectors, range| source.series(selectors, range), |labels| vec![labels]).await
}

/// The label names of all series, or of those that match any of the selectors.
#[utoipa::path(
    method(get, post),
    path = "/api/v1/labels",
    tag = "prometheus",
    params(
        ("match[]" = Option<Vec<String>>, Query, description = "A selector; may be repeated"),
        ("start" = Option<String>, Query, description = "Unix seconds or RFC 3339"),
        ("end" = Option<String>, Query, description = "Unix seconds or RFC 3339"),
        ("limit" = Option<u64>, Query, description = "The most names to return"),
    ),
    responses(
        (status = OK, description = "The names, in order", body = NamesAnswer),
        (status = "default", description = "An error", body = Failure),
    ),
)]
async fn label_names(State(state): State<AppState>, form: Form) -> Result<Response, Failure> {
    let names = |labels: Labels| labels.iter().map(|(name, _)| name.to_owned()).collect();
    list(state, form, |source, selectors, range| source.label_names(selectors, range), names).await
}

/// The values of one label, on all series or on those that match any of the selectors.
#[utoipa::path(
    method(get, post),
    path = "/api/v1/label/{name}/values",
    tag = "prometheus",
    params(
        ("name" = String, Path, description = "The label, as it is or in Prometheus's `U__` escaping"),
        ("match[]" = Option<Vec<String>>, Query, description = "A selector; may be repeated"),
        ("start" = Option<String>, Query, description = "Unix seconds or RFC 3339"),
        ("end" = Option<String>, Query, description = "Unix seconds or RFC 3339"),
        ("limit" = Option<u64>, Query, description = "The most values to return"),
    ),
    responses(
        (status = OK, description = "The values, in order", body = NamesAnswer),
        (status = "default", description = "An error", body = Failure),
    ),
)]
async fn label_values(
    State(state): State<AppState>,
    name: Result<Path<String>, PathRejection>,
    form: Form,
) -> Result<Response, Failure> {
    let Path(name) = name.map_err(|_| ApiError::bad_request("the label's name is not valid UTF-8"))?;
    let name = unescape(&name).unwrap_or(name);
    let wanted = name.clone();
    let value = move |labels: Labels| labels.get(&wanted).map(str::to_owned).into_iter().collect();
    list(state, form, move |source, selectors, range| source.label_values(&name, selectors, range), value).await
}

/// `of_ready_made` gives what a ready-made series adds to the list.
async fn list<T: Serialize + Ord>(
    state: AppState,
    form: Form,
    find: impl FnOnce(&StoreSource<'_>, &[Selector], TimeRange) -> Result<BTreeSet<T>, SeriesError> + Send + 'static,
    of_ready_made: impl Fn(Labels) -> Vec<T> + Send + 'static,
) -> Result<Response, Failure> {
    let (range, limit) = (form.range()?, form.limit()?);
    run_query(state, move |state, _| {
        let selectors = form.all(MATCH).map(|text| parse_selector(text).map_err(|error| Failure::syntax(MATCH, error)));
        let selectors = selectors.collect::<Result<Vec<_>, _>>()?;
        let mut found = find(&StoreSource::new(&*state.store), &selectors, range)?;
        let ready_made = ReadyMade::list(&*state.store, &selectors, range).map_err(ApiError::from)?;
        found.extend(ready_made.into_iter().flat_map(of_ready_made));
        Ok(Success::list(found, limit).into_response())
    })
    .await
}

/// Undoes the escaping in which `U__run_2e_id` stands for `run.id`, and `__` for an underscore. `None` for a name that
/// is not escaped so.
fn unescape(escaped: &str) -> Option<String> {
    let mut pieces = escaped.strip_prefix("U__")?.split('_');
    let mut name = pieces.next()?.to_owned();
    while let Some(code) = pieces.next() {
        name.push(if code.is_empty() { '_' } else { char::from_u32(u32::from_str_radix(code, 16).ok()?)? });
        name.push_str(pieces.next()?);
    }
    Some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_names_come_back() {
        for (escaped, name) in
            [("U__rl_2e_run_2e_id", "rl.run.id"), ("U__a__b_2f__1f600_", "a_b/😀"), ("U___31_x", "1x")]
        {
            assert_eq!(unescape(escaped).as_deref(), Some(name));
        }
        for other in ["rl_run_id", "U__a_2e", "U__a_zz_b", "U___d800_"] {
            assert_eq!(unescape(other), None, "{other}");
        }
    }
}
