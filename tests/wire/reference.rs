//! Cases and examples from outside the repository, in the folder that `A2A_FORGE_REFERENCE` names.

use std::path::PathBuf;
use std::{env, fs};

use a2a_forge::{DecodeError, Document, ValidationError};
use serde_json::Value;

fn reference(file: &str) -> String {
    let folder =
        PathBuf::from(env::var_os("A2A_FORGE_REFERENCE").expect("A2A_FORGE_REFERENCE is set"));
    fs::read_to_string(folder.join("a2a").join(file)).unwrap()
}

type Verdict = Result<(Value, Result<(), ValidationError>), DecodeError>;

fn judge(name: &str, json: &str) -> Verdict {
    fn judge_as<D: Document>(json: &str) -> Verdict {
        let read = D::from_json(json.as_bytes());
        #[cfg(feature = "serde")]
        assert_eq!(
            crate::serde_impls::read::<D>(json).ok(),
            read.clone().ok(),
            "serde differs on {json}"
        );
        read.map(|document| {
            (serde_json::from_slice(&document.to_json()).unwrap(), document.validate())
        })
    }
    macro_rules! by_name {
        ($($type:ty),*) => { [$((<$type>::NAME, judge_as::<$type> as fn(&str) -> Verdict)),*] };
    }
    let judges = a2a_forge::for_each_message!(by_name);
    judges.iter().find(|(known, _)| *known == name).expect(name).1(json)
}

#[test]
#[ignore = "needs A2A_FORGE_REFERENCE"]
fn every_wire_case_holds() {
    let cases = reference("wire-cases.jsonl");
    assert!(cases.lines().count() > 100);
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| case[key].as_str().unwrap();
        match judge(text("type"), text("input")) {
            Ok((output, _)) => assert_eq!(output, case["output"], "{}", text("id")),
            Err(error) => {
                assert_eq!(error.path().to_string(), case["path"], "{}: {error}", text("id"))
            }
        }
    }
}

#[test]
#[ignore = "needs A2A_FORGE_REFERENCE"]
fn the_examples_of_the_specification_get_their_verdicts() {
    let index = reference("examples/index.tsv");
    assert!(index.lines().count() > 30);
    for line in index.lines().skip(1) {
        let [file, _, _, expected, notes] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let verdict =
            match judge(file.split('.').next().unwrap(), &reference(&format!("examples/{file}"))) {
                Ok((_, Ok(()))) => "valid",
                Ok((_, Err(error))) => {
                    let found: Vec<_> =
                        error.violations().iter().map(|found| found.path.to_string()).collect();
                    let noted = notes.split("; ").filter(|note| note.contains("REQUIRED"));
                    for path in noted.filter_map(|note| note.rsplit(' ').next()) {
                        assert!(
                            found.iter().any(|found| found == path),
                            "{file}: {path} is not among {found:?}"
                        );
                    }
                    "decodes, not valid"
                }
                Err(_) => "decode error",
            };
        assert_eq!(verdict, expected, "{file}");
    }
}
