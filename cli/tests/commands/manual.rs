use std::io::Read;

use crate::command;

const PAGES: [&str; 3] = [
    include_str!("../../../docs/cli.md"),
    include_str!("../../../docs/check.md"),
    include_str!("../../../docs/diff.md"),
];

/// Runs each command that follows the words "Given this `FILE`" and a block of JSON.
///
/// "If `OLD` becomes `NEW` in `COPY`" adds an edited copy of the file.
#[test]
fn the_examples_in_the_manual_are_what_is_printed() {
    let manual = PAGES.concat().replace('\r', "");
    let examples: Vec<_> = manual.split("Given this `").skip(1).collect();
    assert!(examples.len() >= PAGES.len());
    for example in examples {
        let between = |start, end| example.split_once(start).unwrap().1.split_once(end).unwrap().0;
        let directory = tempfile::tempdir().unwrap();
        let json = between("```json\n", "```");
        std::fs::write(directory.path().join(between("", "`")), json).unwrap();
        if let Some((_, edit)) = between("```json\n", "$ a2a-forge ").split_once("If `") {
            let spans: Vec<_> = edit.split('`').step_by(2).collect();
            std::fs::write(directory.path().join(spans[2]), json.replace(spans[0], spans[1]))
                .unwrap();
        }
        let (arguments, expected) = between("$ a2a-forge ", "```").split_once('\n').unwrap();

        let (mut reader, writer) = std::io::pipe().unwrap();
        let mut child = command(arguments, "")
            .current_dir(directory.path())
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .spawn()
            .unwrap();
        let mut printed = String::new();
        reader.read_to_string(&mut printed).unwrap();
        child.wait().unwrap();
        assert_eq!(printed, expected);
    }
}
