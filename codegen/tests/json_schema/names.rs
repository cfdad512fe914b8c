use std::collections::HashSet;

use a2a_forge_codegen::json_schema::{name_fields, name_variants};

#[test]
fn symbols_are_spelled() {
    let names = name_variants(&["<", "<=", "!=", "+1", "-1", "c++", "1.5", "in_progress", ""], &[]);
    let expected = [
        "Less",
        "LessEqual",
        "NotEqual",
        "Plus1",
        "Minus1",
        "CPlusPlus",
        "X1Dot5",
        "InProgress",
        "Empty",
    ];
    assert_eq!(names, expected);
    let names = name_fields(&["@type", "type", "+1", "größe", "extra", "shipTo"], &["extra"]);
    assert_eq!(names, ["at_type", "type_", "plus_1", "grosse", "extra_", "ship_to"]);
}

#[test]
fn an_added_label_never_changes_what_a_name_means() {
    let mut rng = fastrand::Rng::with_seed(13);
    for _ in 0..500 {
        let mut generate_label = || -> String {
            (0..rng.usize(..4))
                .filter_map(|_| rng.choice(['a', 'B', 'b', '1', '-', '_', '<', ' ']))
                .collect()
        };
        let labels: HashSet<_> = (0..12).map(|_| generate_label()).collect();
        let mut labels: Vec<_> = labels.iter().map(String::as_str).collect();
        labels.sort_unstable();
        rng.shuffle(&mut labels);
        for name_members in [name_variants, name_fields] {
            let (before, after) = (name_members(&labels[1..], &[]), name_members(&labels, &[]));
            assert_eq!(after.iter().collect::<HashSet<_>>().len(), labels.len());
            for (index, name) in before.iter().enumerate() {
                let position = after.iter().position(|other| other == name);
                assert!(
                    position.is_none_or(|position| position == index + 1),
                    "{name} in {labels:?}"
                );
            }
        }
    }
}
