use a2a_forge::openwop::Major;
use a2a_forge::openwop::client::Warning;
use a2a_forge::openwop::stream::{MAX_DOCUMENT, Translator};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::fixtures::*;

fn run() -> Vec<Value> {
    log(&[
        started(),
        chunk("a \"}\\", false),
        question(),
        chunk("é", true),
        ("run.completed", json!({})),
    ])
}

fn forms(documents: &[Value]) -> Vec<String> {
    let each = |form: fn(&Value) -> String| String::from_iter(documents.iter().map(form));
    let all = json!(documents);
    vec![
        lines(documents).trim_end().into(),
        format!("\u{feff}\n \n{}", each(|it| format!("{it}\r\n\r\n"))),
        each(|it| format!("{it:#}\n")),
        each(|it| format!("{it}")) + "\n",
        each(|it| format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "result": it}))),
        all.to_string(),
        format!("{all:#}"),
        format!("[\n{}\n]", lines(documents).trim_end().replace('\n', ",\n")),
        each(|it| format!(": ping\r\nid: 1\r\nevent: x\r\ndata: {it}\r\n\r\n"))
            + "data: [DONE]\n\n",
        each(|it| format!("data: {}\n\n", format!("{it:#}").replace('\n', "\ndata: ")))
            .trim_end()
            .into(),
        format!("event: batch\ndata: {all}\n\n"),
    ]
}

