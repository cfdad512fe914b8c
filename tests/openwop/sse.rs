use a2a_forge::openwop::sse::{Decoder, Event};

fn show(event: Event<'_>) -> String {
    let [name, id, data] = [event.name, event.id, event.data].map(String::from_utf8_lossy);
    format!("{}|{name}|{id}|{data}", event.line)
}

fn decode<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<String> {
    let (mut decoder, mut events) = (Decoder::new(64), Vec::new());
    for mut piece in pieces {
        while let Some(event) = decoder.decode(&mut piece).unwrap() {
            events.push(show(event));
        }
    }
    events.extend(decoder.finish().map(show));
    events
}

#[test]
fn any_split_and_any_line_end_give_the_same_events() {
    let stream = "\u{feff}data: é\n\n: ping\nevent: lost\n\nid: 7\ndata:a\ndata\ndata:  b\n\
                  event: batch\nretry: 5\n\nid: \0\ndata:\n\ndata: cut";
    let expected = ["1|||é", "7|batch|7|a\n\n b", "14||7|", "16||7|cut"];
    for end in ["\n", "\r\n", "\r"] {
        let stream = stream.replace('\n', end);
        for size in 1..=stream.len() {
            assert_eq!(decode(stream.as_bytes().chunks(size)), expected, "{end:?} by {size}");
        }
    }
}

#[test]
fn the_limit_is_for_one_event_however_it_is_spread() {
    let small = "data: 0123456789\n\n: keep-alive\n".repeat(100);
    assert_eq!(decode([small.as_bytes()]).len(), 100);
    for (large, line) in [("x".repeat(65), 1), ("data: 0123456789\n".repeat(7), 6)] {
        let error = Decoder::new(64).decode(&mut large.as_bytes()).unwrap_err();
        assert_eq!((error.limit, error.line), (64, line));
    }
}
