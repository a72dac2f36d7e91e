//! Why a view of a service has no answer.

use loopscope_series::SeriesError;
use loopscope_store::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("nothing was reported of the service `{0}` in this window; a service is named for its model")]
    NoSuchService(String),
    #[error("the run `{0}` is not a load test: it has no `load/requests_per_second`")]
    NotALoadTest(String),
    #[error("{0}")]
    Invalid(String),
    #[error("the window holds about {records} readings, and a view may read {limit}; shorten it")]
    TooManyReadings { records: u64, limit: u64 },
    #[error(transparent)]
    Series(#[from] SeriesError),
    #[error(transparent)]
    Fleet(#[from] loopscope_fleet::Error),
    #[error(transparent)]
    Run(#[from] loopscope_analysis::Error),
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Series(error.into())
    }
}