#[test]
fn every_form_in_any_pieces_gives_the_same_output() {
    let mut rng = Rng::with_seed(1);
    let task = crate::round_trip::stream(&mut rng);
    let directions: [(_, fn() -> Translator<'static>); 2] =
        [(run(), Translator::to_a2a), (task, || Translator::to_openwop(Major::V2, blobs))];
    for (documents, translator) in directions {
        let expected = translate(translator(), &lines(&documents)).unwrap();
        for (form, size) in forms(&documents)
            .iter()
            .flat_map(|it| [1, 7, rng.usize(9..900), usize::MAX].map(|size| (it, size)))
        {
            let (mut translator, mut out) = (translator(), Vec::new());
            form.as_bytes()
                .chunks(size)
                .for_each(|piece| translator.push(piece, &mut out).unwrap());
            translator.finish(&mut out).unwrap();
            let out = serde_json::Deserializer::from_slice(&out).into_iter::<Value>();
            assert_eq!(Vec::from_iter(out.map(Result::unwrap)), expected, "{form} by {size}");
        }
    }
}

#[test]
fn polls_bare_chunks_and_bare_updates_are_read() {
    assert_eq!(
        to_a2a(&[json!({"runId": RUN, "status": "completed", "events": run()})]),
        to_a2a(&run())
    );
    assert_eq!(fold(&to_a2a(&[chunk("a", false).1, chunk("b", true).1])).text(), "ab");
    let stream = [
        status("WORKING", json!({})),
        artifact(text("a"), false, true),
        json!({"message": said("Hi")}),
    ];
    let bare = stream.each_ref().map(|it| it.as_object().unwrap().values().next().unwrap().clone());
    assert_eq!(to_openwop(Major::V2, &bare), to_openwop(Major::V2, &stream));
}

#[test]
fn interleaved_and_repeated_runs_stay_apart() {
    let other = |event: &Value| with(event.clone(), json!({"runId": "other"}));
    let mixed =
        Vec::from_iter(run().iter().flat_map(|event| [event.clone(), other(event), event.clone()]));
    let (ours, others): (Vec<_>, Vec<_>) = to_a2a(&[&mixed[..], &mixed].concat())
        .into_iter()
        .partition(|it| it.to_string().contains(RUN));
    assert_eq!((states(&others), &ours), (states(&ours), &to_a2a(&run())));
}

#[test]
fn events_after_a_final_snapshot_still_give_their_outputs() {
    let snapshot = [json!({"runId": RUN, "status": "completed"})];
    assert_eq!(
        to_a2a(&[&snapshot[..], &snapshot, &run(), &snapshot].concat())[1..],
        to_a2a(&run())
    );
}

#[test]
fn a_bad_line_is_named_and_earlier_output_stays() {
    let [first, last] = [0, 4].map(|index| run()[index].to_string());
    for (input, expected) in [
        (format!("{first}\n\n{{\"runId\": tru}}\n{last}\n"), "line 3: invalid JSON"),
        (format!("{first}\n{{\"runId\":\"cut\n{last}\n"), "line 2: invalid JSON"),
        (
            format!("{first}\n{{\"runId\":\"r\",\n{last}\n"),
            "line 2: invalid JSON: expected a quoted key (seen on line 3)",
        ),
        (format!("{first}\r\noops\r\n"), "line 2: expected a JSON object"),
        (format!("{first}\n{{\"hello\":1}}\n"), "line 2: expected an OpenWOP run event"),
        (format!("{first}\n{{\"type\":\"run.failed\"}}"), "line 2: expected `runId`"),
        (format!("{first}\n{}", last.replace("01T08", "01 08")), "line 2: expected `timestamp`"),
        (format!("[{first},\n"), "line 2: the input ends before its array does"),
        (format!("[{first}\n{last}]"), "line 2: expected `,` or `]`"),
        (format!("\ndata: {first}\n\nid: 2\ndata: {{\n\n"), "line 5: invalid JSON"),
        (
            format!("data: {first}\n\n{last}\n"),
            "line 3: expected a JSON object or array, or a field of SSE",
        ),
        (
            format!("{first}\n{{\"a\":\"{}", "x".repeat(MAX_DOCUMENT)),
            "line 2: the document is not closed within the limit of 32 MiB",
        ),
        (format!("{first}\n{{\"a\":{}", "[".repeat(100_000)), "line 2: $: nested deeper"),
    ] {
        let (mut translator, mut out) = (Translator::to_a2a(), Vec::new());
        let error =
            translator.push(input.as_bytes(), &mut out).and_then(|()| translator.finish(&mut out));
        let error = error.unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}, not {expected}");
        assert_eq!(str::from_utf8(&out).unwrap().lines().count(), 2, "{expected}");
    }
}

#[test]
fn what_is_not_an_a2a_response_is_named() {
    for (document, expected) in [
        (json!({"jsonrpc": "2.0", "method": "SendMessage", "params": {}}), "found a request"),
        (
            json!({"kind": "status-update", "taskId": "t", "status": {"state": "working"}}),
            "A2A 0.3",
        ),
        (json!({"task": {"id": 5}}), "$.task.id: expected a string"),
        (json!({"statusUpdate": {"taskId": "t"}}), "no `status`"),
        (run()[0].clone(), "expected an A2A task"),
    ] {
        let error =
            translate(Translator::to_openwop(Major::V2, blobs), &document.to_string()).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn what_is_left_out_is_reported() {
    let (file, end) = (artifact(data(json!(1)), false, true), status("CANCELED", json!({})));
    for (stream, expected) in [
        (vec![status("PONDERING", json!({}))], vec![(Warning::UnknownState, 1)]),
        (
            vec![artifact(json!({"parts": [{"hologram": 1}]}), false, true)],
            vec![(Warning::UnknownContent, 1)],
        ),
        (vec![file.clone()], vec![(Warning::UnsentOutputs, 1)]),
        (
            vec![file.clone(), end, file],
            vec![(Warning::UnsentOutputs, 2), (Warning::LateArtifact, 3)],
        ),
    ] {
        let mut translator = Translator::to_openwop(Major::V2, blobs);
        translator.push(lines(&stream).as_bytes(), &mut Vec::new()).unwrap();
        let notices = translator.finish(&mut Vec::new()).unwrap();
        assert_eq!(Vec::from_iter(notices.iter().map(|it| (it.warning, it.line))), expected);
    }
}

#[test]
fn damaged_input_never_panics() {
    let mut rng = Rng::with_seed(2);
    let forms = [forms(&run()), forms(&crate::round_trip::stream(&mut rng))].concat();
    for _ in 0..3000 {
        let mut input = forms[rng.usize(..forms.len())].clone().into_bytes();
        let at = rng.usize(..input.len());
        input[at] = *rng.choice(b"{}[]\",:\\\n\r 0\xff").unwrap();
        for mut translator in [Translator::to_a2a(), Translator::to_openwop(Major::V1, blobs)] {
            let mut out = Vec::new();
            let _ = translator.push(&input, &mut out).and_then(|()| translator.finish(&mut out));
            for line in str::from_utf8(&out).unwrap().lines() {
                assert!(line.parse::<a2a_forge::Json>().is_ok(), "{line}");
            }
        }
    }
}

#[test]
fn what_a_task_does_not_show_of_a_run_is_reported() {
    use a2a_forge::openwop::client::Warning::{OutOfSequence, UnknownStatus};
    let input = r#"{"runId":"r","status":"canceled"}
        {"runId":"r","type":"run.started","sequence":1}
        {"runId":"r","type":"run.cancelled","sequence":1}
        {"runId":"r","type":"run.completed","sequence":2,"payload":{"outputs":{"none":null}}}"#;
    let (mut translator, mut out) = (Translator::to_a2a(), Vec::new());
    translator.push(input.as_bytes(), &mut out).unwrap();
    let notices = translator.finish(&mut out).unwrap();
    let notices = Vec::from_iter(notices.iter().map(|it| (it.warning, it.line)));
    assert_eq!(notices, [(UnknownStatus, 1), (OutOfSequence, 3)]);
    assert!(String::from_utf8(out).unwrap().contains(r#""name":"none","parts":[{"data":null}]"#));
}

#[test]
fn nothing_after_a_stray_line_is_translated_in_whatever_pieces_it_comes() {
    let input = format!("stray\ndata: {}\n\n", run()[0]);
    for size in [1, usize::MAX] {
        let (mut translator, mut output) = (Translator::to_a2a(), Vec::new());
        let mut pieces = input.as_bytes().chunks(size);
        let error = pieces.find_map(|piece| translator.push(piece, &mut output).err());
        assert_eq!((error.unwrap().line, &output[..]), (1, &[][..]));
    }
}
