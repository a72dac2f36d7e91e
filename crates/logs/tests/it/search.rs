use std::num::NonZeroU64;

use loopscope_logs::origin::of_rank;
use loopscope_logs::{context, histogram, page};
use loopscope_model::Log;
use loopscope_store::{LogFilter, MemoryStore, Store};

use crate::harness::{T0, lines, store_of, traceback};

const A: &[(&str, &str)] = &[("k8s.pod.name", "a")];
const B: &[(&str, &str)] = &[("k8s.pod.name", "b")];

/// The earliest first.
fn bodies(store: &MemoryStore, filter: &LogFilter, limit: usize) -> Vec<String> {
    let (mut bodies, mut before) = (Vec::new(), None);
    loop {
        let page = page(store.logs(), filter, before, limit).unwrap();
        bodies.extend(page.logs.into_iter().map(|log| log.body));
        let Some(older) = page.older else { return bodies.into_iter().rev().collect() };
        before = Some(older.parse().unwrap());
    }
}

fn interleaved(a: Vec<Log>, b: Vec<Log>) -> Vec<Log> {
    a.into_iter().zip(b).flat_map(<[Log; 2]>::from).collect()
}

#[test]
fn pages_of_any_size_give_each_line_and_each_traceback_once() {
    let (first, second) = (traceback("", "KeyError: 'a'"), traceback("", "BadShard"));
    let numbers: Vec<String> = (0..9).map(|number| format!("line {number}")).collect();
    let store = store_of([
        lines(0.0, A, &numbers.join("\n")),
        interleaved(lines(1.0, A, &first), lines(1.0, B, &second)),
        lines(1.0001, B, "its message\nINFO same\nINFO same\nINFO same"),
    ]);
    let want = [numbers, vec![first, second + "\nits message"], vec!["INFO same".into(); 3]].concat();
    for limit in 1..=22 {
        assert_eq!(bodies(&store, &LogFilter::default(), limit), want, "in pages of {limit}");
    }
}

#[test]
fn a_word_or_a_rank_finds_the_whole_traceback_and_no_other() {
    let (third, fourth) = (traceback("[rank3]: ", "KeyError: 'label'"), traceback("[rank4]: ", "OSError: gone"));
    let store = store_of([interleaved(lines(0.0, A, &third), lines(0.0, A, &fourth))]);
    let word = |word: &str| LogFilter { words: vec![word.into()], ..LogFilter::default() };
    assert_eq!(bodies(&store, &word("label"), 9), [third.as_str()]);
    assert_eq!(bodies(&store, &word("go()"), 9), [third.as_str(), &fourth]);
    assert_eq!(bodies(&store, &LogFilter { attributes: vec![of_rank("4")], ..LogFilter::default() }, 9), [fourth]);
}

#[test]
fn a_traceback_that_was_sent_twice_is_given_once() {
    let text = traceback("", "KeyError: 1");
    let spread = || text.lines().zip(0..).flat_map(|(line, n)| lines(f64::from(n) / 1e4, A, line)).collect();
    assert_eq!(bodies(&store_of([spread(), spread()]), &LogFilter::default(), 99), [text.as_str()]);
}

#[test]
fn context_keeps_to_the_writer() {
    let store =
        store_of([lines(0.0, A, "1\n2"), lines(0.5, B, "other"), lines(1.0, A, "3\nit\n4"), lines(2.0, A, "5\n6")]);
    let filter = LogFilter { words: vec!["it".into()], ..LogFilter::default() };
    let id = page(store.logs(), &filter, None, 1).unwrap().logs[0].id.parse().unwrap();
    let around = context(store.logs(), id, 2).unwrap().unwrap().logs;
    assert_eq!(around.iter().rev().map(|log| &log.body).collect::<Vec<_>>(), ["2", "3", "it", "4", "5"]);
    assert!(context(store.logs(), "1-2".parse().unwrap(), 2).unwrap().is_none());
}

#[test]
fn a_histogram_spans_the_records_in_round_steps() {
    let of = |seconds, severity| vec![Log { severity, ..lines(seconds, A, "x").remove(0) }];
    let store = store_of([of(1.0, 0), of(2.0, 9), of(12.0, 13), of(29.0, 17), of(29.5, 21)]);
    let bars = histogram(store.logs(), &LogFilter::default(), NonZeroU64::new(3).unwrap()).unwrap();
    assert_eq!((bars.start, bars.step, bars.total), (T0, 10.0, 5));
    assert_eq!([bars.others, bars.warnings, bars.errors], [[2, 0, 0], [0, 1, 0], [0, 0, 2]]);
}
