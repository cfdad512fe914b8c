use a2a_forge::v1::*;
use a2a_forge::{DecodeErrorKind, Unrecognized};

use crate::{refused_at, rewritten};

#[test]
fn a_key_is_known_in_either_spelling_escaped_or_not() {
    for key in ["mediaType", "media_type", r"media\u0054ype", r"\u006dedia_type"] {
        assert_eq!(rewritten::<Part>(&format!(r#"{{"{key}" : "a/b"}}"#)), r#"{"mediaType":"a/b"}"#);
    }
}

#[test]
fn a_key_that_comes_twice_is_refused_at_the_second() {
    assert_eq!(refused_at::<Part>(r#"{"mediaType":"a","media_type":"a"}"#), "$.media_type");
    assert_eq!(refused_at::<Part>(r#"{"filename":null,"filename":"a"}"#), "$.filename");
    assert_eq!(refused_at::<Part>(r#"{"url":"a","\u0075rl":"a"}"#), "$.url");
    assert_eq!(refused_at::<Part>(r#"{"later":1,"later":2}"#), "$.later");
    assert_eq!(refused_at::<Part>(r#"{"metadata":{"k":1,"k":1}}"#), "$.metadata.k");
    assert_eq!(refused_at::<SecurityRequirement>(r#"{"schemes":{"a":{},"a":{}}}"#), "$.schemes.a");
}

#[test]
fn null_unsets_a_field_but_is_a_value_of_data() {
    assert_eq!(
        rewritten::<Part>(r#"{"url":null,"text":"a","raw":null,"metadata":null}"#),
        r#"{"text":"a"}"#
    );
    assert_eq!(rewritten::<Part>(r#"{"data":null}"#), r#"{"data":null}"#);
    assert_eq!(refused_at::<Part>(r#"{"text":"a","data":null}"#), "$.data");
    assert_eq!(refused_at::<Message>(r#"{"parts":[{},null]}"#), "$.parts[1]");
    assert_eq!(refused_at::<Message>(r#"{"extensions":[null]}"#), "$.extensions[0]");
    assert_eq!(refused_at::<ImplicitOAuthFlow>(r#"{"scopes":{"read":null}}"#), "$.scopes.read");
    assert_eq!(refused_at::<Part>("null"), "$");
}

#[test]
fn an_integer_may_be_spelled_in_any_way_that_is_whole() {
    let read = |number: &str| rewritten::<ListTasksRequest>(&format!(r#"{{"pageSize":{number}}}"#));
    for number in ["120", r#""120""#, "120.000", "1.2e2", "12E+1", "1200e-1", r#""0.12e3""#] {
        assert_eq!(read(number), r#"{"pageSize":120}"#, "{number}");
    }
    for number in ["0", "-0", "0.0", "0e99", r#""-0.0e-5""#] {
        assert_eq!(read(number), r#"{"pageSize":0}"#, "{number}");
    }
    assert_eq!(read("-2147483648.0"), r#"{"pageSize":-2147483648}"#);
    let texts = ["", " 1", "1 ", "+1", "01", "0x1", "1.", "NaN", "Infinity"]
        .map(|text| format!("{text:?}"));
    let others = ["0.5", "1e-1", "2147483648", "1e10", "1e99", "true", "[1]"];
    for number in texts.iter().map(String::as_str).chain(others) {
        assert_eq!(
            refused_at::<ListTasksRequest>(&format!(r#"{{"pageSize":{number}}}"#)),
            "$.pageSize"
        );
    }
}

#[test]
fn an_enum_keeps_what_it_does_not_know() {
    let state = |json: &str| TaskStatus::from_json(format!(r#"{{"state":{json}}}"#)).unwrap().state;
    assert_eq!(state("3"), TaskState::Completed);
    assert_eq!(state("3.0"), TaskState::Completed);
    assert_eq!(state("77"), TaskState::Unrecognized(Unrecognized::Number(77)));
    assert_eq!(state(r#""done""#).name(), Some("done"));
    assert!(!state(r#""done""#).is_terminal());
    assert_eq!(rewritten::<TaskStatus>(r#"{"state":"a\"b"}"#), r#"{"state":"a\"b"}"#);
    assert_eq!(refused_at::<TaskStatus>(r#"{"state":1.5}"#), "$.state");
}

#[test]
fn bytes_are_base64_in_one_of_its_two_alphabets() {
    for text in ["+/8=", "+/8", "-_8=", "-_8", r"+\/8=", r"\u002b/8\u003d"] {
        assert_eq!(rewritten::<Part>(&format!(r#"{{"raw":"{text}"}}"#)), r#"{"raw":"+/8="}"#);
    }
    for text in
        ["A", "AA=", "AA===", "+_8=", "AA==AA==", "AA AA", r"AAAA\nAAAA", r#"AAAA\"AAA"#, "=", "ÄÄ"]
    {
        assert_eq!(refused_at::<Part>(&format!(r#"{{"raw":"{text}"}}"#)), "$.raw");
    }
}

#[test]
fn free_form_values_lose_nothing_but_white_space() {
    let input = "{\"data\": {\r\n\t\"a b\" : [ 1.10 , 1E400, -0 , 123456789012345678901234567890 , { } , [ ] ],\n \"\\u00e9\": \" x, y \\\" \" }\n}";
    let output = r#"{"data":{"a b":[1.10,1E400,-0,123456789012345678901234567890,{},[]],"\u00e9":" x, y \" "}}"#;
    assert_eq!(Part::from_json(input).unwrap().to_json(), output.as_bytes());
}

#[test]
fn unknown_fields_are_written_last_in_their_order() {
    let json = r#"{"z":{"b":1,"a":null},"text":"hi","Text":2,"a\n":[]}"#;
    assert_eq!(rewritten::<Part>(json), r#"{"text":"hi","z":{"b":1,"a":null},"Text":2,"a\n":[]}"#);
}

#[test]
fn an_unknown_field_never_takes_on_a_meaning() {
    let unknown_fields = Part::from_json(r#"{"task_id":"t","other":1}"#).unwrap().unknown_fields;
    let request = TaskPushNotificationConfig { unknown_fields, ..Default::default() };
    assert_eq!(request.to_json(), br#"{"url":"","other":1}"#);
}

#[test]
fn scopes_may_be_a_bare_array() {
    let read = |scopes: &str| format!(r#"{{"schemes":{{"x":{scopes}}}}}"#);
    assert_eq!(rewritten::<SecurityRequirement>(&read(r#"["a"]"#)), read(r#"{"list":["a"]}"#));
    assert_eq!(rewritten::<SecurityRequirement>(&read("[]")), read("{}"));
    assert_eq!(refused_at::<SecurityRequirement>(&read("[1]")), "$.schemes.x[0]");
}

#[test]
fn text_that_is_not_json_is_refused_wherever_it_stands() {
    let values = [
        "",
        "tru",
        "nul",
        "01",
        "-",
        "1.",
        ".5",
        "+1",
        "NaN",
        "Infinity",
        "-Infinity",
        "'a'",
        "[1,]",
        "[,1]",
        "[1 2]",
        "[1}",
        "{,}",
        r#"{"a"}"#,
        r#"{"a":}"#,
        r#"{"a":1,}"#,
        "{a:1}",
        "{1:1}",
        r#""\x""#,
        r#""\ud800""#,
        r#""\udc00""#,
        r#""\ud800\u0041""#,
        r#"{"\ud800":1}"#,
        "\"a\nb\"",
        "\"a\0\"",
        "\"a",
        "\u{a0}1",
        "/**/1",
    ];
    for value in values {
        for field in ["text", "raw", "data", "metadata", "later"] {
            refused_at::<Part>(&format!(r#"{{"{field}":{value}}}"#));
        }
    }
    for document in
        ["", " ", "{", "{,}", r#"{"text":"a",}"#, r#"{"text":"a"} {}"#, "{}\0", r#"{"text" "a"}"#]
    {
        assert_eq!(refused_at::<Part>(document), "$");
    }
}

#[test]
fn invalid_utf8_is_refused_with_its_place() {
    for (before, path) in [
        (r#"{"text":"a"#, "$.text"),
        (r#"{"metadata":{"k":["\n"#, "$.metadata.k"),
        (r#"{""#, "$"),
        ("{}", "$"),
    ] {
        let error = Part::from_json([before.as_bytes(), b"\xff\"}"].concat()).unwrap_err();
        assert_eq!((error.path().to_string().as_str(), error.offset()), (path, before.len()));
        assert_eq!(*error.kind(), DecodeErrorKind::Syntax("invalid UTF-8".into()));
    }
}

#[test]
fn a_saved_file_reads_like_a_clean_one() {
    let saved = "\u{feff}\r\n{\r\n  \"data\": [\r\n    1\r\n  ]\r\n}\r\n\r\n";
    assert_eq!(Part::from_json(saved), Part::from_json(r#"{"data":[1]}"#));
    assert_eq!(Part::from_json("\u{feff}{\"text\":1}").unwrap_err().offset(), 11);
}

#[test]
fn an_error_says_what_and_where_and_quotes_no_value() {
    let json = "{\"message\":{\n\"parts\":[{},\n  {\"filename\":\"é\",\"raw\":\"hunter2!\"}]}}";
    let error = SendMessageRequest::from_json(json).unwrap_err();
    assert_eq!(
        error.to_string(),
        "$.message.parts[1].raw: expected base64 text, found a string at line 3 column 25"
    );
}

#[test]
fn a_key_in_an_error_is_escaped_and_cut_short() {
    assert_eq!(refused_at::<Part>(r#"{"a.b\u001b[2J":tru}"#), r#"$["a.b\u{1b}[2J"]"#);
    assert!(refused_at::<Part>(&format!(r#"{{"{}":tru}}"#, "é".repeat(9000))).len() < 150);
}

#[test]
fn defaults_are_left_out_unless_required_or_set() {
    assert_eq!(
        rewritten::<Message>(r#"{"taskId":"","extensions":[],"metadata":{}}"#),
        r#"{"messageId":"","role":"ROLE_UNSPECIFIED","parts":[],"metadata":{}}"#
    );
    assert_eq!(
        rewritten::<SendMessageConfiguration>(r#"{"returnImmediately":false,"historyLength":0}"#),
        r#"{"historyLength":0}"#
    );
    assert_eq!(rewritten::<Part>(r#"{"raw":"","filename":""}"#), r#"{"raw":""}"#);
}
