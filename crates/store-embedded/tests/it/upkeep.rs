//! The log stays short and the files few, and data larger than a chunk, a block or a row group reads back whole.

use bytes::Bytes;
use loopscope_model::{
    Batch, Labels, Log, Metadata, Selector, Span, SpanId, Step, StepIdentity, StepPoint, TimeRange, TraceId, UnixNanos,
};
use loopscope_store::{LogFilter, RunSource, SpanFilter, Store};
use loopscope_store_embedded::Options;
use parquet::file::metadata::ParquetMetaDataReader;

use crate::support::{Machine, samples, times, write};

const DAY: i64 = 86_400_000;

fn one_log() -> Batch<'static> {
    Batch { logs: vec![Log::default()], ..Batch::default() }
}

#[test]
fn a_trickle_does_not_pin_the_log() {
    let machine = Machine::default();
    let store = machine.try_open(Options { head_bytes: 2000, log_bytes: 10_000, ..Options::default() }).unwrap();
    store.write(one_log()).unwrap();
    for round in 0..60 {
        write(&store, "m", round * 500..(round + 1) * 500);
        store.maintain().unwrap();
        assert!(machine.files("wal").iter().map(|(_, size)| size).sum::<usize>() < 20_000);
        assert!(machine.files("samples").len() < 8);
    }
    assert_eq!(machine.files("logs").len(), 1);
}

#[test]
fn an_old_head_is_flushed_whichever_way_the_clock_went() {
    let machine = Machine::default();
    let store = machine.open();
    for hours in [3, -50] {
        store.write(one_log()).unwrap();
        store.maintain().unwrap();
        assert_eq!(machine.files("wal").len(), 1);
        machine.clock.advance_hours(hours);
        store.maintain().unwrap();
        assert_eq!(machine.files("wal"), []);
    }
}

#[test]
fn repeated_metadata_is_not_written_again() {
    let machine = Machine::default();
    let store = machine.open();
    let describe = || store.write(Batch { metadata: vec![Metadata::default()], ..Batch::default() }).unwrap();
    describe();
    let changes = machine.disk.changes();
    describe();
    assert_eq!(machine.disk.changes(), changes);
}

#[test]
fn a_clean_restart_keeps_revisions() {
    let machine = Machine::default();
    let store = machine.open();
    store.write(samples(&[("__name__", "m"), ("rl_run_id", "r")], [1])).unwrap();
    store.close().unwrap();
    assert_eq!(machine.open().run_activity().unwrap(), store.run_activity().unwrap());
}

#[test]
fn busy_days_get_files_and_scattered_ones_share_one() {
    let machine = Machine::default();
    let store = machine.open();
    write(&store, "m", (0..2000).map(|day| day * DAY).chain(3000 * DAY - 5000..3000 * DAY + 5000));
    store.close().unwrap();
    assert_eq!((machine.files("samples").len(), times(&store, "m").unwrap().len()), (3, 12_000));
}

#[test]
fn long_series_that_overlap_merge_into_one() {
    let machine = Machine::default();
    let store = machine.open();
    for stride in [2, 3, 5, 1] {
        write(&store, "m", (0..30_000).step_by(stride).chain((0..3000).rev()));
        store.flush().unwrap();
    }
    store.maintain().unwrap();
    assert_eq!(times(&store, "m").unwrap(), (0..30_000).collect::<Vec<_>>());
    let stats = store.samples().select(&Selector::default(), TimeRange::ALL).unwrap().stats(0);
    assert_eq!((machine.files("samples").len(), stats.records), (1, 30_000));
}

#[test]
fn a_run_is_found_among_many_blocks() {
    let machine = Machine::default();
    let store = machine.open();
    for step in 0..2 {
        let mut batch = Batch::default();
        // Run 0 has more metrics than a block holds.
        for (run, metric) in (0..2500).map(|metric| (0, metric)).chain((1..1500).map(|run| (run, 0))) {
            let slot =
                batch.add_series(&Labels::new([("__name__", format!("m{metric}")), ("rl_run_id", run.to_string())]));
            let identity = StepIdentity::Sequence(step as u64);
            batch.steps.push(slot.entry(StepPoint {
                step: Step(step),
                value: run.into(),
                time: None,
                arrival: UnixNanos(1),
                identity,
            }));
        }
        store.write(batch).unwrap();
        store.flush().unwrap();
    }
    machine.clock.advance_hours(4);
    store.maintain().unwrap();
    assert_eq!(machine.files("steps").len(), 1);
    let select = |selector| store.steps().select(&selector, TimeRange::ALL).unwrap();
    let of_run = |run| Selector::default().and_equal("rl_run_id", run);
    assert_eq!(
        [of_run("0"), Selector::named("m0"), Selector::default()].map(|it| select(it).len()),
        [2500, 1500, 3999]
    );
    let points = select(of_run("777")).records(0).unwrap();
    assert_eq!(points.iter().map(|point| (point.step.0, point.value)).collect::<Vec<_>>(), [(0, 777.0), (1, 777.0)]);
}

