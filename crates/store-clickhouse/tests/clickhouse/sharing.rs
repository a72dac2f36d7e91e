//! What one server has cached never hides what another has done.

use loopscope_model::{
    Batch, Labels, Metadata, Point, PointIdentity, PointValue, Selector, Share, UnixMillis, UnixNanos, label,
};
use loopscope_store::{RunSource, Store};

use crate::support::{Database, named, samples, times, write};

#[test]
fn a_new_series_is_seen_by_a_server_that_has_just_found_none() {
    let database = Database::sharded();
    let (writer, reader) = (database.open(), database.open());
    for count in 0..8 {
        assert_eq!(times(&reader, &Selector::named("m")).len(), count);
        write(&writer, samples(&[named("m").with("n", &count.to_string())], [(1, 1.0)]));
    }
}

#[test]
fn a_server_that_knew_a_deleted_runs_series_enters_it_again() {
    let database = Database::sharded();
    let (writer, deleter) = (database.open(), database.open());
    let series = [named("m").with(label::RUN, "r")];
    write(&writer, samples(&series, [(1, 1.0)]));
    deleter.delete_run(&RunSource::named("r")).unwrap();
    write(&writer, samples(&series, [(2, 1.0)]));
    assert_eq!(times(&deleter, &Selector::named("m")), [[2]]);
}

#[test]
fn a_description_that_a_server_repeats_replaces_that_of_another() {
    let database = Database::sharded();
    let stores = [database.open(), database.open()];
    for (store, help) in [(0, "one"), (1, "two"), (0, "one")] {
        let metadata = vec![Metadata { name: "m".into(), help: help.into(), ..Metadata::default() }];
        write(&stores[store], Batch { metadata, ..Batch::default() });
        assert_eq!(stores[1 - store].metadata().unwrap()[0].help, help);
    }
}

#[test]
fn a_document_replaces_one_from_a_server_whose_clock_is_ahead() {
    let database = Database::single();
    let store = database.open();
    database.sql(0, "INSERT INTO {db}.catalog SELECT 'notes', 'a', 4e18, false, 'from the future'");
    store.catalog().put("notes", &[("a", "later")]).unwrap();
    assert_eq!(store.catalog().get("notes", "a").unwrap().as_deref(), Some("later"));
}

#[test]
fn a_run_stays_on_one_shard_and_other_series_spread() {
    let database = Database::sharded();
    let series: Vec<_> = (0..40).map(|n| named("m").with("n", &n.to_string())).collect();
    let of_run: Vec<_> = series.iter().map(|labels| labels.with(label::RUN, "r")).collect();
    write(&database.open(), samples(&[series, of_run].concat(), [(1, 1.0)]));
    let mut counts = database.on_every_node("SELECT countIf(run = 'r'), countIf(run = '') > 10 FROM {db}.series");
    counts.sort();
    assert_eq!(counts, ["0\t1", "40\t1"]);
}

#[test]
fn a_new_series_leaves_what_is_cached_of_other_metrics() {
    let database = Database::single();
    let store = database.open();
    write(&store, samples(&[named("a"), named("b")], [(1, 1.0)]));
    let counts = || ["a", "b"].map(|name| times(&store, &Selector::named(name)).len());
    assert_eq!(counts(), [1, 1]);
    // From here on, only the cache knows the first two series.
    database.sql(0, "TRUNCATE TABLE {db}.series");
    write(&store, samples(&["1", "2"].map(|n| named("b").with("n", n)), [(1, 1.0)]));
    assert_eq!(counts(), [1, 2]);
}

#[test]
fn a_total_goes_on_from_the_one_that_another_server_saved_until_a_delta_comes_late() {
    let database = Database::sharded();
    let stores = [database.open(), database.open()];
    let (now, hour) = (UnixNanos::now().millis().0, 3_600_000);
    let series = ["a", "b", "c"].map(|n| named("m").with("n", n).with(label::TEMPORALITY, "delta"));
    let send = |series: &[Labels], hours_ago: i64, value: f64| {
        let (mut batch, time) = (Batch::default(), UnixMillis(now - hours_ago * hour).nanos());
        let (identity, share, value) = (PointIdentity::Interval, Share::default(), PointValue::Number(value));
        let point = Point { start: UnixNanos(time.0 - 1), time, last_seen: time, identity, share, value };
        for labels in series {
            let slot = batch.add_series(labels);
            batch.points.push(slot.entry(point.clone()));
        }
        write(&stores[0], batch);
    };
    let expect = |store: usize, hours_ago: i64, want: [f64; 3]| {
        let mut totals =
            stores[store].delta_totals(&Selector::named("m"), UnixMillis(now - hours_ago * hour + 1)).unwrap();
        totals.sort_by(|a, b| a.0.cmp(&b.0));
        assert_eq!(totals, series.iter().cloned().zip(want.map(PointValue::Number)).collect::<Vec<_>>());
    };
    for (hours_ago, value) in [(90, 1.0), (50, 2.0), (10, 4.0), (1, 8.0)] {
        send(&series, hours_ago, value);
    }
    expect(0, 0, [15.0; 3]);
    expect(1, 40, [3.0; 3]);
    send(&series[..1], 60, 16.0);
    send(&series[1..2], 90, 1.0);
    send(&series, 0, 32.0);
    expect(1, 0, [63.0, 47.0, 47.0]);

    // The history is no longer read.
    let old = (now - 9 * hour) * 1_000_000;
    database.on_every_node(&format!("DELETE FROM {{db}}.points WHERE time < {old}"));
    expect(0, 0, [63.0, 47.0, 47.0]);
}
