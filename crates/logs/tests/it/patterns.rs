use loopscope_logs::errors::{Category, Pattern, Scope, patterns};
use loopscope_logs::{Terms, page};
use loopscope_model::{Batch, Log, Span, SpanEvent, SpanId, Status, TraceId};
use loopscope_store::{LogFilter, MemoryStore, Store};

use crate::harness::{T0, at, attributes, lines, resource, store_of, traceback};

fn found(store: &MemoryStore) -> Vec<Pattern> {
    patterns(store, &Scope::default(), 99).unwrap().patterns
}

fn counted(store: &MemoryStore) -> Vec<(String, u64)> {
    found(store).into_iter().map(|pattern| (pattern.template, pattern.count)).collect()
}

#[test]
fn failures_share_one_shard_and_one_node_but_not_what_all_records_share() {
    let log = |second: u32, node: &str, text: &str| {
        lines(second.into(), &[("service.name", "etl"), ("k8s.node.name", node), ("cloud.region", "west")], text)
    };
    let fine = (0..40).map(|second| log(second, &format!("n{}", second % 4), "INFO read a batch"));
    let failing =
        (0..6).map(|n| log(10 * n, "n2", &traceback("", &format!("OSError: bad record {n} in shard-017.tar"))));
    let store = store_of(fine.chain(failing));

    let [pattern] = &found(&store)[..] else { panic!("{:?}", counted(&store)) };
    assert_eq!((pattern.template.as_str(), pattern.count), ("OSError: bad record <*> in <*>", 6));
    assert_eq!((pattern.first.time, pattern.last.time), (T0, T0 + 50.0));
    let mut shared: Vec<_> = pattern.shared.iter().map(|it| (it.key.as_str(), it.value.as_str(), it.share)).collect();
    shared.sort_by_key(|it| it.0);
    assert_eq!(shared, [("k8s.node.name", "n2", 1.0), ("shard", "shard-017.tar", 1.0)]);
    let node = pattern.shared.iter().find(|it| it.value == "n2").unwrap();
    assert_eq!(node.usual_share, Some(0.25));
    let filter = LogFilter { words: Terms::parse(&pattern.search).wanted, ..LogFilter::default() };
    assert_eq!(page(store.logs(), &filter, None, 99).unwrap().logs.len(), 6);
}

#[test]
fn healthy_lines_that_speak_of_errors_are_none() {
    let text = "td_error: 0.31\nINFO 0 errors, 0 failed\nNCCL INFO Init COMPLETE\nWARNING exception handling is off\n  0 failed";
    assert_eq!(counted(&store_of([lines(0.0, &[], text)])), []);
}

#[test]
fn messages_that_differ_in_a_name_are_one_pattern_and_two_keys_are_two() {
    let users = ["ann", "bo", "cy", "di"].map(|name| format!("ERROR user {name} was not found")).join("\n");
    let json = r#"{"level": "error", "msg": "lost 3 rows", "ts": 7}"#;
    let store = store_of([lines(0.0, &[], &format!("{users}\nKeyError: 'a'\nKeyError: 'b'\n{json}"))]);
    let want = [("ERROR user <*> was not found", 4), ("KeyError: 'a'", 1), ("KeyError: 'b'", 1), ("lost <*> rows", 1)];
    assert_eq!(counted(&store), want.map(|(template, count)| (template.to_owned(), count)));
}

#[test]
fn an_exception_counts_once_in_the_innermost_span_however_many_tell_of_it() {
    let from = [("rl.run.id", "r")];
    let raised =
        attributes(&[("exception.type", "OutOfMemoryError"), ("exception.message", "CUDA out of memory. 2 GiB")]);
    let span = |id: u64, name: &str| Span {
        trace_id: TraceId(1),
        span_id: SpanId(id),
        parent_id: (id > 1).then_some(SpanId(1)),
        name: name.into(),
        start: at(0.0),
        status: Status::Error,
        events: vec![SpanEvent { time: at(1.0), name: "exception".into(), attributes: raised.clone() }],
        resource: resource(&from),
        ..Span::default()
    };
    let exception = "torch.OutOfMemoryError: CUDA out of memory. 2 GiB";
    let end = Log { event_name: "ml.run.end".into(), severity: 17, ..lines(9.0, &from, exception).remove(0) };
    let store = store_of([lines(1.1, &from, &traceback("", exception)), vec![end]]);
    store.write(Batch { spans: vec![span(1, "rl.loop"), span(2, "rl.train")], ..Batch::default() }).unwrap();

    let [pattern] = &found(&store)[..] else { panic!("{:?}", counted(&store)) };
    assert_eq!((pattern.category, pattern.count), (Some(Category::CudaOutOfMemory), 1));
    assert_eq!(pattern.stages.iter().map(|it| it.stage.as_str()).collect::<Vec<_>>(), ["rl.train"]);
    assert!(pattern.first.stacktrace.as_ref().unwrap().contains("train.py"));
}

#[test]
fn a_metric_that_is_named_error_crowds_out_no_traceback() {
    let store = store_of([lines(60.0, &[], &"td_error: 1\n".repeat(20_001)), lines(0.0, &[], &traceback("", "Stuck"))]);
    assert_eq!(counted(&store), [("Stuck".to_owned(), 1)]);
}

#[test]
fn tracebacks_past_those_that_are_joined_still_count() {
    let store = store_of((0..230).map(|n| lines(f64::from(n) * 60.0, &[], &traceback("", "KeyError: 7"))));
    assert_eq!(counted(&store), [("KeyError: <*>".to_owned(), 230)]);
}

#[test]
fn information_only_mentions_a_failure_unless_its_text_says_worse() {
    let text = "Could not load checkpoint, starting afresh\nINFO lower this on CUDA out of memory\n\
                RuntimeError: DataLoader worker (pid 7) is killed by signal: Killed";
    let logs = lines(0.0, &[], text).into_iter().map(|log| Log { severity: 9, ..log });
    assert_eq!(counted(&store_of([logs.collect()])), [("A data loader worker was killed".to_owned(), 1)]);
}

#[test]
fn a_logged_exception_is_one_record_and_one_error_with_its_whole_message() {
    let logged =
        format!("ERROR:root:scoring failed\n{}\nurl: http://judge\nretry later", traceback("", "OSError: late"));
    let of_stderr = |seconds: f64, text: &str| {
        let stream = |log| Log { attributes: attributes(&[("log.iostream", "stderr")]), ..log };
        lines(seconds, &[], text).into_iter().map(stream).collect::<Vec<_>>()
    };
    let store = store_of([
        of_stderr(0.0, &format!("{logged}\nINFO:root:next")),
        of_stderr(60.0, "ERROR:root:the disk is full"),
        of_stderr(61.0, &traceback("", "OSError: late")),
    ]);
    assert_eq!(counted(&store), [("OSError: late".to_owned(), 2), ("ERROR:root:the disk is full".to_owned(), 1)]);
    let filter = LogFilter { words: vec!["retry".into()], ..LogFilter::default() };
    let found = page(store.logs(), &filter, None, 99).unwrap().logs;
    assert_eq!(found.into_iter().map(|record| record.body).collect::<Vec<_>>(), [logged]);
}