#[test]
fn spans_of_several_row_groups_merge_and_are_found() {
    let machine = Machine::default();
    let store = machine.open();
    let span = |number: u32| {
        let (trace_id, span_id) = (TraceId((number / 4).into()), SpanId(number.into()));
        Span { trace_id, span_id, start: UnixNanos(i64::from(number) * 100_000), ..Span::default() }
    };
    for numbers in [0..18_000, 6_000..20_000] {
        store.write(Batch { spans: numbers.map(span).collect(), ..Batch::default() }).unwrap();
        store.flush().unwrap();
    }
    for files in [2, 1] {
        assert_eq!(machine.files("spans").len(), files);
        let mut found = Vec::new();
        store.spans().scan(&SpanFilter::traces([TraceId(4100)]), &mut |span| found.push(span.span_id.0)).unwrap();
        found.sort_unstable();
        assert_eq!(found, [16_400, 16_401, 16_402, 16_403]);
        let latest = store.spans().find_traces(&SpanFilter::default(), 1200).unwrap();
        assert_eq!(latest, (3800..5000).rev().map(TraceId).collect::<Vec<_>>());
        machine.clock.advance_hours(4);
        store.maintain().unwrap();
    }
}

#[test]
fn row_groups_that_a_merge_copies_whole_keep_their_indexes_and_hide_no_copy() {
    let machine = Machine::default();
    let store = machine.open();
    let at = |number: u32| UnixNanos(i64::from(number) * 1_000_000);
    let span = |n: u32| Span { trace_id: TraceId(n.into()), span_id: SpanId(1), start: at(n), ..Span::default() };
    let log = |n: u32| Log { time: at(n), body: format!("line {n}.").as_str().into(), ..Log::default() };
    // Only the last two meet, in one record.
    for numbers in [1..9000, 9000..18_000, 17_999..27_000] {
        let (spans, logs) = (numbers.clone().map(span).collect(), numbers.map(log).collect());
        store.write(Batch { spans, logs, ..Batch::default() }).unwrap();
        store.flush().unwrap();
    }
    machine.clock.advance_hours(4);
    store.maintain().unwrap();
    assert_eq!(["spans", "logs"].map(|kind| machine.files(kind).len()), [1, 1]);
    for number in [1, 8999, 9000, 17_999, 26_999] {
        let mut found = Vec::new();
        store.spans().scan(&SpanFilter::traces([TraceId(number.into())]), &mut |it| found.push(it.clone())).unwrap();
        assert_eq!(found, [span(number)]);
        let filter = LogFilter { words: vec![format!(" {number}.")], ..LogFilter::default() };
        assert_eq!(store.logs().find(&filter, 9).unwrap(), vec![log(number); 1 + usize::from(number == 17_999)]);
    }
    let file = machine.disk.files().into_iter().find(|(path, _)| path.starts_with("/data/spans")).unwrap().1;
    let parquet = ParquetMetaDataReader::new().parse_and_finish(&Bytes::from(file)).unwrap();
    assert_eq!(parquet.row_groups().iter().map(|group| group.num_rows()).collect::<Vec<_>>(), [8999, 16_384, 1616]);
}

#[test]
fn merging_gives_back_the_space_of_a_deleted_run() {
    let machine = Machine::default();
    let store = machine.open();
    store.write(samples(&[("__name__", "m"), ("rl_run_id", "r")], (0..5000).map(|at| at * at))).unwrap();
    write(&store, "m", [1]);
    store.delete_run(&RunSource::named("r")).unwrap();
    assert_eq!(times(&machine.after_power_cut(0).open(), "m").unwrap(), [1]);
    let bytes = || machine.files("samples").iter().map(|(_, size)| size).sum::<usize>();
    let before = bytes();
    store.maintain().unwrap();
    assert!(bytes() < before);
    assert_eq!(times(&store, "m").unwrap(), [1]);
}

#[test]
fn a_selection_keeps_its_records_while_the_head_seals_them_and_reuses_its_memory() {
    let store = Machine::default().open();
    let cubes = |range: std::ops::Range<i64>| range.map(|at| at * at * at);
    write(&store, "m", cubes(0..2000));
    let selection = store.samples().select(&Selector::named("m"), TimeRange::ALL).unwrap();
    write(&store, "m", cubes(2000..5000));
    write(&store, "other", cubes(7..2000));
    assert!(selection.records(0).unwrap().iter().map(|sample| sample.time.0).eq(cubes(0..2000)));

    drop(selection);
    write(&store, "m", cubes(5000..5001));
    write(&store, "third", cubes(9..2000));
    assert!(times(&store, "m").unwrap().into_iter().eq(cubes(0..5001)));
    assert!(times(&store, "third").unwrap().into_iter().eq(cubes(9..2000)));
}

#[test]
fn series_that_have_ended_fill_a_head_and_live_ones_do_not() {
    let segments_after = |pod_of: fn(i64) -> i64| {
        let machine = Machine::default();
        let store = machine.try_open(Options { head_bytes: 100_000, ..Options::default() }).unwrap();
        for write in 0..400 {
            let pod = pod_of(write).to_string();
            store.write(samples(&[("__name__", "m"), ("pod", &pod)], write * 20..(write + 1) * 20)).unwrap();
            store.maintain().unwrap();
        }
        machine.files("samples").len()
    };
    assert_eq!(segments_after(|write| write % 10), 0);
    assert!(segments_after(|write| write) > 0);
}
