//! The store as its users see it.

use std::sync::Arc;

use futures_util::future::{join, join_all};
use loopscope_model::{
    Batch, Exemplar, HistogramSample, Labels, Metadata, Observation, Point, PointValue, Rejections, Sample, Selector,
    StepPoint, UnixMillis, UnixNanos,
};
use loopscope_store::{Catalog, LogTable, Result, Retention, RunActivity, RunSource, SeriesTable, SpanTable, Store};

use crate::catalog::Documents;
use crate::client::Cluster;
use crate::events::{Logs, Spans};
use crate::metadata::Descriptions;
use crate::outgoing::Outgoing;
use crate::revisions::Subject;
use crate::series::{Index, Registry, Series};
use crate::shared::Shared;
use crate::{OpenError, Options, activity, revisions, schema};

/// It holds nothing that is not in ClickHouse too, so it needs no closing, and any number may share a database.
pub struct ClickHouseStore {
    cluster: Arc<Cluster>,
    retention: Retention,
    registry: Registry,
    samples: Series<Sample>,
    histograms: Series<HistogramSample>,
    exemplars: Series<Exemplar>,
    points: Series<Point>,
    observations: Series<Observation>,
    steps: Series<StepPoint>,
    spans: Spans,
    logs: Logs,
    metadata: Descriptions,
    catalog: Documents,
}

impl ClickHouseStore {
    /// Creates the database and its tables if need be. Every node must answer.
    pub fn open(options: &Options) -> Result<Self, OpenError> {
        let name = &options.database;
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
            return Err(OpenError::BadDatabase(name.clone()));
        }
        let cluster = Arc::new(Cluster::connect(options)?);
        cluster.wait(schema::install(&cluster, options))?;
        let shared = Arc::new(Shared::new(cluster.clone()));
        let index = Arc::new(Index::new(shared.clone()));
        Ok(Self {
            retention: options.retention.unwrap_or_default(),
            registry: Registry::new(shared.clone(), options),
            samples: Series::new(&index),
            histograms: Series::new(&index),
            exemplars: Series::new(&index),
            points: Series::new(&index),
            observations: Series::new(&index),
            steps: Series::new(&index),
            spans: Spans(cluster.clone()),
            logs: Logs::new(cluster.clone()),
            metadata: Descriptions::new(shared),
            catalog: Documents(cluster.clone()),
            cluster,
        })
    }

    fn delete_records(&self, run: &RunSource) -> Result<()> {
        let selector = run.selector();
        self.spans.delete(run)?;
        self.logs.delete(run)?;
        self.samples.delete(&selector)?;
        self.histograms.delete(&selector)?;
        self.exemplars.delete(&selector)?;
        self.points.delete(&selector)?;
        self.observations.delete(&selector)?;
        self.steps.delete(&selector)
    }
}

impl Store for ClickHouseStore {
    fn write(&self, mut batch: Batch<'_>) -> Result<Rejections> {
        let mut rejections = self.retention.refuse_expired(&mut batch, UnixNanos::now().millis());
        let mut outgoing = Outgoing::new(&self.cluster);
        let mut series = self.registry.begin(&batch.series, &mut outgoing, &mut rejections);
        series.add(&batch.samples)?;
        series.add(&batch.histograms)?;
        series.add(&batch.exemplars)?;
        series.add(&batch.points)?;
        series.add(&batch.observations)?;
        series.add(&batch.steps)?;
        let registrations = series.registrations;
        self.spans.add(&batch.spans, &mut outgoing);
        self.logs.add(&batch.logs, &mut outgoing);

        let (sent, described) =
            self.cluster.wait(join(outgoing.send(&self.cluster), self.metadata.write(&batch.metadata)));
        // After a failure too, since any part may have been kept.
        let touched = self.cluster.wait(activity::touch(&self.cluster, outgoing.sources.iter().map(Arc::as_ref)));
        sent?;
        self.registry.confirm(registrations);
        described.and(touched).map(|()| rejections)
    }

    fn samples(&self) -> &dyn SeriesTable<Sample> {
        &self.samples
    }

    fn histograms(&self) -> &dyn SeriesTable<HistogramSample> {
        &self.histograms
    }

    fn exemplars(&self) -> &dyn SeriesTable<Exemplar> {
        &self.exemplars
    }

    fn points(&self) -> &dyn SeriesTable<Point> {
        &self.points
    }

    fn observations(&self) -> &dyn SeriesTable<Observation> {
        &self.observations
    }

    fn steps(&self) -> &dyn SeriesTable<StepPoint> {
        &self.steps
    }

    fn spans(&self) -> &dyn SpanTable {
        &self.spans
    }

    fn logs(&self) -> &dyn LogTable {
        &self.logs
    }

    fn catalog(&self) -> &dyn Catalog {
        &self.catalog
    }

    fn delta_totals(&self, selector: &Selector, time: UnixMillis) -> Result<Vec<(Labels, PointValue)>> {
        self.points.delta_totals(selector, time)
    }

    fn metadata(&self) -> Result<Vec<Metadata>> {
        Ok(self.cluster.wait(self.metadata.current())?.values().cloned().collect())
    }

    fn run_activity(&self) -> Result<Vec<RunActivity>> {
        activity::list(&self.cluster)
    }

    fn delete_run(&self, run: &RunSource) -> Result<()> {
        let (cluster, listed) = (&self.cluster, self.run_activity()?);
        let deleted = self.delete_records(run);
        let deletion = [(revisions::DELETIONS, Subject::WHOLE)];
        let announcements = cluster.shards.iter().map(|shard| revisions::announce(shard, deletion));
        let announced = cluster.wait(join_all(announcements)).into_iter().collect::<Result<()>>();
        if let Err(error) = deleted.and(announced) {
            // The run stays listed, so that it can be deleted again, but it is no longer what was cached of it.
            let covered = listed.iter().map(|activity| &activity.source).filter(|source| run.covers(source));
            return cluster.wait(activity::touch(cluster, covered)).and(Err(error));
        }
        let statement = activity::covered_by(run).statement("DELETE FROM activity", "");
        cluster.wait(cluster.shards[cluster.place(run.run.as_bytes())].execute(&statement))
    }
}
